"""The commands that build and describe corpora."""
