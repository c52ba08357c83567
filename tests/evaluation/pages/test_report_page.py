"""The report and the judges' page in Chromium."""

import contextlib
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from catjax.evaluation.judging.study import Study

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")

HOSTILE = "</script><script>document.title='run'</script><img src=x onerror=alert(1)>"
ARTICLE = f"🙂 Rain fell. {HOSTILE} The port of Varn shut at noon. {'long' * 60}"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport={"width": 380, "height": 700}), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    assert errors == []


@pytest.fixture
def inputs(jsonl):
    references = [
        {"article": ARTICLE, "summary": "Port shut"},
        {"article": "Fog.", "summary": "Fog"},
    ]
    ours = [{"summary": "Today Varn shut at 9", "keywords": ["Varn", "rain"]}, {"summary": HOSTILE}]
    files = jsonl("r.jsonl", references), jsonl("secret-system.jsonl", ours)
    return ["--references", files[0], "--predictions", files[1]]


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_report(cli, inputs, page, tmp_path):
    cli("evaluate", *inputs, "--report", tmp_path / "report.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(url := (tmp_path / "report.html").as_uri())
    assert page.text_content("#article") == ARTICLE
    expect(page.locator("#published-rouge h3")).to_contain_text("Published")
    assert fits(page)

    card = page.locator("#summaries .card", has_text="secret-system").locator(".text")
    assert card.locator(".novel").all_text_contents() == ["Today", "9"]
    assert card.locator(".keyword").all_text_contents() == ["Varn"]
    assert "9" in card.locator(".unsupported").all_text_contents()
    card.locator(".copied").click()
    assert "".join(page.locator(".origin").all_text_contents()) == "Varn shut at"

    page.click("#next")
    assert card.text_content() == HOSTILE
    page.fill("#search", "NOON")
    assert page.text_content("#article") == ARTICLE
    assert (page.title(), requests) == ("catjax report", [url])


@contextlib.contextmanager
def serving(*argv):
    """Gives the address, and ends the server with SIGKILL."""
    command = [sys.executable, "-m", "catjax", "judge", "--port", "0", *argv]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


def test_judging_by_key_and_mouse_across_a_kill(inputs, page, tmp_path):
    file, shown = tmp_path / "study.sqlite", {}

    def look():
        shown[page.text_content("#article")] = page.text_content("#a")
        assert fits(page) and page.title() != "run"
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

    assert set(shown) == {ARTICLE, "Fog."}
    first, second = sorted(Study(file).votes())
    assert (first.judge, first.choice, second.choice) == ("zoë", "a", "n")
    by_reference = next(iter(shown.values())) in ("Port shut", "Fog")
    assert Study(file).systems[first.a] == ("reference" if by_reference else "secret-system")
