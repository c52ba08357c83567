"""The tf.data pipeline against the shards as NumPy reads them."""

import collections
import itertools
import shutil

import numpy as np
import pytest

from catjax.config import DataConfig, TrainConfig
from catjax.data import pipeline
from catjax.data.batches import BatchLayout
from catjax.data.shards import Pair, Split, write_shard
from catjax.errors import CatjaxError
from catjax.io import paths

DATA = DataConfig(max_article_tokens=12, max_summary_tokens=6)
COUNT = 240


def pair(number, base=0):
    """Its tokens give its number. The first shards have only the style "long"."""
    chance = np.random.default_rng(number)
    article, summary = ([base + number + 1] * chance.integers(1, most + 1) for most in (12, 6))
    return Pair(article, summary, "bullets" if number >= 60 and number % 3 == 0 else "long")


def write(folder, vocab_size=1000, base=0):
    names = [f"train-{i}" for i in range(10)]
    for name, numbers in zip(names, np.array_split(np.arange(COUNT), 10), strict=True):
        write_shard(paths.path(folder), name, [pair(n, base) for n in numbers], vocab_size)
    return Split(paths.path(folder), names, vocab_size)


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return write(tmp_path_factory.mktemp("shards"))


def take(split, count, start=0, host=0, hosts=1, **changes):
    train = TrainConfig(
        **{"batch_size": 4, "article_buckets": (6,), "summary_buckets": (3,)} | changes
    )
    batches = pipeline.stream(split, BatchLayout(split.pairs, train, DATA), start, host, hosts)
    return list(itertools.islice(batches, count))


def numbers(batches, base=0):
    return [int(first) - base - 1 for batch in batches for first in batch["article_BxS"][:, 0]]


@pytest.mark.parametrize(("vocab_size", "base"), [(2**16, 60_000), (100_000, 90_000)])
def test_a_pass_holds_each_pair_once_and_whole_in_the_smallest_buckets(tmp_path, vocab_size, base):
    batches = take(write(tmp_path, vocab_size, base), 120)
    first, second = numbers(batches[:60], base), numbers(batches[60:], base)
    assert sorted(first) == sorted(second) == list(range(COUNT)) and first != second
    for batch in batches:
        pairs = [pair(number, base) for number in numbers([batch], base)]
        for i, (ids, lengths, buckets) in enumerate(
            [
                ("article_BxS", "article_lengths_B", (6, 12)),
                ("summary_BxT", "summary_lengths_B", (3, 6)),
            ]
        ):
            width = min(b for b in buckets if b >= max(len(each[i]) for each in pairs))
            assert batch[ids].tolist() == [each[i] + [0] * (width - len(each[i])) for each in pairs]
            assert batch[lengths].tolist() == [len(each[i]) for each in pairs]
    shapes = collections.Counter(
        (b["article_BxS"].shape[1], b["summary_BxT"].shape[1]) for b in batches
    )
    assert len(shapes) == 4 and min(shapes.values()) > 15


def test_batch_n_depends_on_the_seed_but_not_on_hosts_or_the_start(split):
    weights = {"style_weights": {"bullets": 0.3, "long": 0.4}}
    whole = take(split, 400, **weights)
    for start in (37, 333):
        halves = [take(split, 60, start, host, 2, **weights) for host in (0, 1)]
        for expected, *parts in zip(whole[start:], *halves, strict=False):
            np.testing.assert_equal(
                {k: np.concatenate([p[k] for p in parts]) for k in expected}, expected
            )
    assert numbers(take(split, 60, seed=1, **weights)) != numbers(whole[:60])
    assert len(take(split, 1, start=10**9, **weights)) == 1


@pytest.mark.parametrize(
    ("weights", "share"), [({"bullets": 3, "long": 1}, 0.75), ({"bullets": 1}, 1)]
)
def test_styles_are_mixed_by_weight(split, weights, share):
    styles = [pair(number).style for number in numbers(take(split, 120, style_weights=weights))]
    assert styles.count("bullets") / len(styles) == share


def test_a_shard_that_is_cut_or_gone_is_named(split, tmp_path):
    folder = paths.path(shutil.copytree(split.folder, tmp_path / "copy"))
    opened, file = Split(folder, split.names, 1000), folder / "train-3.tokens.npy"
    file.write_bytes(file.read_bytes()[:-2])
    with pytest.raises(CatjaxError, match="train-3 is damaged"):
        Split(folder, split.names, 1000)
    file.unlink()
    with pytest.raises(CatjaxError, match=r"cannot read the shards.*train-3.tokens.npy"):
        take(opened, 60)
