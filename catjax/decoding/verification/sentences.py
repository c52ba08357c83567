"""Verifies each sentence of a summary, in its context, against the unedited article."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from catjax.checking.checker import Checked, Checker
from catjax.decoding.request import Request
from catjax.decoding.verification import antecedents, bans, completeness, edits
from catjax.decoding.verification.support import Verifier
from catjax.text.copying import WORD
from catjax.text.keys import content_keys
from catjax.text.sentences import clauses, prose, sentence_spans

NO_CHECKER = "it is reworded, and the model checker could not be opened"
# A summary mostly copies if the article has this share of its pairs of adjacent words.
_COPIED_SHARE = 0.5
_ARTICLES = ("a", "an", "the")
_MIN_RUN = 4


class Checkers(NamedTuple):
    """The checker for a summary that mostly copies, and a function that opens the one for others.

    The function returns None if that checker cannot be had.
    """

    copied: Checker
    reworded: Callable[[], Checker | None]


@dataclasses.dataclass(frozen=True)
class Failure:
    """The first sentence of a summary that fails."""

    index: int
    reasons: tuple[str, ...]
    #: The numbers of the article's sentences that are its evidence, the closest first.
    sources: list[int]


class SentenceVerifier:
    """Verifies the sentences that a system `wrote`, and any that are put in their place."""

    def __init__(
        self, request: Request, checkers: Checkers, wrote: Sequence[str], separator: str
    ) -> None:
        self._request, self._document, self.separator = request, request.document, separator
        #: Whether the system copies, so that a sentence is compared with the one that it copies.
        self.copies = self._is_copied(" ".join(wrote))
        checker = checkers.copied if self.copies else checkers.reworded()
        self._lacks_checker = not checker
        self._verifier = Verifier(checker or checkers.copied, request)
        # A summary of one long sentence is often two joined badly, so it may only be shortened.
        # That would seldom meet a limit on words, or keep the draft for a keyword.
        options, is_single = request.options, request.style == "long" or len(wrote) == 1
        is_steered = request.phrases or options.max_words or options.sentence_words
        self._only_shortens = is_single and not is_steered
        self._adjacent = {tuple(wrote[:1]), *itertools.pairwise(wrote)}
        self._shortenings = functools.cache(self._shortenings_uncached)

    async def checked(self, sentences: Sequence[str]) -> Checked:
        """Returns the checker's verdicts on the summary that the sentences make."""
        return (await self._verifier.verdicts([self.separator.join(sentences)]))[0]

    async def first_failure(self, sentences: Sequence[str], truncated: str = "") -> Failure | None:
        """Returns the first sentence that fails, if any. One equal to `truncated` always does."""
        verdicts, words = (await self.checked(sentences)).sentences, self._document.words
        owners, context = self.owners(sentences), list[str]()
        for index, sentence in enumerate(sentences):
            own = [each for each, owner in zip(verdicts, owners, strict=True) if index in owner]
            spans = (self._document.span_of(piece) for each in own for piece in each.evidence)
            numbers = {words.sentence_at(start) for start, _ in spans}
            sources = self._by_likeness(sentence, numbers | self._copied_from(sentence))
            reasons = ["the length limit truncated it"] * (sentence == truncated)
            reasons += self._faults(sentence, sentences[:index], context, sources)
            for verdict in (each for each in own if not each.supported):
                reasons += verdict.reasons or ["the article does not support it"]
            if reasons:
                return Failure(index, tuple(dict.fromkeys(reasons)), sources)
            own_context = [sentence, *(self._document.sentences[n] for n in sources[:1])]
            context = context * prose.needs_context(sentence) + own_context
        return None

    def _faults(
        self, sentence: str, earlier: Sequence[str], context: list[str], sources: Sequence[int]
    ) -> Iterator[str]:
        """Yields the reasons to refuse a sentence that need no checker.

        `earlier` has the summary's sentences before it. `context` has the last of them with its
        source, and what those depend on.
        """
        yield from completeness.faults(sentence, context, sources[:1], self._document)
        if sources:
            place = antecedents.Place(sentence, earlier, context, sources[0], self._document)
            yield from place.faults(is_moved=(*earlier[-1:], sentence) not in self._adjacent)
        if self._lacks_checker and not self._is_copied(sentence):
            yield NO_CHECKER
        if sources and bans.misattributes(sentence, sources[0], earlier, self._request):
            yield "it may put someone else in a banned name's place"
        # A reworded sentence could have any name's deed, so under a ban it is compared too.
        is_compared = self.copies or any(bans.is_about_banned(n, self._request) for n in sources)
        if not is_compared or self._shortens(sentence, sources):
            return
        if self._only_shortens:
            yield "it is not a sentence of the article, at most with whole phrases deleted"
        elif not any(edits.is_safe_edit(sentence, n, self._document, context) for n in sources):
            yield "it joins or cuts the article's sentences in a way that may change their meaning"

    def source(self, sentence: str) -> int | None:
        """Returns the number of the article's sentence that it copies most from, if any."""
        return next(iter(self._by_likeness(sentence, self._copied_from(sentence))), None)

    def owners(self, sentences: Sequence[str]) -> list[list[int]]:
        """Returns, for each sentence that a reader finds in the joined text, which ones made it."""
        ends = list(itertools.accumulate(len(each) + len(self.separator) for each in sentences))
        bounds = list(enumerate(itertools.pairwise([0, *ends])))
        return [
            [index for index, (first, last) in bounds if first < end and start < last]
            for start, end in sentence_spans(self.separator.join(sentences))
        ]

    def shortenings(self, number: int) -> list[str]:
        """Returns an article's sentence without a dateline or "But", and its shortenings."""
        return self._shortenings(number)

    def is_excerpt(self, sentence: str) -> bool:
        """Returns whether a sentence is the article's, at most with words deleted."""
        sources = self._copied_from(sentence)
        words = _words(prose.without_connective(sentence))
        each = (iter(_words(self._document.sentences[number])) for number in sources)
        return any(all(word in remaining for word in words) for remaining in each)

    def _shortenings_uncached(self, number: int) -> list[str]:
        sentence = self._document.sentences[number]
        return clauses.shortenings(prose.without_connective(prose.without_dateline(sentence)))

    def _shortens(self, sentence: str, sources: Sequence[int]) -> bool:
        words = _words(prose.without_connective(sentence))
        whole = " ".join(self._document.sentences[number] for number in sorted(sources))
        found = itertools.chain([whole], *map(self.shortenings, sources))
        return any(_words(each) == words for each in found)

    def _is_copied(self, text: str) -> bool:
        return self._document.words.copied_share(text) >= _COPIED_SHARE

    def _copied_from(self, sentence: str) -> set[int]:
        """Returns the numbers of the sentences from which it has several words in a row."""
        words = self._document.words
        copies = (copy for copy in words.align(sentence) if copy.run >= _MIN_RUN)
        return {words.sentence_of(copy.position or 0) for copy in copies}

    def _by_likeness(self, sentence: str, numbers: set[int]) -> list[int]:
        keys, sentences = content_keys(sentence), self._document.sentences
        return sorted(numbers, key=lambda n: (-len(keys & content_keys(sentences[n])), n))


def _words(text: str) -> list[str]:
    """Returns the words that a shortening must have. A headline leaves out an opening "The"."""
    words = WORD.findall(text.lower())
    return words[1:] if words[1:] and words[0] in _ARTICLES else words
