"""The Repair stage: searches again for a candidate that failed, and inserts missing keywords."""
