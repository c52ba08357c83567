"""Text processing: sentences, keywords, spelling and tokenizers."""
