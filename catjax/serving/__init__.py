"""The HTTP API for a loaded model, and its web page."""
