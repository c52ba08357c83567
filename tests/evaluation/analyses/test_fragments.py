import json

import pytest

ARTICLE = "a b c d e f g h i j k l m n o p q r s t"
# The first is the example of Newsroom's paper: fragments of 3 and 4 words among 10.
SUMMARIES = ["a b c xx. H i j k y z", "x y", "a b c d e f g h i j"]


@pytest.fixture
def pairs(jsonl):
    return jsonl("c.jsonl", [{"article": ARTICLE, "summary": text} for text in SUMMARIES])


def test_statistics_worked_out_by_hand(cli, pairs):
    (found,) = json.loads(cli("stats", pairs, "--json").out)["corpora"]
    sums = {
        "sentences": 4,
        "words": 22,
        "coverage": 0.7 + 1,
        "density": 2.5 + 10,
        "compression": 14,
    }
    sums |= {"abstractive": 100, "mixed": 100, "extractive": 100, "pairs": 9}
    assert {key: 3 * found[key] for key in sums} == pytest.approx(sums)
    assert cli("stats", pairs).out.splitlines()[3].split()[1:4] == ["3", "1.33", "7.3"]


def test_scores_by_density(cli, pairs):
    argv = ["evaluate", "--references", pairs, "--predictions", "lead-1", "--by-density"]
    bins = json.loads(cli(*argv, "--json").out)["systems"][0]["by_density"]
    expected = {"abstractive": 0, "mixed": 200 * 7 / 30, "extractive": 200 * 10 / 30}
    assert {name: scores["rouge1"] for name, scores in bins.items()} == pytest.approx(expected)
    assert cli(*argv).out.splitlines()[-1].split()[:4] == ["lead-1", "extractive", "1", "66.67"]
