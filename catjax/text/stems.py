"""The Porter stemmer, which ROUGE and the checker use to compare words."""

import functools
from collections.abc import Callable


@functools.lru_cache(1 << 18)
def porter(word: str) -> str:
    """Returns the stem of a lower-case word. Words of up to three letters are unchanged."""
    return _stemmer()(word) if len(word) > 3 else word


@functools.cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # NLTK takes a second to import.

    return PorterStemmer().stem
