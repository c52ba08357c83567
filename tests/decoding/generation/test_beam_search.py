"""A requested minimum length, text that a vocabulary cannot read, and the instruction prefix."""

import dataclasses
import functools
import json
import pathlib
import shutil
from http.client import HTTPConnection

import pytest

import catjax
from catjax.config import DecodeConfig
from catjax.pretrained.loading import Pretrained, open_model

MODELS = pathlib.Path(__file__).parents[2] / "release/4df2e10/models"
CASES = pathlib.Path(__file__).parents[2] / "cases"
ARTICLE = "On Monday, Cy opened the hall. Rain fell. It cost 6 million."
FOREIGN = [
    (CASES / "japanese.txt").read_text(),
    (CASES / "korean.txt").read_text(),
    "Городской совет решил построить новый мост. Apple не ответила.",
    "قرر مجلس المدينة إعادة بناء الجسر في عام 2025.",
    "नगर परिषद ने पुल को फिर से बनाने का फैसला किया।",
    "สภาเมืองลงมติให้สร้างสะพานใหม่",
]


@functools.cache
def trained(name):
    return open_model(str(MODELS / name))


@functools.cache
def model(name):
    return catjax.load(MODELS / name)


def test_only_a_default_minimum_or_one_beyond_the_article_is_lowered(start):
    def minimum(**options):
        return start(trained("cat"), ARTICLE, **options)._min_length()

    encoded = start(trained("cat"), ARTICLE).encoded
    tokens, half = len(encoded.whole), len(encoded.ids) // 2
    assert minimum(min_length=tokens) == tokens
    assert minimum(min_length=tokens + 1) == half
    assert minimum(decode=DecodeConfig(min_length=tokens)) == half


@pytest.mark.parametrize("name", ["t5", "bart"])
def test_a_requested_minimum_is_unmet_exactly_if_the_summary_is_shorter(answer, name):
    def unmet(**options):
        return answer(trained(name), ARTICLE, ["Rain fell."], max_length=60, **options).unmet

    count = len(trained(name).vocabulary.tokenizer.encode("Rain fell."))
    assert unmet(min_length=count) == unmet(decode=DecodeConfig(min_length=59)) == ()
    assert unmet(min_length=count + 1) == ("min_length",)


@pytest.mark.parametrize(
    "options", [{}, {"sentences": 5}, {"required": ["million"]}], ids=["plain", "parts", "keyword"]
)
def test_a_minimum_beyond_the_article_is_reported_on_every_path(options):
    (found,) = model("cat").decode(ARTICLE, min_length=60, beam=1, raw=True, **options)
    assert "min_length" in found.unmet


def test_a_model_with_chosen_sentences_reads_enough_for_a_requested_minimum():
    config = DecodeConfig(chosen_words=40)
    assert config.resolve("long", min_length=90).chosen_words == 90
    assert config.resolve("long", min_length=90, chosen_words=20).chosen_words == 20
    assert DecodeConfig().resolve("long", min_length=90).chosen_words == 0


@pytest.mark.parametrize("name", ["t5", "cat", "pointer-generator", "rewriting"])
def test_an_article_that_the_vocabulary_cannot_read_fails(name):
    for found in model(name).decode(FOREIGN, keep_going=True):
        assert found.summary == ""
        assert "vocabulary cannot read" in found.error


@pytest.mark.parametrize("name", ["t5", "cat", "pointer-generator"])
def test_a_few_foreign_words_leave_an_article_readable(start, name):
    shares = {"Lucía Ibáñez won.": 0, "Cy (김민수) sold a hall in 東京.": 5 / 18, "1, 2.": 0}
    assert {text: start(trained(name), text).encoded.unreadable_share for text in shares} == shares


