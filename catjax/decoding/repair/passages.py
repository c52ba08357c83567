"""Finds what an article says of a keyword: a passage to write from, and sentences to quote."""

import math
import re
from collections.abc import Iterable, Sequence

from catjax.decoding.request import Request
from catjax.text.document import Document
from catjax.text.keys import content_keys
from catjax.text.lengths import count_words, has_end_mark
from catjax.text.names.phrases import Phrase
from catjax.text.sentences import prose

_NEXT_WORD = re.compile(r"(?:['’]s)? [\w-]+(?!['’\w-])")
_OPENING_WORDS = 40
_MENTIONS = 40  # Only this many of the sentences that hold a keyword are ranked.
_QUOTED_SENTENCES = 3
# A word's chance of being in a person's summary grows by this much, times the inverse square root
# of the position, with each sentence of the article that has it.
_CHANCE = 0.22
_WORD_COST = 0.12  # What a word must add to a summary to be worth its place.


def added_value(document: Document, sentence: str, beside: Iterable[str]) -> float:
    """Estimates what a sentence adds to a summary that has the sentences `beside`.

    It gains by each new word that the article uses early or often, and pays for its length.
    """
    new = sorted(content_keys(sentence).difference(*map(content_keys, beside)))
    uses = (document.index.index.get(key, ())[:50] for key in new)
    chances = (-math.expm1(-_CHANCE * sum((n + 2) ** -0.5 for n in own)) for own in uses)
    return sum(chances) - _WORD_COST * count_words(sentence)


def ranked(
    request: Request,
    keyword: Phrase,
    others: Sequence[Phrase],
    beside: Sequence[str],
    room: int | None,
) -> list[int]:
    """Returns the sentences that speak of a keyword, the best one to write from first.

    A good one stands alone, holds `others` too, adds much to the sentences `beside`, and has at
    most `room` words.
    """
    document = request.document
    holding = [n for n, text in enumerate(document.index.texts) if keyword.is_in(text)][:_MENTIONS]

    def merit(number: int) -> float:
        text = prose.without_connective(document.index.texts[number])
        return (
            added_value(document, text, beside)
            + 4 * prose.is_self_contained(text)
            + 2 * has_end_mark(text)  # A heading or a caption has none.
            + 2 * keyword.is_in(prose.outside_quotations(text))
            + 2 * sum(other.is_in(text) for other in others)
            - prose.has_outside_reference(text)
            - 2 * bool(room and count_words(text) > room)
            - 4 * bool(request.ban.found_in(text))
        )

    return sorted(holding, key=merit, reverse=True)


def passage(document: Document, number: int, keywords: Sequence[Phrase]) -> list[str]:
    """Returns the sentences from which the model writes: this one, with any context that it needs.

    Given more, a model writes about the rest, so of several statements only the keywords' is given.
    """
    first, *rest = (document.index.texts[n] for n in _with_context(document, number))
    for part in prose.split_clauses(document.index.texts[number]):
        if all(keyword.is_in(part) for keyword in keywords) and prose.is_self_contained(part):
            first, rest = part, []
    return [prose.without_connective(first), *rest]


def opening(sentence: str, keywords: Sequence[Phrase], room: int | None) -> str:
    """Returns the start of a sentence up to the word after its keywords, without a lead-in.

    A draft is rewarded for all of it. For the keyword alone, the model would open with the keyword
    and go on with someone else's words or deeds. That is risked only if the opening would take
    nearly all of `room`, the most words that the draft may have.
    """
    spans = [span for keyword in keywords for span in keyword.spans(sentence)[:1]]
    if not spans:
        return keywords[0].text
    start = prose.main_clause(sentence[: min(spans)[0]])
    end = max(end for _, end in spans)
    following = _NEXT_WORD.match(sentence, end)
    words = sentence[start : following.end() if following else end].split()
    return " ".join(words) if len(words) < (room or _OPENING_WORDS) - 1 else keywords[0].text


def quotations(document: Document, numbers: list[int]) -> list[tuple[str, ...]]:
    """Returns runs of the article's own sentences that hold the keyword, best first.

    Those that stand alone come first. A sentence that does not is tried with its neighbours, and
    last by itself if no pronoun could then be taken for someone else.
    """

    def texts(run: Sequence[int]) -> tuple[str, ...]:
        first, *rest = (document.index.texts[number] for number in run)
        return prose.without_connective(first), *rest

    runs = [texts(_with_context(document, number)) for number in numbers]
    runs.sort(key=lambda run: (not prose.is_self_contained(" ".join(run)), len(run)))
    alone = (texts([number]) for number in numbers)
    return list(dict.fromkeys(runs + [run for run in alone if not prose.needs_context(run[0])]))


def _with_context(document: Document, number: int) -> range:
    """Returns the fewest sentences around one that stand alone, or just that one if none do."""
    for size in range(1, _QUOTED_SENTENCES + 1):
        for start in range(max(0, number - size + 1), number + 1):
            run = document.index.texts[start : start + size]
            if len(run) == size and prose.is_self_contained(
                prose.without_connective(" ".join(run))
            ):
                return range(start, start + size)
    return range(number, number + 1)
