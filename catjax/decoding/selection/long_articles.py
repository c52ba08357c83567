"""Fits an article into the context window, by selecting passages from all of it.

A model of news writes mostly from the opening of its input. So the passage that reads most like an
opening is shown first, wherever it stands. The sentences closest to the article's subject follow.
All of it takes time in step with the article.
"""

import collections
import math
import re

import numpy as np

from catjax.decoding.generation.generator import Generator
from catjax.decoding.request import Request
from catjax.text.document import Document
from catjax.text.keys import SPEECH, content
from catjax.text.lengths import has_end_mark
from catjax.text.sentences import prose
from catjax.text.words import one_line

#: The weight of each cue that a sentence opens a story. None of them is its position.
#: `python -m benchmarks.pretrained.long_articles fit` finds them, to within 0.15.
WEIGHTS = {
    "central": 0.84,
    "central next": 0.28,
    "like previous": -2.77,
    "like next": 0.64,
    "words": -0.93,
    "needs context": -0.93,
    "quotation": -1.52,
    "speech": -0.36,
    "heading": -0.9,
    "in paragraph": -5.39,
    "indefinite": 0.91,
    "perfect": 0.75,
    "lone surname": -0.32,
    "full name": 0.49,
    "strangers": -3.77,
}
#: What the article's own first sentence gets on top, so that it yields only to a much better one.
FIRST_BONUS = 4.0
#: The share of the window that goes to the opening and the sentences straight after it.
OPENING_SHARE = 0.6
_NEIGHBOURS = 3
_PERFECT = re.compile(r"\b(?:has|have) (?:been|\w+ed|\w+en)\b|\b(?:is|are) to\b")


def select(request: Request, generator: Generator) -> Request:
    """Returns a request for the selected passages, unless the article fits or cannot be divided."""
    if not (excess := generator.overflow(request)):
        return request
    source = request.document
    sizes = [generator.count_tokens(f" {text}") for text in source.index.texts]
    room = generator.count_tokens(source.normalized) - excess
    order, ranking = plan(source, sizes, room)
    chosen = []
    for number in ranking:
        if sizes[number] <= room:
            chosen.append(number)
            room -= sizes[number]
    while chosen:  # Sentences can take a few more tokens together than they do apart.
        kept = set(chosen)
        selected = request.replace(_joined(source, [number for number in order if number in kept]))
        if not generator.overflow(selected):
            request.notices.add("articles were too long, so passages were selected from them")
            return selected
        chosen.pop()
    return request


def plan(source: Document, sizes: list[int], room: int) -> tuple[list[int], list[int]]:
    """Returns the article's sentences in the order to show them in, and in the order to take them.

    `sizes` has each sentence's length, and `room` is the window's.
    """
    cues_NxC = cues(source)
    scores_N = cues_NxC @ np.array(list(WEIGHTS.values()))
    scores_N[0] += FIRST_BONUS
    order = np.roll(np.arange(len(sizes)), -int(scores_N.argmax())).tolist()
    opening = int(np.searchsorted(np.cumsum([sizes[n] for n in order]), OPENING_SHARE * room)) + 1
    column = dict(zip(WEIGHTS, cues_NxC.T, strict=True))
    # Without its context, a sentence with a pronoun could be read of the wrong person.
    merit_N = (
        column["central"] - 2 * column["needs context"] - column["quotation"] - column["heading"]
    )
    return order, order[:opening] + sorted(order[opening:], key=lambda n: -merit_N[n])


def cues(source: Document) -> np.ndarray:
    """Returns a row for each sentence, with a column for each of `WEIGHTS`."""
    texts, passages = source.index.texts, source.index.sentences
    count, index = len(texts), source.index.index
    # Each word weighs more, the more other sentences have it.
    words = [content(passage.keys) for passage in passages]
    central = np.array(
        [
            math.fsum(math.log(len(index[key])) for key in own) / math.sqrt(len(own) + 4)
            for own in words
        ]
    )
    central = (central - central.mean()) / (central.std() + 1e-9)
    lone, full, strangers = _introductions(source)

    def likeness(number: int, step: int) -> float:
        near = (words[(number + step * i) % count] for i in range(1, _NEIGHBOURS + 1))
        return len(words[number] & set[str]().union(*near)) / (len(words[number]) + 4)

    has_paragraphs = "\n" in source.normalized
    rows = [
        {
            "central": central[n],
            "central next": central[(n + 1) % count],
            "like previous": likeness(n, -1),
            "like next": likeness(n, 1),
            "words": math.log1p(min(len(own.split()), 40)),
            "needs context": prose.needs_context(own),
            "quotation": prose.has_unpaired_quote(own) or prose.outside_quotations(own)[:1] == "…",
            "speech": not SPEECH.isdisjoint(passages[n].keys),
            "heading": not has_end_mark(own),
            "in paragraph": has_paragraphs and n > 0 and "\n" not in _gap(source, n),
            "indefinite": own.lower().startswith(("a ", "an ")),
            "perfect": bool(_PERFECT.search(own)),
            "lone surname": lone[n],
            "full name": full[n],
            "strangers": math.log1p(strangers[n]),
        }
        for n, own in enumerate(texts)
    ]
    return np.array([[row[name] for name in WEIGHTS] for row in rows], float)


def _introductions(source: Document) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Returns three numbers for each sentence, about people whom the article also calls by surname.

    They say whether it has a surname alone, whether it has a full name, and how many people a
    reader who started there would meet by their surname first. A story gives the full name first.
    """
    things = {name.words[-1] for name in source.names.mentions if name.is_thing and name.words[1:]}
    uses: dict[str, dict[int, bool]] = collections.defaultdict(dict)
    for number, text in enumerate(source.index.texts):
        for *given, last in (name.words for name in source.names.find(text)):
            if last not in things:
                uses[last].setdefault(number, bool(given))
    lone, full, change = np.zeros((3, len(source.index.texts) + 1))
    for own in (own for own in uses.values() if len(set(own.values())) == 2):
        start = 0
        for number, is_full in own.items():
            (full if is_full else lone)[number] = 1
            change[[start, number + 1]] += np.array([1, -1]) * (not is_full)
            start = number + 1
        change[start] += not next(iter(own.values()))  # Past the last use, the first comes next.
    return lone, full, change.cumsum()


def _gap(source: Document, number: int) -> str:
    """Returns the white space before a sentence that is not the first."""
    before, own = source.index.sentences[number - 1 : number + 1]
    return source.text[before.span[1] : own.span[0]]


def _joined(source: Document, numbers: list[int]) -> str:
    """Returns the sentences as one text, with a line break wherever the article has one."""
    parts: list[str] = []
    for number in numbers:
        is_new_line = not number or "\n" in _gap(source, number)
        text = one_line(source.index.sentences[number].text)
        # A dateline stays only at the start.
        parts += ["\n\n" if is_new_line else " ", source.index.texts[number] if parts else text]
    return "".join(parts).strip()
