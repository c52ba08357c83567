"""The pointer-generator family, on an LSTM or a Transformer, and Bottom-Up."""
