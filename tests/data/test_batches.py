import numpy as np
import pytest

from catjax.config import STYLES, TrainConfig
from catjax.data.batches import Batches, summary_token_counts
from catjax.data.folder import DataFolder
from catjax.io import paths


@pytest.fixture
def data(small_data):
    return DataFolder(paths.path(small_data))


def make(data, **config):
    return Batches(data.train.open(), TrainConfig(**{"batch_size": 8, **config}), data.config)


def test_a_pass_holds_each_pair_once(data):
    batches = make(data, batch_size=4)
    assert batches.steps_per_epoch == 40
    first, second = (np.concatenate([batches.rows(n + i) for i in range(40)]) for n in (0, 40))
    assert sorted(first) == sorted(second) == list(range(160))
    assert list(first) != list(second)


def test_batch_n_depends_on_the_seed_but_not_on_hosts_or_history(data):
    n, used = 10**9, make(data)
    used.batch(3)
    whole = used.batch(n)
    for key, expected in whole.items():
        parts = [make(data).batch(n, host, 4)[key] for host in range(4)]
        np.testing.assert_array_equal(np.concatenate(parts), expected)
    assert list(make(data, seed=1).rows(n)) != list(used.rows(n))


def test_styles_are_mixed_by_weight(data):
    batches = make(data, style_weights={"bullets": 3, "long": 1})
    rows = np.concatenate([batches.rows(n) for n in range(200)])
    assert np.mean(data.train.open().styles[rows] == STYLES.index("bullets")) == 0.75


def test_batches_take_the_buckets_shapes(data):
    limit = int(np.median(data.train.open().summary_lengths))
    batches = make(data, summary_buckets=(limit,))
    assert {batches.batch(n)["summary_BxT"].shape for n in range(20)} == {(8, limit), (8, 40)}


def test_validation_counts_each_token_once(data):
    lengths = [batch["summary_lengths_B"] for batch in make(data, batch_size=7).one_pass()]
    assert np.sum(lengths) == data.train.open().summary_lengths.sum()


def test_token_counts_come_from_every_nth_summary_of_all_shards(data):
    shards, vocab = data.train.open(), data.vocabulary.spec
    ids = np.concatenate([shards[i].summary for i in range(0, 160, 7)])
    assert len(data.train.names) == 3
    np.testing.assert_equal(
        summary_token_counts(data.train, vocab, 22), np.bincount(ids, minlength=vocab.size)
    )
