"""The sentence ranker, which predicts which words and sentences of an article a summary will use.

One network predicts each word's probability of being in the summary. From those probabilities, a
second predicts each sentence's ROUGE precision. Both are fitted on the references of one style.
Shapes: W distinct stems, N sentences.
"""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from catjax.config import DataConfig
from catjax.text.document import Document
from catjax.text.ranking.coherence import CoherentRanking
from catjax.text.ranking.features import MAX_WORDS, ArticleFeatures, stems
from catjax.text.ranking.network import Network
from catjax.text.ranking.order import Ranking
from catjax.text.ranking.stories import StoryRanking
from catjax.text.sentences.prose import is_fragment
from catjax.text.story import Story
from catjax.text.tfidf import smoothed_idf

_MIN_WORDS = 400  # A ranker reads at least this many words, which is about a context window.
_TOKENS_PER_WORD = 1.6  # An estimate, so that an excerpt fits in a model's context window.
#: A ranker that was fitted on fewer pairs is not used to select a model's training input.
ENOUGH_PAIRS = 200
_MIN_ARTICLES = 4  # A stem in fewer articles is left out of the lexicon.
# The rate at which summaries keep a stem is smoothed with this many pseudo-counts, at this rate.
_PRIOR_USES, _PRIOR_RATE = 20, 0.08
_EXTRA_WORDS = 2  # Added to a sentence's length, or very short ones would score high by chance.
_FRAGMENT_PENALTY = 0.5  # The factor on the score of an incomplete sentence.
_SAMPLED_WORDS = 100  # The most stems of each training article that the word network is fitted on.


@dataclasses.dataclass(frozen=True)
class SentenceRanker:
    """The two networks for one style of summary, with the counts that their features need."""

    #: How many words of an article it reads. Few of its training articles were longer.
    limit: int
    #: How many articles it was fitted on, and the mean number of words in their summaries.
    articles: int
    summary_words: float
    #: For each stem, how many of those articles have it, and how many of their summaries kept it.
    lexicon: dict[str, Sequence[int]]
    word_network: Network
    sentence_network: Network

    @classmethod
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> "SentenceRanker | None":
        """Fits a ranker on (article, summary) pairs. Returns None if no article has a word."""
        read = [
            (ArticleFeatures(Document(text), MAX_WORDS), stems(summary)) for text, summary in pairs
        ]
        if not (read := [(article, summary) for article, summary in read if article.stems]):
            return None
        articles, summaries = zip(*read, strict=True)
        kept = [np.isin(article.stems, summary) for article, summary in read]
        uses, keeps = collections.Counter[str](), collections.Counter[str]()
        for article, kept_W in zip(articles, kept, strict=True):
            uses.update(article.stems)
            keeps.update(itertools.compress(article.stems, kept_W))
        lexicon: dict[str, Sequence[int]] = {
            stem: (count, keeps[stem]) for stem, count in uses.items() if count >= _MIN_ARTICLES
        }
        # An article's own counts are subtracted, or its features would leak its labels.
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
        targets = list(map(_precisions, articles, summaries))
        return cls(
            limit=max(_MIN_WORDS, int(np.quantile([len(a.stem_L) for a in articles], 0.9))),
            articles=len(read),
            summary_words=float(np.mean(list(map(len, summaries)))),
            lexicon=lexicon,
            word_network=words,
            sentence_network=Network.fit(np.concatenate(sentence_rows), np.concatenate(targets)),
        )

    def excerpt_words(self, data: DataConfig) -> int:
        """Returns the words that `data.chosen_ratio` asks for, or 0 with too few pairs."""
        most = data.max_article_tokens / _TOKENS_PER_WORD
        words = min(data.chosen_ratio * self.summary_words, most)
        return round(words) if self.articles >= ENOUGH_PAIRS else 0

    def rank(self, document: Document, whole: bool = False) -> Ranking | None:
        """Scores an article's words and sentences. Returns None if the article has no word.

        It reads up to `limit` words, or with `whole` all of the body text and nothing else. A
        sentence that depends on the previous one then scores as low as a fragment. A story is
        always read whole, and ranked across its articles.
        """
        if isinstance(document, Story) and document.articles[1:]:
            each = [own for part in document.articles if (own := self.rank(part, whole=True))]
            joined = ArticleFeatures(document, self.limit, whole=True)
            return StoryRanking.of(document, joined, each) if each else None
        if not (article := ArticleFeatures(document, self.limit, whole)).stems:
            return None
        idf_W, prior_W = _look_up(self.lexicon, self.articles, article)
        probability_W = self.word_network(article.word_features(idf_W, prior_W))
        score_N = self.sentence_network(article.sentence_features(idf_W, probability_W))
        reads_poorly_N = np.array(list(map(is_fragment, article.sentences)))
        if whole:
            reads_poorly_N[1:] |= article.continues_N[1:]
        score_N[reads_poorly_N] *= _FRAGMENT_PENALTY
        scores = article, probability_W, idf_W, score_N
        return CoherentRanking(*scores, document) if whole else Ranking(*scores)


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
    return smoothed_idf(uses_W, articles), prior_W


def _sampled(arrays: Sequence[np.ndarray], samples: Sequence[np.ndarray]) -> np.ndarray:
    """Concatenates the sampled rows of all the arrays."""
    return np.concatenate([x[rows] for x, rows in zip(arrays, samples, strict=True)], dtype="f4")


def _precisions(article: ArticleFeatures, summary: list[str]) -> np.ndarray:
    """Returns, for each sentence, the mean of its ROUGE-1 and ROUGE-2 precision."""
    words, pairs = set(summary), set(itertools.pairwise(summary))
    stems_L = np.array(article.stems, object)[article.stem_L]
    hits = [
        len(words.intersection(own)) + len(pairs.intersection(itertools.pairwise(own)))
        for own in np.split(stems_L, np.cumsum(article.sizes_N)[:-1])
    ]
    return np.array(hits, np.float32) / (2 * (article.sizes_N + _EXTRA_WORDS))
