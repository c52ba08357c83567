"""Turns articles into summaries, with a trained model and the beam search or by extracting."""
