"""The beam search, its keyword reward and constraints, and the batches that run it."""
