"""The commands that score summaries, sweep search settings and run a human evaluation."""

import json
from argparse import BooleanOptionalAction
from typing import TYPE_CHECKING, Any

import catjax
from catjax.cli import flags
from catjax.cli.parsing import AppendSource, Flag, Group, command, port, positive, several, whole
from catjax.text.lengths import Lengths

if TYPE_CHECKING:
    from catjax.jobs.evaluate import Scores

_READING = flags.reading("summary", "article", "prediction", format_flags="--input-format")
# What is measured, and how it is printed and saved.
_SCORING = (
    Group(
        "scoring",
        Flag(
            "--preset",
            "score as papers on that data set do (default: cnndm)",
            choices=("cnndm", "newsroom"),
        ),
        Flag("--stem", "stem words (default: as the preset does)", action=BooleanOptionalAction),
        Flag(
            "--split",
            "split one-line summaries (default: as the preset does)",
            action=BooleanOptionalAction,
        ),
        Flag("--baseline NAME", "to compare with (default: the first)"),
        Flag(
            "--metrics A,B",
            "to add to ROUGE, such as support and bertscore",
            several(str),
            action="extend",
        ),
        flags.checker("as for `check`"),
        flags.THRESHOLD,
        Flag("--bertscore-model NAME", "a RoBERTa, BART or T5 (default: FacebookAI/roberta-large)"),
        Flag(
            "--bertscore-layer N",
            "of that model (default: the one that the bert-score package uses)",
            positive,
        ),
    ),
    Group("lengths to measure (default: each record's own)", *flags.for_options(vars(Lengths()))),
    flags.PRINTING,
    Flag("--report OUT.html", "write the report, with the analyses"),
    Flag("--examples N", "articles in the report (default: 100)", whole),
    Flag("--tables FOLDER", "write Markdown, LaTeX and CSV tables"),
)


def _input_flags(required: bool) -> tuple[Flag, ...]:
    """Returns --references, --articles and --predictions, which may be `required`."""
    return (
        Flag(
            "--references FILE",
            "the reference summaries; each further file adds one for every article",
            action="extend",
            nargs="+",
        ),
        Flag(
            "--predictions [NAME=]FILE",
            "one system's summaries, or lead-N; may be repeated",
            required=required,
            action="extend",
            nargs="+",
        ),
        Flag(
            "--articles FILE",
            "if no file of references holds them; may be repeated",
            action=AppendSource,
        ),
    )


@command(
    *_input_flags(required=True),
    Flag(
        "--analyze",
        "add copying, repetition, copied spans, keywords, unsupported facts and the oracle",
        action="store_true",
    ),
    Flag(
        "--by-density",
        "also score the articles with abstractive, mixed and extractive references separately",
        action="store_true",
    ),
    *_SCORING,
    _READING,
)
def evaluate(format: str, **options: Any) -> None:
    """Score, compare and analyze systems' summaries."""
    _print_scores(catjax.evaluate(**_with_inputs(options)), format)


@command(
    Flag("pairs FILE", "validation articles with their summaries"),
    *flags.MODEL,
    *flags.for_options(["style"]),
    Flag("--sample N", "use only this many evenly spaced articles", positive),
    Flag("--out FOLDER", "keep each setting's summaries"),
    Group(
        "search (each of several comma-separated values is tried)",
        *flags.for_options(flags.SEARCH_FLAGS, lists=True),
    ),
    *_SCORING,
    flags.reading("summary", "article", format_flags="--input-format"),
)
def sweep(format: str, device: str | None = None, **options: Any) -> None:
    """Summarize and evaluate with several settings of the search, loading the model once."""
    flags.use_device(device)
    grid = {name: options.pop(name) for name in flags.SEARCH_FLAGS if name in options}
    _print_scores(catjax.sweep(grid=grid, **options), format)


@command(
    Flag("study STUDY", "the SQLite file of texts and votes"),
    *_input_flags(required=False),
    Flag("--sample N", "articles to draw at random (default: 100)", positive),
    Flag("--seed N", "of that sample", whole),
    Flag("--no-reference", "do not judge the references", action="store_true"),
    Flag("--port", "default: 8765; 0 picks a free port", port, default=8765),
    Flag("--results", "print the results, and stop", action="store_true"),
    flags.PRINTING,
    _READING,
)
def judge(format: str, results: bool, no_reference: bool, port: int, **options: Any) -> None:
    """Serve a blind study of which summaries people prefer, or print its results."""
    from catjax.evaluation.report import table

    serves = not results and format == "text"
    tally = catjax.judge(
        **_with_inputs(options), with_reference=not no_reference, port=port if serves else None
    )
    if format == "json":
        print(json.dumps(tally.to_json()))
    elif not serves:
        print(table.render(tally.tables(), format), end="")


def _with_inputs(options: dict[str, Any]) -> dict[str, Any]:
    """Returns the options with the references and the predictions as a Python call takes them."""
    from catjax.evaluation.inputs import name_systems

    first, *more = options.get("references", [None])
    named = name_systems(options["predictions"]) if "predictions" in options else None
    return options | {"references": first, "more_references": more, "predictions": named}


def _print_scores(scores: "Scores", format: str) -> None:
    text = json.dumps(scores.to_json()) + "\n" if format == "json" else scores.render(format)
    print(text, end="")
