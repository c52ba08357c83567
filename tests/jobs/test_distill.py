"""The jobs that train on a model's summaries: `distill`, and `finetune --contrastive`."""

import dataclasses
import json
import pathlib

import jax
import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

import catjax
from catjax.checking.checker import open_checker
from catjax.data.records import Record
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.io import paths
from catjax.jobs.finetune.candidates import Order
from catjax.models import exported
from catjax.models.families import load_config
from catjax.models.transformer.config import TransformerConfig
from catjax.models.transformer.shrinking import keep_layers
from catjax.pretrained.loading import open_model

RELEASE = pathlib.Path(__file__).parents[1] / "release/4df2e10"
PAIRS, CAT, TINY = RELEASE / "pairs.jsonl", RELEASE / "models/cat", RELEASE / "../../docs/tiny.yaml"


def rows(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@pytest.fixture(autouse=True)
def one_process(monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # A worker process takes seconds to start.


@pytest.fixture
def summarized(monkeypatch):
    """The articles that any model has been given."""
    seen, run = [], Summarizer.run

    def counted(self, requests):
        return run(self, (seen.append(each.record.article) or each for each in requests))

    monkeypatch.setattr(Summarizer, "run", counted)
    return seen


def test_a_student_trains_on_verified_summaries_and_real_pairs(
    cli, jsonl, tmp_path, summarized, miswriting
):
    leads = [f"The mill was sold for $4 million in {year}." for year in range(1990, 2002)]
    articles = [f"{lead} It has 40 workers." for lead in leads]
    file = tmp_path / "articles.jsonl"
    real = [{"story": row["article"], "summary": row["summary"]} for row in rows(PAIRS)[:8]]
    argv = "distill", file, "--teacher=lead-1", "--config", TINY, "--out", tmp_path / "new"
    argv += "--pairs", jsonl("real.jsonl", real[:6]), "--validation", jsonl("held.jsonl", real[6:])
    argv += "--article-column=story", "--style=long"
    with pytest.MonkeyPatch.context() as patch:  # The job stops after labelling some.
        patch.setattr("catjax.jobs.distill.train_run", lambda *_, **__: (tmp_path / "no").stat())
        jsonl(file.name, [{"story": text} for text in articles[3:]])
        assert "No such file" in cli(*argv, "--limit=5", fails=True)
    jsonl(file.name, [{"story": text} for text in [*articles, ""]])
    shown = cli(*argv)
    assert sorted(summarized) == ["", *articles] and "line 13: the article is empty" in shown.err
    assert "7 of 8 summaries had a sentence that failed" in shown.err

    labels = rows(tmp_path / "new-work/teacher.jsonl")
    assert [row["summary"] for row in labels] == [*leads, ""]
    counts = json.loads((tmp_path / "new-work/data/manifest.json").read_text())["counts"]
    assert counts["train"]["style long"] == 12 and counts["train"]["style bullets"] == 6
    assert counts["validation"]["pairs"] == open_model(str(tmp_path / "new")).step == 2


def test_shrinking_keeps_evenly_spaced_layers():
    config = TransformerConfig(encoder_layers=12, decoder_layers=7, copy_layers=4)
    params = {f"{stack}_{n}": n for stack in ("encoder", "decoder") for n in range(12)}
    smaller, kept = keep_layers(config, params | {"encoder_norm": "same"}, 4, 3)
    assert (smaller.encoder_layers, smaller.decoder_layers, smaller.copy_layers) == (4, 3, 2)
    assert [kept.pop(f"encoder_{n}") for n in range(4)] == [0, 4, 7, 11]
    assert [kept.pop(f"decoder_{n}") for n in range(3)] == [0, 3, 6]
    assert kept == {"encoder_norm": "same"}


def test_a_pretrained_student_starts_from_the_layers_that_it_keeps(tmp_path):
    old, start = open_model(str(RELEASE / "models/t5-transformers")), paths.path(tmp_path / "deep")
    config = load_config(old.config, {"model.decoder_layers": 2})
    params = old.params | {"decoder_1": jax.tree.map(np.negative, old.params["decoder_0"])}
    exported.save(dataclasses.replace(old, config=config, params=params), start)
    overrides = ["train.summary_buckets=[]", "train.batch_size=4", "train.validations=0"]
    options = {"decoder_layers": 1, "steps": 1, "overrides": overrides, "limit": 12}
    catjax.distill(PAIRS, teacher="lead-1", student=start, out=tmp_path / "new", **options)
    new = open_model(str(tmp_path / "new"))
    assert new.config.model.decoder_layers == 1 and "decoder_1" not in new.params
    before, after = (x.params["decoder_0"]["mlp"]["up"]["kernel"] for x in (old, new))
    assert 0 < np.abs(after - before).max() < 0.01 * np.abs(before).max()


@pytest.mark.parametrize(
    ("more", "message"),
    [
        (["--decoder-layers=99"], "decoder has only"),
        (["--decoder-layers=1", "--config", TINY], "kept from a --student"),
        (["--student", RELEASE / "models/pointer-generator", "--encoder-layers=1"], "only a Trans"),
        (["--student", CAT, "--config", TINY], "does not fit the weights"),
        (["--config", TINY, "train.steps=null"], "no budget"),
        (["--config", "cat-pretrain"], "no data.pretraining"),
        (["--pairs", "absent.csv"], "absent.csv: no such file"),
        (["--out", CAT], "would replace the input"),
        (["train.rate=1"], "train.rate"),
    ],
)
def test_a_bad_option_is_refused_before_the_teacher_starts(
    cli, tmp_path, summarized, more, message
):
    argv = "distill", PAIRS, "--teacher", CAT, "--out", tmp_path / "new", *more
    assert message in cli(*argv, fails=True)
    assert not summarized


def test_candidates_are_ordered_by_each_metric_without_ties():
    article = "Jo Reed sold the mill to Bo Lund for $5 million. The mill has 40 workers."
    record = Record(article, "Jo Reed sold the mill for $9 million.")
    texts = "The mill has 40 workers.", "Jo Reed sold the mill for $9 million.", article[:48]
    best = Summary(texts[0], alternatives=tuple(map(Summary, [*texts[1:], texts[0] + " ", ""])))

    def ordered(metric):
        order = Order(metric, open_checker("overlap"), 5)
        [found] = order(iter([(Request.of(record, "bullets"), best)]))
        return [texts.index(text) for text in found.candidates]

    assert ordered("rouge") == [1, 2, 0]
    assert ordered("support")[-1] == 1 and ordered("mix")[0] == 2


def test_contrastive_fine_tuning_makes_the_model_prefer_its_better_candidates(jsonl, tmp_path):
    # Each reference is the summary that the model likes least.
    articles = [row["article"] for row in rows(PAIRS)[:9]]
    found = catjax.load(CAT).decode(articles, raw=True, beam=4, n_best=4)
    least = (each.alternatives[-1].summary for each in found)
    file = jsonl(
        "pairs.jsonl", [{"article": a, "summary": s} for a, s in zip(articles, least, strict=True)]
    )
    overrides = {"data.candidates": 4, "train.batch_size": 8, "train.accumulation": 1}
    overrides |= {"train.summary_buckets": [], "train.article_buckets": [], "train.validations": 0}
    overrides |= {"train.learning_rate": 3e-3, "model.dropout": 0}
    options = {"contrastive": "rouge", "steps": 30, "articles": 0, "overrides": overrides}
    tuned = catjax.finetune(file, model=CAT, out=tmp_path / "new", **options)
    pairs = rows(tmp_path / "new-work/train-candidates.jsonl")
    scorer = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True)
    for row, own in zip(pairs, found, strict=True):
        assert set(row["candidates"]) <= {each.summary for each in (own, *own.alternatives)}
        each = (scorer.score(row["summary"], text).values() for text in row["candidates"])
        scores = [sum(score.fmeasure for score in kinds) for kinds in each]
        assert scores == sorted(set(scores), reverse=True)

    def lead_of_the_best(folder):
        model, ranked = catjax.load(folder), [row for row in pairs if row["candidates"][1:]]
        texts = [[row["candidates"][n] for row in ranked] for n in (0, -1)]
        best, worst = (np.array(model.score(ranked, own)) / list(map(len, own)) for own in texts)
        return np.mean(best > worst)

    assert lead_of_the_best(CAT) < 0.7 < lead_of_the_best(tuned)
    assert open_model(str(tmp_path / "new")).config.decode == open_model(str(CAT)).config.decode
