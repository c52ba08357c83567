"""Writes docs/python.md from the public docstrings, and docs/options.md from the summary options.

`make docs` runs it.
"""

import argparse
import ast
import inspect
import itertools
import pathlib
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import docstring_parser

import catjax
from catjax.checking.checker import Checked, Sentence
from catjax.cli.summaries import summarize
from catjax.data.corpus.overlap import Match
from catjax.data.options import OPTIONS, SEARCH_OPTIONS
from catjax.decoding.summarizer import Summarizer, Summary
from catjax.evaluation.judging.tally import Tally
from catjax.evaluation.metrics import MetricOptions
from catjax.jobs.calibrate import Calibrated
from catjax.jobs.doctor import Diagnosis, Finding
from catjax.jobs.evaluate import Scores, Scoring
from catjax.jobs.export import ExportedModel
from catjax.jobs.extract import ExtractedPairs
from catjax.jobs.finetune import FineTuned
from catjax.jobs.plan import TrainingPlan
from catjax.jobs.prepare import PreparedData
from catjax.jobs.shared import Reading
from catjax.jobs.summarize import Summarized
from catjax.jobs.train import TrainedRun
from catjax.text.conflicts import Conflict, Figure
from catjax.text.document import Location

INTRODUCTION = """\
<!-- `make docs` writes this page from the docstrings. Edit those, or docs/python_reference.py. -->

# Python reference

This page is the whole public API:

- The functions of `catjax` that it lists, `catjax.CatjaxError` and `catjax.__version__`.
- `Summarizer` and `Summary`, from `catjax.decoding.summarizer`.
- The options, fields and methods that it lists. Of a `Record`, `id` and `article` are public, and
  so is `where`, its file and line.

Any other module, method or attribute may change, and so may the names and places of the classes
under [Results](#results) and [Options](#options). The package ships its type annotations.
[Summary options](options.md) lists the keyword arguments of the calls that summarize.

Bad input raises `CatjaxError`, a subclass of `ValueError`. Notices go to the logger `catjax`, or to
standard error if logging is not configured. Long calls show progress in a terminal or notebook."""

OPTIONS_INTRODUCTION = """\
<!-- `make docs` writes this page from catjax/data/options.py. Edit the options' help texts. -->

# Summary options

Each option is a flag of `catjax summarize`, a keyword argument in [Python](python.md) and a key in
an [HTTP request](serving.md). [Summarizing](summarizing.md) explains what they do.

## General options

A per-record option can also be a column or JSON field of the input, under any of its names. In
Python, it takes one value for all articles, or a list or Series with one value for each. A flag or
argument replaces the record's own value, except that bans add up. A column whose name only
resembles an option gets a notice.

Repeating a flag that takes a list adds to the list. Repeating any other flag keeps the last value.
In a table, a count may be written as 3, 3.0 or 1,200, and an unreadable cell fails its record."""

SEARCH_INTRODUCTION = """\
## Search options

These apply to all records. They are also the keys of a [config](configs.md)'s `decode` section, and
their defaults come from the model. An HTTP request cannot set `batch_size`."""

#: The classes that calls return, each with its public methods and properties.
RESULTS: dict[type, Sequence[str]] = {
    PreparedData: (),
    TrainingPlan: (),
    TrainedRun: (),
    ExportedModel: (),
    FineTuned: (),
    ExtractedPairs: (),
    Summarized: (),
    Checked: ("supported",),
    Sentence: (),
    Location: (),
    Conflict: (),
    Figure: (),
    Calibrated: (),
    Scores: ("means", "to_json", "render"),
    Match: (),
    Tally: ("to_json",),
    Diagnosis: (),
    Finding: (),
}


def pages() -> dict[str, str]:
    """Returns each generated page as Markdown, by its file name."""
    paragraphs = {"python.md": _python_page(), "options.md": _options_page()}
    return {name: "\n\n".join(filter(None, own)) + "\n" for name, own in paragraphs.items()}


def _options_page() -> Iterator[str]:
    parser = argparse.ArgumentParser()
    for flag in summarize.flags:
        flag.add_to(parser)
    flags = {action.dest: _flag(action) for action in parser._actions if action.option_strings}
    flags["constraints"] = flags["constraint"]  # The flag takes one at a time.
    yield OPTIONS_INTRODUCTION
    rows = []
    for name, option in OPTIONS.items():
        names = ", ".join(f"`{each}`" for each in (name, *option.aliases))
        rows.append((flags[name], names, "Yes" if option.per_record else "No", option.help))
    yield _table(["Flag", "Names in Python, HTTP and columns", "Per record"], rows)
    yield SEARCH_INTRODUCTION
    yield _table(
        ["Flag", "Name in Python, HTTP and configs"],
        [(flags[name], f"`{name}`", option.help) for name, option in SEARCH_OPTIONS.items()],
    )


