"""A user's keywords get a sentence of their own, which is true and within the order."""

import json
import pathlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import catjax
from catjax.data.records import Record
from catjax.decoding.summarizer import Summarizer
from catjax.text.sentences import split_sentences

MODELS = pathlib.Path(__file__).parents[2] / "release/4df2e10/models"
VOTED = "The harbour board voted on Tuesday to close the north pier."
REPAIRS = "Repairs will take five months."
FERRIES = "Ferries will sail from the south quay until the work is done."
PLAIN = "\n".join([VOTED, REPAIRS, FERRIES])
ASKED = "Traders on the north side have asked the council for a cut in their rates."
TRADERS = (
    "Traders on the north side fear a quiet season, "
    "and have asked the council for a cut in their rates."
)
HEARD = "Hilda Marsh said that the request would be heard at the next full meeting."


def test_a_summary_that_has_the_keyword_stays_as_it_is(scripted, pier):
    model = scripted(PLAIN)
    (found,) = model.decode(pier, keywords=["south QUAY"])
    assert (found.summary, found.keywords_used, model.generator.batches) == (
        PLAIN,
        ("south QUAY",),
        [],
    )


def test_the_supported_draft_is_added(scripted, pier):
    model = scripted(PLAIN, ["The council voted on Tuesday to close the north pier.", ASKED])
    (found,) = model.decode(pier, required=["council"])
    assert (found.summary, found.quoted, found.keywords_missing) == (f"{PLAIN}\n{ASKED}", (), ())
    assert model.generator.batches[0][0].passage.text.startswith(TRADERS)
    assert model.generator.read[0].options.keywords == model.generator.read[0].phrases == ()


@pytest.mark.parametrize(
    "draft",
    [
        "The council voted on Tuesday to close the north pier.",
        "Council asks for a cut in their rates.",
        "The council fear a quiet season.",
        "They have asked the council for a cut in their rates.",
        'Traders have asked the council for a "cut in their rates.',
        "Traders on the north side have asked the council for the.",
        "Traders on the north side fear a quiet season.",
    ],
)
def test_without_a_good_draft_the_article_is_quoted(scripted, pier, draft):
    (found,) = scripted(PLAIN, [draft]).decode(pier, required=["council"])
    assert (found.summary, found.quoted) == (f"{PLAIN}\n{TRADERS}", (3,))


def test_the_terminal_marks_a_quoted_sentence(scripted, scripted_cli, cases):
    done = scripted_cli(scripted(PLAIN), cases / "pier.txt", "--require", "council")
    assert done.out == f"{PLAIN}\n{TRADERS} [quoted]\n"
    assert "1 of 1 summaries quote their article" in done.err


def test_a_keyword_that_the_article_lacks_is_reported(scripted, scripted_cli, cases):
    model = scripted(PLAIN, ["The mayor voted on Tuesday."])
    done = scripted_cli(model, cases / "pier.txt", "--keywords", "mayor,Tom Marsh", "--output", "-")
    row = json.loads(done.out)
    assert (row["summary"], row["keywords_missing"]) == (PLAIN, ["mayor", "Tom Marsh"])
    assert "do not mention a keyword" in done.err and model.generator.batches == []


def test_an_opening_link_is_deleted(scripted, pier):
    (found,) = scripted(PLAIN, [f"But {HEARD}"]).decode(pier, required=["Marsh"])
    assert found.summary == f"{PLAIN}\n{HEARD}"


@pytest.mark.parametrize(
    ("number", "draft"),
    [
        (0, "The Red Cross opened a shelter near Paris Tilden."),
        (1, "Washington urged them to pass it."),
        (2, "John Marsh was arrested on suspicion of fraud."),
        (2, "Marsh was arrested on suspicion of fraud."),
        (3, "For the lifeboat, all the crew would have drowned."),
    ],
)
def test_insertion_only_copies_or_deletes_spans_of_the_article(scripted, cases, number, draft):
    row = json.loads((cases / "names.jsonl").read_text().splitlines()[number])
    first, *_, last = split_sentences(row["article"])
    model = scripted(first, [draft])
    (found,) = model.decode([row])
    assert (found.summary, found.keywords_missing) == (f"{first}\n{last}", ())
    assert model.generator.batches[0][0].passage.text in row["article"]


