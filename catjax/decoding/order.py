"""One record's bans and lengths: what the search is told of them, and which results meet them."""

import dataclasses
import itertools
from collections.abc import Iterable

import numpy as np

from catjax.data.records import Record
from catjax.decoding.search.constraints.bans import Automaton, BanTable
from catjax.decoding.search.lengths import LengthOrder
from catjax.decoding.summarizer import Summary
from catjax.text.orders import Ban, Lengths, count_words
from catjax.text.tokenizers.interface import Tokenizer
from catjax.text.tokenizers.words import split_words

# The searches that are tried in turn until one meets the lengths: the lowest log p at which a
# sentence may close, and whether a summary may end without meeting them.
_ATTEMPTS = ((-8.0, False), (-12.0, False), (-np.inf, False), (-np.inf, True))


class Order:
    """A record's order, and how far the searches for it have got.

    `tokenizer` is the model's, and `own` has the article's extended vocabulary. With `capped`, a
    summary has no more words than its article. That cap is an order of its own only once a plain
    search has passed it, so that an ordinary article is searched as if there were none.
    """

    def __init__(self, record: Record, tokenizer: Tokenizer, own: Tokenizer, capped: bool) -> None:
        self.ban, self.lengths = Ban(record.banned, record.article), record.lengths
        self._tokenizer = tokenizer
        self._automaton = Automaton(self.ban, record.article, tokenizer, own) if self.ban else None
        # A vocabulary of words writes "don't" as two, so it is held to the article as it reads it.
        read = (
            " ".join(split_words(record.article)) if tokenizer.kind == "words" else record.article
        )
        self._most_words = max(1, count_words(read)) if capped else None
        self._attempt, self._strict = 0, False
        #: Whether the next search counts words and sentences.
        self.counts = bool(self.lengths)

    @property
    def ban_width(self) -> int:
        """The width that the ban's table needs, or 0 if nothing is banned."""
        return self._automaton.width if self._automaton else 0

    def ban_table(self, width: int) -> BanTable | None:
        """Returns the bans for the next search, if there are any."""
        return self._automaton.table(width, self._strict) if self._automaton else None

    def length_order(self) -> LengthOrder | None:
        """Returns the lengths for the next search, if it counts."""
        if not self.counts:
            return None
        floor, lenient = _ATTEMPTS[self._attempt]
        return LengthOrder.of(self.lengths, self._tokenizer, floor, lenient, self._most_words)

    def allows(self, text: str) -> bool:
        """Returns whether a text may be shown at all: it breaks no ban, and is not too long."""
        return not self.ban.found_in(text) and not self._is_too_long(text)

    def faults(self, summary: Summary) -> int:
        """Counts the lengths that a summary does not meet. A broken sentence counts twice."""
        unmet = self._capped.unmet(summary.summary, summary.truncated) if self.counts else ()
        return len(unmet) + ("whole_sentences" in unmet)

    def choose(self, found: Iterable[Summary], count: int) -> list[Summary]:
        """Returns the first `count` different summaries that are allowed and have fewest faults."""
        allowed, again = itertools.tee(each for each in found if self.allows(each.summary))
        if chosen := _distinct((each for each in allowed if not self.faults(each)), count):
            return chosen
        others = list(again)
        fewest = min(map(self.faults, others), default=0)
        return _distinct((each for each in others if self.faults(each) == fewest), count)

    def asks_again(self, top: Summary | None, chosen: Summary | None) -> bool:
        """Returns whether to search again, and if so changes what the next search is told.

        `top` is the last search's summary with the highest score, and `chosen` is its best one.
        """
        if top and not self.counts and self._is_too_long(top.summary):
            self.counts = True
        elif chosen and not self.faults(chosen):
            return False
        elif top and not self._strict and self.ban.found_in(top.summary):
            self._strict = True
        elif self.counts and self._attempt + 1 < len(_ATTEMPTS):
            self._attempt += 1
        else:
            return False
        return True

    @property
    def _capped(self) -> Lengths:
        limits = filter(None, (self.lengths.max_words, self._most_words))
        return dataclasses.replace(self.lengths, max_words=min(limits, default=None))

    def _is_too_long(self, text: str) -> bool:
        return self._most_words is not None and count_words(text) > self._most_words


def _distinct(summaries: Iterable[Summary], count: int) -> list[Summary]:
    """Returns the first `count` summaries whose texts differ. Different tokens can spell alike."""
    found: dict[str, Summary] = {}
    for summary in summaries:
        found.setdefault(summary.summary, summary)
        if len(found) == count:
            break
    return list(found.values())
