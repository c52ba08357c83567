"""Analyses of summaries beyond their scores: repetition, copying and the extractive oracle."""
