"""Tokens before an article that ask for a length, a source's manner or an entity (Fan et al. 2018).

They are part of the vocabulary, and their names say what they mean: <length:40> asks for at most
40 words, and more than the next shorter token does.
"""

import bisect
import collections
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from catjax.config import Control
from catjax.errors import CatjaxError
from catjax.text.tokenizers.interface import Tokenizer

_LENGTH_BUCKETS = 10
_SOURCES = 32
_ENTITY = "<entity>"
_ENTITY_TOKENS = 16
_NAME = re.compile(r"\b[A-Z][\w-]+(?: [A-Z][\w-]+)*")


class ControlValues(NamedTuple):
    length: int | None = None
    source: str | None = None
    entity: str | None = None

    @classmethod
    def fulfilled_by(cls, summary: str, article: str, source: str | None) -> "ControlValues":
        """The entity is the summary's first name that the article has inside a sentence."""
        names = (n for n in _NAME.findall(summary) if _inside_a_sentence(n, article))
        return cls(count_words(summary), source, next(names, None))


def count_words(text: str) -> int:
    """The same for raw and for tokenized text."""
    return sum(word[0].isalnum() for word in text.split())


def token_names(kinds: Sequence[Control], pairs: Iterable[tuple[str, str | None]]) -> list[str]:
    """From summaries and their sources. Each length holds as many of them as the next."""
    if not kinds:
        return []
    lengths, sources = zip(*((count_words(text), source) for text, source in pairs), strict=True)
    bounds = np.quantile(lengths, np.linspace(0, 1, _LENGTH_BUCKETS + 1)[1:], method="lower")
    common = collections.Counter(map(_source_name, filter(None, sources))).most_common(_SOURCES)
    if "source" in kinds and not common:
        raise CatjaxError("data.controls has 'source', but no training record has that field")
    names = {
        "length": [f"<length:{bound}>" for bound in np.unique(bounds)],
        "source": sorted(name for name, _ in common),
        "entity": [_ENTITY],
    }
    return [name for kind in names if kind in kinds for name in names[kind]]


def control_ids(tokenizer: Tokenizer, control_values: ControlValues) -> list[int]:
    """The tokens for those control_values that the tokenizer can express."""
    ids, bounds = [], list(map(int, _values(tokenizer, "length")))
    if control_values.length is not None and bounds:
        bound = bounds[min(bisect.bisect_left(bounds, control_values.length), len(bounds) - 1)]
        ids.append(tokenizer.controls[f"<length:{bound}>"])
    if (
        control_values.source
        and (name := _source_name(control_values.source)) in tokenizer.controls
    ):
        ids.append(tokenizer.controls[name])
    if control_values.entity and _ENTITY in tokenizer.controls:
        ids += [
            *tokenizer.encode(control_values.entity)[:_ENTITY_TOKENS],
            tokenizer.controls[_ENTITY],
        ]
    return ids


def check(tokenizer: Tokenizer, control_values: ControlValues) -> None:
    """Raises if the tokenizer cannot express one of them."""
    for kind, value in control_values._asdict().items():
        if value and not control_ids(tokenizer, ControlValues(**{kind: value})):
            if kind == "source" and (known := _values(tokenizer, kind)):
                raise CatjaxError(f"unknown source '{value}'; the model has {', '.join(known)}")
            raise CatjaxError(f"the model was not trained with '{kind}' in data.controls")


def _values(tokenizer: Tokenizer, kind: str) -> list[str]:
    start = f"<{kind}:"
    return [name[len(start) : -1] for name in tokenizer.controls if name.startswith(start)]


def _source_name(source: str) -> str:
    return "<source:{}>".format("".join(filter(str.isalnum, source.lower())))


def _inside_a_sentence(name: str, article: str) -> bool:
    return re.search(rf"[a-z,] {re.escape(name)}\b", article) is not None
