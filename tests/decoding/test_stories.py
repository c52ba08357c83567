"""One summary of several articles, through Python, the command and HTTP."""

import json
import pathlib
import urllib.error
import urllib.request

import pytest

import catjax
from catjax.jobs.shared import Reading
from catjax.text.sentences import split_sentences

FLOODS = [f"A storm flooded {n} homes in Whitby on Monday." for n in (40, 55, 40)]
OWN = [
    "Mayor Jo Reed opened a shelter in the town hall.",
    "Ann Li closed the harbour for the rest of the week.",
    "Bo Chan rescued two walkers from the cliff path.",
]
ARTICLES = [f"{flood}\r\n\r\n{own}" for flood, own in zip(FLOODS, OWN, strict=True)]
STORY = [{"articles": ARTICLES}]


def assert_is_the_story(row):
    """Checks an output line with four sentences: the flood once, and what only one article has."""
    first, *rest = sentences = row["summary"].split("\n")
    assert first in FLOODS and sorted(rest) == sorted(OWN)
    for sentence, (at,) in zip(sentences, row["evidence"], strict=True):
        assert ARTICLES[at["article"]][at["start"] : at["end"]] == sentence
    (conflict,) = row["conflicts"]
    assert conflict["passages"] == [
        {"article": n, "start": 0, "end": len(FLOODS[n]), "figure": figure}
        for n, figure in enumerate(["40", "55", "40"])
    ]


def test_a_file_of_stories_and_articles(cli, jsonl, tmp_path):
    file, out = jsonl("in.jsonl", [*STORY, {"article": OWN[0]}]), tmp_path / "out.jsonl"
    err = cli("summarize", "--model", "extractive", file, "--sentences", 4, "--output", out).err
    story, single = map(json.loads, out.read_text().splitlines())
    assert_is_the_story(story)
    assert (single["evidence"], single["conflicts"]) == ([[[0, len(OWN[0])]]], [])
    assert "1 of 2 stories have conflicting figures" in err


def test_together_makes_the_files_one_story(cli, tmp_path):
    files = [tmp_path / f"{name}.txt" for name in "abc"]
    for file, flood, own in zip(files, FLOODS, OWN, strict=True):
        file.write_text(f"{flood}\n\n{own}")
    argv = "summarize", "--model", "extractive", "--together", *files
    printed = cli(*argv, "--sentences", 1)
    assert printed.out.strip() in FLOODS
    assert "40 (article 0); 55 (article 1); 40 (article 2)" in printed.err
    assert json.loads(cli(*argv, "--output", "-").out)["id"] == " + ".join(map(str, files))
    assert "--shard" in cli(*argv, "--shard", "0/2", fails=True)


def test_the_server_summarizes_and_checks_a_story(serving):
    def post(route, **body):
        url, headers = f"http://127.0.0.1:{port}/{route}", {"Content-Type": "application/json"}
        request = urllib.request.Request(url, json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request) as response:
                return json.load(response)
        except urllib.error.HTTPError as error:
            return error.code, json.load(error)["error"]

    with serving(catjax.load("extractive")) as port:
        assert_is_the_story(post("summarize", articles=ARTICLES, sentences=4))
        checked = post("check", articles=ARTICLES, summary=OWN[2], banned=["Bo Chan"])
        assert checked["sentences"][0]["evidence"][0]["article"] == 2 and checked["banned_found"]
        assert post("summarize", articles=[OWN[0], " "]) == (422, "articles[1] is empty")
        assert "empty" in post("summarize", articles=[])[1]
        assert "not both" in post("summarize", article=OWN[0], articles=OWN)[1]


def test_a_model_reads_each_fact_once(scripted):
    model = scripted(FLOODS[0])
    model.decode(STORY)
    first, *rest = split_sentences(model.generator.read[0].passage.text)
    assert first in FLOODS and sorted(rest) == sorted(OWN)


def test_a_long_story_is_selected_from_all_articles_to_fit_the_window(scripted):
    asides = [f"Gulls nest on cliff {n}, as do {n + 50} terns." for n in range(20)]
    model = scripted(FLOODS[1], window=12)
    (found,) = model.decode([{"articles": [" ".join(asides), *ARTICLES[1:]]}])
    assert model.generator.read[0].passage.text in FLOODS and not found.article_truncated


@pytest.mark.parametrize(
    "joined",
    [
        "Mayor Jo Reed closed the harbour for the rest of the week.",
        "She lost her boat in the storm.",
    ],
)
def test_a_name_is_never_joined_to_another_articles_statement(scripted, joined):
    articles = [ARTICLES[0], f"{ARTICLES[1]} She lost her boat in the storm."]
    (found,) = scripted(f"{OWN[0]}\n{joined}").decode([{"articles": articles}])
    assert [each.text for each in found.rejected] == [joined]
    assert set(found.summary.split("\n")) <= {*OWN[:2], *FLOODS}


def test_a_keyword_is_inserted_from_any_article(scripted):
    story = [{"articles": [ARTICLES[0], f"WHITBY (AP) — {OWN[2]}"]}]
    (found,) = scripted(FLOODS[0]).decode(story, required=["Bo Chan"])
    assert found.summary == f"{FLOODS[0]}\n{OWN[2]}" and found.evidence[1][0].article == 1


def test_a_required_number_of_sentences_may_take_one_that_follows_a_repeat():
    later = "The harbour stayed closed all day.", "He thanked the crews."
    story = [{"articles": [f"{FLOODS[0]} {text}" for text in ("", *later)]}]
    assert catjax.load("extractive").summarize(story, sentences=3) == [f"{FLOODS[0]}\n{later[0]}"]


def test_a_ban_covers_the_forms_of_a_name_in_every_article():
    story = [{"articles": [OWN[0], f"{OWN[1]} Reed thanked the crews."]}]
    assert catjax.load("extractive").summarize(story, banned=["Jo Reed"], sentences=3) == [OWN[1]]


def test_a_trained_models_own_ranker_reads_the_story():
    folder = pathlib.Path(__file__).parents[1] / "release/2af3c40/models/chooser"
    summarizer = catjax.load(folder)
    (request,) = summarizer.requests(Reading().reader("article").read(STORY), {"chosen_words": 100})
    generator = summarizer.generator
    read = generator.selector.select(request, generator.settings(request)).text
    assert read.count("A storm flooded") == 1 and all(own in read for own in OWN)
