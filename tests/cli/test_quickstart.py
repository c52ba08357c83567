"""The whole product, on the model that the real quickstart trains."""

import json
import re
import shutil

import pytest

import catjax
from catjax.evaluation.metrics.rouge import rouge

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def out(tmp_path_factory, optimized_python):
    folder = tmp_path_factory.mktemp("elsewhere")
    done = optimized_python("-m", "catjax", "quickstart", cwd=folder)
    assert "synthetic test set" in done.stdout
    return folder / "runs" / "quickstart"


@pytest.fixture(scope="module")
def model(out):
    return catjax.load(out / "model")


def test_it_copies_names_it_has_never_seen(model, corpus):
    records = [record for record in corpus["test"] if record.style == "long"]
    names = [re.findall(r"(?:in|,) ([A-Z]\w+)", record.summary) for record in records]
    seen = {word for record in corpus["train"] for word in re.findall(r"\w+", record.article)}
    assert all(len(pair) == 2 and seen.isdisjoint(pair) for pair in names)
    summaries = model.summarize([record.article for record in records], style="long", raw=True)
    assert sum(s == record.summary for s, record in zip(summaries, records, strict=True)) >= 45


def test_it_obeys_the_style_and_the_keywords(model, corpus):
    articles = [record.article for record in corpus["test"][:16]]
    assert all("\n" not in summary for summary in model.summarize(articles, style="long", raw=True))
    for keyword, bullet in [("COST", "The work cost"), ("led a protest", "led a protest")]:
        for found in model.decode(
            articles, style="bullets", keywords=[keyword], given_beta=3, raw=True
        ):
            assert bullet in found.summary.split("\n")[1]
            assert found.keywords == found.keywords_used == (keyword,)
    each = model.summarize(articles, keywords=[["review"], ["cost"]] * 8, given_beta=3, raw=True)
    assert ["review" in summary for summary in each] == [True, False] * 8


def test_the_reward_is_beta_for_each_keyword_used(model, corpus):
    article = corpus["test"][0].article
    (plain,) = model.decode(article, "long", keywords=[], raw=True)
    (steered,) = model.decode(
        article, "long", ["was", "WAS", "by its", "zebra"], beta=0.5, raw=True
    )
    assert (steered.summary, steered.keywords_used) == (plain.summary, ("was", "by its"))
    assert steered.score == pytest.approx(plain.score + 1, abs=1e-4)


def test_a_short_article_is_not_padded_to_the_minimum(model, corpus):
    article = corpus["test"][0].article.partition(". ")[0] + "."
    assert model.summarize(article, "long", min_length=48, raw=True) == model.summarize(
        article, "long", raw=True
    )


def test_output_has_one_line_per_record_in_order(out, cli, jsonl, corpus, tmp_path):
    rows = [json.loads(record.to_json()) for record in corpus["test"][:3]]
    rows[1]["keywords"] = ["protest"]
    rows[2]["article"] += " Rain fell." * 100
    argv = ["--model", out / "model", jsonl("in.jsonl", rows), "--output", tmp_path / "out.jsonl"]
    assert (
        "1 of 3 articles were truncated"
        in cli("summarize", "--raw", *argv, "--n-best", 2, "--given-beta", 3).err
    )
    lines = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [line["id"] for line in lines] == [row["id"] for row in rows]
    assert [line["article_truncated"] for line in lines] == [False, False, True]
    assert (lines[0]["summary"], lines[1]["keywords_used"]) == (rows[0]["summary"], ["protest"])
    assert all(line["score"] > line["alternatives"][0]["score"] for line in lines)


def test_a_sweep_loads_once_and_scores_as_evaluate_does(out, cli, model, tmp_path, monkeypatch):
    loads = []
    monkeypatch.setattr(
        "catjax.jobs.summarize.load", lambda *args, **options: loads.append(args) or model
    )
    file = out / "synthetic-validation.jsonl"
    argv = ["--model", out / "model", file, "--sample", 16, "--out", tmp_path, "--json"]
    plain, forced = json.loads(cli("sweep", *argv, "--beta", "0, 30").out)["systems"]
    assert (plain["name"], forced["name"], plain["count"], len(loads)) == (
        "beta=0",
        "beta=30",
        16,
        1,
    )
    assert forced["analysis"]["keywords_used"] > plain["analysis"]["keywords_used"]
    references = {
        row["id"]: row["summary"] for row in map(json.loads, file.read_text().splitlines())
    }
    rows = list(map(json.loads, (tmp_path / "beta=30.jsonl").read_text().splitlines()))
    expected = rouge([references[row["id"]] for row in rows], [row["summary"] for row in rows])
    assert forced["rouge1"] == pytest.approx(expected["rouge1"])

    assert "beam" in cli("sweep", *argv, "--beam", "2,0", fails=True)
    assert not (tmp_path / "beam=2.jsonl").exists()


