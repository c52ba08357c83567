"""Presents an evaluation as tables and as an HTML page."""
