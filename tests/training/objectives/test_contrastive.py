"""The contrastive objective, and the batches that it reads."""

import itertools

import jax
import numpy as np
import pytest

import catjax
from catjax.config import TrainConfig
from catjax.data import pipeline
from catjax.data.batches import Batches
from catjax.data.folder import DataFolder
from catjax.io import paths
from catjax.jobs.train import describe
from catjax.models.build import build, param_shapes
from catjax.models.families import load_config
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.objectives.contrastive import Contrastive

TINY = {"width": 8, "mlp_width": 8, "decoder_layers": 1}
MODELS = {
    "shared encoder": ("quickstart", TINY | {"salience": True}),
    "repeated articles": ("seq2seq", {"width": 4, "embedding_width": 4}),
}


@pytest.mark.parametrize(("name", "changes"), MODELS.values(), ids=MODELS)
def test_the_loss_is_brios_formula_on_each_summarys_own_likelihood(name, changes):
    rng, config = np.random.default_rng(0), load_config(name, {"model": changes}).model
    model = build(config, vocab := VocabSpec(20))
    params = jax.tree.map(lambda x: rng.normal(0, 0.5, x.shape), param_shapes(config, vocab))
    articles, article_lengths = rng.integers(3, 20, (3, 7)), np.array([7, 4, 1])
    summaries = rng.integers(3, 20, (3, 5, 6))
    lengths = np.array([[4, 6, 2, 5, 3], [6, 3, 4, 5, 0], [0, 0, 0, 0, 0]])

    @jax.jit
    def alone(params, *arrays):
        names = "article_BxS", "article_lengths_B", "summary_BxT", "summary_lengths_B"
        batch = {name: x[None] for name, x in zip(names, arrays, strict=True)}
        found = model.bind({"params": params}).predict(batch)
        return found.nll_BxT.sum(where=found.real_BxT)

    expected = references = 0
    for article, size, own, n in zip(articles, article_lengths, summaries, lengths, strict=True):
        nll = np.array([alone(params, article, size, *x) for x in zip(own, n, strict=True)])
        scores = [-x / length**2.0 for x, length in zip(nll[1:], n[1:], strict=True) if length]
        pairs = itertools.combinations(enumerate(scores), 2)
        hinges = [max(0, worse - better + (j - i) * 0.05) for (i, better), (j, worse) in pairs]
        expected += nll[0] + 7 * n[0] * np.mean(hinges or 0)
        references += nll[0]

    batch = {"article_BxS": articles, "article_lengths_B": article_lengths}
    batch |= {"summary_BxT": summaries[:, 0], "summary_lengths_B": lengths[:, 0]}
    batch |= {"candidates_BxKxT": summaries[:, 1:], "candidate_lengths_BxK": lengths[:, 1:]}
    train = TrainConfig(contrastive_weight=7, contrastive_margin=0.05, contrastive_alpha=2)
    loss = jax.jit(lambda p, b: Contrastive(train, False)(model.bind({"params": p}), b, False))
    assert loss(params, batch) == pytest.approx((expected, references), rel=1e-4)
    assert expected > 1.01 * references


def test_both_kinds_of_batches_hold_each_pairs_candidates_in_order(corpus, small_data, tmp_path):
    rows = {
        r.summary: {"article": r.article, "summary": r.summary, "candidates": r.article.split()[:n]}
        for r, n in zip(corpus["train"][:13], itertools.cycle([2, 3, 5, 0]), strict=False)
    }
    changes = {"data.candidates": 3, "train.batch_size": 4, "train.summary_buckets": [20]}
    config = load_config("quickstart", changes | {"data.max_summary_tokens": 80})
    options = {"config": config, "tokenizer": small_data, "out": tmp_path / "data", "workers": 1}
    counts = catjax.prepare(list(rows.values()), **options).counts
    assert sum(own.get("fewer than two candidates", 0) for own in counts.values()) == 3
    data = DataFolder(paths.path(tmp_path / "data"))
    layout, tokenizer = (
        Batches(data.train.open(), config.train, data.config),
        data.vocabulary.tokenizer,
    )
    for batch in next(pipeline.stream(data.train, layout, 0)), *layout.one_pass():
        assert batch["candidates_BxKxT"].shape[1:] in [(3, 20), (3, 80)]
        for row in np.flatnonzero(batch["summary_lengths_B"]):
            reference = batch["summary_BxT"][row, : batch["summary_lengths_B"][row]].tolist()
            own = zip(
                batch["candidates_BxKxT"][row], batch["candidate_lengths_BxK"][row], strict=True
            )
            assert [ids[:length].tolist() for ids, length in own if length] == [
                [*tokenizer.encode(text), tokenizer.eos_id]
                for text in rows[tokenizer.decode(reference)]["candidates"][:3]
            ]

    changes = {"train.objective": "contrastive"}
    assert "candidates: 3" in describe(load_config("quickstart", changes), tmp_path / "data")
    without = [row | {"candidates": []} for row in rows.values()]
    with pytest.raises(catjax.CatjaxError, match="needs a column 'candidates'"):
        catjax.prepare(without, **options)
    with pytest.raises(catjax.CatjaxError, match=r"prepared with data\.candidates"):
        catjax.train("quickstart", data=small_data, workdir=tmp_path / "run", overrides=changes)
