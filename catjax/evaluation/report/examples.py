"""Chooses the articles that the report shows, and the words to highlight in them."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from catjax.checking.checker import Checked
from catjax.data.sampling import spread
from catjax.evaluation.analyses.spans import ArticleIndex
from catjax.evaluation.metrics.rouge import KINDS
from catjax.evaluation.metrics.support import Copying, Support
from catjax.evaluation.report.direction import directions
from catjax.evaluation.results import Evaluation, Result
from catjax.evaluation.words import WORD, words_of
from catjax.text.document import Document
from catjax.text.story import Story

#: The scores that an example shows. Earlier kinds have priority when choosing the worst examples.
_SHOWN_KINDS = ("rougeLsum", "rouge1", "rouge2", "support")
_WORST_SHARE = 0.25


def choose(evaluation: Evaluation, count: int) -> tuple[list[int], list[int]]:
    """Chooses `count` articles, and returns the indices of the worst and of evenly spaced others.

    Each system's worst article by each score comes first. The next worst follow, alternating
    between systems, until they are a quarter of `count`. If all articles fit, none counts as worst.
    """
    numbers = range(len(evaluation.corpus.records))
    if count >= len(numbers):
        return [], list(numbers)
    rankings = [
        _ranking(result, kind)[:count].tolist()
        for kind in _SHOWN_KINDS
        for result in (evaluation.systems if kind == "support" else evaluation.scored)
        if kind in result.scores
    ]
    by_rank = list(zip(*rankings, strict=True))
    wanted = max(len(set().union(*by_rank[:1])), int(_WORST_SHARE * count))
    worst = list(dict.fromkeys(itertools.chain(*by_rank)))[: min(wanted, count)]
    return worst, spread(sorted(set(numbers) - set(worst)), count - len(worst))


def _ranking(result: Result, kind: str) -> np.ndarray:
    """Returns the articles' indices, worst first. All supported summaries count as equal."""
    scores = result.scores[kind]
    if kind == "support":
        passes = result.scores[
            Support.keys[1] if Support.keys[1] in result.scores else Copying.keys[1]
        ]
        scores = np.where(passes, 1, scores)
    # Many summaries have a ROUGE-2 of 0, so the sum of the scores breaks a tie.
    keys = [key for key in KINDS if key in result.scores] or [kind]
    return np.lexsort([result.by_article(keys).sum(1), scores])


def examples(evaluation: Evaluation, numbers: Sequence[int]) -> list[dict[str, Any]]:
    """Returns the articles at these indices with their summaries, as the data for report.js."""
    assert evaluation.support, "an analysis always has verdicts"
    ids, results, found = evaluation.corpus.ids, evaluation.analyzed, []
    sources = evaluation.corpus.sources
    sources = [sources[number] for number in numbers]
    texts = ([result.system.summaries[number] for number in numbers] for result in results)
    verdicts = evaluation.support.check(sources, *texts)
    for number, source, *checked in zip(numbers, sources, *verdicts, strict=True):
        document = Document(source) if isinstance(source, str) else Story(source)
        article = document.text
        index = ArticleIndex(article)
        summaries = [
            _summary(result, number, index)
            | {"sentences": _sentences(own, result.system.summaries[number], document)}
            for result, own in zip(results, checked, strict=True)
        ]
        found.append({"id": ids[number], **_text(article), "summaries": summaries})
    return found


def _sentences(checked: Checked, summary: str, article: Document) -> list[dict[str, Any]]:
    """Returns each sentence's span, verdict and evidence, with UTF-16 offsets for JavaScript."""
    found, end = [], 0
    for sentence in checked.sentences:
        start = summary.index(sentence.text, end)
        end = start + len(sentence.text)
        found.append(
            {
                "span": _in_utf16(summary, (start, end)),
                "support": sentence.support,
                "supported": sentence.supported,
                "evidence": [
                    _in_utf16(article.text, article.span_of(x)) for x in sentence.evidence
                ],
                "reasons": sentence.reasons,
            }
        )
    return found


def _in_utf16(text: str, offsets: Iterable[int]) -> list[int]:
    """Converts offsets in characters to UTF-16 code units, of which an emoji has two."""
    return [len(text[:offset].encode("utf-16-le")) // 2 for offset in offsets]


def _summary(result: Result, number: int, index: ArticleIndex) -> dict[str, Any]:
    """Returns one summary with its scores, copied spans, keywords and unsupported words.

    All positions are indices of words. A span is [start, length, its start in the article].
    """
    text, keywords = result.system.summaries[number], result.system.keywords[number] or ()
    words, terms = words_of(text), result.traits[number].unsupported
    patterns = {keyword: index.pattern(keyword) for keyword in keywords if words_of(keyword)}
    used = _matched_words(words, patterns.values())
    unsupported = _matched_words(words, (f" {' '.join(words_of(term))} " for term in terms))
    scores = {k: float(result.scores[k][number]) for k in _SHOWN_KINDS if k in result.scores}
    return {
        "name": result.name,
        "scores": scores or None,
        **_text(text),
        "spans": [[s.start, s.length, s.length and s.origin] for s in index.spans(words)],
        "keywords": [[keyword, bool(used[pattern])] for keyword, pattern in patterns.items()],
        "keywordsAt": sorted(set().union(*used.values())),
        "unsupportedAt": sorted(set().union(*unsupported.values())),
    }


def _text(text: str) -> dict[str, Any]:
    """Returns the text in parts, of which part 2n + 1 is word n, and each line's direction."""
    cuts = [0, *(cut for word in WORD.finditer(text) for cut in word.span()), len(text)]
    parts = [text[start:end] for start, end in itertools.pairwise(cuts)]
    return {"parts": parts, "directions": directions(text)}


def _matched_words(words: Sequence[str], patterns: Iterable[str]) -> dict[str, list[int]]:
    """Returns, for each pattern, the indices of the words that its matches cover.

    Patterns have the form that `ArticleIndex.pattern` gives: words with a space before each, and
    one after the last unless it may match the start of a longer word.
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
