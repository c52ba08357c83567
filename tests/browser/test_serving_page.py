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
        ["/summarize", "/check", "/health", "/metrics"]
    )


OTHER = "Mayor Ola Berg opened a school in Tollan. It has 300 pupils."


def summarize(page):
    with page.expect_response("**/summarize"):
        button(page, "Summarize").click()
    expect(page.get_by_role("status")).to_contain_text("supported")


def edit(page, text):
    button(page, "Edit").click()
    page.get_by_role("textbox", name="Summary").fill(text)


def paste(page, text):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("ControlOrMeta+v")


@pytest.mark.parametrize("text", ["Summary", "Article"])
def test_an_edit_withdraws_the_verdicts(opened, text):
    summarize(opened)
    button(opened, "Edit" if text == "Summary" else "Edit article").click()
    opened.get_by_role("textbox", name=text).press_sequentially("Not ")
    expect(opened.locator("#tally")).to_have_text("Not checked since the last edit.")
    assert "supported" not in opened.inner_text("body").lower()


def test_checking_again_applies_the_requirements_and_keeps_warnings(opened):
    notes = opened.locator("#notes li")
    opened.get_by_label("Must mention").fill("Skerra")
    opened.get_by_label("Must not mention").fill("Hilda Marsh")
    opened.get_by_label("Sentences").fill("2")
    summarize(opened)
    edit(opened, "Marsh thanked Reed.")
    expect(notes).to_have_text(["It does not mention Skerra."])
    button(opened, "Check again").click()
    expect(notes).to_contain_text(["Marsh, which is banned", "Skerra", "number of sentences"])
    expect(notes.first).to_be_in_viewport()
    for label in "Must mention", "Must not mention", "Sentences":
        opened.get_by_label(label).fill("")
    expect(notes.first).to_contain_text("The requirements have changed")
    button(opened, "Check again").click()
    expect(notes).to_have_count(0)


def test_an_edit_can_be_restored_after_summarizing_again(opened):
    summarize(opened)
    summarize(opened)
    expect(button(opened, "Restore")).to_have_count(0)
    for text in THIRD, SECOND:
        edit(opened, text)
        summarize(opened)
    opened.reload()
    expect(opened.locator(".sentence .text")).to_have_text([FIRST, SECOND])
    button(opened, "Restore").last.click()
    expect(opened.get_by_role("textbox", name="Summary")).to_have_value(THIRD)
    expect(opened.locator("#edits .text")).to_have_text([SECOND])


@pytest.mark.parametrize("first", [None, "Edit article", "New article"])
def test_a_second_article_starts_clean_and_the_first_can_be_brought_back(opened, first):
    opened.get_by_label("Must not mention").fill("Hilda Marsh")
    summarize(opened)
    if first:
        button(opened, first).click()
        opened.keyboard.press("ControlOrMeta+a")
    paste(opened, OTHER)
    expect(opened.locator("#reading")).to_have_text(OTHER)
    expect(opened.locator(".name")).to_have_text(["Ola Berg", "Tollan"])
    expect(opened.get_by_label("Must not mention")).to_have_value("")
    expect(opened.locator("#result")).to_be_hidden()
    expect(opened.get_by_role("status")).to_be_empty()
    button(opened, "Previous article").click()
    expect(opened.locator(".sentence .text")).to_have_text([FIRST, SECOND])
    expect(opened.get_by_label("Must not mention")).to_have_value("Hilda Marsh")


def test_a_name_that_is_required_and_banned_is_explained(opened):
    opened.get_by_label("Must mention").fill("jo reed")
    opened.get_by_label("Must not mention").fill("Jo Reed")
    expect(opened.locator("#conflict")).to_contain_text("jo reed is both required and banned")
    opened.get_by_label("Must mention").fill("Reed")
    expect(opened.locator("#conflict")).to_be_hidden()
    summarize(opened)
    expect(opened.locator("#notes")).to_contain_text("mention Reed, because a ban covers Reed")


def test_on_a_phone_evidence_is_in_sight_and_controls_are_large(opened, screen):
    summarize(opened)
    last = opened.locator(".sentence").last
    last.evaluate("each => each.scrollIntoView({block: 'end'})")
    last.click()
    expect(opened.locator("blockquote:visible")).to_have_text([SECOND])
    assert screen.shows(opened.locator("blockquote:visible")) and screen.shows(last)
    for selector, least in (":is(a, button, select, [type=number], label)", 44), (".name", 30):
        boxes = [each.bounding_box() for each in opened.locator(f"{selector}:visible").all()]
        assert min(min(box["width"], box["height"]) for box in boxes) >= least


def test_on_a_desktop_the_article_scrolls_to_the_evidence(opened, screen):
    opened.set_viewport_size({"width": 1280, "height": 700})
    opened.get_by_role("textbox", name="Article").fill(FIRST + "\n\nRain fell." * 60 + f" {THIRD}")
    summarize(opened)
    edit(opened, f"{FIRST}\n{THIRD}")
    button(opened, "Check again").click()
    opened.locator(".sentence", has_text=THIRD).click()
    expect(opened.locator("mark").first).to_have_text("Hilda Marsh")
    assert screen.shows(opened.locator("mark").first)


