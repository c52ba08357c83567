"""Makes room in a summary for new sentences, within the lengths that were ordered."""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

from catjax.config import Style
from catjax.editing.source import Source
from catjax.text import prose
from catjax.text.orders import Lengths, count_words, has_stop
from catjax.text.phrases import Phrase
from catjax.text.sentences import split_sentences

_REMOVABLE = 6  # Only this many of the least useful sentences are tried in every combination.
_MIN_ROOM = 8  # In words. With less room than that beside the opener, the opener has to go.


@dataclasses.dataclass(frozen=True)
class Layout:
    """The rules for arranging one article's summary. A summary is a list of sentences here."""

    source: Source
    style: Style
    lengths: Lengths
    #: The keywords of the order. A sentence that alone holds one of them stays.
    keywords: Sequence[Phrase]
    #: Says whether a text is within the search's length limit.
    fits: Callable[[str], bool]
    #: Whether the user set that limit. The model's own gives way if a keyword needs it to.
    is_strict: bool

    def join(self, sentences: Sequence[str]) -> str:
        """Returns the summary's text, with a line for each sentence if the style is bullets."""
        if self.style == "bullets":
            return "\n".join(sentences)
        *first, last = sentences
        closed = [text if has_stop(text) else f"{text}." for text in first] + [last]
        if first and self.source.names.has_case:  # Else a reader could not see where one starts.
            closed = [text[0].upper() + text[1:] for text in closed]
        return " ".join(closed)

    def is_single(self, summary: Sequence[str]) -> bool:
        """Returns whether the summary is to stay one sentence, which must hold the keyword."""
        return (self.lengths.sentences or (self.style == "long" and len(summary))) == 1

    def room(self, summary: Sequence[str]) -> int | None:
        """Returns the most words that a new sentence may have, or None if the order sets none."""
        left = most = self.lengths.max_words
        if most and summary and not self.is_single(summary):
            opener, *rest = map(count_words, summary)
            others = sum(rest) - max(rest, default=0) if self.lengths.sentences else 0
            left = most - opener - others
            left = left if left >= _MIN_ROOM else most
        return min(filter(None, (left, self.lengths.sentence_words)), default=None)

    def add(self, summary: list[str], new: Sequence[str], keep_opener: bool) -> list[str] | None:
        """Returns the summary with `new` at its end, or None if there is no room for it.

        A sentence that `new` repeats gives way. Of the others, as few as possible do, and the least
        useful ones. At the end, `new` cannot come between a pronoun and whom it stands for.
        """
        best: tuple[tuple[bool, int, float], list[str]] | None = None
        repeats = {text for text in summary if self.source.repeats(text, new)}
        for kept in self._choices(summary, new, keep_opener):
            if self._is_allowed(result := kept + list(new), summary):
                gone = set(summary).difference(kept)
                lost = math.fsum(self.source.worth(text, result) for text in gone)
                is_longer = self.style == "long" and len(result) > len(summary)
                cost = is_longer or not self.fits(self.join(result)), len(repeats ^ gone), lost
                best = min(best or (cost, result), (cost, result))
        return best[1] if best else None

    def _choices(
        self, summary: list[str], new: Sequence[str], keep_opener: bool
    ) -> Iterator[list[str]]:
        """Yields each set of the summary's sentences that may stay, in their order."""
        held = [keyword for keyword in self.keywords if any(map(keyword.is_in, summary))]
        numbers = range(keep_opener, len(summary))
        least = sorted(
            numbers, key=lambda n: self.source.worth(summary[n], summary[:n] + summary[n + 1 :])
        )
        removals = [
            set(gone)
            for size in range(3)
            for gone in itertools.combinations(least[:_REMOVABLE], size)
        ] + [set(range(start, len(summary))) for start in numbers]
        for gone in removals:
            kept = [text for n, text in enumerate(summary) if n not in gone]
            holds_all = all(any(map(keyword.is_in, [*kept, *new])) for keyword in held)
            if holds_all and not self._is_leaned_on(summary, gone):
                yield kept

    def _is_leaned_on(self, summary: list[str], gone: set[int]) -> bool:
        """Returns whether a sentence that stays needs one that goes, for a pronoun or a name."""
        if any(n + 1 not in gone and _needs_previous(summary, n + 1) for n in gone):
            return True
        kept = "\n".join(text for n, text in enumerate(summary) if n not in gone)
        names = self.source.names
        first_uses = {name.words[-1]: name for name in reversed(list(names.find(kept)))}
        full = (names.full_name(last) for last, name in first_uses.items() if name.words == (last,))
        return any(Phrase(name, names).is_in(summary[n]) for name in full if name for n in gone)

    def _is_allowed(self, result: list[str], before: list[str]) -> bool:
        """Returns whether a summary meets all that the one `before` met, and is short enough."""
        text, ordered = self.join(result), self.lengths.sentences
        failed = set(self.lengths.unmet(text))
        if ordered and len(before) <= len(split_sentences(text)) <= ordered:
            failed.discard("sentences")  # It is no further from the order than it was.
        if before:
            failed -= set(self.lengths.unmet(self.join(before))) & {"whole_sentences"}
        is_short = count_words(text) <= count_words("\n".join(self.source.sentences))
        return not failed and is_short and (not self.is_strict or self.fits(text))


def _needs_previous(summary: list[str], number: int) -> bool:
    return number < len(summary) and (
        prose.leans(summary[number]) or prose.has_half_quotation(summary[number])
    )
