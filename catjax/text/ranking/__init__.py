"""Learns from reference summaries which of an article's words and sentences matter."""
