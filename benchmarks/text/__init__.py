"""Sentence splitting, page extraction and overlap detection."""
