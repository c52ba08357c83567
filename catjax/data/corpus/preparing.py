"""Turns records into a data folder, with splits, a tokenizer, keyword statistics and shards."""

import heapq
import logging
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from catjax.config import STYLES, DataConfig, Style, to_dict
from catjax.data.corpus import pretraining
from catjax.data.corpus.cluster import Cluster
from catjax.data.corpus.overlap import Index
from catjax.data.corpus.splits import HELD_OUT, Splits
from catjax.data.corpus.tokenizing import ShardWriter
from catjax.data.records import Record
from catjax.errors import CatjaxError
from catjax.io import atomic, manifests, paths, progress
from catjax.text.ranking.ranker import SentenceRanker
from catjax.text.ranking.stored import SentenceRankers
from catjax.text.tfidf import KeywordPicker
from catjax.text.tokenizers import controls
from catjax.text.tokenizers.bpe import BpeTokenizer
from catjax.text.tokenizers.interface import Tokenizer, tidy
from catjax.text.tokenizers.vocabulary import Vocabulary
from catjax.text.tokenizers.words import WordTokenizer

log = logging.getLogger(__name__)


def write_data_folder(
    train: Iterable[Record],
    held_out: Mapping[str, Iterable[Record]],
    config: DataConfig,
    out: paths.Path,
    *,
    default_style: Style = "bullets",
    tokenizer: Tokenizer | None = None,
    rankers: SentenceRankers | None = None,
    workers: int | None = None,
    cluster: Cluster | None = None,
    excluded: Index | None = None,
) -> dict[str, dict[str, int]]:
    """Writes the data folder `out`, and returns each split's counts of pairs by outcome.

    `held_out` holds the "validation" and "test" records that the user gave; a missing split is
    drawn from `train`. Records of `train` that match `excluded` are dropped. A `tokenizer`, and
    any `rankers` that the config asks for, are learned unless they are given. Tokenizing runs on
    `cluster` if there is one, and else in `workers` processes.
    """
    if tokenizer and config.controls and not tokenizer.controls:
        raise CatjaxError("data.controls needs a tokenizer that was learned with them")
    with (
        manifests.new_folder(out, "data") as folder,
        tempfile.TemporaryDirectory(dir=folder) as scratch,
    ):
        splits = Splits(paths.path(scratch), config, default_style, excluded)
        splits.fill(progress.bar(train, "reading", unit=" records"), held_out)
        if config.candidates and all(len(r.candidates) < 2 for r in splits.records("train")):
            raise CatjaxError(
                "data.candidates needs a column 'candidates' with lists of summaries, the best "
                "first, and no training pair has two"
            )
        tokenizer = tokenizer or _train_tokenizer(splits, config)
        rankers = rankers or _fit_rankers(splits, config)

        keyword_bound = splits.sample_bound(config.keyword_articles)
        writer = ShardWriter(
            folder, config, tokenizer, keyword_bound, rankers if config.chosen_ratio else None
        )
        jobs = [
            (split, chunk) for split in ("train", "validation") for chunk in splits.chunks[split]
        ]
        results = writer.write_on(cluster, jobs) if cluster else writer.write_here(jobs, workers)
        hashes, keyword_articles = [], []
        for shard in progress.bar(results, "tokenizing", len(jobs), unit=" shards"):
            splits.counts[shard.split].update(shard.counts)
            hashes.append(shard.sha256)
            keyword_articles += shard.keyword_articles
        keywords = KeywordPicker.fit(keyword_articles[: config.keyword_articles], tokenizer)

        for split in (split for split in HELD_OUT if splits.chunks.get(split)):
            with atomic.new_file(folder / f"{split}.jsonl") as file:
                for record in pretraining.pairs(splits.records(split), tokenizer, config):
                    file.write(record.to_json() + "\n")
                    if split == "test":
                        splits.counts[split].update(["pairs", f"style {record.style}"])

        report = {split: dict(counts) for split, counts in splits.counts.items() if counts}
        vocabulary = Vocabulary(tokenizer, keywords, rankers)
        vocabulary.save(folder)
        manifest: dict[str, Any] = {
            "config": to_dict(config),
            **vocabulary.fields(),
            "shards_sha256": paths.sha256("".join(hashes).encode()),
            "shards": {
                split: [chunk.name for chunk in splits.chunks[split]]
                for split in ("train", "validation")
            },
            "counts": report,
        }
        manifests.write_manifest(folder, "data", manifest)
    return report


def _train_tokenizer(splits: Splits, config: DataConfig) -> Tokenizer:
    """Learns a BPE or word vocabulary, with any control tokens, from a sample of training pairs."""
    log.info("learning the vocabulary")
    bound = splits.sample_bound(config.tokenizer_articles)

    def sample() -> Iterator[Record]:
        return (record for record in splits.records("train") if splits.rank(record) <= bound)

    names = controls.token_names(config.controls, ((r.summary, r.source) for r in sample()))
    # The start of an article is what the model will see.
    characters = 5 * config.max_article_tokens
    texts = (tidy(text[:characters]) for r in sample() for text in (r.article, r.summary))
    tokenizer: Tokenizer
    if config.vocabulary == "words":
        tokenizer = WordTokenizer.train(texts, config.vocab_size, config.max_article_tokens, names)
    else:
        tokenizer = BpeTokenizer.train(texts, config.vocab_size, names)
    if (size := len(tokenizer.pieces) - tokenizer.extended) < config.vocab_size:
        log.warning(
            "the corpus is too small for %d pieces: the vocabulary has %d", config.vocab_size, size
        )
    return tokenizer


def _fit_rankers(splits: Splits, config: DataConfig) -> SentenceRankers | None:
    """Fits each style's sentence ranker on up to `data.chooser_articles` of its training pairs."""
    found = {}
    for style in STYLES if config.chooser_articles else ():
        own = (record for record in splits.records("train") if record.style == style)
        if sample := heapq.nsmallest(config.chooser_articles, own, splits.rank):
            shown = progress.bar(sample, f"fitting the sentence ranker ({style})", unit=" pairs")
            if ranker := SentenceRanker.fit((record.article, record.summary) for record in shown):
                found[style] = ranker
    return SentenceRankers.of(found) if found else None
