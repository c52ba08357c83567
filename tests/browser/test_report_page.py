"""The report in Chromium."""

import json
import unicodedata

import pytest
from playwright.sync_api import expect

import catjax
from catjax.cli.main import main

pytestmark = pytest.mark.integration

WORDS = ["ash", "birch", "cedar", "elm", "fir", "hazel", "larch", "maple", "oak", "pine"]
LONG_NAME = "a_system_with_a_very_long_name_and_no_place_to_break_it"


def write_report(folder, references, systems, *options):
    for name, rows in {"references": references, **systems}.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    argv = ["evaluate", "--references", folder / "references.jsonl", "--report", folder / "r.html"]
    argv += ["--predictions", *(folder / f"{name}.jsonl" for name in systems), *options]
    assert main(list(map(str, argv))) == 0
    return (folder / "r.html").as_uri()


@pytest.fixture(scope="module")
def forest(tmp_path_factory):
    """6 of 40 articles. A summary is its reference's first words, so more words score higher."""
    references = [
        {"id": f"n {i}&", "article": f"Plot {i} has {' '.join(WORDS)}.", "summary": " ".join(WORDS)}
        for i in range(40)
    ]
    kept = {"first": {13: 1, 0: 9, 20: 4}, LONG_NAME: {27: 0, 13: 8, 0: 3}}
    systems = {
        name: [{"summary": " ".join(WORDS[: lengths.get(i, 6)])} for i in range(40)]
        for name, lengths in kept.items()
    }
    systems["first"][33] = {"summary": " ".join(WORDS[::-1])}  # ROUGE-1 alone ignores order.
    folder = tmp_path_factory.mktemp("forest")
    return write_report(
        folder, references, systems, "--examples", 6, "--by-density", "--threshold", 0
    )


@pytest.fixture(scope="module")
def scripts(tmp_path_factory):
    pairs = {
        "hebrew": ("הנמל נסגר היום בגלל הסערה.\nThe port shut.", "הנמל נסגר אתמול בגלל 15 סערות!"),
        "arabic": ("TNN قالت إن الميناء أغلق.", "TNN قالت إن المطار أغلق."),
        "marks": ("दिल्ली में बारिश हुई।", "मुंबई में बारिश, ọ̀rọ̀ كَتَبَ"),
        "prices": ("🙂 A café costs $5 (or so).\nThe  CAFÉ costs more.", "Café costs rose"),
    }
    references = [{"id": id_, "article": a, "summary": "x"} for id_, (a, _) in pairs.items()]
    ours = [{"summary": summary} for _, summary in pairs.values()]
    ours[0]["keywords"] = ["הנמל", "הסערה"]
    return write_report(tmp_path_factory.mktemp("scripts"), references, {"ours": ours})


def summary_of(page, name):
    card = page.locator("#summaries .card", has=page.locator(f"h3 bdi:text-is('{name}')"))
    return card.locator(".text")


def plots(page):
    """The numbers of the articles listed, as the button for the next one leads through them."""
    found = [int(page.text_content("#article").split()[1])]
    while page.is_enabled("#next"):
        page.click("#next")
        found.append(int(page.text_content("#article").split()[1]))
    return found


def test_the_report(cli, inputs, article, hostile, page, screen, tmp_path):
    cli("evaluate", *inputs, "--report", tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := (tmp_path / "report.html").as_uri())
    assert page.text_content("#article") == article
    expect(page.locator("#table-published-rouge h3")).to_contain_text("Published")
    assert screen.fits()

    card = page.locator("#summaries .card", has_text="secret-system").locator(".text")
    assert card.locator(".novel").all_text_contents() == ["Today", "9"]
    assert card.locator(".keyword").all_text_contents() == ["Varn"]
    assert "9" in card.locator(".unsupported").all_text_contents()
    card.locator(".copied").click()
    assert "".join(page.locator(".origin").all_text_contents()) == "Varn shut at"

    page.click("#next")
    assert card.text_content() == hostile
    page.fill("#search", "NOON")
    assert page.text_content("#article") == article
    assert (page.title(), requests) == ("catjax report", [url])


