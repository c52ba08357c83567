"""Loads BART and T5 from Hugging Face's hub or format, and saves them in that format again."""