def test_a_cut_summary_is_marked(out, cli):
    argv = ["--model", out / "model", out / "synthetic-article.txt", "--max-length", 5]
    result = cli("summarize", "--raw", *argv)
    assert result.out.endswith(" […]\n")
    assert "1 of 1 summaries were truncated" in result.err


def test_a_required_keyword_is_insisted_on(model, corpus):
    article = corpus["test"][0].article
    (wished,) = model.decode(article, "long", keywords=["museum railway"], given_beta=3, raw=True)
    (needed,) = model.decode(article, "long", required=["museum railway"], given_beta=3, raw=True)
    assert wished.keywords_used == () == needed.keywords_missing
    assert "museum railway" in needed.summary.lower()
    (short,) = model.decode(
        article, "long", required=["museum railway clinic"], max_length=2, raw=True
    )
    assert short.keywords_missing == ("museum railway clinic",)


def test_a_given_summary_scores_as_in_the_search(model, corpus):
    article = corpus["test"][0].article
    (found,) = model.decode(article, "long", beta=0, raw=True)
    same, other = model.score([article] * 2, [found.summary, "The cost was light."], "long")
    assert other < same == pytest.approx(found.score, abs=1e-3)


def test_bad_arguments_in_python(model):
    for arguments, message in [
        ({"keywords": ["a b " * 2000]}, "at most 2048 tokens"),
        ({"style": "haiku"}, "unknown style"),
        ({"beams": 2}, "unknown option 'beams'"),
        ({"beam": 0}, "beam"),
        ({"keywords": [["a"], ["b"]]}, "2 lists of keywords for 1 articles"),
    ]:
        with pytest.raises(catjax.CatjaxError, match=message):
            model.summarize(["Text."], **arguments)
    with pytest.raises(catjax.CatjaxError, match=r"articles\[1\]: the article is empty"):
        model.summarize(["Text.", " "])


@pytest.mark.parametrize(
    ("file", "message"),
    [("tokenizer.model", "wrong tokenizer"), ("weights.safetensors", "damaged")],
)
def test_a_model_with_a_foreign_file_is_refused(out, cli, small_data, tmp_path, file, message):
    shutil.copytree(out / "model", tmp_path / "model")
    shutil.copy(small_data / "tokenizer.model", tmp_path / "model" / file)
    argv = ["--model", tmp_path / "model", out / "synthetic-article.txt"]
    assert message in cli("summarize", *argv, fails=True)


def test_the_run_logs_what_the_manual_says(out):
    rows = [json.loads(line) for line in (out / "run/metrics.jsonl").read_text().splitlines()]
    assert rows[-2]["train/loss"] < rows[0]["train/loss"]
    assert rows[-2]["train/tokens_per_second"] > 0
    assert rows[-1]["validation/rouge1"] > 75
    assert rows[-1]["embedding/property_1"] > 0.9
    (events,) = (out / "run/tensorboard").iterdir()
    assert rows[-1]["validation/samples"][0][:20].encode() in events.read_bytes()


def test_fine_tuning_starts_from_the_model(out, cli, small_data, tmp_path):
    train = ["train", "--config", "quickstart", f"train.init_from={out}/model", "train.steps=1"]
    train += ["train.rouge_articles=0", "--workdir", tmp_path / "run", "--data"]
    assert "prepare the data with --tokenizer" in cli(*train, small_data, fails=True)

    prepare = ["prepare", out / "synthetic-test.jsonl", "--config", "quickstart", "--workers", 1]
    cli(*prepare, "--tokenizer", out / "model", "--out", tmp_path / "data")
    assert "does not fit" in cli(*train, tmp_path / "data", "model.width=32", fails=True)
    assert "validation: loss 0.0" in cli(*train, tmp_path / "data").err


def test_summarize_needs_no_tensorflow_and_caches_its_program(out, tmp_path, optimized_python):
    env = {"JAX_COMPILATION_CACHE_DIR": None, "JAX_COMPILATION_CACHE_MAX_SIZE": None}
    env["XDG_CACHE_HOME"] = tmp_path
    env["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    argv = ["-X", "importtime", "-m", "catjax", "summarize", "--raw", "--model", out / "model"]
    done = optimized_python(*argv, env=env, input=(out / "synthetic-article.txt").read_text())
    assert done.stdout.count("\n") == 2
    assert not re.search(r"\| +tensorflow$", done.stderr, re.MULTILINE)
    assert list(tmp_path.glob("catjax/*beam_search*"))
