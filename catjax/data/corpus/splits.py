"""Sorts records into train, validation and test, so that training holds nothing held out.

Records are spooled to disk in chunks of a shard's size. Memory holds one number per record: its
rank, a seeded hash of its id. Every sample takes the lowest ranks, so none depends on file order.
"""

import array
import collections
import dataclasses
import hashlib
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from catjax.config import DataConfig, Style
from catjax.data.corpus.overlap import Index, text_key
from catjax.data.options import NAMES, parse_arguments
from catjax.data.records import Record
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.text.tokenizers.interface import tidy

log = logging.getLogger(__name__)

HELD_OUT = ("test", "validation")
_MAX_DRAWN_SHARE = 0.1  # A held-out split that is drawn takes at most this share of the records.
# An id such as 17, row-17 or 17.txt counts within its own file, so another file may have it too.
_ROW_NUMBER = re.compile(r"(?:[^\W\d_]{1,12}[-_ #]?)?\d{1,9}(?:\.0|\.txt)?")


def rank(text: str, seed: int | str) -> float:
    """Hashes a text and a seed to a number that is uniformly distributed in [0, 1)."""
    digest = hashlib.blake2b(f"{seed}:{text}".encode(), digest_size=8).digest()
    return (int.from_bytes(digest) >> 11) / 2**53


def read_chunk(file: paths.Path) -> Iterator[Record]:
    """Yields the records of a chunk, which is a JSON Lines file that `Splits` wrote."""
    with paths.open_bytes(file) as lines:
        for line in lines:
            fields = json.loads(line)
            given = {
                name: fields.pop(name) for name in list(fields) if NAMES.get(name, name) != name
            }
            yield Record(**fields).with_options(parse_arguments(given))


