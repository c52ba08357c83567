"""Control tokens, which request a length, a publisher's style or an entity (Fan et al. 2018).

They are part of the vocabulary and precede the article. For example,
<length:40> requests at most 40 words, and for more than the next shorter length token allows.
"""

import collections
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from catjax.config import Control, DecodeConfig
from catjax.errors import CatjaxError
from catjax.text.tokenizers.interface import Tokenizer

_LENGTH_BUCKETS = 10
_SOURCES = 32
_ENTITY = "<entity>"
_ENTITY_TOKENS = 16
_NAME = re.compile(r"\b[A-Z][\w-]+(?: [A-Z][\w-]+)*")


class ControlValues(NamedTuple):
    """What conditions one summary: a length in words, a publisher, a name and an instruction."""

    length: int | None = None
    source: str | None = None
    entity: str | None = None
    #: Replaces a pretrained model's instruction. It is plain text, and has no control token.
    prefix: str | None = None

    @classmethod
    def of(cls, settings: DecodeConfig, source: str | None = None) -> "ControlValues":
        """Returns the values that `settings` request. `source` is the record's publisher."""
        return cls(
            settings.summary_words, settings.source or source, settings.entity, settings.prefix
        )

    @classmethod
    def fulfilled_by(cls, summary: str, article: str, source: str | None) -> "ControlValues":
        """Returns the values that describe a reference summary, for training on it.

        The entity is the summary's first capitalized name that the article has in mid-sentence.
        """
        names = (n for n in _NAME.findall(summary) if _inside_a_sentence(n, article))
        return cls(count_words(summary), source, next(names, None))


def count_words(text: str) -> int:
    """Counts the words that start with a letter or digit, so that lone punctuation adds none."""
    return sum(word[0].isalnum() for word in text.split())


def token_names(kinds: Sequence[Control], pairs: Iterable[tuple[str, str | None]]) -> list[str]:
    """Returns the names of the control tokens of `kinds` to add to a vocabulary.

    `pairs` holds each training summary with its publisher. The length tokens are the deciles of the
    summaries' lengths, and the source tokens are the commonest publishers.
    """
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
    """Returns the ids to put before an article, leaving out values that have no control token.

    An entity is written out in ordinary tokens, followed by <entity>.
    """
    length, source, entity, _ = control_values
    ids, bounds = [], list(map(int, _values(tokenizer, "length")))
    if length is not None and bounds:
        bound = next((bound for bound in bounds if bound >= length), bounds[-1])
        ids.append(tokenizer.controls[f"<length:{bound}>"])
    if source and (name := _source_name(source)) in tokenizer.controls:
        ids.append(tokenizer.controls[name])
    if entity and _ENTITY in tokenizer.controls:
        ids += [*tokenizer.encode(entity)[:_ENTITY_TOKENS], tokenizer.controls[_ENTITY]]
    return ids


def check(tokenizer: Tokenizer, control_values: ControlValues, limit: int) -> None:
    """Raises `CatjaxError` for a value that a model with a context window of `limit` cannot use."""
    values = control_values._asdict()
    if prefix := values.pop("prefix"):
        if tokenizer.kind != "pretrained":
            raise CatjaxError("prefix needs a pretrained model; this one takes no instruction")
        if (count := sum(map(len, tokenizer.frame("bullets", prefix)))) >= limit:
            raise CatjaxError(
                f"prefix is too long: with the special tokens it has {count} tokens, and the "
                f"model's context window has {limit}"
            )
    for kind, value in values.items():
        if value and not control_ids(tokenizer, ControlValues(**{kind: value})):
            if kind == "source" and (known := _values(tokenizer, kind)):
                raise CatjaxError(f"unknown source '{value}'; the model has {', '.join(known)}")
            raise CatjaxError(f"the model was not trained with '{kind}' in data.controls")


def _values(tokenizer: Tokenizer, kind: str) -> list[str]:
    """Returns the values in the names of one kind of control token, such as "40" in <length:40>."""
    start = f"<{kind}:"
    return [name[len(start) : -1] for name in tokenizer.controls if name.startswith(start)]


def _source_name(source: str) -> str:
    return "<source:{}>".format("".join(filter(str.isalnum, source.lower())))


def _inside_a_sentence(name: str, article: str) -> bool:
    return re.search(rf"[a-z,] {re.escape(name)}\b", article) is not None
