import collections
import json
import sqlite3
import time
import unicodedata
import urllib.parse
from concurrent import futures

import pytest
from fastapi.testclient import TestClient

from catjax.errors import CatjaxError
from catjax.evaluation.judging.server import make_app
from catjax.evaluation.judging.study import HOLD_SECONDS, Item, Progress, Study, Vote
from catjax.evaluation.judging.tally import Consistency, Tally

ITEMS = [Item(str(i), f"article {i}", {name: f"{name}{i}" for name in "xyz"}) for i in range(10)]


@pytest.fixture
def study(tmp_path):
    return Study.of(tmp_path / "study.sqlite", ITEMS)


def client_of(study):
    return TestClient(make_app(study), "http://127.0.0.1:8000", follow_redirects=False)


def judge_all(study, judge):
    """Prefers x to y to z."""
    while task := study.next_task(judge):
        assert study.vote(judge, task.token, "a" if task.a < task.b else "b")


def test_each_pair_goes_to_two_judges_in_either_order(study, cli, tmp_path):
    with futures.ThreadPoolExecutor() as threads:
        list(threads.map(judge_all, [study] * 4, "pqrs"))
    judges = collections.defaultdict(list)
    for vote in study.votes():
        judges[vote.article, frozenset([vote.a, vote.b])].append(vote.judge)
    assert [(len(names), len(set(names))) for names in judges.values()] == [(2, 2)] * 30
    assert {vote.choice for vote in study.votes()} == {"a", "b"}

    results = json.loads(cli("judge", tmp_path / "study.sqlite", "--json").out)
    assert [p["prefer_first"]["value"] for p in results["preferences"]] == [100] * 3
    assert (results["judged_twice"], results["disagreement"]["value"]) == (30, 0)
    assert sum(judge["chains"] - judge["violations"] for judge in results["judges"]) == 20
    assert "100 (100 to 100)" in cli("judge", tmp_path / "study.sqlite", "--results").out


def test_abandoned_pairs_go_to_another_judge_after_a_while(study, monkeypatch):
    held = study.next_task("gone")
    assert study.next_task("gone") == held
    judge_all(study, "p")
    judge_all(study, "q")
    assert len(study.votes()) == 57
    later = time.time() + HOLD_SECONDS + 1
    monkeypatch.setattr(time, "time", lambda: later)
    assert study.next_task("p") is None  # Has judged those very pairs.
    judge_all(study, "q")
    assert len(study.votes()) == 60
    assert not study.vote("gone", held.token, "n")


def test_released_pairs_go_to_others_at_once_and_whole_seats_first(tmp_path):
    study = Study.of(tmp_path / "study.sqlite", ITEMS[:1])
    study.vote("begun", study.next_task("begun").token, "a")
    untouched = study.next_task("typo")
    assert study.next_task("p") is None
    study.release("begun")
    study.release("typo")
    assert study.next_task("p") == untouched
    judge_all(study, "p")
    judge_all(study, "q")
    assert collections.Counter(v.judge for v in study.votes()) == {"begun": 1, "p": 3, "q": 2}


def test_results_worked_out_by_hand():
    votes = [Vote("p", 0, 0, 1, "a"), Vote("p", 0, 2, 1, "b"), Vote("p", 0, 2, 0, "a")]  # A circle.
    votes += [Vote("q", 0, 1, 0, "b"), Vote("q", 0, 1, 2, "n"), Vote("q", 0, 0, 2, "a")]
    votes += [Vote("q", 1, 0, 1, "b"), Vote("q", 1, 0, 2, "a"), Vote("q", 1, 1, 2, "a")]
    tally = Tally.of("xyz", votes)
    first = tally.preferences[0]
    assert (first.first, first.second, first.votes) == ("x", "y", 3)
    assert first.prefer_first == (pytest.approx(200 / 3), (0, 100))
    assert (tally.judged_twice, tally.disagreement.value) == (3, pytest.approx(200 / 3))
    assert tally.judges == [Consistency("p", 3, 1, 1), Consistency("q", 6, 1, 0)]
    assert Tally.of("xyz", []).tables()[1].render("csv").endswith("\n0,\n")


def test_a_file_that_is_not_this_study_is_refused(study, tmp_path):
    with pytest.raises(CatjaxError, match="a study of other texts"):
        Study.of(tmp_path / "study.sqlite", ITEMS[1:])
    (tmp_path / "notes").write_text("Not a database, whatever its length. " * 9)
    with pytest.raises(CatjaxError, match="notes: file is not a database"):
        Study.of(tmp_path / "notes", ITEMS)
    sqlite3.connect(tmp_path / "study.sqlite").execute("PRAGMA user_version = 2").connection.close()
    with pytest.raises(CatjaxError, match="format version 2"):
        Study(tmp_path / "study.sqlite")


