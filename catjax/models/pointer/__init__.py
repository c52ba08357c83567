"""The pointer-generator, on an LSTM or a Transformer, and Bottom-Up's content selector."""