def test_examples_hold_each_systems_worst_and_sort_by_its_score(forest, page):
    page.goto(forest)
    expect(page.locator("#examples")).to_contain_text("6 of 40: 4 where a system scores worst")
    assert plots(page) == [0, 1, 13, 20, 27, 33]
    page.select_option("#sort", label=f"Worst first: {LONG_NAME}")
    expect(summary_of(page, LONG_NAME)).to_have_text("This summary is empty.")
    assert plots(page) == [27, 0, 1, 20, 33, 13]
    expect(page.locator("#place")).to_have_text("6 of 6")
    expect(page.locator("#next")).to_be_focused()
    page.select_option("#sort", label="Best first: first")
    assert plots(page) == [0, 1, 27, 20, 13, 33]
    page.select_option("#by", label="ROUGE-1")
    assert plots(page) == [33, 0, 1, 27, 20, 13]


def test_the_address_keeps_the_example(forest, page):
    article = page.locator("#article")
    page.goto(forest)
    page.select_option("#sort", label=f"Worst first: {LONG_NAME}")
    page.click("#next")
    page.click("#next")
    page.click("nav >> text=Copying")
    expect(page.locator("#copying")).to_be_in_viewport()
    page.reload()
    expect(article).to_contain_text("Plot 1 has")
    expect(page.locator("#place")).to_have_text("3 of 6")

    page.locator("#search").press_sequentially("plot 33")
    address = page.url
    for plot in 1, 0, 27:
        page.go_back()
        expect(article).to_contain_text(f"Plot {plot} has")
    expect(page.locator("#search")).to_have_value("")
    page.go_back()
    expect(page.locator("#sort")).to_have_value("")
    page.go_forward()
    expect(article).to_contain_text("Plot 27 has")

    page.goto("about:blank")
    page.goto(address)
    expect(article.locator("mark")).to_have_text("Plot 33")
    expect(page.locator("#choice")).to_be_in_viewport()
    page.goto(f"{forest}#example=gone&sort=worst-99&by=nothing")
    expect(page.locator("#missing")).to_have_text("This report has no example gone.")
    expect(article).to_contain_text("Plot 0 has")


def test_search_trims_counts_and_marks(scripts, page):
    page.goto(scripts)
    for query in "  café   costs ", unicodedata.normalize("NFD", "CAFÉ COSTS"):
        page.fill("#search", query)
        assert page.locator("#article mark").all_text_contents() == ["café costs", "CAFÉ costs"]
        assert summary_of(page, "ours").locator("mark").all_text_contents() == ["Café costs"]
        expect(page.locator("#matches")).to_have_text("3 matches in 1 of 4 examples")
    page.fill("#search", "$5 (or")
    assert page.locator("mark").all_text_contents() == ["$5 (or"]
    page.fill("#search", "costs ro")  # Crosses from a copied span into a novel word.
    assert "".join(page.locator("mark").all_text_contents()) == "costs ro"
    page.fill("#search", "बार")  # The vowel sign after it belongs to its last letter.
    assert page.locator("#article mark").all_text_contents() == ["बारि"]
    page.fill("#search", "hebr")
    expect(page.locator("#id mark")).to_have_text("hebr")
    page.fill("#search", ".*")
    expect(page.locator("#matches")).to_have_text("0 matches in 0 of 4 examples")
    expect(page.locator("#article")).to_have_text("No example matches.")
    page.fill("#search", "  ")
    expect(page.locator("#place")).to_have_text("1 of 4")
    assert page.locator("mark").count() == 0


