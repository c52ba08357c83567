"""The chooser, which predicts what a summary will take from an article.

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
from catjax.text.choosing.features import Outline, stems
from catjax.text.choosing.network import Network
from catjax.text.document import Document
from catjax.text.lengths import has_stop, is_whole
from catjax.text.prose import has_half_quotation

#: The most words of an article that a chooser reads.
MOST_WORDS = 2_000
_FEWEST_WORDS = 400  # It reads this far, about as far as a model, however short its articles were.
_WORD_TOKENS = 1.6  # Chosen sentences fit in a model's input if it has this many tokens a word.
#: A chooser that was fit on fewer pairs is not trusted to decide what a model learns from.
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
class Choice:
    """What the chooser makes of one article."""

    outline: Outline
    #: Each stem's chance of being in the summary, and its IDF.
    chance_W: np.ndarray
    rarity_W: np.ndarray
    #: The share of each sentence that the summary is expected to hold.
    merit_N: np.ndarray

    def ranking(self, allowed: Callable[[str], bool] = bool) -> Iterable[int]:
        """Yields the numbers of the allowed sentences, each the one that adds most to those before.

        A sentence's merit is lowered by the share of its likely words that are already said.
        """
        left_N = np.array(list(map(allowed, self.outline.sentences)), bool)
        holds_NxW, unsaid_W = self.outline.holds_NxW, self.chance_W * self.rarity_W + 1e-6
        all_N = holds_NxW @ unsaid_W
        while left_N.any():
            gain_N = self.merit_N * np.sqrt(holds_NxW @ unsaid_W / all_N)
            yield (best := int(np.where(left_N, gain_N, -1).argmax()))
            left_N[best], unsaid_W = False, unsaid_W * (1 - holds_NxW[best])

    def sentences(
        self, words: int, allowed: Callable[[str], bool] = bool, at_least: int = 1
    ) -> list[str]:
        """Returns the best sentences, of about `words` words in all, in the article's order."""
        chosen: list[int] = []
        for number in self.ranking(allowed):
            size = self.outline.sizes_N[number]
            if len(chosen) >= at_least and size > 2 * words:
                break
            chosen.append(number)
            words -= size
        return [self.outline.sentences[number] for number in sorted(chosen)]

    def excerpt(self, words: int, allowed: Callable[[str], bool] = bool, at_least: int = 1) -> str:
        """Returns `sentences` as one text, which a model reads in place of the article."""
        chosen = self.sentences(words, allowed, at_least)
        return "".join(sentence + (" " if has_stop(sentence) else "\n") for sentence in chosen)

    def keywords(self, text: str, count: int) -> list[tuple[str, float]]:
        """Returns the `count` likeliest words that `text` has, each with its chance."""
        within, outline = set(stems(text)), self.outline
        best = (
            (outline.words[i], float(self.chance_W[i]))
            for i in np.argsort(-self.chance_W, kind="stable")
            if outline.stems[i] in within
            and len(outline.stems[i]) > 1
            and self.rarity_W[i] > 1 - np.log(_MAX_KEYWORD_SHARE)
        )
        return list(itertools.islice(best, count))


