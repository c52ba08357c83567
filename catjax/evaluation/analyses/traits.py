"""Measures summaries' repetition, copying, use of keywords, and unsupported names and numbers.

Repetition follows section 6.1 of the CaT paper, and copying follows section 6.2.
"""

import bisect
import collections
import dataclasses
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import regex

from catjax.evaluation.analyses.spans import ArticleIndex
from catjax.evaluation.cores import map_rows
from catjax.evaluation.inputs import System
from catjax.evaluation.words import whitespace_words, words_of
from catjax.text.document import analyze

#: The bins of the paper's Figure 4, for the length of the copied span that a word lies in.
SPAN_BINS = ("novel", "1", "2", "3-5", "6-10", "11+")
_BIN_ENDS = (0, 1, 2, 5, 10)
_NUM_KEYWORDS = 10
# An automatic keyword is a whole word of three or more letters and combining marks.
_KEYWORD = regex.compile(r"(?<!\w)\p{L}[\p{L}\p{M}\p{Join_Control}]{2,}+(?!\w)")


class Traits(NamedTuple):
    """The counts for one summary, which `Analysis` averages over a system's summaries."""

    repeated_trigrams: int
    #: The number of the summary's words in each of `SPAN_BINS`.
    words_by_span: list[int]
    #: How many keywords the summary has been given, and how many of them it contains.
    keywords: int
    keywords_used: int
    #: The summary's names and numbers that its article lacks.
    unsupported: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Analysis:
    """The means of `Traits` over one system's summaries."""

    repeated_trigrams: float
    #: The percentage of all words that lie in each of `SPAN_BINS`.
    spans: dict[str, float]
    keywords: float
    keywords_used: float
    #: The percentage of summaries with a name or number that their article lacks.
    unsupported: float

    @classmethod
    def of(cls, traits: Sequence[Traits]) -> "Analysis":
        """Averages the traits of a system's summaries."""
        repeats, spans, keywords, used, terms = zip(*traits, strict=True)
        words = np.sum(spans, axis=0)
        return cls(
            float(np.mean(repeats)),
            dict(zip(SPAN_BINS, (100 * words / max(1, words.sum())).tolist(), strict=True)),
            float(np.mean(keywords)),
            float(np.mean(used)),
            100 * sum(map(bool, terms)) / len(traits),
        )


def with_keywords(articles: Sequence[str], systems: Sequence[System]) -> list[System]:
    """Returns the systems with keywords filled in for the summaries that have none.

    Such a summary gets the keywords of the first system that has some for the same article. If no
    system has any, each article's keywords are its top words by TF-IDF.
    """
    shared = [
        next(filter(None, own), ()) for own in zip(*(s.keywords for s in systems), strict=True)
    ]
    shared = shared if any(shared) else _by_tf_idf(articles)
    return [
        dataclasses.replace(s, keywords=[a or b for a, b in zip(s.keywords, shared, strict=True)])
        for s in systems
    ]


def traits_of(articles: Sequence[str], systems: Sequence[System]) -> list[Sequence[Traits]]:
    """Returns the traits of every summary, indexed by system and then by article."""
    each = (zip(system.summaries, system.keywords, strict=True) for system in systems)
    return list(zip(*map_rows(_traits, articles, list(zip(*each, strict=True))), strict=True))


def repeated_trigrams(summary: str) -> int:
    """Counts the distinct word trigrams that occur more than once in a summary, ignoring case.

    Words are separated by whitespace, as they are for `no_repeat_ngram`.
    """
    words = whitespace_words(summary.casefold())
    counts = collections.Counter(zip(words, words[1:], words[2:], strict=False))
    return sum(count > 1 for count in counts.values())


def _traits(article: str, summaries: Sequence[tuple[str, Sequence[str] | None]]) -> list[Traits]:
    """Measures each system's (summary, keywords) for one article."""
    index, found = ArticleIndex(article), []
    for summary, keywords in summaries:
        words, bins = words_of(summary), [0] * len(SPAN_BINS)
        for span in index.spans(words):
            bins[bisect.bisect_left(_BIN_ENDS, span.length)] += span.length or 1
        spaced = f" {' '.join(words)} "
        used = [index.pattern(word) in spaced for word in keywords or () if words_of(word)]
        terms = analyze(article).unsupported(summary)
        found.append(Traits(repeated_trigrams(summary), bins, len(used), sum(used), terms))
    return found


def _by_tf_idf(articles: Sequence[str]) -> list[tuple[str, ...]]:
    """Returns each article's top words by TF-IDF, fitted on these articles without stop words."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    vectorizer = TfidfVectorizer(
        stop_words="english", tokenizer=_KEYWORD.findall, token_pattern=None
    )
    try:
        scores = vectorizer.fit_transform(unicodedata.normalize("NFC", a) for a in articles)
    except ValueError:  # No article has such a word.
        return [()] * len(articles)
    words = vectorizer.get_feature_names_out()
    best = (row.indices[np.argsort(-row.data, kind="stable")[:_NUM_KEYWORDS]] for row in scores)
    return [tuple(words[columns]) for columns in best]
