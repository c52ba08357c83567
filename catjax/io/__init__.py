"""Paths, manifests, atomic writes and what else a job needs to keep its work safe."""
