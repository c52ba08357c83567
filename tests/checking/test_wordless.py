"""Text without words states nothing that an article could support."""

import json
import types
import urllib.request

import pytest

import catjax
from catjax.checking.calibration import Calibration
from catjax.checking.checker import Checker

ARTICLE = "Rain fell . . . all day. The port shut."
WORDLESS = [". . .", "?!", "—", "%", '" "', "🙂", "_", "\u0301", "½"]


@pytest.mark.parametrize("threshold", [None, 0])
def test_check_and_evaluate_give_no_support(threshold):
    articles, options = [ARTICLE] * len(WORDLESS), {"checker": "overlap", "threshold": threshold}
    for checked in catjax.check(articles, WORDLESS, **options):
        assert (checked.support, checked.supported) == (0, False)
    means = catjax.evaluate(predictions=WORDLESS, articles=articles, **options).means
    assert means["predictions"] == {"supported_sentences": 0, "supported_summaries": 0}


def test_a_model_cannot_support_a_sentence_without_words():
    scorer = types.SimpleNamespace(fingerprint="", scores=lambda pairs: [0.0] * len(pairs))
    checker = Checker(Calibration.shipped("overlap"), scorer)
    (checked,) = checker.check([(ARTICLE, "The port shut.\n. . .")])
    assert [sentence.supported for sentence in checked.sentences] == [True, False]
    assert (checked.support, checked.sentences[1].reasons) == (0, ("it has no words",))


def test_the_server_gives_no_support(serving):
    body = json.dumps({"article": ARTICLE, "summary": ". . ."}).encode()
    with serving(catjax.load("lead-1")) as port:
        url, headers = f"http://127.0.0.1:{port}/check", {"Content-Type": "application/json"}
        with urllib.request.urlopen(urllib.request.Request(url, body, headers)) as answer:
            found = json.load(answer)
    assert found["support"] == 0
    assert not any(sentence["supported"] for sentence in found["sentences"])


def calibrated(file, labels, **options):
    rows = [{"article": ARTICLE, "summary": text, "faithful": label} for text, label in labels]
    result = catjax.calibrate(rows, out=file, checker="overlap", **options)
    return result, json.loads(file.read_text())


def test_wordless_summaries_do_not_change_a_calibration(tmp_path):
    labels = [("The port shut.", True), ("Snow closed 5 schools in Oslo.", False)]
    wordless = [(text, False) for text in (*WORDLESS, "The port shut.\n. . .")]
    result, fitted = calibrated(tmp_path / "with.json", labels + wordless)
    assert fitted == calibrated(tmp_path / "without.json", labels)[1]
    assert (result.misses, result.false_alarms) == (0, 0)


@pytest.mark.parametrize("false_alarms", [None, 0])
def test_a_wordless_summary_labelled_faithful_is_a_false_alarm(tmp_path, false_alarms):
    labels = [("?!", True), (". . .", False)]
    result, _ = calibrated(tmp_path / "c.json", labels, false_alarms=false_alarms)
    assert (result.misses, result.false_alarms) == (0, 1)
