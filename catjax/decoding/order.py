"""One record's bans and lengths: what the search is told of them, and which results meet them."""

import dataclasses
import functools
import itertools
import math
import re
from collections.abc import Iterable

import numpy as np

from catjax.data.records import MAX_BAN_CHARACTERS, Record
from catjax.decoding.search.constraints.bans import Automaton, BanTable
from catjax.decoding.search.lengths import LengthConstraint
from catjax.decoding.summarizer import Summary
from catjax.errors import CatjaxError
from catjax.text.abbreviations import OPENERS
from catjax.text.bans import Ban
from catjax.text.document import analyze
from catjax.text.orders import Lengths, count_words
from catjax.text.sentences import split_sentences
from catjax.text.tokenizers.interface import Tokenizer
from catjax.text.tokenizers.words import split_words

# The searches that are tried in turn until one meets the lengths: the lowest log p at which a
# sentence may close, and whether a summary may end without meeting them.
_ATTEMPTS = ((-8.0, False), (-12.0, False), (-np.inf, False), (-np.inf, True))
# A model that is made to write more sentences than it would can ramble. So the first search holds
# each to this many words, if the order does not.
_LONGEST_SENTENCE = 45
# An alpha above 1 pays for any token, however unlikely. It is kept only up to this many words.
_SMALL_ROOM = 60
# A model may join two sentences without a full stop, as in '"not yet" A judge said', or hide the
# stop in initials. The same can be right, as in "the U.S. Navy", but then the article has it too.
_JOINT = re.compile(r"""(?:\w["”)] ?(?!I\b|M[rs])(?P<opener>\w+)|(?:[A-Z]\.){2} [A-Z]\w+)""")
_OPENERS = OPENERS | {"the", "a", "he", "she", "it", "they"}  # T5 starts them in lower case.
_BAN_RETRIES = 3


class Order:
    """A record's order, and how far the searches for it have got.

    `tokenizer` is the model's, and `own` has the article's extended vocabulary. With `capped`, a
    summary has no more words than its article. That cap is an order of its own only once a plain
    search has passed it, so that an ordinary article is searched as if there were none.
    """

    def __init__(self, record: Record, tokenizer: Tokenizer, own: Tokenizer, capped: bool) -> None:
        self.ban, self.lengths = Ban(record.banned, analyze(record.article)), record.lengths
        if sum(map(len, self.ban.forbidden)) > MAX_BAN_CHARACTERS:  # With the parts of names.
            raise CatjaxError(f"an article's bans may hold at most {MAX_BAN_CHARACTERS} characters")
        self._article, self._tokenizer, self._ban_ambiguous = record.article, tokenizer, False
        self._build = functools.partial(
            Automaton, article=record.article, tokenizer=tokenizer, own=own
        )
        self._automaton = self._build(self.ban.forbidden) if self.ban else None
        self._misspellings: dict[str, str] = {}
        # A vocabulary of words writes "don't" as two, so it is held to the article as it reads it.
        read = (
            " ".join(split_words(record.article))
            if tokenizer.kind == "words"
            else "\n".join(analyze(record.article).sentences)
        )
        self._most_words = max(1, count_words(read)) if capped else None
        self._attempt = self._ban_retries = 0
        #: Whether the next search counts words and sentences.
        self.counts = bool(self.lengths)

    @property
    def ban_width(self) -> int:
        """The width that the ban's table needs, or 0 if nothing is banned."""
        return self._automaton.width if self._automaton else 0

    def ban_table(self, width: int) -> BanTable | None:
        """Returns the bans for the next search, if there are any."""
        return self._automaton.table(width, self._ban_retries > 0) if self._automaton else None

    def length_order(self) -> LengthConstraint | None:
        """Returns the lengths for the next search, if it counts."""
        if not self.counts:
            return None
        floor, lenient = _ATTEMPTS[self._attempt]
        longest = _LONGEST_SENTENCE if self.lengths.sentences and not self._attempt else None
        caps = Lengths(None, longest, self._most_words)
        order = LengthConstraint.of(self.lengths, self._tokenizer, floor, lenient, caps)
        return order._replace(ban_ambiguous=np.bool_(self._ban_ambiguous))

    def alpha(self, own: float) -> float:
        """Returns the exponent of the length penalty for the next search, given the model's."""
        sentences, each, most = dataclasses.astuple(self._capped)
        room = min(most or math.inf, (sentences or math.inf) * (each or math.inf))
        return min(own, 1) if self.counts and room > _SMALL_ROOM else own

    def allows(self, text: str) -> bool:
        """Returns whether a text may be shown at all: it breaks no ban, and is not too long."""
        return not self._reveals(text) and not self._is_too_long(text)

    def faults(self, summary: Summary) -> int:
        """Counts the lengths that a summary does not meet. A broken sentence counts twice."""
        unmet = self._capped.unmet(summary.summary, summary.truncated) if self.counts else ()
        return len(unmet) + ("whole_sentences" in unmet)

    def runs_on(self, text: str) -> bool:
        """Returns whether the text seems to pass two sentences off as one."""
        joints = (joint for each in split_sentences(text) for joint in _JOINT.finditer(each))
        return any(
            joint[0] not in self._article and joint["opener"] in (None, *_OPENERS)
            for joint in joints
        )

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
        elif chosen and self.lengths and not self._ban_ambiguous and self._is_miscounted(chosen):
            self._ban_ambiguous = True
        elif chosen and not self.faults(chosen):
            return False
        elif top and self._ban_retries < _BAN_RETRIES and self._reveals(top.summary):
            self._ban_retries += 1
            self._misspellings |= {f" {word} ": word for word in self.ban.misspellings(top.summary)}
            self._automaton = self._build(self.ban.forbidden | self._misspellings)
        elif self.counts and self._attempt + 1 < len(_ATTEMPTS):
            self._attempt += 1
        else:
            return False
        return True

    @property
    def _capped(self) -> Lengths:
        limits = filter(None, (self.lengths.max_words, self._most_words))
        return dataclasses.replace(self.lengths, max_words=min(limits, default=None))

    def _is_miscounted(self, summary: Summary) -> bool:
        """Returns whether the text has other sentences than the search took it to have."""
        is_lenient = _ATTEMPTS[self._attempt][1]
        return self.runs_on(summary.summary) or (bool(self.faults(summary)) and not is_lenient)

    def _reveals(self, text: str) -> bool:
        return bool(self.ban.found_in(text) or self.ban.misspellings(text))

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
