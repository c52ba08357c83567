"""Sentence Rewriting: an extractor picks sentences, and an abstractor rewrites them."""
