"""Computes ROUGE. On English text the scores equal rouge-score's to the last bit."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from catjax import __version__
from catjax.errors import CatjaxError
from catjax.evaluation.cores import map_rows
from catjax.evaluation.inputs import Corpus, System
from catjax.evaluation.metrics import MetricOptions, lcs
from catjax.evaluation.words import ascii_words, needs_unicode, words_of
from catjax.text.sentences import split_sentences
from catjax.text.stems import porter

KINDS = ("rouge1", "rouge2", "rougeL", "rougeLsum")
#: The kinds of ROUGE that papers on CNN/DailyMail report.
USUAL_KINDS = ("rouge1", "rouge2", "rougeLsum")
PRECISION, RECALL, F1 = range(3)

#: Precision, recall and F1, each from 0 to 1.
Score = tuple[float, float, float]

# If at least this share of the texts has line breaks, each other text is one sentence.
_MARKED_SHARE = 0.9


@dataclasses.dataclass(frozen=True)
class Scorer:
    """Computes ROUGE-1, ROUGE-2, ROUGE-L and ROUGE-Lsum with one choice of preprocessing."""

    #: Whether words of more than three characters are reduced by the Porter stemmer.
    stem: bool = True
    #: Whether summaries without line breaks are split into sentences, for rougeLsum.
    split: bool = True
    #: Whether words may be in any script. Otherwise they are rouge-score's runs of a-z and 0-9.
    unicode: bool = False

    def for_texts(
        self, references: Iterable[Sequence[str]], systems: Iterable[Sequence[str]]
    ) -> "Scorer":
        """Returns a scorer whose words suit all these texts, so that systems stay comparable."""
        texts = list(itertools.chain(*references))
        return dataclasses.replace(self, unicode=needs_unicode(texts, systems))

    def signature(self, references: Sequence[Sequence[str]]) -> str:
        """Returns a line that lists every setting that affects the scores."""
        fewest, most = min(map(len, references)), max(map(len, references))
        refs = most if fewest == most else f"{fewest}-{most}"
        stem, sentences = "porter" if self.stem else "no", "split" if self.split else "lines"
        words = "|words:unicode" if self.unicode else ""
        return f"stem:{stem}|sentences:{sentences}{words}|refs:{refs}|catjax:{__version__}"

    def words(self, text: str) -> list[str]:
        """Returns a text's words in lower case. With `stem`, those in ASCII are stemmed."""
        words = words_of(text) if self.unicode else ascii_words(text)
        return [porter(word) if word.isascii() else word for word in words] if self.stem else words

    def score_all(self, references: Sequence[Sequence[str]], texts: Sequence[str]) -> np.ndarray:
        """Scores each text against its references, from 0 to 100.

        The array's axes are the article, the kind in `KINDS`, and precision, recall and F1.
        """
        if self.split:
            texts, each = _in_lines(texts), iter(_in_lines(list(itertools.chain(*references))))
            references = [[next(each) for _ in own] for own in references]
        return 100 * np.array(map_rows(self.score, references, texts))

    def score(self, references: Sequence[str], text: str) -> list[Score]:
        """Scores one text, from 0 to 1, by each of `KINDS`. Every line counts as a sentence.

        With several references, each kind takes the one that gives it the best F1.
        """
        candidate = self._sentences(text)
        scores = [_scores(self._sentences(reference), candidate) for reference in references]
        return [max(kind, key=lambda score: score[F1]) for kind in zip(*scores, strict=True)]

    def _sentences(self, text: str) -> list[list[str]]:
        return list(filter(None, map(self.words, text.split("\n"))))


PRESETS = {"cnndm": Scorer(stem=True, split=True), "newsroom": Scorer(stem=False, split=False)}


