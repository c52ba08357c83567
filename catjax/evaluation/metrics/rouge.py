"""ROUGE as rouge-score computes it, to the last bit, but faster."""

import collections
import dataclasses
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from catjax import __version__
from catjax.errors import CatjaxError
from catjax.evaluation.cores import map_rows
from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import MetricOptions, lcs
from catjax.text.sentences import split_sentences

KINDS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
#: Those that papers on CNN/DailyMail report.
USUAL_KINDS = ("rouge1", "rouge2", "rougeLsum")
PRECISION, RECALL, F1 = range(3)

Score = tuple[float, float, float]

# Where this share of the summaries has line breaks, their writer meant the others as one sentence.
_MARKED_SHARE = 0.9
_WORD = re.compile("[a-z0-9]+")


@dataclasses.dataclass(frozen=True)
class Scorer:
    stem: bool = True
    #: Whether summaries without line breaks are split into sentences, for rougeLsum.
    split: bool = True

    def signature(self, references: Sequence[Sequence[str]]) -> str:
        """All that a score depends on, beside the texts."""
        fewest, most = min(map(len, references)), max(map(len, references))
        refs = most if fewest == most else f"{fewest}-{most}"
        stem, sentences = "porter" if self.stem else "no", "split" if self.split else "lines"
        return f"stem:{stem}|sentences:{sentences}|refs:{refs}|catjax:{__version__}"

    def words(self, text: str) -> list[str]:
        words = _WORD.findall(text.lower())
        return list(map(_stem, words)) if self.stem else words

    def score_all(self, references: Sequence[Sequence[str]], texts: Sequence[str]) -> np.ndarray:
        """From 0 to 100, by article, by kind, and by precision, recall and F1."""
        if self.split:
            texts, each = _in_lines(texts), iter(_in_lines(list(itertools.chain(*references))))
            references = [[next(each) for _ in own] for own in references]
        return 100 * np.array(map_rows(self.score, references, texts))

    def score(self, references: Sequence[str], text: str) -> list[Score]:
        """For each kind, the score against the reference with the best F1. Lines are sentences."""
        candidate = self._sentences(text)
        scores = [_scores(self._sentences(reference), candidate) for reference in references]
        return [max(kind, key=lambda score: score[F1]) for kind in zip(*scores, strict=True)]

    def _sentences(self, text: str) -> list[list[str]]:
        return list(filter(None, map(self.words, text.split("\n"))))


PRESETS = {"cnndm": Scorer(stem=True, split=True), "newsroom": Scorer(stem=False, split=False)}


class Rouge:
    """The `Metric`. Beside each kind's F1 it gives KIND.precision and KIND.recall."""

    title, needs_articles = "ROUGE F1", False
    columns: Mapping[str, str] = {kind: f"ROUGE-{kind.removeprefix('rouge')}" for kind in KINDS}

    def __init__(self, options: MetricOptions) -> None:
        if options.preset not in PRESETS:
            raise CatjaxError(f"unknown preset {options.preset!r}; use {' or '.join(PRESETS)}")
        changes = {
            key: value for key in ("stem", "split") if (value := vars(options)[key]) is not None
        }
        self.scorer = dataclasses.replace(PRESETS[options.preset], **changes)

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        scores = self.scorer.score_all(corpus.references, system.summaries)
        ends = {PRECISION: ".precision", RECALL: ".recall", F1: ""}
        return {
            kind + end: scores[:, i, j] for i, kind in enumerate(KINDS) for j, end in ends.items()
        }

    def note(self, corpus: Corpus) -> str:
        return (
            f"Signature: {self.scorer.signature(corpus.references)}. These are rouge-score's "
            "figures. The Perl scorer of papers stems differently, and ROUGE-Lsum moves by points "
            "with the sentence breaks."
        )


def rouge(
    references: Sequence[str], predictions: Sequence[str], scorer: Scorer = PRESETS["cnndm"]
) -> dict[str, float]:
    """The mean F1 of the usual kinds."""
    means = scorer.score_all([[reference] for reference in references], predictions).mean(0)
    return {kind: float(means[KINDS.index(kind), F1]) for kind in USUAL_KINDS}


def _in_lines(texts: Sequence[str]) -> Sequence[str]:
    if sum("\n" in text for text in texts) >= _MARKED_SHARE * len(texts):
        return texts
    return [text if "\n" in text else "\n".join(split_sentences(text)) for text in texts]


def overlap(hits: int, in_reference: int, in_candidate: int) -> Score:
    if not hits:
        return 0.0, 0.0, 0.0
    precision, recall = hits / in_candidate, hits / in_reference
    return precision, recall, 2 * precision * recall / (precision + recall)


def _scores(reference: list[list[str]], candidate: list[list[str]]) -> list[Score]:
    theirs, ours = list(itertools.chain(*reference)), list(itertools.chain(*candidate))
    sizes = len(theirs), len(ours)
    pairs = _shared(itertools.pairwise(theirs), itertools.pairwise(ours))
    # A repeated sentence adds nothing to a union, and has the same union each time.
    distinct = set(map(tuple, candidate))
    unions = {sentence: _union_lcs(sentence, distinct) for sentence in set(map(tuple, reference))}
    in_order = (word for sentence in reference for word in unions[tuple(sentence)])
    return [
        overlap(_shared(theirs, ours), *sizes),
        overlap(pairs, len(theirs) - 1, len(ours) - 1),
        overlap(lcs.Reference(theirs).length(ours), *sizes),
        overlap(_shared(in_order, ours), *sizes),
    ]


def _shared(a: Iterable[object], b: Iterable[object]) -> int:
    counts, others = collections.Counter(a), collections.Counter(b)
    return sum(min(counts[item], others[item]) for item in counts.keys() & others.keys())


def _union_lcs(sentence: Sequence[str], candidate: Iterable[Sequence[str]]) -> list[str]:
    reference, found = lcs.Reference(sentence), 0
    for other in candidate:
        found |= reference.members(other)
    return [word for i, word in enumerate(sentence) if found >> i & 1]


@functools.lru_cache(1 << 18)
def _stem(word: str) -> str:
    return _porter()(word) if len(word) > 3 else word


@functools.cache
def _porter() -> Callable[[str], str]:
    from nltk.stem.porter import PorterStemmer  # Takes a second.

    return PorterStemmer().stem
