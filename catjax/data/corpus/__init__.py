"""Builds corpora: pairs from saved pages, overlap with test sets, splits and shards."""
