"""Scores and analyzes summaries, reports the results, and runs blind studies with human judges."""