def _flag(action: argparse.Action) -> str:
    """Returns a flag with its placeholder or choices, as `--help` shows it."""
    value = f"{{{','.join(action.choices)}}}" if action.choices else action.metavar or ""
    return f"`{f'{action.option_strings[0]} {value}'.strip()}`"


def _python_page() -> Iterator[str]:
    yield INTRODUCTION
    yield "## Functions"
    for name in catjax.__all__:
        if inspect.isfunction(function := getattr(catjax, name)):
            yield from _function(f"catjax.{name}", function)

    yield "## Summarizer"
    yield "`catjax.load` returns a `Summarizer`, which has these methods."
    for name in ("summarize", "decode", "score"):
        yield from _function(f"Summarizer.{name}", getattr(Summarizer, name))
    yield from _class(Summary)

    yield "## Results"
    yield "You can pass a result that has a `path` to any function in place of that path."
    for kind, members in RESULTS.items():
        yield from _class(kind, members)

    yield "## Options"
    yield "Pass these fields to a function as keyword arguments."
    yield from _class(Reading)
    yield from _class(Scoring)
    yield "The same functions take these options for the metrics:"
    yield _table(["Field"], _fields(MetricOptions))


def _function(name: str, function: Callable[..., Any]) -> Iterator[str]:
    """Yields a function's heading, signature, description and table of arguments."""
    about = docstring_parser.parse(inspect.getdoc(function) or "", docstring_parser.Style.GOOGLE)
    yield f"### {name}"
    yield f"```text\n{_signature(name, function)}\n```"
    yield about.short_description or ""
    yield about.long_description or ""
    yield _table(["Argument"], [(f"`{p.arg_name}`", p.description or "") for p in about.params])
    for section in about.meta:  # Such as Returns or Raises.
        if section not in about.params:
            yield f"{section.args[0].capitalize()}: {section.description}"


def _signature(name: str, function: Callable[..., Any]) -> str:
    """Returns a signature with defaults and the result's type, but not the arguments' types."""
    node = _parse(function)
    for argument in ast.walk(node.args):
        if isinstance(argument, ast.arg):
            argument.annotation = None
    arguments = ast.unparse(node.args).removeprefix("self, ")
    call = f"{name}({arguments}) -> {ast.unparse(node.returns)}"
    return textwrap.fill(call, 100, subsequent_indent="    ")


def _class(kind: type, members: Sequence[str] = ()) -> Iterator[str]:
    """Yields a class's heading, its docstring, and a table of its fields and of `members`."""
    yield f"### {kind.__name__}"
    yield ast.get_docstring(_parse(kind)) or ""
    rows = [("`path`", "The output file or folder.")] * hasattr(kind, "__fspath__")
    rows += [] if members else _fields(kind)
    for name in members:
        member = getattr(kind, name)
        call = "" if isinstance(member, property) else f"({', '.join(_arguments(member))})"
        rows.append((f"`{name}{call}`", inspect.getdoc(member) or ""))
    yield _table(["Member" if members else "Field"], rows)


def _arguments(method: Callable[..., Any]) -> list[str]:
    return list(inspect.signature(method).parameters)[1:]


def _fields(kind: type) -> list[tuple[str, str]]:
    """Returns each field's declaration with the `#:` comment above it.

    In a class of options, a comment is also for the fields after it that have none.
    """
    lines, rows = inspect.getsource(kind).splitlines(), list[tuple[str, str]]()
    for node in _parse(kind).body:
        if isinstance(node, ast.AnnAssign):
            above = (line.strip() for line in reversed(lines[: node.lineno - 1]))
            comment = list(itertools.takewhile(lambda line: line.startswith("#:"), above))
            field = f"`{ast.unparse(node)}`"
            if comment or not rows or not issubclass(kind, Reading | MetricOptions):
                rows.append((field, " ".join(line[2:] for line in reversed(comment))))
            else:
                rows[-1] = f"{rows[-1][0]}<br>{field}", rows[-1][1]
    return rows


def _parse(definition: Any) -> Any:
    return ast.parse(textwrap.dedent(inspect.getsource(definition))).body[0]


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Returns a table whose last column, after `headings`, is "Meaning"."""
    lines = [f"| {' | '.join(headings)} | Meaning |", "|---" * len(headings) + "|---|"]
    for row in rows:
        cells = (re.sub(r"\s+", " ", cell).strip().replace("|", r"\|") for cell in row)
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines) if rows else ""


if __name__ == "__main__":
    for file, text in pages().items():
        pathlib.Path(__file__).with_name(file).write_text(text, encoding="utf-8")
