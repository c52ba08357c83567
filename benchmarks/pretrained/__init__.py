"""The quality of summaries from pretrained models."""
