"""Loads models from Hugging Face's hub or format, and saves them in that format again."""
