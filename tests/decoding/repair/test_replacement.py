"""By default each sentence is verified, and one that fails is replaced or dropped."""

import csv
import json
import types

import pytest

import catjax
from catjax.checking.calibration import Calibration
from catjax.checking.checker import Checker, open_checker
from catjax.decoding.verification import completeness
from catjax.errors import CatjaxError
from catjax.text.document import Document

VOTED = "The harbour board voted on Tuesday to close the north pier."
REPAIRS = "Repairs will take five months."
FALSE = "Repairs will take nine months."
FERRIES = "Ferries will sail from the south quay until the work is done."
INVENTED = "Zebras escaped from Oslo zoo."
REWORDED = "Cracked supports shut a pier over winter."
THEFT = (
    "A jeweller on Mill Road lost its takings on Friday night, police said. "
    "Jo Reed stole the money from the safe at the back of the shop. "
    "He was arrested at the station on Sunday. "
    "The owner, Tom Lee, has offered his staff a week of paid leave. "
    "The shop will open again next month."
)


def test_a_sound_summary_is_kept_with_its_evidence(scripted, pier):
    article = "\n  " + pier.replace(". ", ".\r\n")
    (found,) = scripted(f"{VOTED}\n{FERRIES}").decode(article)
    assert (found.summary, found.mode) == (f"{VOTED}\n{FERRIES}", "verified")
    assert found.replaced == found.rejected == ()
    assert [article[slice(*span)] for span in found.evidence[1]] == [FERRIES]


def test_raw_is_the_searchs_own_output(scripted, pier):
    (found,) = scripted(f"the harbour board .\n{FALSE}").decode(pier, raw=True)
    assert (found.summary, found.mode, found.evidence) == (
        f"the harbour board .\n{FALSE}",
        "raw",
        (),
    )


def test_another_candidates_sentence_comes_first(scripted, pier):
    other = "Ferries will sail from the south quay."
    model = scripted(
        [f"{VOTED}\nFerries will sail from the west quay on 9 May.", f"{VOTED}\n{other}"]
    )
    (found,) = model.decode(pier)
    assert (found.summary, found.replaced) == (f"{VOTED}\n{other}", (1,))


def test_the_evidence_comes_next(scripted, pier):
    (found,) = scripted(f"{VOTED}\n{FALSE}\n{FERRIES}").decode(pier, sentences=3)
    first, second, third = found.summary.split("\n")
    assert (first, third, found.replaced, found.unmet) == (VOTED, FERRIES, (1,), ())
    assert second.startswith("Repairs will take five months") and second[:-1] in pier
    assert [each.text for each in found.rejected] == [FALSE] and found.rejected[0].reasons


def test_a_repaired_summary_follows_the_articles_order(scripted, pier):
    (found,) = scripted(f"{FERRIES}\n{VOTED.replace('Tuesday', 'Friday')}").decode(pier)
    first, second = found.summary.split("\n")
    assert first.startswith(VOTED[:-1]) and second == FERRIES and found.replaced == (0,)


def test_a_pronoun_does_not_outlive_the_sentence_that_named_its_person(scripted):
    opening, arrest = THEFT.partition(" Jo")[0], "He was arrested at the station on Sunday."
    (found,) = scripted(f"{opening}\nMax Zorn bred zebras.\n{arrest}").decode(THEFT)
    assert arrest not in found.summary or f"back of the shop.\n{arrest}" in found.summary
    assert found.rejected[-1].text == arrest


@pytest.mark.parametrize(
    ("broken", "reason"),
    [
        ('The rota is "a danger to every crew".', "without the speaker"),
        ("From the old quay to the new marina.", "only a part"),
        ("A boat costs 9,000 euros (£8,000) a big problem is the tide.", "two sentences"),
        ("These fees will double.", "refers to something"),
        ("Nothing, apparently.", "only a part"),
        ("The mayor has. offered money.", "full stop in its middle"),
        ("Crews, though, want more.", "refers to something"),
        ("A paper ran the headline: Jo Reed.", "only a part"),
        ("Ghitis says the harbour is full.", '"Ghitis" is not in the article'),
    ],
)
def test_a_broken_sentence_fails(scripted, broken, reason):
    article = (
        f'{VOTED} The union said the rota is "a danger to every crew". From the old quay to the '
        "new marina, the harbour is full. A boat costs 9,000 euros (£8,000), which few can pay. "
        "For the crews a big problem is the tide. A berth has two fees. These fees will double. "
        "The mayor has offered money. Crews, though, want more. A paper "
        "ran the headline: Jo Reed, a pilot, mulls a run for mayor. Nothing, apparently."
    )
    (found,) = scripted(f"{VOTED}\n{broken}").decode(article)
    assert reason in " ".join(found.rejected[0].reasons)