def test_the_names_are_one_tab_stop_and_arrows_move_between_them(opened):
    button(opened, "Pick names").click()
    expect(opened.locator(".name").first).to_be_visible()
    for key in ("Tab", "ArrowRight", "Enter", "Tab"):
        opened.keyboard.press(key)
    expect(button(opened, "Add an article on the same event")).to_be_focused()
    expect(opened.get_by_label("Must mention")).to_have_value("Varn")
    opened.keyboard.press("Shift+Tab")
    expect(opened.locator(":focus")).to_have_text("Varn")


def test_tags_in_an_article_stay_and_initials_stay_with_their_name(opened):
    sentences = ["Staff at the U.S. Embassy said <q>no</q> today.", "So did the U.S Navy."]
    opened.get_by_role("textbox", name="Article").fill(" ".join(sentences))
    summarize(opened)
    expect(opened.locator(".name")).to_have_text(["U.S. Embassy", "U.S Navy"])
    edit(opened, sentences[0])
    button(opened, "Check again").click()
    expect(opened.locator(".sentence .text")).to_have_text(sentences[:1])


def test_pasted_html_becomes_its_text(opened, cases):
    opened.get_by_role("textbox", name="Article").fill((cases / "two-blocks.html").read_text())
    summarize(opened)
    assert "<" not in opened.inner_text("#reading")
    marked = "".join(opened.locator("mark").all_text_contents())
    assert marked == opened.locator(".sentence .text").first.text_content()


def test_the_checker_is_named_and_replaced_sentences_are_marked(opened, screen, miswriting):
    assert screen.is_accessible()
    opened.get_by_label("Sentences").fill("2")
    summarize(opened)
    expect(opened.locator("#checker")).to_have_text("the checker overlap")
    replaced = opened.locator(".sentence:has(.replaced) .text")
    expect(replaced).to_have_text([SECOND])
    opened.get_by_text("Sentences that failed the check (1)").click()
    expect(opened.locator("#rejected del")).to_have_text(SECOND.replace("4", "9"))
    edit(opened, f"{SECOND}\nOlaf Berg stole 40 paintings.")
    opened.get_by_label("Must mention").fill("Hilda Marsh, Varn")
    opened.get_by_label("Must not mention").fill("Varn")
    button(opened, "Check again").click()
    expect(opened.locator(".flagged")).to_be_visible()
    expect(replaced).to_have_text([SECOND])
    assert screen.is_accessible()


STORY = [
    "A storm flooded 40 homes in Whitby on Monday. The harbour stayed closed all day.",
    "🙂 Rain fell. A storm flooded 55 homes in Whitby on Monday. Ola Berg opened a shelter.",
]


@pytest.fixture
def story(opened):
    opened.get_by_role("textbox", name="Article").fill(STORY[0])
    opened.get_by_label("Must mention").fill("Whitby")
    button(opened, "Add an article on the same event").click()
    paste(opened, STORY[1])
    expect(opened.locator("#reading")).to_have_text(STORY[1])
    summarize(opened)
    return opened


def test_a_story_shows_each_sentences_article_and_the_conflicting_figures(story, screen):
    expect(story.get_by_label("Must mention")).to_have_value("Whitby")
    expect(story.locator("#notes")).to_contain_text("The articles disagree on figures")
    assert screen.shows(story.locator("#notes"))
    expect(story.locator("#figures b")).to_have_text(["Article 1: 40", "Article 2: 55"])
    expect(story.locator("#figures .text").last).to_have_text(
        "A storm flooded 55 homes in Whitby on Monday."
    )
    sentences = "The harbour stayed closed all day.", "Ola Berg opened a shelter."
    edit(story, "\n".join(sentences))
    story.reload()
    button(story, "Check again").click()
    for number in 1, 0:
        story.locator(".sentence", has_text=f"Article {number + 1}").click()
        expect(story.locator("#reading")).to_have_text(STORY[number])
        assert "".join(story.locator("mark").all_text_contents()) == sentences[number]
        expect(story.locator("blockquote:visible")).to_have_text(sentences[number])
    button(story, "Article 2").click()
    expect(button(story, "Article 2")).to_be_focused()
    story.locator("#tabs").click()  # Beside the buttons.
    expect(story.locator("mark")).to_have_count(0)
    assert screen.is_accessible()


def test_changing_a_story_withdraws_the_verdicts_and_a_removal_can_be_undone(story):
    button(story, "Article 1").click()
    button(story, "Remove this article").click()
    expect(story.locator("#tally")).to_have_text("Not checked since the last edit.")
    expect(story.locator("#reading")).to_have_text(STORY[1])
    expect(story.locator("#figures")).to_be_hidden()
    button(story, "Previous story").click()
    expect(story.locator("#figures")).to_be_visible()
    expect(story.locator("#tally")).to_contain_text("are supported")
    button(story, "Add an article on the same event").click()
    button(story, "Summarize").click()
    expect(story.get_by_role("alert")).to_contain_text("Article 3 is empty")
