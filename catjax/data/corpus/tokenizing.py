"""Turns each chunk of records into one shard, on this machine's cores or on a cluster."""

import collections
import dataclasses
import json
from collections.abc import Iterator, Sequence

import joblib
import numpy as np

from catjax.config import DataConfig
from catjax.data import candidates
from catjax.data.corpus import pretraining
from catjax.data.corpus.cluster import Cluster
from catjax.data.corpus.splits import rank, read_chunk
from catjax.data.records import Record
from catjax.data.shards import Pair, shard_files, write_shard
from catjax.io import paths
from catjax.io import workers as processes
from catjax.text.document import Document
from catjax.text.ranking import builtin
from catjax.text.ranking.stored import SentenceRankers
from catjax.text.tokenizers import controls
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import Tokenizer

#: A split's name and one of its chunks.
Job = tuple[str, paths.Path]

_UNCONTROLLED = 0.25  # The share of pairs without each control, so that a user may leave it out.


@dataclasses.dataclass
class Shard:
    """What writing one shard reports back: its split, the hash of its content, and its counts."""

    split: str
    sha256: str = ""
    counts: collections.Counter[str] = dataclasses.field(default_factory=collections.Counter)
    #: The distinct token ids of each of its articles in the sample that TF-IDF is fit on.
    keyword_articles: list[np.ndarray] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class ShardWriter:
    """Tokenizes chunks of records, and writes each into `folder` as a shard of the same name."""

    folder: paths.Path
    config: DataConfig
    tokenizer: Tokenizer
    #: Training articles whose `splits.rank` is at most this form the sample for TF-IDF.
    keyword_bound: float
    #: The rankers for `data.chosen_ratio`. None takes the built-in ones.
    rankers: SentenceRankers | None = None

    def write_here(self, jobs: Sequence[Job], workers: int | None) -> Iterator[Shard]:
        """Writes the shards in local processes, and yields their reports in the order of `jobs`."""
        pool = processes.pool(min(workers or joblib.cpu_count(), len(jobs)), return_as="generator")
        return pool(joblib.delayed(self._write)(*job) for job in jobs)

    def write_on(self, cluster: Cluster, jobs: Sequence[Job]) -> Iterator[Shard]:
        """Writes the shards on a cluster, copies them into `folder`, and yields their reports."""
        for _, chunk in jobs:
            chunk.copy(cluster.folder / chunk.name)
        remote = dataclasses.replace(self, folder=cluster.folder)
        lines = cluster.map(remote._write_shared, [(split, chunk.name) for split, chunk in jobs])
        for (_, chunk), line in zip(jobs, lines(), strict=True):
            for file in shard_files(cluster.folder, chunk.name):
                file.copy(self.folder / file.name)
            split, sha256, counts, articles = json.loads(line)
            articles = [np.array(ids, np.int32) for ids in articles]
            yield Shard(split, sha256, collections.Counter(counts), articles)

    def _write_shared(self, job: tuple[str, str]) -> list[str]:
        """Writes one shard in the cluster's folder, and returns its report as a line of JSON."""
        shard = self._write(job[0], self.folder / job[1])
        articles = [ids.tolist() for ids in shard.keyword_articles]
        return [json.dumps([shard.split, shard.sha256, shard.counts, articles])]

    def _write(self, split: str, chunk: paths.Path) -> Shard:
        shard, pairs, size = Shard(split), [], len(self.tokenizer.pieces)
        for whole in pretraining.pairs(read_chunk(chunk), self.tokenizer, self.config):
            control_values = self._control_values(whole)
            record = self._reduced(whole, shard.counts)
            assert record.id is not None and record.style is not None
            encoded, pair = self._pair(record, control_values)
            pairs.append(pair)
            shard.counts.update(["pairs", f"style {record.style}"])
            shard.counts["articles truncated"] += encoded.truncated
            ends = candidates.last_tokens(pair.summary, self.config.candidates)
            shard.counts["summaries truncated"] += int((ends != self.tokenizer.eos_id).sum())
            if encoded.cannot_spell(record.summary):
                shard.counts["summaries with a character in neither vocabulary nor article"] += 1
            if split != "train":
                continue
            if rank(record.id, self.config.seed) <= self.keyword_bound:
                ids = np.unique(encoded.whole).astype(np.int32)
                shard.keyword_articles.append(ids[ids < size - self.tokenizer.extended])
            if rank(record.id, "copy") < self.config.lowercased_copies.get(record.style, 0):
                pairs.append(self._lowercased(record, control_values))
                shard.counts["lower-cased copies"] += 1
        shard.sha256 = write_shard(self.folder, chunk.name, pairs, size)
        return shard

    def _reduced(self, record: Record, counts: collections.Counter[str]) -> Record:
        """Replaces the article with its top-ranked sentences, up to `data.chosen_ratio`."""
        if not (self.config.chosen_ratio and record.style):
            return record
        words = (
            (self.rankers or builtin.rankers()).for_style(record.style).excerpt_words(self.config)
        )
        rank_sentences = self.rankers.rank if self.rankers else builtin.rank
        if not (words and (ranking := rank_sentences(Document(record.article), record.style))):
            return record
        counts["articles reduced to their chosen sentences"] += 1
        counts["articles longer than the ranker reads"] += ranking.article.is_truncated
        return dataclasses.replace(record, article=ranking.excerpt(words))

    def _control_values(self, record: Record) -> controls.ControlValues:
        """Returns the control values of a pair. Each is left out for a fixed share of the pairs."""
        if not self.config.controls:
            return controls.ControlValues()
        every = controls.ControlValues.fulfilled_by(record.summary, record.article, record.source)
        kept = (
            kind for kind in self.config.controls if rank(str(record.id), kind) >= _UNCONTROLLED
        )
        return controls.ControlValues(**{kind: getattr(every, kind) for kind in kept})

    def _pair(
        self, record: Record, control_values: controls.ControlValues
    ) -> tuple[EncodedArticle, Pair]:
        config, style = self.config, record.style
        assert style is not None
        encoded = EncodedArticle(record.article, style, control_values, self.tokenizer, config)
        texts = record.summary, *record.candidates
        targets = [encoded.target(text, config.max_summary_tokens) for text in texts]
        summary = candidates.pack(targets, config.candidates)
        return encoded, Pair(np.array(encoded.ids), summary, style)

    def _lowercased(self, record: Record, control_values: controls.ControlValues) -> Pair:
        """Returns a lower-cased, Treebank-tokenized copy of a pair."""
        from catjax.text.treebank import lowercase_and_tokenize

        article = record.article[: 8 * self.config.max_article_tokens]
        copy = dataclasses.replace(
            record,
            article=lowercase_and_tokenize(article, " "),
            summary=lowercase_and_tokenize(record.summary, "\n"),
            candidates=tuple(lowercase_and_tokenize(text, "\n") for text in record.candidates),
        )
        control_values = control_values._replace(
            entity=control_values.entity and control_values.entity.lower()
        )
        return self._pair(copy, control_values)[1]
