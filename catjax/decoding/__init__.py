"""Turns articles into summaries, with a trained model and the beam search or with Lead-N."""