def test_right_to_left_text_reads_in_order(scripts, page, screen):
    page.goto(scripts)
    page.fill("#search", "מל נס")
    ours = summary_of(page, "ours")
    ours.locator(".copied").first.click()
    assert screen.lines(ours) == [["הנמל", "נסגר", "אתמול", "בגלל", "15", "סערות", "!"][::-1]]
    assert screen.lines(ours.locator("+ p")) == [["הנמל", "הסערה"][::-1]]
    assert screen.lines(page.locator("#article")) == [
        ["הנמל", "נסגר", "היום", "בגלל", "הסערה", "."][::-1],
        ["The", "port", "shut", "."],
    ]
    page.goto(f"{scripts}#example=arabic")
    assert screen.lines(ours) == [["TNN", "قالت", "إن", "المطار", "أغلق", "."][::-1]]


def test_a_word_with_combining_marks_stays_whole(scripts, page):
    page.goto(f"{scripts}#example=marks")
    ours = summary_of(page, "ours")
    assert ours.locator(".novel").all_text_contents() == ["मुंबई", "ọ̀rọ̀", "كَتَبَ"]
    assert ours.locator(".copied").all_text_contents() == ["में बारिश"]
    ours.locator(".copied").click()
    assert page.locator(".origin").all_text_contents() == ["में बारिश"]


def test_no_column_is_lost_at_any_width(forest, page, screen):
    page.goto(forest)
    expect(page.locator("#table-by-density td")).to_contain_text(["first", "extractive", "40"])
    for width in 320, 380, 600, 780, 1010, 1280:
        page.set_viewport_size({"width": width, "height": 700})
        assert screen.fits(), width


def test_on_a_phone_the_summaries_come_first_and_an_origin_can_be_seen(forest, page):
    page.goto(forest)
    summaries, article = (page.locator(id_).bounding_box() for id_ in ("#summaries", "#source"))
    assert summaries["y"] + summaries["height"] <= article["y"]
    span = summary_of(page, "reference").locator(".copied")
    span.evaluate("span => span.scrollIntoView({block: 'end'})")
    span.click()
    expect(page.locator(".origin")).to_be_in_viewport(ratio=1)
    box = span.bounding_box()
    assert box["y"] + box["height"] <= page.locator("#source").bounding_box()["y"]


def test_focus_is_visible(forest, page, screen):
    page.goto(forest)
    assert {"Scores", "sort", "search", "next", "verdict", "copied", "source"} <= set(
        screen.tab_stops()
    )


def test_a_report_without_examples(cli, inputs, page, tmp_path):
    cli("evaluate", *inputs, "--report", tmp_path / "report.html", "--examples", 0)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("#examples")).to_contain_text("0 of 2")
    expect(page.locator("#article")).to_have_text("No examples.")


FERRY, RAMP = "The ferry 🚢 to Skerra runs again on Monday.", "Divers mended 14 metres of the ramp."
MADE_UP = "Olaf 🙂 Berg stole 40 paintings from the ramp."


@pytest.fixture(scope="module")
def unreferenced(tmp_path_factory):
    """A report without references. Each emoji is two units of a JavaScript string."""
    file = tmp_path_factory.mktemp("unreferenced") / "r.html"
    articles = [f"Plot {i} 🌊🌊 is wet.\n\n{FERRY} {RAMP} Fares stay low." for i in range(9)]
    ours = [f"{FERRY} {RAMP}"] * 9
    ours[5] = f"{FERRY} {MADE_UP}\n{RAMP}"
    catjax.evaluate(None, {"ours": ours}, articles=articles, report=file, examples=3)
    return file.as_uri()


def test_the_least_supported_summary_is_shown_and_sorts_first(unreferenced, page):
    page.goto(unreferenced)
    assert page.locator("#by option").all_text_contents() == ["Closeness"]
    page.select_option("#sort", label="Worst first: ours")
    assert plots(page)[0] == 5
    page.select_option("#sort", label="Best first: ours")
    assert plots(page)[-1] == 5


