"""Finds the evidence for each sentence of a summary, and judges whether it is supported."""
