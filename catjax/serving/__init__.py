"""The HTTP API that keeps a model warm, and its page."""
