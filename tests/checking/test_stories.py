"""Each sentence of a story's summary is checked against one article."""

import pytest

import catjax

ARTICLES = [
    "It rained.\r\n\r\nMayor Jo Reed opened the new pier on Monday. She thanked the builders.",
    "Bo Reed crashed a lorry into the harbour wall. He was fined 300 euros. Reed has appealed.",
    "Ann Li resigned from the harbour board after the audit.",
]
OPENED, CRASHED = "Mayor Jo Reed opened the new pier on Monday.", ARTICLES[1].partition(" He")[0]


def check(summary, articles=ARTICLES):
    (checked,) = catjax.check([{"articles": articles}], [summary], checker="overlap")
    return checked.sentences


def test_evidence_names_its_article_with_offsets_as_given():
    texts = [ARTICLES[2], OPENED, "She thanked the builders.", CRASHED]
    found = check("\n".join(texts))
    assert all(sentence.supported for sentence in found)
    assert [{x.article for x in sentence.evidence} for sentence in found] == [{2}, {0}, {0}, {1}]
    for text, sentence in zip(texts, found, strict=True):
        assert text in [ARTICLES[x.article][x.start : x.end] for x in sentence.evidence]


@pytest.mark.parametrize(
    "summary",
    [
        "Ann Li opened the new pier on Monday.",
        "Mayor Jo Reed resigned from the harbour board after the audit.",
        f"{ARTICLES[2]} She thanked the builders.",
        f"{OPENED} He was fined 300 euros.",
        f"{OPENED} Reed has appealed.",
    ],
)
def test_a_name_from_one_article_with_a_statement_from_another_is_flagged(summary):
    *earlier, joined = check(summary)
    assert all(sentence.supported for sentence in earlier) and not joined.supported


def test_a_surname_may_follow_its_own_person():
    assert [sentence.supported for sentence in check(f"{CRASHED} Reed has appealed.")] == [True] * 2


def test_a_description_must_follow_its_own_articles_person():
    fined = "The former senator was fined 300 euros."
    articles = [OPENED, f"{CRASHED} {fined}"]
    for first, is_supported in (CRASHED, True), (OPENED, False):
        assert check(f"{first} {fined}", articles)[1].supported == is_supported


def test_a_middle_initial_does_not_make_another_person():
    articles = ["Thomas Reed was arrested.", "Thomas J. Reed Jr. is in court. Mr. Reed denies it."]
    assert all(x.supported for x in check(f"{articles[0]} Mr. Reed denies it.", articles))


def test_a_shared_opening_goes_to_the_article_that_has_the_rest():
    found = check(f"{CRASHED} He was fined 300 euros.", [CRASHED, ARTICLES[1]])
    assert [(each.supported, each.evidence[0].article) for each in found] == [(True, 1)] * 2


def test_stories_articles_and_empty_summaries_keep_their_order():
    records = [{"articles": ARTICLES}, {"article": OPENED}] * 2
    found = catjax.check(records, ["", OPENED, f"{OPENED} {CRASHED}", CRASHED], checker="overlap")
    verdicts = [[sentence.supported for sentence in each.sentences] for each in found]
    assert verdicts == [[], [True], [True, True], [False]]
    assert found[1].sentences[0].evidence == ((0, len(OPENED)),)


def test_the_command_prints_the_article_of_the_evidence(cli, tmp_path):
    flags = []
    for number, text in enumerate(ARTICLES):
        (file := tmp_path / f"{number}.txt").write_text(text)
        flags += ["--articles", file]
    (summary := tmp_path / "summary.txt").write_text(
        f"{OPENED}\nAnn Li crashed a lorry into the harbour wall."
    )
    out = cli("check", *flags, "--together", "--summaries", summary, "--checker", "overlap").out
    assert f"evidence: (article 1) {CRASHED}" in out and out.count("not supported") == 1
    assert "--summaries" in cli("check", *flags, "--together", fails=True)


def test_evaluate_takes_the_first_articles_lead_and_checks_each_article_alone(tmp_path):
    records = [{"articles": [OPENED, ARTICLES[2]], "summary": OPENED}]
    systems = {"lead": "lead-3", "joined": [f"{OPENED} She resigned from the harbour board."]}
    scores = catjax.evaluate(
        records, systems, checker="overlap", analyze=True, report=tmp_path / "r.html"
    )
    assert scores.means["lead"]["rouge1"] == scores.means["lead"]["supported_sentences"] == 100
    assert scores.means["joined"]["supported_sentences"] == 50
