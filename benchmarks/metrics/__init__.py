"""The metrics, compared with their reference implementations."""
