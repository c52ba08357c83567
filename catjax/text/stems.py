"""The Porter stemmer, by which ROUGE and the checker compare words."""

import functools
from collections.abc import Callable


@functools.lru_cache(1 << 18)
def porter(word: str) -> str:
    """Returns the stem of a lower-case word. One of three letters or fewer stays as it is."""
    return _stemmer()(word) if len(word) > 3 else word


@functools.cache
def _stemmer() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # NLTK takes a second to import.

    return PorterStemmer().stem