class Rouge:
    """ROUGE as a `Metric`. Each kind's F1 comes with the keys KIND.precision and KIND.recall."""

    title, needs_articles, needs_references = "ROUGE F1", False, True
    columns: Mapping[str, str] = {kind: f"ROUGE-{kind.removeprefix('rouge')}" for kind in KINDS}

    def __init__(self, options: MetricOptions) -> None:
        if options.preset not in PRESETS:
            raise CatjaxError(f"unknown preset {options.preset!r}; use {' or '.join(PRESETS)}")
        given = {"stem": options.stem, "split": options.split}
        changes = {key: value for key, value in given.items() if value is not None}
        self.scorer = dataclasses.replace(PRESETS[options.preset], **changes)

    def measure(self, corpus: Corpus, system: System) -> Mapping[str, np.ndarray]:
        scores = self.scorer.score_all(corpus.references, system.summaries)
        ends = {PRECISION: ".precision", RECALL: ".recall", F1: ""}
        return {
            kind + end: scores[:, i, j] for i, kind in enumerate(KINDS) for j, end in ends.items()
        }

    def note(self, corpus: Corpus) -> str:
        signature = f"Signature: {self.scorer.signature(corpus.references)}."
        if self.scorer.unicode:
            return (
                f"{signature} The texts are not all English, so words may be in any script, and "
                "the scores differ from rouge-score's. In a script without spaces, each character "
                "counts as a word."
            )
        return (
            f"{signature} These are rouge-score's figures. The Perl scorer used in papers stems "
            "differently, and ROUGE-Lsum can change by several points with the sentence breaks."
        )


def rouge(
    references: Sequence[str], predictions: Sequence[str], scorer: Scorer = PRESETS["cnndm"]
) -> dict[str, float]:
    """Returns the mean F1, from 0 to 100, by each of `USUAL_KINDS`, against single references."""
    each = [[reference] for reference in references]
    means = scorer.for_texts(each, [predictions]).score_all(each, predictions).mean(0)
    return {kind: float(means[KINDS.index(kind), F1]) for kind in USUAL_KINDS}


def _in_lines(texts: Sequence[str]) -> Sequence[str]:
    """Splits one-line texts into a sentence a line, unless nearly all texts have line breaks."""
    if sum("\n" in text for text in texts) >= _MARKED_SHARE * len(texts):
        return texts
    return [text if "\n" in text else "\n".join(split_sentences(text)) for text in texts]


def overlap(hits: int, in_reference: int, in_candidate: int) -> Score:
    """Returns precision, recall and F1 from the number of shared items and the two totals."""
    if not hits:
        return 0.0, 0.0, 0.0
    precision, recall = hits / in_candidate, hits / in_reference
    return precision, recall, 2 * precision * recall / (precision + recall)


def _scores(reference: list[list[str]], candidate: list[list[str]]) -> list[Score]:
    """Scores a candidate by each of `KINDS`. Both texts are lists of sentences of words."""
    reference_words = list(itertools.chain(*reference))
    candidate_words = list(itertools.chain(*candidate))
    sizes = len(reference_words), len(candidate_words)
    bigrams = _shared(itertools.pairwise(reference_words), itertools.pairwise(candidate_words))
    # ROUGE-Lsum takes each reference sentence's union LCS with the candidate's sentences. A
    # repeated sentence, on either side, changes no union, so it is handled only once.
    distinct = set(map(tuple, candidate))
    unions = {sentence: _union_lcs(sentence, distinct) for sentence in set(map(tuple, reference))}
    in_order = (word for sentence in reference for word in unions[tuple(sentence)])
    return [
        overlap(_shared(reference_words, candidate_words), *sizes),
        overlap(bigrams, len(reference_words) - 1, len(candidate_words) - 1),
        overlap(lcs.Reference(reference_words).length(candidate_words), *sizes),
        overlap(_shared(in_order, candidate_words), *sizes),
    ]


def _shared(a: Iterable[object], b: Iterable[object]) -> int:
    """Counts the items that both sides have, with counts clipped to the smaller side."""
    counts, others = collections.Counter(a), collections.Counter(b)
    return sum(min(counts[item], others[item]) for item in counts.keys() & others.keys())


def _union_lcs(sentence: Sequence[str], candidate: Iterable[Sequence[str]]) -> list[str]:
    """Returns the words of a reference sentence that are in its LCS with any candidate sentence."""
    reference, found = lcs.Reference(sentence), 0
    for other in candidate:
        found |= reference.members(other)
    return [word for i, word in enumerate(sentence) if found >> i & 1]