@pytest.mark.parametrize(
    ("sentence", "source"),
    [
        ("Jo Reed, former harbour pilot, has died at the age of 84.", 0),
        ("Tom Reed and Ann Lee will read a poem at the quay next week.", 2),
        ("The Serie A champions have sent a wreath.", 3),
    ],
)
def test_a_sound_sentence_is_complete(sentence, source):
    article = (
        "(CNN)Former harbour pilot Jo Reed has died at the age of 84. Her son, Tom Reed, told Ann "
        "Lee on Monday. Reed and Miss Lee will read a poem at the quay next week. In Turin, the "
        "Serie A champions have sent a wreath."
    )
    assert list(completeness.faults(sentence, [], [source], Document(article))) == []


def test_a_sentence_without_evidence_is_dropped(scripted, pier):
    (found,) = scripted(f"{VOTED}\n{INVENTED}\n{FERRIES}").decode(pier)
    assert (found.summary, found.replaced) == (f"{VOTED}\n{FERRIES}", ())
    assert [each.text for each in found.rejected] == [INVENTED]


def test_a_record_with_nothing_left_fails_with_the_reason(scripted, pier):
    (found,) = scripted(INVENTED).decode(pier, checker="overlap", keep_going=True)
    assert found.summary == "" and "no sentence of the summary passed" in found.error
    assert (found.mode, found.rejected[0].text) == ("verified", INVENTED)


def test_a_truncated_sentence_is_not_published(scripted, pier):
    (found,) = scripted(f"{VOTED}\nFerries will sail from the south", truncated=True).decode(pier)
    assert not found.truncated and found.summary in (VOTED, f"{VOTED}\n{FERRIES}")


def test_a_replacement_meets_the_lengths_and_keeps_a_keyword(scripted, pier):
    model = scripted(f"{VOTED}\n{FALSE}")
    (found,) = model.decode(pier, required=["Repairs"], sentence_words=11)
    assert (found.summary, found.unmet, found.keywords_missing) == (f"{VOTED}\n{REPAIRS}", (), ())


def test_alternatives_are_repaired_too(scripted, pier):
    model = scripted(
        [f"{VOTED}\n{FERRIES}", f"{VOTED}\n{FALSE}", f"{VOTED}\n{FERRIES}\n{INVENTED}"]
    )
    (found,) = model.decode(pier, n_best=3)
    assert len(found.alternatives) == 1 and "nine" not in found.alternatives[0].summary


def test_one_sentence_is_shortened_and_not_joined(scripted, pier):
    joined = "The harbour board voted on Tuesday to close the north pier until the work is done."
    text = scripted(joined).summarize(pier, "long")
    assert text.startswith(VOTED[:-1]) and text[:-1] in pier


@pytest.mark.parametrize(
    "wrong",
    [
        "Tom Lee stole the money from the safe at the back of the shop.",
        "The owner stole the money from the safe.",
        "Tom Lee was arrested at the station on Sunday.",
        "He was arrested at the station on Sunday.",
    ],
)
def test_a_ban_never_gives_the_deed_to_someone_else(scripted, wrong):
    leave = "The owner, Tom Lee, has offered his staff a week of paid leave."
    text = scripted(f"{leave}\n{wrong}").summarize(THEFT, banned=["Jo Reed"])
    first, second = text.split("\n")
    assert first[:-1] in THEFT and second == leave
    assert [word for word in ("Reed", "stole", "arrested") if word in text] == [], text


def test_a_pronoun_may_stand_for_a_banned_name_if_nobody_else_is_named(scripted):
    text = "The shop will open again next month.\nHe was arrested at the station on Sunday."
    assert scripted(text).summarize(THEFT, banned=["Jo Reed"]) == text


@pytest.mark.parametrize(
    "subject",
    ["Tom Lee's son Jo Reed", "Tom Lee knows Jo Reed, who", "Tom Lee, father of Jo Reed, who"],
)
def test_deleting_a_banned_name_does_not_leave_the_deed_to_a_neighbour(scripted, subject):
    article = f"The shop will open again next month. {subject} stole the money from the safe."
    model = scripted("The shop will open again next month.\nTom Lee stole the money from the safe.")
    assert "stole" not in model.summarize(article, banned=["Jo Reed"])


@pytest.fixture
def opened(monkeypatch):
    """The names of the checkers that were opened. A model is one that accepts everything."""
    names = []

    def open_named(name):
        names.append(name)
        model = types.SimpleNamespace(fingerprint="", scores=lambda pairs: [0.0] * len(pairs))
        lenient = Checker(Calibration.shipped("question"), model).with_threshold(0)
        return open_checker(name) if name == "overlap" else lenient

    monkeypatch.setattr("catjax.decoding.summarizer.open_checker", open_named)
    return names