def test_a_required_word_is_found_in_text_without_spaces(scripted, cases):
    article = (cases / "japanese.txt").read_text()
    first, *_, last = split_sentences(article)
    (found,) = scripted(first).decode(article, required=["渡し船", "市議会"])
    assert (found.summary, found.keywords_missing) == (f"{first}\n{last}", ())


def test_a_sentence_that_leans_is_quoted_with_the_one_before(scripted):
    article = f"{VOTED} {REPAIRS} Jo Reed runs a stall. She wrote to the mayor. {FERRIES}"
    (found,) = scripted(VOTED).decode(article, required=["mayor"])
    assert found.summary == f"{VOTED}\nJo Reed runs a stall.\nShe wrote to the mayor."
    assert found.quoted == (1, 2)


@pytest.mark.parametrize(
    ("plain", "order", "kept"),
    [
        ([VOTED, REPAIRS, "The north pier will close."], {"sentences": 3}, [0, 1]),
        ([VOTED, "The north pier will close.", REPAIRS], {"sentences": 3}, [0, 2]),
        ([VOTED, "The north pier will close.", "It has cracks."], {"sentences": 3}, [0, 1]),
        ([VOTED, REPAIRS, FERRIES], {"sentences": 3, "keywords": ["quay"]}, [0, 2]),
        ([VOTED, REPAIRS, FERRIES], {"sentences": 3, "keywords": ["months"]}, [0, 1]),
        ([VOTED, REPAIRS, FERRIES], {"max_words": 26}, [0]),
        ([VOTED, REPAIRS, FERRIES], {"max_length": 26}, [0]),
        ([VOTED, REPAIRS, FERRIES], {"max_words": 43}, [0, 1, 2]),
        ([VOTED], {"sentences": 1}, []),
    ],
)
def test_the_least_useful_sentence_gives_way(scripted, pier, plain, order, kept):
    (found,) = scripted("\n".join(plain), [ASKED]).decode(
        pier, required=["council"], raw=True, **order
    )
    assert found.summary.split("\n") == [*(plain[n] for n in kept), ASKED]
    assert found.unmet == found.keywords_missing == ()


def test_the_one_sentence_of_the_long_style_holds_the_keyword(scripted, pier):
    assert scripted(VOTED, [ASKED]).summarize(pier, "long", required=["council"]) == ASKED


@pytest.mark.parametrize("other", ["council", "pier"])
def test_a_required_keyword_comes_first_if_only_one_fits(scripted, pier, other):
    model = scripted(VOTED, [ASKED, HEARD])
    (found,) = model.decode(pier, keywords=[other], required=["Marsh"], sentences=1)
    assert (found.summary, found.keywords_missing) == (HEARD, (other,))


def test_a_sentence_that_the_new_one_repeats_gives_way(scripted, pier):
    found = scripted(PLAIN).summarize(pier, required=["reserves"])
    assert found.startswith(f"{VOTED}\n{FERRIES}\nRepairs will take five months, and the board")


def test_a_cut_sentence_gives_way_first(scripted, pier):
    model = scripted(f"{VOTED}\nRepairs will take", [ASKED], truncated=True)
    (found,) = model.decode(pier, required=["council"])
    assert (found.summary, found.truncated) == (f"{VOTED}\n{ASKED}", False)


def test_no_part_of_a_banned_name_is_quoted(scripted, pier):
    (found,) = scripted(PLAIN, [HEARD]).decode(pier, required=["request"], banned=["Jo Marsh"])
    assert (found.summary, found.keywords_missing) == (PLAIN, ("request",))


def test_a_summary_does_not_outgrow_its_article(scripted):
    article = f"{VOTED} {ASKED}"
    found = scripted(f"{VOTED}\nThe north pier will close.").summarize(
        article, required=["council"]
    )
    assert found == f"{VOTED}\n{ASKED}"


