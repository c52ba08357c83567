"""The other systems through every command, on a task that only pointing can solve."""

import functools
import json
import random

import jax
import numpy as np
import pytest

import catjax
from catjax.models.build import build
from catjax.pretrained.loading import open_model
from catjax.text.tokenizers.controls import ControlValues
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import pad

SMALL = [
    *("data.vocab_size=300", "data.max_article_tokens=24", "data.max_summary_tokens=8"),
    *("data.validation_size=32", "data.test_size=0", "model.width=16", "model.embedding_width=16"),
    *("train.optimizer=adamw", "train.learning_rate=0.02", "train.batch_size=16"),
    *("train.article_buckets=[]", "train.summary_buckets=[]", "train.rouge_articles=0"),
    *("decode.min_length=0", "decode.max_length=8", "decode.beam=2"),
]
ARTICLE = "rain fell . zyzzyva won today . wind blew ."


@pytest.fixture
def trained(cli, jsonl, tmp_path):
    """The winner's name is new in every article."""
    chance = random.Random(0)

    def row(n, ending):
        article = " ".join(["rain fell .", *chance.sample([f"n{n} won today .", "wind blew ."], 2)])
        summary = f"n{n} won .{ending.format(n=n) * (n % 4 > 0)}"
        return {"article": article, "summary": summary, "required_keywords": "won"}

    def train(config, *overrides, ending=""):
        rows = [row(n, ending) for n in range(3000)]
        settings, data, run = (
            ["--config", config, *SMALL, *overrides],
            tmp_path / "d",
            tmp_path / "r",
        )
        cli("prepare", jsonl("in.jsonl", rows), *settings, "--out", data, "--workers", 1)
        cli("train", *settings, "--data", data, "--workdir", run)
        cli("export", run, "--out", tmp_path / "model")
        lines = map(json.loads, (run / "metrics.jsonl").read_text().splitlines())
        objectives = [row["validation/objective"] for row in lines if "validation/objective" in row]
        return catjax.load(tmp_path / "model"), objectives

    return train


def test_a_pointer_generator_copies_a_word_that_it_never_saw(trained, use_devices):
    use_devices(2)
    stages = "train.steps=80", "train.early_stage=0.5"
    model, objectives = trained("pointer-generator-coverage", *stages)
    assert objectives[1] < objectives[0]
    use_devices(1)
    (found,) = model.decode(ARTICLE, raw=True)
    assert (found.summary, found.keywords_used[0]) == ("zyzzyva won .", "zyzzyva")
    assert "wind" in model.summarize(ARTICLE, keywords=["Wind"], beta=50, raw=True)
    with pytest.raises(catjax.CatjaxError, match="needs a model with a selector"):
        model.summarize(ARTICLE, mask_threshold=0.2)


@pytest.mark.integration
def test_reinforcement_teaches_the_extractor_to_stop(trained, cli, tmp_path):
    """It first learns to pick a second line, as most summaries have, though it earns nothing."""
    sizes = "model.extracted_sentences=3", "model.sentence_tokens=6"
    stages = "train.steps=160", "train.early_stage=0.5", "train.weight_decay=0.01"
    model, objectives = trained("sentence-rewriting", *sizes, *stages, ending="\nx{n} y{n}")
    assert objectives[0] > -0.7 and objectives[1] < -2 * 3 / (3 + 5)
    (found,) = model.decode(ARTICLE, n_best=2, raw=True)
    assert found.summary == "zyzzyva won ." != found.alternatives[0].summary
    (found,) = model.decode(ARTICLE, required=["Today"], beta=0, n_best=2, raw=True)
    assert found.keywords_used == ("Today",)

    # Neither weight decay nor Adam's momentum has moved the abstractor since the stage ended.
    cli("export", tmp_path / "r", "--step", 80, "--out", tmp_path / "early")
    before, after = (open_model(str(tmp_path / name)) for name in ("early", "model"))
    assert after.step == 160
    # Imitation alone has taught it to stop where most references do, after two lines of three.
    tokenizer = before.vocabulary.tokenizer
    ids = EncodedArticle(ARTICLE, "bullets", ControlValues(), tokenizer, before.config.data).ids
    extract = functools.partial(
        build(before.config.model, before.vocabulary.spec).apply, method="extract"
    )
    assert (jax.jit(extract)({"params": before.params}, *pad([ids], 24)) >= 0).sum() == 2
    np.testing.assert_equal(after.params["abstractor"], before.params["abstractor"])
