"""Attention and matrix products as each kind of device runs them fastest."""