class Splits:
    """The train, validation and test records, stored as chunk files in the folder `scratch`.

    After `fill`, `chunks[split]` lists a split's files, and `counts[split]` counts its records that
    were dropped or changed, by reason.
    """

    def __init__(
        self,
        scratch: paths.Path,
        config: DataConfig,
        default_style: Style,
        excluded: Index | None,
    ) -> None:
        self._scratch, self._config, self._default_style = scratch, config, default_style
        self._excluded = excluded
        self._held_ids: dict[tuple[str, int | None], str] = {}
        self._held_articles: set[float] = set()
        self._ranks = array.array("d")
        self.chunks: dict[str, list[paths.Path]] = {}
        self.counts: dict[str, collections.Counter[str]] = collections.defaultdict(
            collections.Counter
        )

    def fill(self, train: Iterable[Record], given: Mapping[str, Iterable[Record]]) -> None:
        """Stores all splits. A held-out split that is not in `given` is drawn from `train`."""
        for split in (split for split in HELD_OUT if split in given):
            self._store(split, self._hold_out(split, self._clean(split, given[split])))
        train = self._drop_excluded(self._drop_held_out("train", self._clean("train", train)))
        self._store("pool", self._ranked(train))
        pool = self.chunks.pop("pool")

        ranks, taken = np.unique(self._ranks), 0
        sizes = {"test": self._config.test_size, "validation": self._config.validation_size}
        draws = {}
        for split in (split for split in HELD_OUT if split not in given):
            size = min(sizes[split], int(_MAX_DRAWN_SHARE * len(ranks)))
            size = max(size, 1) if split == "validation" else size
            if drawn := set(ranks[taken : taken + size]):
                draws[split] = drawn
                taken += size
        for split, drawn in draws.items():
            records = (r for chunk in pool for r in read_chunk(chunk) if self.rank(r) in drawn)
            self._store(split, self._hold_out(split, records))

        self._ranks = array.array("d")
        drawn = set(ranks[:taken])
        rest = (record for record in _consume(pool) if self.rank(record) not in drawn)
        self._store("train", self._ranked(self._drop_held_out("train", rest)))
        for split in ("train", "validation"):
            if not self.chunks.get(split):
                raise CatjaxError(
                    f"no {split} pairs are left: the sources are empty or too small "
                    f"({dict(self.counts[split]) or 'no records'})"
                )

    def rank(self, record: Record) -> float:
        """Returns the seeded hash of a record's id, which decides the samples that it is in."""
        return rank(str(record.id), self._config.seed)

    def sample_bound(self, size: int) -> float:
        """Returns the highest rank among the `size` training records with the lowest ranks."""
        return float(np.sort(self._ranks)[:size][-1])

    def records(self, split: str) -> Iterator[Record]:
        """Yields a split's records from disk."""
        return (record for chunk in self.chunks[split] for record in read_chunk(chunk))

    def _clean(self, split: str, records: Iterable[Record]) -> Iterator[Record]:
        """Drops records without an article or a summary, and fills in missing ids and styles.

        Pretraining needs no summary and no style.
        """
        is_supervised = not self._config.pretraining
        for record in records:
            if not record.article or (is_supervised and not record.summary):
                empty = "summary" if record.article else "article"
                self._count(split, f"dropped: empty {empty}", record)
                continue
            if is_supervised and record.style is None:
                self._count(split, f"no style given, taken as {self._default_style}", record)
            if self._config.candidates and len(record.candidates) < 2:
                self._count(split, "fewer than two candidates", record)
            if len(record.candidates) > self._config.candidates:
                self._count(split, "more candidates than data.candidates, the last dropped", record)
            yield dataclasses.replace(
                record,
                candidates=record.candidates[: self._config.candidates],
                id=record.id or paths.sha256(tidy(record.article).encode())[:20],
                style=record.style or self._default_style,
            )

    def _drop_held_out(self, split: str, records: Iterable[Record]) -> Iterator[Record]:
        """Drops the records whose id or article is in a held-out split that is already stored."""
        for record in records:
            if held := self._held_ids.get(_identity(record)):
                self._count(split, f"dropped: id is in {held}", record)
            elif _article_key(record) in self._held_articles:
                self._count(split, "dropped: article is held out", record)
            else:
                yield record

    def _drop_excluded(self, records: Iterable[Record]) -> Iterator[Record]:
        """Drops the records that duplicate an article which the user excluded."""
        for record in records:
            if self._excluded and (match := self._excluded.find(record)):
                self._count("train", f"dropped: excluded, by {match.by}", record)
            else:
                yield record

    def _hold_out(self, split: str, records: Iterable[Record]) -> Iterator[Record]:
        """Registers a held-out split, and makes its ids unique, as `evaluate` needs."""
        ids: collections.Counter[str] = collections.Counter()
        identities, articles = set(), set()
        for record in self._drop_held_out(split, records):
            id_ = str(record.id)
            ids[id_] += 1
            identities.add(_identity(record))
            articles.add(_article_key(record))
            if ids[id_] > 1:
                self._count(split, "repeated id, given a #number", record)
                record = dataclasses.replace(record, id=f"{id_}#{ids[id_]}")
            yield record
        self._held_ids |= dict.fromkeys(identities, split)
        self._held_articles |= articles

    def _ranked(self, records: Iterable[Record]) -> Iterator[Record]:
        """Passes the records through, and keeps the rank of each."""
        for record in records:
            self._ranks.append(self.rank(record))
            yield record

    def _store(self, split: str, records: Iterator[Record]) -> None:
        """Writes a split's records to chunk files of `shard_size` records each."""
        chunks = self.chunks[split] = []
        for first in records:
            chunks.append(self._scratch / f"{split}-{len(chunks):05}")
            rest = itertools.islice(records, self._config.shard_size - 1)
            with chunks[-1].open("wb") as file:
                for record in itertools.chain([first], rest):
                    file.write(record.to_json().encode() + b"\n")

    def _count(self, split: str, what: str, record: Record) -> None:
        """Counts one occurrence of `what` in a split, and warns about the first."""
        if not self.counts[split][what]:
            log.warning("%s: %s (first: %s)", split, what, record.where or f"id {record.id}")
        self.counts[split][what] += 1


def _identity(record: Record) -> tuple[str, int | None]:
    """Returns a record's id, with a hash of its article if the id may be only a row number."""
    id_ = str(record.id)
    return id_, text_key(record.article) if _ROW_NUMBER.fullmatch(id_) else None


def _article_key(record: Record) -> float:
    """Returns a hash of a record's article that ignores case and white space."""
    return rank("".join(record.article.lower().split()), "article")


def _consume(chunks: Iterable[paths.Path]) -> Iterator[Record]:
    """Yields the records of the chunks, and deletes each chunk once it is read."""
    for chunk in chunks:
        yield from read_chunk(chunk)
        chunk.unlink()
