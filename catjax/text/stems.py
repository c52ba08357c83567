"""The Porter stemmer, which ROUGE and the checker use to compare words."""

import functools
import importlib.util
import sys
import threading
from collections.abc import Callable
from typing import Any

_lock = threading.Lock()


@functools.lru_cache(1 << 18)
def porter(word: str) -> str:
    """Returns the stem of a lower-case word. Words of up to three letters are unchanged."""
    return _stemmer()(word) if len(word) > 3 else word


@functools.cache
def _stemmer() -> Callable[[str], str]:
    """Returns NLTK's stemmer, without running the `__init__` of its packages if none has yet.

    Those take over a second, since they import all of NLTK, SciPy's statistics and scikit-learn.
    """
    with _lock:
        is_new = "nltk" not in sys.modules
        for name in ("nltk", "nltk.stem") if is_new else ():
            spec: Any = importlib.util.find_spec(name)
            sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            return importlib.import_module("nltk.stem.porter").PorterStemmer().stem
        finally:  # A later `import nltk` must get the whole package.
            for name in [
                name for name in list(sys.modules) if name.split(".")[0] == "nltk"
            ] * is_new:
                del sys.modules[name]
