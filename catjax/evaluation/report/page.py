"""Renders the report as one self-contained HTML file."""

import base64
import hashlib
from collections.abc import Sequence

import jinja2

from catjax.evaluation.report import examples, notices
from catjax.evaluation.report.table import Table
from catjax.evaluation.results import Evaluation

# What the page calls a sentence's verdict and score, with a checker's model and without.
_SUPPORT = {"passed": "Supported", "failed": "Unsupported", "score": "support"}
_COPYING = {"passed": "Copied", "failed": "Reworded or changed", "score": "closeness"}


def report(evaluation: Evaluation, tables: Sequence[Table], count: int) -> str:
    """Returns the report's HTML, with the tables, their plots and up to `count` articles."""
    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("catjax.evaluation.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    is_support = evaluation.support and evaluation.support.reads_paraphrases
    pages.globals |= {"zip": zip, "words": _SUPPORT if is_support else _COPYING}
    script = pages.get_template("report.js").render()
    worst, spaced = examples.choose(evaluation, count)
    return pages.get_template("report.html").render(
        evaluation=evaluation,
        tables={table.name: table for table in tables},
        examples=examples.examples(evaluation, sorted(worst + spaced)),
        notices=notices.recorded(),
        worst=len(worst),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
