"""Finds what an article says of a keyword: a passage to write from, and sentences to quote."""

import re
from collections.abc import Sequence

from catjax.editing.source import Source
from catjax.text import prose
from catjax.text.bans import Ban
from catjax.text.orders import count_words, has_stop
from catjax.text.phrases import Phrase

_NEXT_WORD = re.compile(r"(?:['’]s)? [\w-]+(?!['’\w-])")
_OPENING_WORDS = 40
_MENTIONS = 40  # Only this many of the sentences that hold a keyword are ranked.
_QUOTED_SENTENCES = 3


def ranked(
    source: Source,
    keyword: Phrase,
    others: Sequence[Phrase],
    beside: Sequence[str],
    ban: Ban,
    room: int | None,
) -> list[int]:
    """Returns the sentences that speak of a keyword, the best one to write from first.

    A good one stands alone, holds `others` too, adds much to the sentences `beside`, and has at
    most `room` words.
    """
    holding = [n for n, text in enumerate(source.sentences) if keyword.is_in(text)][:_MENTIONS]

    def merit(number: int) -> float:
        text = prose.without_link(source.sentences[number])
        return (
            source.worth(text, beside)
            + 4 * prose.stands_alone(text)
            + 2 * has_stop(text)  # A heading or a caption has none.
            + 2 * keyword.is_in(prose.outside_quotations(text))
            + 2 * sum(other.is_in(text) for other in others)
            - prose.points_away(text)
            - 2 * bool(room and count_words(text) > room)
            - 4 * bool(ban.found_in(text))
        )

    return sorted(holding, key=merit, reverse=True)


def passage(source: Source, number: int, keywords: Sequence[Phrase]) -> list[str]:
    """Returns the sentences from which the model writes: this one, with any that it leans on.

    Given more, a model writes about the rest, so of several statements only the keywords' is given.
    """
    first, *rest = (source.sentences[n] for n in _with_context(source, number))
    for part in prose.statements(source.sentences[number]):
        if all(keyword.is_in(part) for keyword in keywords) and prose.stands_alone(part):
            first, rest = part, []
    return [prose.without_link(first), *rest]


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


def quotations(source: Source, numbers: list[int]) -> list[tuple[str, ...]]:
    """Returns runs of the article's own sentences that hold the keyword, best first.

    Those that stand alone come first. A sentence that does not is tried with its neighbours, and
    last by itself if no pronoun could then be taken for someone else.
    """

    def texts(run: Sequence[int]) -> tuple[str, ...]:
        first, *rest = (source.sentences[number] for number in run)
        return prose.without_link(first), *rest

    runs = [texts(_with_context(source, number)) for number in numbers]
    runs.sort(key=lambda run: (not prose.stands_alone(" ".join(run)), len(run)))
    alone = (texts([number]) for number in numbers)
    return list(dict.fromkeys(runs + [run for run in alone if not prose.leans(run[0])]))


def _with_context(source: Source, number: int) -> range:
    """Returns the fewest sentences around one that stand alone, or just that one if none do."""
    for size in range(1, _QUOTED_SENTENCES + 1):
        for start in range(max(0, number - size + 1), number + 1):
            run = source.sentences[start : start + size]
            if len(run) == size and prose.stands_alone(prose.without_link(" ".join(run))):
                return range(start, start + size)
    return range(number, number + 1)
