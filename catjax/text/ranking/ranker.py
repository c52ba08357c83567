"""The ranker, which predicts what a summary will take from an article.

One network gives each of the article's words its chance of being in the summary. From those
chances, a second gives each sentence the share of its words and word pairs that will be. Both are
fit on the references of one style. Shapes: W distinct stems, N sentences.
"""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from catjax.config import DataConfig
from catjax.text.document import Document
from catjax.text.lengths import has_end_mark, is_complete
from catjax.text.ranking.features import ArticleFeatures, stems
from catjax.text.ranking.network import Network
from catjax.text.sentences.prose import has_unpaired_quote

#: The most words of an article that a ranker reads.
MOST_WORDS = 2_000
_FEWEST_WORDS = 400  # It reads this far, about as far as a model, however short its articles were.
_WORD_TOKENS = 1.6  # Chosen sentences fit in a model's input if it has this many tokens a word.
#: A ranker that was fit on fewer pairs is not trusted to decide what a model learns from.
ENOUGH_PAIRS = 200
_MIN_ARTICLES = 4  # A stem in fewer articles is left out of the lexicon.
# A stem's share of uses that summaries kept starts as if it had been seen this often, at this rate.
_PRIOR_USES, _PRIOR_RATE = 20, 0.08
# A word in a larger share of the articles is a stop word, and is never a keyword.
_MAX_KEYWORD_SHARE = 0.5
_EXTRA_WORDS = 2  # A sentence counts as this much longer, or the shortest would score by luck.
_FRAGMENT = 0.5  # What is left of the merit of a sentence that is not whole.
_SAMPLED_WORDS = 100  # How many stems of each training article the first network sees, at most.


@dataclasses.dataclass(frozen=True)
class Ranking:
    """What the ranker makes of one article."""

    article: ArticleFeatures
    #: Each stem's chance of being in the summary, and its IDF.
    probability_W: np.ndarray
    idf_W: np.ndarray
    #: The share of each sentence that the summary is expected to hold.
    score_N: np.ndarray

    def order(self, allowed: Callable[[str], bool] = bool) -> Iterable[int]:
        """Yields the numbers of the allowed sentences, each the one that adds most to those before.

        A sentence's merit is lowered by the share of its likely words that are already said.
        """
        left_N = np.array(list(map(allowed, self.article.sentences)), bool)
        contains_NxW = self.article.contains_NxW
        uncovered_W = self.probability_W * self.idf_W + 1e-6
        all_N = contains_NxW @ uncovered_W
        while left_N.any():
            gain_N = self.score_N * np.sqrt(contains_NxW @ uncovered_W / all_N)
            yield (best := int(np.where(left_N, gain_N, -1).argmax()))
            left_N[best], uncovered_W = False, uncovered_W * (1 - contains_NxW[best])

    def sentences(
        self, words: int, allowed: Callable[[str], bool] = bool, at_least: int = 1
    ) -> list[str]:
        """Returns the best sentences, of about `words` words in all, in the article's order."""
        chosen: list[int] = []
        for number in self.order(allowed):
            size = self.article.sizes_N[number]
            if len(chosen) >= at_least and size > 2 * words:
                break
            chosen.append(number)
            words -= size
        return [self.article.sentences[number] for number in sorted(chosen)]

    def excerpt(self, words: int, allowed: Callable[[str], bool] = bool, at_least: int = 1) -> str:
        """Returns `sentences` as one text, which a model reads in place of the article."""
        chosen = self.sentences(words, allowed, at_least)
        return "".join(sentence + (" " if has_end_mark(sentence) else "\n") for sentence in chosen)

    def keywords(self, text: str, count: int) -> list[tuple[str, float]]:
        """Returns the `count` likeliest words that `text` has, each with its chance."""
        within, article = set(stems(text)), self.article
        best = (
            (article.words[i], float(self.probability_W[i]))
            for i in np.argsort(-self.probability_W, kind="stable")
            if article.stems[i] in within
            and len(article.stems[i]) > 1
            and self.idf_W[i] > 1 - np.log(_MAX_KEYWORD_SHARE)
        )
        return list(itertools.islice(best, count))


