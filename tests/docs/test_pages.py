"""The manual's links, commands and generated reference agree with the code."""

import argparse
import pathlib
import re
import runpy
import shlex
import tomllib

import pytest
from markdown_it import MarkdownIt

import catjax
from catjax.cli import main
from catjax.data.options import ALL_OPTIONS, NAMES
from catjax.models.families import load_config

ROOT = pathlib.Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
CARDS = sorted(ROOT.glob("catjax/assets/*/README.md"))
TOKENS = {page: MarkdownIt("js-default").parse(page.read_text("utf-8")) for page in PAGES + CARDS}


def inline(page):
    return [child for token in TOKENS[page] for child in token.children or ()]


def links(page):
    """Returns the file and the anchor of each link or image that stays within the project."""
    targets = filter(None, (t.attrGet("href") or t.attrGet("src") for t in inline(page)))
    parts = (target.partition("#") for target in targets if "://" not in target)
    return [((page.parent / file).resolve() if file else page, at) for file, _, at in parts]


def anchors(page):
    """Returns the anchors that GitHub makes of the headings."""
    tokens = TOKENS[page]
    titles = (tokens[i + 1].content for i, t in enumerate(tokens) if t.type == "heading_open")
    return [re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles]


def commands(page):
    """Yields the arguments of each `catjax` command in a block of shell code."""
    for block in (token.content for token in TOKENS[page] if token.info == "sh"):
        for line in block.replace("\\\n", " ").splitlines():
            if line.startswith("catjax "):
                yield shlex.split(re.split(" [>|&]", line)[0], comments=True)[1:]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    assert [file for file, _ in links(page) if not file.exists()] == []
    assert [(file.name, at) for file, at in links(page) if at and at not in anchors(file)] == []
    assert len(set(anchors(page))) == len(anchors(page))


def test_the_readme_links_every_page():
    assert set(PAGES[1:]) - {file for file, _ in links(PAGES[0])} == set()


def test_the_pages_that_the_code_names_exist():
    patterns = "Makefile", "catjax/**/*.py", "benchmarks/**/*.py", "configs/*.yaml", "launch/*.sh"
    texts = (file.read_text("utf-8") for pattern in patterns for file in ROOT.glob(pattern))
    named = {name for text in texts for name in re.findall(r"docs/[\w-]+\.md", text)}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_the_guide_names_real_files_and_the_folders_in_their_order():
    guide = ROOT / "docs/contributing.md"
    code = [t.content for t in inline(guide) if t.type == "code_inline"]
    new = re.findall(r"^Write `(.+)`:$", guide.read_text("utf-8"), re.MULTILINE)
    assert [x for x in code if x.startswith("catjax/") and not (ROOT / x).exists()] == new
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    layers = settings["tool"]["importlinter"]["contracts"][0]["layers"]
    folders = [f"{name}/" for name in layers if (ROOT / "catjax" / name).is_dir()]
    assert [text for text in code if text in folders] == folders


# The guide's commands need its changes to the code. test_examples.py runs them.
WITH_COMMANDS = [page for page in PAGES if any(commands(page)) and page.name != "contributing.md"]


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=lambda page: page.name)
def test_commands_parse_and_their_configs_load(page, monkeypatch):
    parsed = list[argparse.Namespace]()
    for command in main._COMMANDS.values():
        monkeypatch.setattr(command, "run", parsed.append)
    for argv in commands(page):
        main.run(argv)
        if getattr(parsed[-1], "config", None):
            overrides = [
                word for word in argv if re.match(r"(data|model|train|decode)\.\S+=", word)
            ]
            load_config(parsed[-1].config, overrides)


def test_the_readmes_scores_are_those_of_the_benchmarks():
    readme, benchmarks = (
        (ROOT / f).read_text("utf-8") for f in ("README.md", "docs/benchmarks.md")
    )
    scores = re.findall(r"\d+\.\d\d", readme.partition("## Results")[2])
    assert scores and [score for score in scores if f"| {score} |" not in benchmarks] == []


def test_the_generated_pages_are_current():
    pages = runpy.run_path(str(ROOT / "docs/python_reference.py"))["pages"]()
    assert set(pages) == {"python.md", "options.md"}
    for name, page in pages.items():
        assert (ROOT / "docs" / name).read_text("utf-8") == page, "run `make docs`"


def test_the_options_page_has_every_name_and_only_real_flags(capsys):
    page = (ROOT / "docs/options.md").read_text("utf-8")
    assert [name for name in NAMES if f"`{name}`" not in page] == []
    with pytest.raises(SystemExit):
        main.run(["summarize", "--help"])
    flags = set(re.findall(r"^\| `(--[\w-]+)", page, re.MULTILINE))
    assert len(flags) == len(ALL_OPTIONS)
    assert flags <= set(re.findall(r"--[\w-]+", capsys.readouterr().out))


def test_the_python_reference_has_every_function():
    page = (ROOT / "docs/python.md").read_text("utf-8")
    assert [name for name in catjax.__all__ if f"catjax.{name}" not in page] == []
    results = set(re.findall(r"-> (?!None)([A-Z]\w+)$", page, re.MULTILINE))
    assert results and [name for name in results if f"## {name}\n" not in page] == []