def test_a_vote_counts_once_and_only_from_the_page(study):
    client = client_of(study)
    client.post("/name", data={"judge": " Ana  Ode "})
    vote = {"token": study.next_task("ana ode").token, "choice": "a"}
    assert client.post("/vote", data=vote, headers={"Origin": "null"}).status_code == 403
    assert client.get("/", headers={"Host": "other.test"}).status_code == 400
    answers = [client.post("/vote", data=vote | {"choice": c}).status_code for c in "xaab"]
    assert answers == [400, 303, 303, 409]
    assert [vote.choice for vote in study.votes()] == ["a"]


def test_the_page_is_confined_and_bad_forms_are_refused(study, tmp_path):
    client = client_of(study)
    own = {"Origin": "http://127.0.0.1:8000"}
    named = client.post("/name", data={"judge": "a/b; <c>"}, headers=own)
    assert {"httponly", "samesite=strict"} <= set(named.headers["Set-Cookie"].lower().split("; "))
    page = client.get("/")
    assert "a/b; &lt;c&gt;" in page.text and page.headers["Cache-Control"] == "no-store"
    assert page.headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert client.get("/", headers={"Origin": "http://127.0.0.1:8001"}).status_code == 403
    assert client.post("/name", data={"judge": "x" * 5000}).status_code == 413
    assert [client.post(path).status_code for path in ("/name", "/vote", "/undo")] == [400] * 3
    assert client.get("/openapi.json").status_code == 404
    (tmp_path / "study.sqlite").write_text("Not a database, whatever its length. " * 9)
    broken = client.get("/")
    assert broken.status_code == 503 and "sqlite" not in broken.text


def test_only_its_judge_can_see_change_or_undo_a_vote(study):
    token = study.next_task("p").token
    study.vote("p", token, "a")
    client, version = client_of(study), study.version("p")
    for name in "", "q":
        client.post("/name", data={"judge": name})
        assert token not in client.get("/", params={"pair": token}).text
        assert client.post("/undo", data={"last": token, "version": version}).status_code == 409
        change = {"token": token, "choice": "b", "version": version}
        assert client.post("/vote", data=change).status_code == 409
    assert [(vote.judge, vote.choice) for vote in study.votes()] == [("p", "a")]


def test_progress_counts_the_pairs_that_a_judge_can_still_get(study):
    assert study.progress("p") == Progress(0, 30, None, 0)
    for judge in "pppqq":
        token = study.next_task(judge).token
        study.vote(judge, token, "n")
    # Two of the first article's three pairs have both their votes.
    assert study.progress("p")[:2] == (3, 27)
    assert study.progress("q") == Progress(2, 28, token, 5)
    assert study.progress("r") == Progress(0, 28, None, 5)
    study.amend("q", token, None, study.version("q"))
    assert study.progress("r") == Progress(0, 29, None, 4)
    assert study.next_task("q").token == token


def vote_as(study, name):
    client = client_of(study)
    assert client.post("/name", data={"judge": name}).status_code == 303
    token = client.get("/").text.partition('name="token" value="')[2].partition('"')[0]
    assert client.post("/vote", data={"token": token, "choice": "a"}).status_code == 303


@pytest.mark.parametrize(
    "name",
    [
        "علی\u200cرضا",
        "ශ්\u200dරී",
        "प्रिया",
        "שָׂרָה",
        "nguyễn",
        "김민준" * 20,
        "𞤢𞤣𞤤" * 20,
        "\U00011f12\U00011f2e",  # Kawi, which Python 3.11 does not know.
    ],
)
def test_a_name_in_any_script_is_one_judge_however_it_is_typed(study, name):
    composed = unicodedata.normalize("NFC", name)
    for typed in unicodedata.normalize("NFD", name), composed.upper(), f"\u200f{name}\xa0":
        vote_as(study, typed)
    assert [vote.judge for vote in study.votes()] == [composed] * 3


@pytest.mark.parametrize("name", ["", " ", "\u200d \u200b", "a\x1b[2J", "x" * 61])
def test_what_is_no_name_is_refused(study, name):
    answer = client_of(study).post("/name", data={"judge": name})
    assert answer.status_code == 400 and "1 to 60 visible characters" in answer.text


@pytest.mark.parametrize("stored", [["zoe\u0308"], ["zoë"], ["zoe\u0308", "zoë"]])
def test_names_that_were_stored_as_typed_go_on(study, tmp_path, stored):
    db = sqlite3.connect(tmp_path / "study.sqlite")
    for seat, name in enumerate(stored):
        query = "UPDATE tasks SET judge = ?, choice = 'n', time = 0 WHERE article = 0 AND seat = ?"
        db.execute(query, (name, seat))
    db.commit()
    db.close()
    vote_as(study, "Zoe\u0308")
    vote_as(study, "Zoë")
    each = 3 + 2 // len(stored)
    assert collections.Counter(vote.judge for vote in study.votes()) == dict.fromkeys(stored, each)
    client = client_of(study)
    client.cookies.set("catjax-judge", urllib.parse.quote(stored[0]))
    assert f"{each} judged" in client.get("/").text
