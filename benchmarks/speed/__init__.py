"""The speed of decoding, serving and training."""
