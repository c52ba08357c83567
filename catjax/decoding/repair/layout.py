"""Makes room in a summary for new sentences, within the lengths that are required."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from catjax.decoding.generation.generator import Generator
from catjax.decoding.repair import passages
from catjax.decoding.repair.importance import Importance
from catjax.decoding.request import Request
from catjax.text.keys import content_keys
from catjax.text.lengths import Lengths, count_words, has_end_mark
from catjax.text.names.phrases import Phrase, distinct
from catjax.text.sentences import prose, split_sentences

_REMOVABLE = 6  # Only this many of the least useful sentences are tried in every combination.
_MIN_ROOM = 8  # In words. With less room than that beside the opener, the opener has to go.


@dataclasses.dataclass(frozen=True)
class Layout:
    """The rules for arranging one article's summary. A summary is a list of sentences here."""

    request: Request
    #: A sentence that is the only one with one of these keywords is kept.
    keywords: Sequence[Phrase]
    #: Says whether a text is within the search's length limit.
    fits: Callable[[str], bool]

    @classmethod
    def of(cls, request: Request, generator: Generator) -> "Layout":
        """Returns the layout for all of a request's keywords, and the generator's length limit."""
        keywords = [Phrase(text, request.document.names) for text in distinct(request.phrases)]
        limit = functools.cache(lambda: generator.settings(request).max_length)
        return cls(request, keywords, lambda text: generator.count_tokens(text) <= limit())

    @functools.cached_property
    def lengths(self) -> Lengths:
        return self.request.options.lengths

    @functools.cached_property
    def importance(self) -> Importance:
        return Importance(self.request)

    def least_useful(self, summary: Sequence[str]) -> int:
        """Returns the index of the sentence to drop first. It is never the opening one."""
        return min(range(1, len(summary)), key=lambda n: self._usefulness(summary, n))

    def join(self, sentences: Sequence[str]) -> str:
        """Returns the summary's text, with a line for each sentence if the style is bullets."""
        if self.request.style == "bullets":
            return "\n".join(sentences)
        *first, last = sentences
        closed = [text if has_end_mark(text) else f"{text}." for text in first] + [last]
        # Without a capital, a reader could not see where a sentence starts.
        if first and self.request.document.names.has_case:
            closed = [text[0].upper() + text[1:] for text in closed]
        return " ".join(closed)

    def is_single(self, summary: Sequence[str]) -> bool:
        """Returns whether the summary is to stay one sentence, which must hold the keyword."""
        return (self.lengths.sentences or (self.request.style == "long" and len(summary))) == 1

    def room(self, summary: Sequence[str]) -> int | None:
        """Returns the most words that a new sentence may have, or None if there is no limit."""
        left = most = self.lengths.max_words
        if most and summary and not self.is_single(summary):
            opener, *rest = map(count_words, summary)
            others = sum(rest) - max(rest, default=0) if self.lengths.sentences else 0
            left = most - opener - others
            left = left if left >= _MIN_ROOM else most
        return min(filter(None, (left, self.lengths.sentence_words)), default=None)

    def add(self, summary: list[str], new: Sequence[str], keep_first: bool) -> list[str] | None:
        """Returns the summary with `new` at its end, or None if there is no room for it.

        A sentence that `new` repeats is dropped, and then as few as possible of the least useful
        others. At the end, `new` cannot come between a pronoun and whom it stands for.
        """
        best: tuple[tuple[bool, int, float], list[str]] | None = None
        repeats = {text for text in summary if _repeats(text, new)}
        for kept in self._choices(summary, new, keep_first):
            if self.is_allowed(result := kept + list(new), summary):
                gone = set(summary).difference(kept)
                lost = math.fsum(self._added_value(text, result) for text in gone)
                is_longer = self.request.style == "long" and len(result) > len(summary)
                cost = is_longer or not self.fits(self.join(result)), len(repeats ^ gone), lost
                best = min(best or (cost, result), (cost, result))
        return best[1] if best else None

    def _choices(
        self, summary: list[str], new: Sequence[str], keep_first: bool
    ) -> Iterator[list[str]]:
        """Yields each set of the summary's sentences that may stay, in their order."""
        held = [keyword for keyword in self.keywords if any(map(keyword.is_in, summary))]
        numbers = range(keep_first, len(summary))
        least = sorted(numbers, key=lambda n: self._usefulness(summary, n))
        removals = [
            set(gone)
            for size in range(3)
            for gone in itertools.combinations(least[:_REMOVABLE], size)
        ] + [set(range(start, len(summary))) for start in numbers]
        for gone in removals:
            kept = [text for n, text in enumerate(summary) if n not in gone]
            holds_all = all(any(map(keyword.is_in, [*kept, *new])) for keyword in held)
            if holds_all and not self._is_needed(summary, gone):
                yield kept

    def _usefulness(self, summary: Sequence[str], number: int) -> float:
        return self._added_value(summary[number], [*summary[:number], *summary[number + 1 :]])

    def _added_value(self, sentence: str, beside: Sequence[str]) -> float:
        if self.request.options.raw:
            return passages.added_value(self.request.document, sentence, beside)
        return self.importance.added_value(sentence, beside)

    def _is_needed(self, summary: list[str], gone: set[int]) -> bool:
        """Returns whether a sentence that stays needs one that goes, for a pronoun or a name."""
        if any(n + 1 not in gone and _needs_previous(summary, n + 1) for n in gone):
            return True
        kept = "\n".join(text for n, text in enumerate(summary) if n not in gone)
        names = self.request.document.names
        first_uses = {name.words[-1]: name for name in reversed(list(names.find(kept)))}
        full = (names.full_name(last) for last, name in first_uses.items() if name.words == (last,))
        return any(Phrase(name, names).is_in(summary[n]) for name in full if name for n in gone)

    def is_allowed(self, result: list[str], before: list[str]) -> bool:
        """Returns whether a summary meets all that the one `before` met, and is short enough."""
        text, wanted = self.join(result), self.lengths.sentences
        failed = set(self.lengths.unmet(text))
        if wanted and len(before) <= len(split_sentences(text)) <= wanted:
            failed.discard("sentences")  # It is no further from that number than it was.
        if before:
            failed -= set(self.lengths.unmet(self.join(before))) & {"whole_sentences"}
        is_short = count_words(text) <= self.request.document.word_count
        # A limit on tokens that the user set holds. The model's default one is exceeded if need be.
        is_strict = "max_length" in self.request.options.search
        return not failed and is_short and (not is_strict or self.fits(text))


def _repeats(sentence: str, others: Sequence[str]) -> bool:
    """Returns whether `others` have at least four in five of a sentence's words."""
    own = content_keys(sentence)
    return 5 * len(own.difference(*map(content_keys, others))) <= len(own)


def _needs_previous(summary: list[str], number: int) -> bool:
    return number < len(summary) and (
        prose.needs_context(summary[number]) or prose.has_unpaired_quote(summary[number])
    )
