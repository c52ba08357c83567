"""Chromium at a phone's width, and ways to measure what it draws."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)

_WORD_BOXES = """(root) => {
  const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT), letters = [];
  while (walker.nextNode())
    for (let i = 0; i < walker.currentNode.length; i++) letters.push([walker.currentNode, i]);
  return Array.from(root.textContent.matchAll(/[\\p{L}\\p{M}]+|\\d+|[.!]/gu), (word) => {
    const range = new Range(), [node, i] = letters[word.index];
    range.setStart(node, i);
    range.setEnd(node, i + 1);
    const box = range.getBoundingClientRect();
    return [word[0], box.x + box.width / 2, box.y + box.height / 2];
  });
}"""
_CUT_OFF = """() => [...document.querySelectorAll("th, td, button, select, input, .text")]
  .filter((each) => {
    const box = each.getBoundingClientRect();
    const frame = (each.closest(".scroll") ?? document.body).getBoundingClientRect();
    const spills = each.matches("th, td, .text") && each.scrollWidth > each.clientWidth + 1;
    return each.type !== "hidden" &&
      (!box.width || spills || box.left < frame.left - 1 || box.right > frame.right + 1);
  }).map((each) => each.outerHTML)"""

_IS_UNCOVERED = """(each) => {
  const box = each.getClientRects()[0], x = box.x + box.width / 2;
  return [box.top + 2, box.bottom - 2].every((y) => each.contains(document.elementFromPoint(x, y)));
}"""


class Screen:
    def __init__(self, page):
        self._page = page

    def fits(self):
        """Whether every cell, text and control can be seen without scrolling sideways."""
        assert self._page.evaluate(_CUT_OFF) == []
        return self._page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    def shows(self, locator):
        """Whether an element's first line or box is on the screen, with nothing over it."""
        return locator.evaluate(_IS_UNCOVERED)

    def is_accessible(self):
        """Whether axe-core finds nothing serious, on a light phone and on a dark desktop."""
        options = {"resultTypes": ["violations"], "rules": {"target-size": {"enabled": True}}}
        for width, scheme in (1280, "dark"), (380, "light"):
            self._page.set_viewport_size({"width": width, "height": 700})
            self._page.emulate_media(color_scheme=scheme)
            found = Axe().run(self._page, options=options)
            assert [
                (scheme, each["id"], each["nodes"][0]["html"], each["nodes"][0]["failureSummary"])
                for each in found.response["violations"]
                if each["impact"] in ("serious", "critical")
            ] == []
            assert found.response["passes"]
        return True

    def lines(self, locator):
        """The words and stops of each line on the screen, from left to right."""
        lines = []
        for word, x, y in locator.evaluate(_WORD_BOXES):
            if not lines or y > lines[-1][0][2] + 12:
                lines.append([])
            lines[-1].append((x, word, y))
        return [[word for _, word, _ in sorted(line)] for line in lines]

    def tab_stops(self):
        """Tabs through the page, checks that each stop shows its ring, and gives their names."""
        ring = """() => {
          const each = document.activeElement, style = getComputedStyle(each);
          if (each === document.body) return null;
          const name = each.id || each.className || each.textContent.trim();
          return [name, style.outlineStyle, parseFloat(style.outlineWidth)];
        }"""
        names = []
        for _ in range(200):
            self._page.keyboard.press("Tab")
            if not (stop := self._page.evaluate(ring)):
                break
            assert stop[1] == "solid" and stop[2] >= 2, stop
            focused = self._page.locator(":focus")
            assert focused.bounding_box()["height"] > 200 or self.shows(focused), stop
            names.append(stop[0])
        return names


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    context, errors = browser.new_context(viewport={"width": 380, "height": 700}), []
    context.on("weberror", lambda error: errors.append(error.error))
    yield context.new_page()
    context.close()
    assert errors == []


@pytest.fixture
def screen(page):
    return Screen(page)


@pytest.fixture
def hostile():
    return "</script><script>document.title='run'</script><img src=x onerror=alert(1)>"


@pytest.fixture
def article(hostile):
    return f"🙂 Rain fell. {hostile} The port of Varn shut at noon. {'long' * 60}"


@pytest.fixture
def inputs(jsonl, article, hostile):
    references = [
        {"article": article, "summary": "Port shut"},
        {"article": "Fog.", "summary": "Fog"},
    ]
    ours = [{"summary": "Today Varn shut at 9", "keywords": ["Varn", "rain"]}, {"summary": hostile}]
    files = jsonl("r.jsonl", references), jsonl("secret-system.jsonl", ours)
    return ["--references", files[0], "--predictions", files[1]]
