"""Makes pairs from articles alone, for pretraining with gap sentences or denoising.

Each task has one style token, so that `train.style_weights` sets their mix. What is masked depends
only on the article and `data.seed`.
"""

import collections
import itertools
import random
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from catjax.config import DataConfig, Style
from catjax.data.records import Record
from catjax.text.ranking.features import stems
from catjax.text.sentences import split_sentences, unwrap
from catjax.text.tokenizers.interface import Tokenizer

#: Stands for a sentence or a span. Every vocabulary has it, so none needs a new token.
MASK = "_"
_GAP_SHARE = 0.3  # Of the sentences.
_UNMASKED_GAPS = 0.2  # This share of them stays in the input, so that the model learns to copy.
_MASKED_WORDS, _MEAN_SPAN = 0.3, 3


class Sentence(NamedTuple):
    """A sentence, and its length in tokens with the space or line break before it."""

    text: str
    tokens: int


def pairs(records: Iterable[Record], tokenizer: Tokenizer, config: DataConfig) -> Iterator[Record]:
    """Yields a pair for each record and task in `data.pretraining`, or else the records."""
    if not config.pretraining:
        yield from records
        return
    for record in records:
        texts = split_sentences(unwrap(record.article)) or [record.article]
        sentences = [Sentence(text, 1 + len(tokenizer.encode(text))) for text in texts]
        for task in dict.fromkeys(config.pretraining):
            seed = random.Random(f"{config.seed}:{task}:{record.id}").getrandbits(32)
            # Unlike Generator, RandomState gives the same numbers in every NumPy release.
            article, summary = _TASKS[task](sentences, config, np.random.RandomState(seed))
            style: Style = "bullets" if task == "gap_sentences" else "long"
            yield Record(article, summary, f"{record.id}:{task}", style, source=record.source)


def gap_sentences(
    sentences: list[Sentence], config: DataConfig, rng: np.random.RandomState
) -> tuple[str, str]:
    """Masks the most important sentences, and returns the rest and those, one to a line.

    As in PEGASUS (Zhang et al. 2020), a sentence's importance is its ROUGE-1 F1 against the other
    sentences. Only the start of the article that the model can read counts.
    """
    sentences = _first(sentences, config.max_article_tokens)
    words = [collections.Counter(stems(sentence.text)) for sentence in sentences]
    total = collections.Counter(itertools.chain(*(own.elements() for own in words)))
    # F1 is twice the overlap over the two lengths, whose sum is the same for every sentence.
    overlaps = [sum(min(n, total[word] - n) for word, n in own.items()) for own in words]
    best = sorted(range(len(sentences)), key=lambda number: -overlaps[number])
    best = best[: max(1, round(_GAP_SHARE * len(sentences)))]
    gaps = sorted(best[: len(_first([sentences[n] for n in best], config.max_summary_tokens))])
    masked = {number for number in gaps if rng.rand() >= _UNMASKED_GAPS}
    rest = (MASK if n in masked else sentence.text for n, sentence in enumerate(sentences))
    return " ".join(rest), "\n".join(sentences[number].text for number in gaps)


def denoising(
    sentences: list[Sentence], config: DataConfig, rng: np.random.RandomState
) -> tuple[str, str]:
    """Returns a passage with its sentences shuffled and spans of words masked, and the passage.

    As in BART (Lewis et al. 2020), each span has a Poisson length and becomes one mask. The passage
    starts at a random sentence, and is as long as a summary may be.
    """
    start = rng.randint(len(sentences))
    passage = [each.text for each in _first(sentences[start:], config.max_summary_tokens)]
    words = collections.deque(" ".join(passage[n] for n in rng.permutation(len(passage))).split())
    # A span starts with this probability at each step, and otherwise one word is kept.
    chance = _MASKED_WORDS / (_MASKED_WORDS + _MEAN_SPAN * (1 - _MASKED_WORDS))
    noisy = []
    while words:
        is_span = rng.rand() < chance
        noisy.append(MASK if is_span else words[0])
        for _ in range(min(rng.poisson(_MEAN_SPAN) if is_span else 1, len(words))):
            words.popleft()
    return " ".join(noisy), " ".join(passage)


_TASKS = {"gap_sentences": gap_sentences, "denoising": denoising}


def _first(sentences: list[Sentence], tokens: int) -> list[Sentence]:
    """Returns the first sentences that fit in so many tokens, and at least one."""
    ends = itertools.accumulate(sentence.tokens for sentence in sentences)
    return sentences[: max(1, sum(end < tokens for end in ends))]
