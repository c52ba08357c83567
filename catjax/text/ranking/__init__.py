"""Ranks an article's words and sentences, by networks that are fitted on reference summaries."""
