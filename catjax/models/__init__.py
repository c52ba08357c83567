"""The `Model` interface, and the neural networks that implement it."""
