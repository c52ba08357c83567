"""The tokenizers, their one interface, and how an article becomes a model's input."""
