"""Which articles the report shows, and their texts word by word, with the marks on each word."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from catjax.data.sampling import spread
from catjax.evaluation.analyses.spans import WORD, Source, words_of
from catjax.evaluation.metrics.rouge import KINDS
from catjax.evaluation.report.direction import directions
from catjax.evaluation.results import Evaluation, Result

#: The scores that an example shows. The first decides where there is no room for the worst by each.
_SHOWN_KINDS = ("rougeLsum", "rouge1", "rouge2")
_WORST_SHARE = 0.25


def choose(evaluation: Evaluation, count: int) -> tuple[list[int], list[int]]:
    """The numbers of `count` articles: those where a system scores worst, and evenly spaced ones.

    Each system's worst by each score comes first. Its next worst follow, in turns with the other
    systems', until they are a quarter of `count`. If all articles fit, none is chosen as the worst.
    """
    numbers = range(len(evaluation.corpus.records))
    if count >= len(numbers):
        return [], list(numbers)
    f1s = [result.by_article() for result in evaluation.scored]
    # Many summaries have a ROUGE-2 of 0, so the sum of the scores breaks a tie.
    rankings = [
        np.lexsort([f1.sum(1), f1[:, KINDS.index(kind)]])[:count].tolist()
        for kind in _SHOWN_KINDS
        for f1 in f1s
    ]
    by_rank = list(zip(*rankings, strict=True))
    wanted = max(len(set().union(*by_rank[:1])), int(_WORST_SHARE * count))
    worst = list(dict.fromkeys(itertools.chain(*by_rank)))[: min(wanted, count)]
    return worst, spread(sorted(set(numbers) - set(worst)), count - len(worst))


def example(evaluation: Evaluation, number: int, id_: str) -> dict[str, Any]:
    """An article and its summaries, for the report's script. Places count in words."""
    article = evaluation.corpus.records[number].article
    source = Source(article)
    return {
        "id": id_,
        **_text(article),
        "summaries": [_summary(result, number, source) for result in evaluation.analyzed],
    }


def _summary(result: Result, number: int, source: Source) -> dict[str, Any]:
    text, keywords = result.system.summaries[number], result.system.keywords[number] or ()
    words, invented = words_of(text), result.traits[number].unsupported
    patterns = {keyword: source.pattern(keyword) for keyword in keywords if words_of(keyword)}
    used = _places(words, patterns.values())
    unsupported = _places(words, (f" {' '.join(words_of(term))} " for term in invented))
    scores = {kind: float(result.scores[kind][number]) for kind in _SHOWN_KINDS if result.scores}
    return {
        "name": result.name,
        "scores": scores or None,
        **_text(text),
        "spans": [[s.start, s.length, s.length and source.place(s)] for s in source.spans(words)],
        "keywords": [[keyword, bool(used[pattern])] for keyword, pattern in patterns.items()],
        "keywordsAt": sorted(set().union(*used.values())),
        "unsupportedAt": sorted(set().union(*unsupported.values())),
    }


def _text(text: str) -> dict[str, Any]:
    """The text in parts, of which part 2n + 1 is word n, and the direction of each line."""
    cuts = [0, *(cut for word in WORD.finditer(text) for cut in word.span()), len(text)]
    parts = [text[start:end] for start, end in itertools.pairwise(cuts)]
    return {"parts": parts, "directions": directions(text)}


def _places(words: Sequence[str], patterns: Iterable[str]) -> dict[str, list[int]]:
    """For each pattern, the numbers of the words that its matches cover.

    A pattern is words with a space before each, and one after the last unless that may go on.
    """
    spaced = f" {' '.join(words)} "
    spaces = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    word_after = {offset: number for number, offset in enumerate(spaces)}
    found: dict[str, list[int]] = {pattern: [] for pattern in patterns}
    for pattern, covered in found.items():
        length, offset = len(pattern.split()), 0
        while length and (offset := spaced.find(pattern, offset)) >= 0:
            covered.extend(range(word_after[offset], word_after[offset] + length))
            offset += len(pattern.rstrip())
    return found
