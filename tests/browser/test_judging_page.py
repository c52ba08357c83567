"""The judges' page in Chromium."""

import contextlib
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from catjax.evaluation.judging.server import make_app
from catjax.evaluation.judging.study import Item, Study

pytestmark = pytest.mark.integration

ITEMS = [Item(str(i), f"Article {i}", {"x": f"One {i}", "y": f"Other {i}"}) for i in range(3)]


@pytest.fixture
def start(page, tmp_path, serve_app):
    """Serves a study of the items, and opens its first pair."""
    with contextlib.ExitStack() as stack:

        def start(items=ITEMS, name="Ana"):
            study = Study.of(tmp_path / "study.sqlite", items)
            port = stack.enter_context(serve_app(make_app(study)))
            page.goto(f"http://127.0.0.1:{port}/")
            page.fill("[name=judge]", name)
            page.keyboard.press("Enter")
            shows(page, "0 judged")
            return study

        yield start


def shows(page, text):
    expect(page.locator("body")).to_contain_text(text)
    page.wait_for_load_state()


def choices(study, judge="ana"):
    return {vote.article: vote.choice for vote in study.votes() if vote.judge == judge}


def middle(page, selector):
    box = page.locator(selector).bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@contextlib.contextmanager
def serving(*argv):
    """Gives the address, and ends the server with SIGKILL."""
    command = [sys.executable, "-m", "catjax", "judge", "--port", "0", *argv]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_judging_by_key_and_mouse_across_a_kill(inputs, article, page, screen, tmp_path):
    file, shown = tmp_path / "study.sqlite", {}

    def look():
        shown[page.text_content("#article")] = page.text_content("#a")
        assert screen.fits() and page.title() != "run"
        assert "secret" not in page.content() and "reference" not in page.content().replace(
            "No preference", ""
        )

    with serving(file, *inputs) as url:
        assert url.startswith("http://127.0.0.1:")
        page.goto(url)
        page.fill("[name=judge]", "Zoë")
        page.keyboard.press("Enter")
        expect(page.locator("header")).to_contain_text("0 judged")
        look()
        page.keyboard.press("A")
        expect(page.locator("header")).to_contain_text("1 judged")
    with serving(file) as url:
        page.goto(url)
        look()
        page.click("text=No preference")
        expect(page.locator("main")).to_contain_text("No pair is left")

    assert set(shown) == {article, "Fog."}
    first, second = sorted(Study(file).votes())
    assert (first.judge, first.choice, second.choice) == ("zoë", "a", "n")
    by_reference = next(iter(shown.values())) in ("Port shut", "Fog")
    assert Study(file).systems[first.a] == ("reference" if by_reference else "secret-system")


@pytest.mark.parametrize("device", ["mouse", "keyboard"])
def test_the_second_half_of_a_double_press_is_no_vote(start, page, device):
    def press():
        if device == "mouse":
            page.mouse.click(*middle(page, "[value=a]"))
        else:
            page.keyboard.press("a")

    study = start()
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    press()
    shows(page, "Article 1")
    page.clock.run_for(500)
    press()
    page.clock.run_for(500)
    page.click("[value=b]")
    shows(page, "Article 2")
    assert choices(study) == {0: "a", 1: "b"}


def test_a_held_key_or_a_slow_double_click_votes_once(start, page):
    study = start()
    page.keyboard.down("a")
    shows(page, "Article 1")
    expect(page.locator("[value=a]")).to_be_enabled()
    page.keyboard.down("a")  # A key that is down already repeats.
    page.mouse.move(*middle(page, "[value=a]"))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    # The key for B on a Russian keyboard.
    page.evaluate("dispatchEvent(new KeyboardEvent('keydown', {key: 'и', code: 'KeyB'}))")
    shows(page, "Article 2")
    assert choices(study) == {0: "a", 1: "b"}


def test_back_shows_the_pair_just_judged_and_a_click_changes_that_vote(start, page):
    study = start()
    page.click("[value=a]")
    shows(page, "Article 1")
    page.go_back()
    shows(page, "Article 0")
    shows(page, "You have judged this pair: A is better")
    page.click("[value=b]")
    shows(page, "Article 1")
    assert choices(study) == {0: "b"}


def test_a_second_tab_neither_votes_on_the_next_pair_nor_changes_a_vote(start, page):
    study, other = start(), page.context.new_page()
    other.goto(page.url)
    page.click("[value=a]")
    shows(page, "Article 1")
    other.click("[value=b]")
    shows(other, "That vote was not counted")
    other.reload()
    expect(other.locator(".notice")).to_have_count(0)
    other.goto(page.url.partition("?")[0] + "vote")
    shows(other, "Article 1")
    assert choices(study) == {0: "a"}