def test_a_sentence_shows_its_evidence_and_reasons(unreferenced, page, screen):
    page.goto(f"{unreferenced}#example=6")
    ours, finding = summary_of(page, "ours"), page.locator(".finding")
    texts = ours.locator(".sentence").all_text_contents()
    assert texts == [FERRY, MADE_UP, RAMP]
    assert ours.locator(".flagged").all_text_contents() == [MADE_UP]
    signs = "all => all.map(each => getComputedStyle(each, '::before').content)"
    assert ours.locator(".verdict").evaluate_all(signs) == ['"✓"', '"!"', '"✓"']

    ours.locator(".copied").last.click()
    assert page.locator("#article .evidence").all_text_contents() == [RAMP]
    assert page.locator(".origin").all_text_contents() == [RAMP[:-1]]
    assert finding.locator("blockquote").all_text_contents() == [RAMP]

    button = page.get_by_role("button", name="Reworded or changed")
    button.focus()
    page.keyboard.press("Enter")
    expect(button).to_have_attribute("aria-expanded", "true")
    expect(finding.locator("ul")).to_contain_text("40")
    assert screen.fits()
    page.keyboard.press("Space")
    expect(finding).to_be_empty()
    assert page.locator("#article .evidence").count() == 0


@pytest.fixture(scope="module")
def long_summary(tmp_path_factory):
    """A summary that is taller than a phone's screen."""
    article = " ".join(f"The {a} stands by the old {b}." for a in WORDS[:4] for b in WORDS)
    references = [{"article": article, "summary": "Trees stand."}]
    ours = [{"summary": f"{MADE_UP} {article}"}]
    return write_report(tmp_path_factory.mktemp("long"), references, {"ours": ours})


@pytest.mark.parametrize("part", [".verdict", ".copied"])
def test_on_a_phone_evidence_opens_in_sight(long_summary, page, screen, part):
    page.goto(long_summary)
    chosen = summary_of(page, "ours").locator(".sentence").nth(3).locator(part).first
    chosen.evaluate("each => each.scrollIntoView({block: 'end'})")
    chosen.click()
    assert screen.shows(page.locator(".finding blockquote").first) and screen.shows(chosen)
    if part == ".copied":
        assert screen.shows(page.locator(".origin").first)


def test_on_a_phone_focus_is_never_under_the_evidence(long_summary, page, screen):
    page.goto(long_summary)
    summary_of(page, "ours").locator(".verdict").first.click()
    assert screen.tab_stops().count("verdict") == 40 + 1  # The oracle has one sentence.


def test_search_finds_any_kind_of_apostrophe_or_quote(page, tmp_path):
    texts = [
        "Jo's \"boat\" didn't sail.",
        "Jo’s “boat” didn’t sail.",
        "jo 's ``boat'' did n't sail .",
    ]
    rows = [{"article": text, "summary": "x"} for text in [*texts, "Jos boat didnt sail."]]
    page.goto(write_report(tmp_path, rows, {"ours": [{"summary": "y"}] * 4}))
    for query in "Jo's", "Jo’s", "jo 's", "didn't", "didn’t sail", "did n't", "“boat”":
        page.fill("#search", query)
        expect(page.locator("#matches")).to_have_text("3 matches in 3 of 4 examples")


def test_a_name_with_a_slash_is_whole_and_no_tag_is_left_over(cli, jsonl, page, tmp_path):
    references = jsonl("r.jsonl", [{"article": f"{FERRY} {RAMP}", "summary": FERRY}])
    ours = jsonl("ours.jsonl", [{"summary": f"<q>{FERRY}</q> <q>{RAMP}</q>"}])
    names, report = ["facebook/bart-large-cnn", "lead/1"], tmp_path / "r.html"
    systems = f"{names[0]}={ours}", f"{names[1]}=lead-1"
    cli("evaluate", "--references", references, "--predictions", *systems, "--report", report)
    page.goto(report.as_uri())
    expect(page.locator("#table-rouge td:first-child")).to_contain_text(names)
    assert summary_of(page, names[0]).text_content() == f"{FERRY}\n{RAMP}"


def test_axe_finds_no_serious_violation(forest, unreferenced, page, screen):
    page.goto(forest)
    assert screen.is_accessible()
    page.goto(f"{unreferenced}#example=6&search=ramp")
    page.get_by_role("button", name="Reworded or changed").click()
    assert screen.is_accessible()
