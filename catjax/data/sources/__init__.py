"""Reads users' data as records: `reader.Reader`, and a module for each kind of source."""