def test_votes_are_undone_from_the_last_one_back(start, page):
    study = start(ITEMS[:2])
    shows(page, "0 judged of 2")
    page.click("[value=a]")
    shows(page, "1 judged of 2")
    shown = page.text_content("#a")
    page.click("[value=b]")
    shows(page, "The study has 2 of 4 votes")
    page.click("text=Undo last vote")
    shows(page, "Article 1")
    assert (page.text_content("#a"), choices(study)) == (shown, {0: "a"})
    expect(page.locator("[name=last]")).to_be_enabled()
    page.keyboard.press("u")
    shows(page, "Article 0")
    assert choices(study) == {}


def test_the_end_is_announced_only_when_it_has_come(start, page):
    study = start(ITEMS[:1])
    held = study.next_task("bo")
    page.context.clear_cookies()  # Ana still holds her pair.
    page.reload()
    page.fill("[name=judge]", "Cy")
    page.click("text=Start")
    shows(page, "Other judges hold 1 more pair")
    assert "No pair is left" not in page.content() and "Thank you" not in page.content()

    study.vote("bo", held.token, "a")
    page.click("text=Change judge")
    page.fill("[name=judge]", "Bo")
    page.click("text=Start")
    shows(page, "No pair is left for you. Thank you. The study still needs 1 vote from other")
    study.vote("ana", study.next_task("ana").token, "a")
    page.reload()
    shows(page, "The study is complete")


def test_right_to_left_text_an_empty_summary_and_a_persian_name(start, page, screen):
    article, name = "TNN قالت إن الميناء أغلق.\n\nThe port shut.", "علی\u200cرضا"
    study = start([Item("1", article, {"x": "הַנָּמֵל נסגר ב 15 במאי!", "y": " "})], name)
    assert page.text_content("#article") == article
    assert screen.lines(page.locator("#article")) == [
        ["TNN", "قالت", "إن", "الميناء", "أغلق", "."][::-1],
        ["The", "port", "shut", "."],
    ]
    expect(page.locator(".choices .empty")).to_have_text("This summary is empty.")
    summary = page.locator(".choices .text:not(.empty)")
    assert screen.lines(summary) == [["הַנָּמֵל", "נסגר", "ב", "15", "במאי", "!"][::-1]]
    page.click("[value=n]")
    shows(page, f"{name}: 1 judged")
    assert choices(study, name) == {0: "n"}


def test_on_a_phone_the_summaries_come_first_and_the_buttons_stay(start, page, screen):
    start([Item("1", "A long article. " * 400, {"x": "One", "y": "Other"})])
    tops = [page.locator(id_).bounding_box()["y"] for id_ in ("#a", "#b", ".buttons", "#article")]
    assert tops == sorted(tops) and screen.fits()
    assert screen.tab_stops()[1:] == ["A is better A", "No preference N", "B is better B"]
    page.evaluate("scrollTo(0, document.body.scrollHeight)")
    expect(page.locator("#a")).not_to_be_in_viewport()
    expect(page.locator(".buttons")).to_be_in_viewport()


@pytest.mark.parametrize("width", [380, 1280])
def test_the_buttons_are_in_sight_below_long_summaries(start, page, screen, width):
    page.set_viewport_size({"width": width, "height": 700})
    start([Item("1", "An article. " * 400, {"x": "One thing. " * 99, "y": "Another. " * 99})])
    assert all(map(screen.shows, page.locator("[name=choice]").all()))
    assert len(screen.tab_stops()) == 4


@pytest.mark.parametrize("control", ["[value=n]", "[name=last]"])
def test_a_stale_tab_neither_replaces_nor_undoes_a_later_vote(start, page, control):
    study, stale = start(), page.context.new_page()
    address = page.url
    page.click("[value=a]")
    shows(page, "Article 1")
    for tab in stale, page:
        tab.goto(address)
    page.click("[value=b]")
    shows(page, "Article 1")
    stale.click(control)
    shows(stale, "the page was out of date")
    assert choices(study) == {0: "b"}


def test_correcting_a_name_frees_the_pairs_that_it_held(start, page):
    study = start(ITEMS[:1], "Anna")
    study.next_task("bo")
    page.click("text=Change judge")
    page.fill("[name=judge]", "Ana")
    page.click("text=Start")
    page.click("[value=a]")
    shows(page, "ana: 1 judged")
    assert choices(study) == {0: "a"}


def test_axe_finds_no_serious_violation(start, page, screen):
    start()
    page.click("[value=a]")
    shows(page, "Article 1")
    page.go_back()
    shows(page, "You have judged this pair")
    assert screen.is_accessible()
    page.click("text=Change judge")
    shows(page, "Your name")
    assert screen.is_accessible()
