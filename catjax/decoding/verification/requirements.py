"""Decides how well a candidate's text meets a request's bans, lengths and keywords."""

import dataclasses
import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any

from catjax.decoding.request import Request
from catjax.decoding.summary import Summary, with_alternatives
from catjax.text.lengths import Lengths, count_words
from catjax.text.names.phrases import Phrase, distinct
from catjax.text.sentences import split_sentences
from catjax.text.sentences.abbreviations import OPENERS
from catjax.text.tokenizers.interface import UNKNOWN

# A model may join two sentences without a full stop, as in '"not yet" A judge said', or hide the
# stop in initials. The same can be right, as in "the U.S. Navy", but then the article has it too.
_RUN_ON = re.compile(r"""(?:\w["”)] ?(?!I\b|M[rs])(?P<opener>\w+)|(?:[A-Z]\.){2} [A-Z]\w+)""")
_OPENERS = OPENERS | {"the", "a", "he", "she", "it", "they"}  # T5 starts them in lower case.


class OutputRequirements:
    """What the summary of one request must satisfy.

    Args:
        keywords: Those to report on. The default is the user's.
        count_tokens: Measures a text for `min_length`, which is otherwise not checked.
        article_words: A summary may have no more words than this.
    """

    def __init__(
        self,
        request: Request,
        keywords: Sequence[Phrase] | None = None,
        count_tokens: Callable[[str], int] | None = None,
        article_words: int | None = None,
    ) -> None:
        self._request, self._count_tokens, self.article_words = request, count_tokens, article_words
        self.ban, self.lengths = request.ban, request.options.lengths
        if keywords is None:
            keywords = [Phrase(text, request.document.names) for text in distinct(request.phrases)]
        self.keywords = keywords
        #: The keywords whose absence is reported.
        self.required = distinct(request.options.required)
        #: Whether words and sentences are counted. `article_words` alone does not turn this on
        #: until a search has exceeded it, so that an ordinary article gets the plain search.
        self.enforces_lengths = bool(self.lengths)

    @property
    def limits(self) -> Lengths:
        """The required lengths, with the article's own length as a further maximum."""
        maxima = filter(None, (self.lengths.max_words, self.article_words))
        return dataclasses.replace(self.lengths, max_words=min(maxima, default=None))

    def assess(
        self,
        text: str,
        truncated: bool = False,
        tokens: int | None = None,
        rewarded: Collection[str] = (),
        **fields: Any,
    ) -> Summary:
        """Returns a `Summary` of the text, with the keywords and lengths that it meets or misses.

        `tokens` is its length in the search, `rewarded` has keywords that are known to be in it,
        and `fields` are further fields of the result.
        """
        used = tuple(k.text for k in self.keywords if k.text in rewarded or k.is_in(text))
        unmet = self.lengths.unmet(text, truncated)
        if self._count_tokens and (minimum := self._request.options.search.get("min_length")):
            tokens = self._count_tokens(text) if tokens is None else tokens
            unmet += ("min_length",) * (tokens < minimum)
        return Summary(
            text,
            keywords=tuple(keyword.text for keyword in self.keywords),
            keywords_used=used,
            keywords_missing=tuple(word for word in self.required if word not in used),
            truncated=truncated,
            unmet=unmet,
            **fields,
        )

    def choose(self, candidates: Iterable[Summary], count: int) -> Summary | None:
        """Returns the first allowed candidate with the fewest violations, or None.

        Its alternatives are the next ones with as few, up to `count` different texts in all.
        """
        allowed, again = itertools.tee(each for each in candidates if self._allows(each.summary))
        chosen = _distinct((each for each in allowed if not self.violations(each)), count)
        if not chosen:
            others = list(again)
            fewest = min(map(self.violations, others), default=0)
            chosen = _distinct((each for each in others if self.violations(each) == fewest), count)
        return with_alternatives(chosen) if chosen else None

    def violations(self, summary: Summary) -> int:
        """Counts the lengths that a summary does not meet. A broken sentence counts twice."""
        if not self.enforces_lengths:
            return 0
        unmet = self.limits.unmet(summary.summary, summary.truncated)
        return len(unmet) + ("whole_sentences" in unmet)

    def has_run_on(self, text: str) -> bool:
        """Returns whether the text seems to join two sentences without a full stop."""
        joins = (join for each in split_sentences(text) for join in _RUN_ON.finditer(each))
        passage = self._request.passage.normalized
        return any(join[0] not in passage and join["opener"] in (None, *_OPENERS) for join in joins)

    def breaks_ban(self, text: str) -> bool:
        """Returns whether the text has a banned word, or a misspelling of a banned name."""
        return bool(self.ban.found_in(text) or self.ban.misspellings(text))

    def is_too_long(self, text: str) -> bool:
        """Returns whether the text has more words than the article."""
        return self.article_words is not None and count_words(text) > self.article_words

    def _allows(self, text: str) -> bool:
        has_word = any(map(str.isalnum, text.replace(UNKNOWN, "")))
        return has_word and not self.breaks_ban(text) and not self.is_too_long(text)


def _distinct(summaries: Iterable[Summary], count: int) -> list[Summary]:
    """Returns the first `count` summaries whose texts differ. Different tokens can spell alike."""
    found: dict[str, Summary] = {}
    for summary in summaries:
        found.setdefault(summary.summary, summary)
        if len(found) == count:
            break
    return list(found.values())