def test_only_a_reworded_summary_opens_the_model_checker(opened, scripted, pier):
    scripted(VOTED).decode(pier)
    assert opened == ["overlap"]
    assert scripted(REWORDED).summarize([pier] * 2) == [REWORDED] * 2
    assert len(opened) == 3 and opened[-1] != "overlap"


def test_without_the_model_checker_a_reworded_sentence_fails(monkeypatch, scripted, pier, caplog):
    def offline(name):
        if name != "overlap":
            raise CatjaxError("the hub is unreachable")
        return open_checker(name, 0.0)

    monkeypatch.setattr("catjax.decoding.summarizer.open_checker", offline)
    (found,) = scripted(REWORDED).decode(pier)
    assert found.summary[:-1] in pier and found.replaced == (0,)
    assert "model checker" in found.rejected[0].reasons[0] and "unreachable" in caplog.text


def test_the_checker_sees_whole_summaries_and_the_unedited_article(monkeypatch, scripted, pier):
    seen, check = [], Checker.check

    def spy(self, pairs):
        seen.extend(pairs := list(pairs))
        return check(self, pairs)

    monkeypatch.setattr(Checker, "check", spy)
    model = scripted(f"{VOTED}\n{FERRIES}", window=50)
    model.decode(pier)
    assert len(model.generator.read[0].passage.text) < len(pier)
    assert [(document.text, text) for document, text in seen] == [(pier, f"{VOTED}\n{FERRIES}")]


@pytest.mark.parametrize("options", [{"raw": True}, {"whole": False}])
def test_selection_can_be_turned_off(scripted, pier, options):
    assert scripted(VOTED, window=50).decode(pier, **options)[0].article_truncated


def test_check_adds_verdicts_on_the_repaired_text(scripted, pier):
    (found,) = scripted(f"{VOTED}\n{FALSE}").decode(
        pier, check=True, checker="overlap", sentences=2
    )
    assert [each.text for each in found.sentences] == found.summary.split("\n")
    assert all(each.supported for each in found.sentences) and found.replaced == (1,)


def test_the_terminal_marks_a_replaced_sentence(scripted, scripted_cli, cases):
    done = scripted_cli(
        scripted(f"{VOTED}\n{FALSE}"), cases / "pier.txt", "--sentence-words", 11, "--sentences", 2
    )
    assert done.out == f"{VOTED}\n{REPAIRS} [replaced]\n"
    assert "1 of 1 summaries had a sentence that failed" in done.err


@pytest.mark.parametrize("kind", ["jsonl", "csv"])
def test_evaluate_tells_a_repaired_output_from_a_raw_one(
    scripted, scripted_cli, cli, jsonl, pier, tmp_path, kind
):
    pairs = jsonl("in.jsonl", [{"article": pier, "summary": VOTED}])
    model = scripted("\n".join([VOTED, FALSE, INVENTED, FERRIES]))
    files = {name: tmp_path / f"{name}.{kind}" for name in ("default", "plain")}
    scripted_cli(model, pairs, "--output", files["default"], "--require", "Repairs")
    scripted_cli(model, pairs, "--output", files["plain"], "--raw")
    own = jsonl("own.jsonl", [{"summary": FERRIES, "mode": "greedy", "rejected": True}])
    argv = "evaluate", "--references", pairs, "--predictions", *files.values(), own, "lead-1"
    found = [(x["mode"], x["replaced"]) for x in json.loads(cli(*argv, "--json").out)["systems"]]
    assert found == [("verified", 50), ("raw", 0), (None, None), ("raw", 0)]
    assert ["default", "verified", "50.0"] in map(str.split, cli(*argv).out.splitlines())


def test_a_partial_output_is_not_reused_in_the_other_mode(scripted, scripted_cli, cases, tmp_path):
    argv = cases / "pier.txt", "--output", tmp_path / "out.csv"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("catjax.jobs.summarize.write_rows", lambda *args: 1 / 0)
        scripted_cli(scripted(f"{VOTED}\n{FALSE}"), *argv, "--raw")
    assert "resuming" not in scripted_cli(scripted(f"{VOTED}\n{FALSE}"), *argv).err
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text().splitlines(keepends=True))
    assert row["mode"] == "verified" and "nine" not in row["summary"]


@pytest.mark.parametrize("name", ["japanese", "korean", "accents", "german-date", "abbreviations"])
def test_an_articles_own_opening_passes_in_any_language(cases, name):
    article, lead = (cases / f"{name}.txt").read_text(), catjax.load("lead-1")
    assert lead.summarize(article) == lead.summarize(article, raw=True)
