"""Finds the evidence for each sentence of a summary, and decides whether it is supported."""