@dataclasses.dataclass(frozen=True)
class Chooser:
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
    def fit(cls, pairs: Iterable[tuple[str, str]]) -> "Chooser | None":
        """Learns from pairs of an article and its summary. It returns None if none has a word."""
        read = [
            (Outline(Document(article), MOST_WORDS), stems(summary)) for article, summary in pairs
        ]
        if not (read := [(outline, summary) for outline, summary in read if outline.stems]):
            return None
        outlines, summaries = zip(*read, strict=True)
        kept = [np.isin(outline.stems, summary) for outline, summary in read]
        uses = collections.Counter(itertools.chain.from_iterable(o.stems for o in outlines))
        keeps = collections.Counter(
            itertools.chain.from_iterable(
                map(itertools.compress, (o.stems for o in outlines), kept)
            )
        )
        lexicon: dict[str, Sequence[int]] = {
            stem: (count, keeps[stem]) for stem, count in uses.items() if count >= _MIN_ARTICLES
        }
        # An article's own counts are taken out, or its features would give its labels away.
        known = [
            _look_up(lexicon, len(read), o, own) for o, own in zip(outlines, kept, strict=True)
        ]
        rows = [outline.word_features(*own) for outline, own in zip(outlines, known, strict=True)]
        random = np.random.RandomState(0)
        samples = [random.permutation(len(own))[:_SAMPLED_WORDS] for own in kept]
        words = Network.fit(*(_sampled(each, samples) for each in (rows, kept)))
        features = [
            outline.sentence_features(rarity_W, words(own))
            for outline, (rarity_W, _), own in zip(outlines, known, rows, strict=True)
        ]
        shares = list(map(_shares, outlines, summaries))
        return cls(
            limit=max(_FEWEST_WORDS, int(np.quantile([len(o.stem_L) for o in outlines], 0.9))),
            articles=len(read),
            summary_words=float(np.mean(list(map(len, summaries)))),
            lexicon=lexicon,
            word_network=words,
            sentence_network=Network.fit(np.concatenate(features), np.concatenate(shares)),
        )

    def excerpt_words(self, data: DataConfig) -> int:
        """Returns the words that `data.chosen_ratio` asks for, or 0 if it saw too few pairs."""
        words = min(data.chosen_ratio * self.summary_words, data.max_article_tokens / _WORD_TOKENS)
        return round(words) if self.articles >= ENOUGH_PAIRS else 0

    def choose(self, article: Document) -> Choice | None:
        """Weighs an article's words and sentences. It returns None if the article has no word."""
        if not (outline := Outline(article, self.limit)).stems:
            return None
        rarity_W, prior_W = _look_up(self.lexicon, self.articles, outline)
        chance_W = self.word_network(outline.word_features(rarity_W, prior_W))
        merit_N = self.sentence_network(outline.sentence_features(rarity_W, chance_W))
        merit_N *= [_FRAGMENT if _is_fragment(sentence) else 1 for sentence in outline.sentences]
        return Choice(outline, chance_W, rarity_W, merit_N)


def _is_fragment(sentence: str) -> bool:
    """Tells a heading or a part of a quotation, which may be dense with names but reads poorly."""
    return not (has_stop(sentence) and is_whole(sentence)) or has_half_quotation(sentence)


def _look_up(
    lexicon: dict[str, Sequence[int]],
    articles: int,
    outline: Outline,
    kept_W: np.ndarray | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns each stem's IDF, and the smoothed share of its uses that summaries kept.

    For a training article, `kept_W` marks the stems that its own summary kept.
    """
    uses_W, keeps_W = np.array([lexicon.get(stem, (0, 0)) for stem in outline.stems]).T
    if kept_W is not None:
        others_W = uses_W > _MIN_ARTICLES
        uses_W, keeps_W = (uses_W - 1) * others_W, (keeps_W - kept_W) * others_W
    prior_W = (keeps_W + _PRIOR_USES * _PRIOR_RATE) / (uses_W + _PRIOR_USES)
    return 1 + np.log((1 + articles) / (1 + uses_W)), prior_W


def _sampled(arrays: Sequence[np.ndarray], samples: Sequence[np.ndarray]) -> np.ndarray:
    """Joins the sampled rows of all the arrays."""
    return np.concatenate([x[rows] for x, rows in zip(arrays, samples, strict=True)], dtype="f4")


def _shares(outline: Outline, summary: list[str]) -> np.ndarray:
    """Returns, for each sentence, the mean of its ROUGE-1 and ROUGE-2 precision."""
    words, pairs = set(summary), set(itertools.pairwise(summary))
    each = np.split(
        np.array(outline.stems, object)[outline.stem_L], np.cumsum(outline.sizes_N)[:-1]
    )
    hits = [
        len(words.intersection(s)) + len(pairs.intersection(itertools.pairwise(s))) for s in each
    ]
    return np.array(hits, np.float32) / (2 * (outline.sizes_N + _EXTRA_WORDS))
