"""The server's page in Chromium. The model is lead-2, so each summary is known beforehand."""

import pytest
from playwright.sync_api import expect

import catjax

pytestmark = pytest.mark.integration

FIRST = "🙂 Captain Jo Reed closed the port of Varn on Monday."
SECOND = "Repairs will cost 4 million euros."
THIRD = "Hilda Marsh thanked Reed."


@pytest.fixture(scope="module")
def address(serving):
    with serving(catjax.load("lead-2")) as port:
        yield f"http://127.0.0.1:{port}/"


@pytest.fixture
def opened(page, address, hostile):
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(address)
    page.get_by_role("textbox", name="Article").fill(f"{FIRST} {SECOND} {THIRD}\n\nSee {hostile}.")
    yield page
    assert [url for url in asked if not url.startswith((address, "data:"))] == []


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def test_a_pasted_article_is_ordered_by_keyboard_and_its_evidence_lights_up(
    opened, screen, hostile
):
    for keys in ("a", "x", "v"):
        opened.keyboard.press(f"ControlOrMeta+{keys}")
    expect(opened.locator("#reading")).to_contain_text(hostile)
    expect(button(opened, "Edit article")).to_be_focused()
    for key in ("Tab", "Enter", "Space"):
        opened.keyboard.press(key)
    expect(opened.get_by_label("Must not mention")).to_have_value("Jo Reed")
    expect(opened.locator(".name.banned")).to_have_text(["Jo Reed", "Reed"])
    opened.get_by_label("Sentences").fill("1")
    opened.keyboard.press("Enter")
    expect(opened.locator(".sentence .text")).to_have_text([SECOND])
    expect(opened.locator(".sentence")).to_be_focused()
    expect(opened.locator("mark")).to_have_text([SECOND])
    assert opened.evaluate("document.documentElement.scrollWidth <= innerWidth")
    opened.get_by_role("link").focus()
    assert {"switch", "name banned", "summarize", "edit", "copy", "sentence"} <= {
        *screen.tab_stops()
    }


def test_a_summary_is_edited_checked_copied_and_kept_through_a_reload(opened):
    button(opened, "Summarize").click()
    expect(opened.get_by_role("status")).to_have_text("2 of 2 sentences are supported.")
    button(opened, "Edit").click()
    edited = f"{THIRD}\n{SECOND.replace('4', '9')}"
    opened.get_by_role("textbox", name="Summary").fill(edited)
    opened.reload()
    button(opened, "Check again").click()
    expect(opened.locator(".flagged")).to_contain_text("Not supported")
    expect(opened.locator("mark")).to_have_text([SECOND])
    opened.locator(".sentence").first.click()
    assert "".join(opened.locator("mark").all_text_contents()) == THIRD
    opened.context.grant_permissions(["clipboard-read"])
    button(opened, "Copy").click()
    expect(opened.get_by_role("status")).to_have_text("Copied.")
    assert opened.evaluate("navigator.clipboard.readText()") == edited


def test_it_shows_that_it_works_and_keeps_the_text_through_an_error(opened):
    held = []
    opened.route("**/summarize", lambda route: held.append(route))
    with opened.expect_request("**/summarize"):
        button(opened, "Summarize").click()
    expect(opened.get_by_role("status")).to_have_text("Writing and checking…")
    held[0].abort()
    expect(opened.get_by_role("alert")).to_contain_text("did not answer")
    opened.unroute_all()
    opened.get_by_label("Must not mention").fill("!")
    button(opened, "Summarize").click()
    expect(opened.get_by_role("alert")).to_contain_text("cannot ban '!'")
    expect(opened.locator("#reading")).to_contain_text(FIRST)


def test_it_asks_for_the_token(page, serving):
    with serving(catjax.load("lead-1"), token="0123456789abcdef") as port:
        page.goto(f"http://127.0.0.1:{port}/")
        page.get_by_role("textbox", name="Article").fill(SECOND)
        button(page, "Summarize").click()
        expect(page.get_by_label("The server's token")).to_be_focused()
        page.keyboard.type("0123456789abcdef\n")
        expect(page.locator(".sentence .text")).to_have_text([SECOND])


def test_the_openapi_page_lists_the_routes(opened):
    opened.get_by_role("link", name="API").click()
    expect(opened.locator(".opblock-summary-path")).to_have_text(
        ["/summarize", "/check", "/health"]
    )
