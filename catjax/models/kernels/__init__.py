"""Attention and matrix products, written for speed on each kind of device."""
