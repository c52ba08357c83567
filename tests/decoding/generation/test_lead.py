import json

import catjax

ARTICLE = "Hilda Marsh shut the pier. The artist Jo Reed objected."


def test_lead_reports_the_required_keywords_that_it_lacks(cli, jsonl):
    file = jsonl("a.jsonl", [{"article": ARTICLE}] * 2)
    flags = "--require", "hilda  marsh,Jo Reed", "--keywords", "pier,pie,jo reed", "--beam", 2
    done = cli("summarize", file, "--model", "lead-1", *flags, "--output", "-")
    row = json.loads(done.out.splitlines()[0])
    assert row["keywords"] == ["hilda marsh", "Jo Reed", "pier", "pie"]
    assert (row["keywords_used"], row["keywords_missing"]) == (["hilda marsh", "pier"], ["Jo Reed"])
    assert done.err.count("does not follow keywords, beam") == 1
    assert "2 of 2 summaries lack a required keyword" in done.err


def test_lead_gives_no_notice_when_nothing_is_asked_of_it(cli, jsonl):
    assert not cli("summarize", jsonl("a.jsonl", [{"article": ARTICLE}]), "--model", "lead-1").err


def test_lead_in_python():
    (found,) = catjax.load("lead-2").decode(ARTICLE, required=["art", "Jo Reed"])
    assert (found.keywords_used, found.keywords_missing) == (("Jo Reed",), ("art",))
