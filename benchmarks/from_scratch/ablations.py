"""The paper's ablations at CPU size, with equal steps. docs/benchmarks.md has the method.

Everything is kept in --out, so a stopped command resumes and skips what is finished.
"""

import argparse
import functools
import itertools
import statistics
from typing import Any

from benchmarks.from_scratch import grid
from catjax.data.sources.columns import Columns
from catjax.data.sources.reader import Reader
from catjax.evaluation.words import words_of
from catjax.text.sentences import split_sentences

_STYLES = ("bullets", "long")
_ARCHITECTURES = {
    "untied": {"tied_embeddings": False},
    "copy-attention": {"copy_attention": True},
    "unit-norm": {"unit_norm_embeddings": True},
}
#: The style token is slow to learn, so one more joint model has five times the steps.
_LONGER = "joint-5x"
_MODELS = (_LONGER, "joint", *_STYLES, *_ARCHITECTURES)
_KEYWORDS = "--beta=2"
#: Greedy search and the config's own search, each as the flags that go into a table row's name and
#: the flags that do not.
_SEARCHES = [(["--beam=1"], ["--min-length=0", "--no-repeat-ngram=3"]), ([], [])]
_CORPORA = [(name, *flags) for name in ("joint", *_STYLES) for flags in ((), (_KEYWORDS,))]
#: Each table's test set and rows. A row is a model's name and its search flags, and gains are
#: measured against the first row.
_TABLES: dict[str, tuple[str, list[tuple[str, ...]]]] = {
    "corpora-bullets": ("bullets", _CORPORA),
    "corpora-long": ("long", _CORPORA),
    "architectures": ("bullets", [(name,) for name in ("joint", *_ARCHITECTURES)]),
    "search": (
        "bullets",
        [
            ("joint",),
            *(("joint", f"--beta={beta}") for beta in (0.5, 1, 2)),
            ("joint", "--max-copy-words=15"),
        ],
    ),
}


def config(name: str, steps: int) -> dict[str, Any]:
    """Returns the config of the named ablation. All but joint-5x train for `steps` steps."""
    found = grid.base_config()
    found["model"] |= _ARCHITECTURES.get(name, {})
    found["train"] |= {"steps": 5 * steps if name == _LONGER else steps, "minutes": None}
    if name in _STYLES:
        found["train"]["style_weights"] = {style: int(style == name) for style in _STYLES}
    return found


def decode(cells: grid.Grid, cell: tuple[str, ...]) -> str:
    """Summarizes for one cell, given as (test set, model, *flags), and returns its NAME=FILE.

    A model that was trained on one style writes in that style on both test sets.
    """
    test, name, *flags = cell
    return cells.decode(name, test, flags, f"--style={name if name in _STYLES else test}")


def styles(cells: grid.Grid, test: str) -> None:
    """Prints the mean lengths of the joint models' summaries of one test set in both styles.

    In the greedy search, nothing but the style token differs between the two.
    """
    searches = itertools.product(("joint", _LONGER), _SEARCHES, _STYLES)

    def written(search: tuple[str, tuple[list[str], list[str]], str]) -> str:
        name, (flags, unnamed), style = search
        return cells.decode(name, test, [f"--style={style}", *flags], *unnamed)

    rows = [f"references={cells.test(test)}", *cells.map(written, searches)]
    print(f"\n# styles-{test}\n\n| Summaries | Sentences | Words |\n|---|---:|---:|")
    for row in rows:
        name, file = row.split("=", 1)
        texts = [record.summary for record in Reader(Columns(("summary",))).read(file)]
        means = (statistics.mean(len(f(t)) for t in texts) for f in (split_sentences, words_of))
        print(f"| {name} | {' | '.join(f'{mean:.2f}' for mean in means)} |", flush=True)


def main() -> None:
    """Trains the ablations, summarizes the test sets with them, and prints the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    grid.add_arguments(parser, "runs/ablations")
    parser.add_argument("--steps", type=int, default=1000, help=f"for each model but {_LONGER}")
    args = parser.parse_args()
    cells = grid.Grid(args)
    cells.prepare("pieces", grid.base_config())
    cells.map(lambda name: cells.train(name, config(name, args.steps), "pieces"), _MODELS)
    wanted = sorted({(test, *row) for test, rows in _TABLES.values() for row in rows})
    decoded = dict(zip(wanted, cells.map(functools.partial(decode, cells), wanted), strict=True))
    for title, (test, rows) in _TABLES.items():
        leads = ["lead-2", "lead-3"] if rows is _CORPORA else []
        cells.evaluate(title, test, [*(decoded[test, *row] for row in rows), *leads])
    for test in _STYLES:
        styles(cells, test)


if __name__ == "__main__":
    main()
