"""Tells English text from other text by its function words."""

import re

# These make up about a quarter of English news, and are rare in other languages. "In", "is", "a"
# and "was" are left out, because they are also common in German, Dutch or Spanish.
_FUNCTION_WORD = re.compile(
    r"\b(?:the|of|and|to|for|on|at|by|with|from|that|this|it|his|she|they|their|has|have|are|were"
    r"|be|been|but|not|who|after|said|says)\b"
)


def count_english_words(text: str) -> int:
    """Counts the common English function words in a text."""
    return len(_FUNCTION_WORD.findall(text.lower()))