@pytest.mark.parametrize(("name", "text"), [("t5", ". ,"), ("cat", ""), ("bottom-up", "zq zq .")])
def test_a_summary_without_a_word_fails_unless_another_hypothesis_has_one(answer, name, text):
    assert "has a word" in answer(trained(name), ARTICLE, [text], max_length=30).error
    assert (
        answer(trained(name), ARTICLE, [text, "Rain fell"], max_length=30).summary.lower()
        == "rain fell"
    )


def test_a_prefix_replaces_the_instruction_and_takes_room_from_the_article(start):
    encode, article = trained("t5").vocabulary.tokenizer.encode, ARTICLE * 9
    own, empty, other = (
        start(trained("t5"), article, prefix=p).encoded for p in (None, "", "sell the mill:")
    )
    assert own.ids[: len(encode("summarize:"))] == encode("summarize:")
    added = encode("sell the mill:")
    assert other.ids == [*added, *empty.ids[: -len(added) - 1], empty.ids[-1]]
    assert len(other.seen) == len(empty.seen) - len(added)


def test_a_prefix_works_over_http(serving):
    plain, expected = (
        model("t5").decode(ARTICLE, prefix=p, raw=True)[0].score for p in (None, "sell:")
    )
    assert abs(plain - expected) > 1e-3
    with serving(catjax.load(MODELS / "t5")) as port:
        body = json.dumps({"article": ARTICLE, "prefix": "sell:"})
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("POST", "/summarize", body, {"Content-Type": "application/json"})
        assert json.load(connection.getresponse())["score"] == pytest.approx(expected, abs=1e-4)
        connection.close()


def test_a_prefix_is_part_of_a_partial_outputs_key(cli, jsonl, tmp_path, monkeypatch):
    def full_disk(*args):
        raise OSError("no space")

    out = tmp_path / "out.jsonl"
    argv = "summarize", "--raw", jsonl("in.jsonl", [{"article": ARTICLE}]), "--model", MODELS / "t5"
    with monkeypatch.context() as patch:
        patch.setattr("catjax.io.journal.Journal.lines", full_disk)
        cli(*argv, "--output", out, "--prefix", "sell:", fails=True)
    for other in [], ["--prefix", ""]:
        assert "resuming" not in cli(*argv, "--output", out, *other).err
    assert "resuming after 1" in cli(*argv, "--output", out, "--prefix", "sell:").err
    expected = model("t5").decode(ARTICLE, prefix="sell:", raw=True)[0].score
    assert json.loads(out.read_text())["score"] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "prefix", "message"),
    [
        (MODELS / "cat", "tl;dr", "prefix needs a pretrained model"),
        ("lead-3", "tl;dr", "prefix needs a pretrained model"),
        (MODELS / "t5", "the " * 64, "prefix is too long.* context window has 64"),
    ],
)
def test_a_prefix_that_the_model_cannot_use_is_refused(name, prefix, message):
    with pytest.raises(catjax.CatjaxError, match=message):
        catjax.load(name).summarize(ARTICLE, prefix=prefix)


def test_only_a_checkpoint_without_settings_gets_the_default_ones(tmp_path):
    assert trained("t5-transformers").config.decode.beam == 2
    folder = shutil.copytree(MODELS / "t5-transformers", tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    del config["task_specific_params"]
    (folder / "config.json").write_text(json.dumps(config))
    assert open_model(str(folder)).config == trained("t5-transformers").config

    (folder / "generation_config.json").write_text('{"eos_token_id": 1}')
    as_checker, as_summarizer = Pretrained(str(folder)).load(), open_model(str(folder))
    expected = {"beam": 4, "alpha": 2, "min_length": 29, "max_length": 199, "no_repeat_ngram": 3}
    expected |= {"stopping": "early", "prefix": "summarize: "}
    assert as_summarizer.config.decode == dataclasses.replace(as_checker.config.decode, **expected)
    assert (as_checker.config.decode.beam, as_checker.config.decode.prefix) == (1, None)
    # Data that was prepared with this tokenizer still matches it.
    assert as_summarizer.vocabulary.tokenizer.layout == as_checker.vocabulary.tokenizer.layout
