"""Tests for whatever accelerator JAX sees. They need neither TensorFlow nor the other tests' setup.

python -m pytest --noconftest -m device tests/device
"""

import json
import pathlib

import jax
import numpy as np
import pytest

import catjax

pytestmark = pytest.mark.device
RELEASE = pathlib.Path(__file__).parents[1] / "release/4df2e10"
RECORDS = list(map(json.loads, (RELEASE / "articles.jsonl").read_text().splitlines()))
ON_A_CPU = json.loads((RELEASE / "expected.json").read_text())["models"]


@pytest.mark.parametrize("name", ["cat", "bottom-up", "pointer-generator", "bart", "t5"])
def test_float32_gives_the_summaries_and_scores_of_a_cpu(name):
    found = catjax.load(RELEASE / "models" / name, precision="float32").decode(RECORDS, raw=True)
    lines = ON_A_CPU[name]["lines"]
    assert [each.summary for each in found] == [line["summary"] for line in lines]
    assert [each.score for each in found] == pytest.approx([x["score"] for x in lines], abs=2e-4)


@pytest.mark.parametrize("precision", ["bfloat16", "int8"])
def test_lower_precisions_write_the_same_for_a_model_that_is_sure(precision):
    model = catjax.load(RELEASE / "models/cat", precision=precision)
    assert (
        model.summarize(RECORDS * 20, raw=True)
        == [line["summary"] for line in ON_A_CPU["cat"]["lines"]] * 20
    )


def test_training_on_odd_lengths_learns_a_batch_by_heart():
    from catjax.models.build import build, init_params
    from catjax.models.families import load_config
    from catjax.text.tokenizers.spec import VocabSpec
    from catjax.training.speed import random_batch
    from catjax.training.step import Trainer

    rows = 4 * jax.device_count()
    config = load_config("quickstart", {"model.width": 64, "train.batch_size": rows})
    module = build(config.model, VocabSpec(100))
    trainer = Trainer(module, params := init_params(module, 0), config.train, jax.devices())
    batch = random_batch(rows, 33, 9, 100) | {
        "article_lengths_B": np.resize(np.int32([33, 5]), rows)
    }
    state, batch, losses = trainer.init(params), trainer.place(batch), []
    for _ in range(100):
        state, results = trainer.train(state, batch, 3e-3)
        losses.append(float(results["nll"] / results["summary_tokens"]))
    assert losses[0] > 3 and losses[-1] < 0.5
