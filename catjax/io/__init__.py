"""Paths, manifests, atomic writes, resumable outputs, progress bars and worker processes."""
