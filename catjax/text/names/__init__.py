"""Names in an article: how they are found and linked, and the bans and keywords that use them."""
