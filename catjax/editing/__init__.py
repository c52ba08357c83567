"""Turns an order, such as names, bans and lengths, into drafts and a checked summary."""
