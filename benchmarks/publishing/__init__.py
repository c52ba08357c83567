"""Benchmarks of the default pipeline against `--raw`."""
