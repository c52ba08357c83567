"""A blind study of which summaries people prefer, as in section 5.2.1 of the CaT paper."""
