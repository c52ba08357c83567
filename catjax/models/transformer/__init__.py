"""The Transformer of Copy and Transform. BART and T5 are configurations of it."""
