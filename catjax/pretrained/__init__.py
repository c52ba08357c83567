"""All that knows Hugging Face: the hub, BART and T5, their tensors, and the way back."""
