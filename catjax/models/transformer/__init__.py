"""Copy and Transform, of which BART and T5 are configurations."""
