"""The Select stage: decides which of the article's sentences the model reads."""