@dataclasses.dataclass(frozen=True)
class SentenceRanker:
    """The two networks for one style of summary, with the counts that their features need."""

    #: How many words of an article it reads. Few of its training articles were longer.
    limit: int
    #: How many articles it was fit on, and the mean number of words in their summaries.
    articles: int
    summary_words: float
    #: For each stem, how many of those articles have it, and how many of their summaries kept it.
    lexicon: dict[str, Sequence[int]]
    word_network: Network
    sentence_network: Network

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> "SentenceRanker | None":
        """Learns from pairs of an article and its summary. It returns None if none has a word."""
        read = [
            (ArticleFeatures(Document(text), MOST_WORDS), stems(summary)) for text, summary in pairs
        ]
        if not (read := [(article, summary) for article, summary in read if article.stems]):
            return None
        articles, summaries = zip(*read, strict=True)
        kept = [np.isin(article.stems, summary) for article, summary in read]
        uses = collections.Counter(itertools.chain.from_iterable(a.stems for a in articles))
        keeps = collections.Counter(
            itertools.chain.from_iterable(
                map(itertools.compress, (a.stems for a in articles), kept)
            )
        )
        lexicon: dict[str, Sequence[int]] = {
            stem: (count, keeps[stem]) for stem, count in uses.items() if count >= _MIN_ARTICLES
        }
        # An article's own counts are taken out, or its features would give its labels away.
        known = [
            _look_up(lexicon, len(read), a, own) for a, own in zip(articles, kept, strict=True)
        ]
        rows = [article.word_features(*own) for article, own in zip(articles, known, strict=True)]
        random = np.random.RandomState(0)
        samples = [random.permutation(len(own))[:_SAMPLED_WORDS] for own in kept]
        words = Network.fit(*(_sampled(each, samples) for each in (rows, kept)))
        sentence_rows = [
            article.sentence_features(idf_W, words(own))
            for article, (idf_W, _), own in zip(articles, known, rows, strict=True)
        ]
        shares = list(map(_shares, articles, summaries))
        return cls(
            limit=max(_FEWEST_WORDS, int(np.quantile([len(a.stem_L) for a in articles], 0.9))),
            articles=len(read),
            summary_words=float(np.mean(list(map(len, summaries)))),
            lexicon=lexicon,
            word_network=words,
            sentence_network=Network.fit(np.concatenate(sentence_rows), np.concatenate(shares)),
        )

    def excerpt_words(self, data: DataConfig) -> int:
        """Returns the words that `data.chosen_ratio` asks for, or 0 if it saw too few pairs."""
        words = min(data.chosen_ratio * self.summary_words, data.max_article_tokens / _WORD_TOKENS)
        return round(words) if self.articles >= ENOUGH_PAIRS else 0

    def rank(self, document: Document) -> Ranking | None:
        """Weighs an article's words and sentences. It returns None if the article has no word."""
        if not (article := ArticleFeatures(document, self.limit)).stems:
            return None
        idf_W, prior_W = _look_up(self.lexicon, self.articles, article)
        probability_W = self.word_network(article.word_features(idf_W, prior_W))
        score_N = self.sentence_network(article.sentence_features(idf_W, probability_W))
        score_N *= [_FRAGMENT if _is_fragment(sentence) else 1 for sentence in article.sentences]
        return Ranking(article, probability_W, idf_W, score_N)


def _is_fragment(sentence: str) -> bool:
    """Tells a heading or a part of a quotation, which may be dense with names but reads poorly."""
    return not (has_end_mark(sentence) and is_complete(sentence)) or has_unpaired_quote(sentence)


def _look_up(
    lexicon: dict[str, Sequence[int]],
    articles: int,
    article: ArticleFeatures,
    kept_W: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each stem's IDF, and the smoothed share of its uses that summaries kept.

    For a training article, `kept_W` marks the stems that its own summary kept.
    """
    uses_W, keeps_W = np.array([lexicon.get(stem, (0, 0)) for stem in article.stems]).T
    if kept_W is not None:
        others_W = uses_W > _MIN_ARTICLES
        uses_W, keeps_W = (uses_W - 1) * others_W, (keeps_W - kept_W) * others_W
    prior_W = (keeps_W + _PRIOR_USES * _PRIOR_RATE) / (uses_W + _PRIOR_USES)
    return 1 + np.log((1 + articles) / (1 + uses_W)), prior_W


def _sampled(arrays: Sequence[np.ndarray], samples: Sequence[np.ndarray]) -> np.ndarray:
    """Joins the sampled rows of all the arrays."""
    return np.concatenate([x[rows] for x, rows in zip(arrays, samples, strict=True)], dtype="f4")


def _shares(article: ArticleFeatures, summary: list[str]) -> np.ndarray:
    """Returns, for each sentence, the mean of its ROUGE-1 and ROUGE-2 precision."""
    words, pairs = set(summary), set(itertools.pairwise(summary))
    each = np.split(
        np.array(article.stems, object)[article.stem_L], np.cumsum(article.sizes_N)[:-1]
    )
    hits = [
        len(words.intersection(s)) + len(pairs.intersection(itertools.pairwise(s))) for s in each
    ]
    return np.array(hits, np.float32) / (2 * (article.sizes_N + _EXTRA_WORDS))
