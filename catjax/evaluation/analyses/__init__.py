"""What summaries are like beyond their scores: repetition, copying and the oracle."""