WORDS = st.lists(
    st.sampled_from(["council", "Marsh", "traders", "storm", "reserves", "rates", "January"]),
    max_size=3,
)


@settings(max_examples=60)
@given(
    WORDS,
    WORDS,
    st.sampled_from([None, 3]),
    st.none() | st.integers(12, 25),
    st.none() | st.integers(28, 60),
)
def test_bans_and_lengths_hold_for_the_final_text(
    scripted, pier, required, banned, count, each, most
):
    order = {"sentences": count, "sentence_words": each, "max_words": most}
    (found,) = scripted(PLAIN, [ASKED, HEARD]).decode(
        pier, required=required, banned=banned, **order
    )
    lines, words = found.summary.split("\n"), set(re.findall(r"\w+", found.summary.lower()))
    assert words.isdisjoint(word.lower() for word in banned)
    if count:
        assert len(lines) == count
    if most:
        assert len(found.summary.split()) <= most
    if each:
        assert max(len(line.split()) for line in lines) <= each
    assert found.unmet == ()
    assert set(found.keywords_missing) == {word for word in required if word.lower() not in words}
    assert all(lines[n] in pier for n in found.quoted)


def test_drafts_are_batched_across_records_and_rows_keep_their_order(scripted, pier):
    model = scripted(PLAIN, [ASKED, HEARD])
    rows = [{"article": pier, "keywords": words} for words in (None, ["council"], None, ["Marsh"])]
    found = model.decode([*rows[:2], {"article": ""}, *rows[2:]], keep_going=True)
    assert [each.summary.split("\n")[-1] for each in found] == [FERRIES, ASKED, "", FERRIES, HEARD]
    assert list(map(len, model.generator.batches)) == [2]


def test_a_record_without_an_order_is_passed_on_at_once(scripted, pier):
    model = scripted(PLAIN)
    found = model.stream(Record(pier) for _ in range(100))
    assert next(found).summary == PLAIN and len(model.generator.read) == 1


@pytest.mark.parametrize("reward", [{"beta": 0}, {"given_beta": 5}])
def test_a_given_reward_leaves_keywords_to_the_search(scripted, pier, reward):
    model = scripted(PLAIN, [ASKED])
    assert model.summarize(pier, required=["council"], **reward) == PLAIN
    assert model.generator.read[0].options.required == ("council",)


def test_a_partial_output_is_reused_only_for_the_same_method(
    scripted, scripted_cli, jsonl, pier, tmp_path
):
    rows = [{"article": pier}, {"article": pier, "keywords": ["council"]}]
    argv = jsonl("in.jsonl", rows), "--output", tmp_path / "out.jsonl", "--raw"

    def stopped(model, *flags):
        with pytest.MonkeyPatch.context() as patch, pytest.raises(ZeroDivisionError):
            patch.setattr("catjax.jobs.summarize.write_rows", lambda *args: 1 / 0)
            scripted_cli(model, *argv, *flags)

    stopped(Summarizer(scripted(PLAIN).generator, for_validation=True))  # With the reward.
    stopped(model := scripted(PLAIN, [ASKED]), "--threshold", 0.1)
    assert [each.options.keywords for each in model.generator.read] == [()]
    assert "resuming after 1 " in scripted_cli(scripted(PLAIN), *argv).err
    assert "resuming after 2 " in scripted_cli(scripted(PLAIN), *argv, "--threshold", 0.1).err
    assert json.loads((tmp_path / "out.jsonl").read_text().split("\n")[1])["summary"].endswith(
        ASKED
    )


@pytest.mark.parametrize("name", ["cat", "t5"])
def test_a_real_model_gets_in_a_name_from_past_its_window(name, caplog):
    article = (
        "On Monday, Bo sold the mill. " + "Rain fell. " * 40 + "Later Cy Łódź opened the hall."
    )
    (found,) = catjax.load(MODELS / name).decode(article, required=["Łódź"], raw=True)
    assert split_sentences(found.summary)[-1] == "Later Cy Łódź opened the hall."
    assert found.article_truncated and found.keywords_missing == ()
    assert caplog.text.count("articles were truncated") == 1
