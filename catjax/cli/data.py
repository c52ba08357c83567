"""The commands that build and describe corpora."""

import json
from typing import Any

import catjax
from catjax.cli import flags
from catjax.cli.parsing import AppendWithComma, Flag, OneOf, command, positive

_FORMATS = {"pairs": ",", "sentences": ".2f", "words": ".1f", "coverage": ".2f", "density": ".2f"}
_HELD_OUT = "pairs; may be repeated (default: the sources' own, or a random sample)"
_WORKERS = OneOf(
    Flag("--workers", "processes (default: all cores)", positive),
    Flag(
        "--beam runner=NAME[,KEY=VALUE...]",
        "use other machines, through Apache Beam with these pipeline options",
        action=AppendWithComma,
    ),
)


@command(
    Flag("pages PAGES", "HTML or WARC files, or folders of them", nargs="+"),
    Flag("--out OUT.jsonl", "the file to write", required=True),
    Flag("--language", "of the pages to keep (default: en)", str.lower),
    _WORKERS,
)
def extract(**options: Any) -> None:
    """Turn saved news pages into articles with summaries."""
    found = catjax.extract(**options)
    print(f"{found.pairs + sum(found.dropped.values()):,} pages: {found.pairs:,} pairs")
    for reason, count in found.dropped.items():
        print(f"  {count:>9,}  dropped: {reason}")


@command(
    Flag("sources SOURCE", "each gets a row", nargs="+"),
    flags.PRINTING,
    flags.reading("summary", "article", format_flags="--input-format"),
)
def stats(sources: list[str], format: str, **reading: Any) -> None:
    """Describe corpora: their lengths, and how much their summaries copy."""
    from catjax.evaluation.report.table import Column, Table

    found = {source: catjax.stats(source, **reading) for source in sources}
    if format == "json":
        print(json.dumps({"corpora": [{"name": name, **row} for name, row in found.items()]}))
        return
    columns = [Column(key.capitalize(), _FORMATS.get(key, ".1f")) for key in found[sources[0]]]
    rows: list[list[Any]] = [[name, *row.values()] for name, row in found.items()]
    title = "Means by summary, and the percentage of pairs in each bin of density"
    print(Table("stats", title, [Column("Corpus"), *columns], rows).render(format), end="")


@command(
    Flag("sources SOURCE", "the training articles", nargs="+"),
    Flag("--test SOURCE", "the held-out articles; may be repeated", required=True, action="append"),
    flags.reading("article"),
)
def overlap(**options: Any) -> None:
    """List the training articles that a test set has too, by URL, text or nearly the same text."""
    for record, match in catjax.overlap(**options):
        row = {"id": record.id, "where": record.where, **match._asdict()}
        print(json.dumps(row, ensure_ascii=False))


@command(
    Flag(
        "sources SOURCE",
        "a .jsonl, .json, .csv, .tsv, .xlsx, .parquet or .source file, "
        "a folder of .story files, lines:ARTICLES,SUMMARIES or tfds:NAME; "
        "long=SOURCE or bullets=SOURCE gives its style. "
        "Overrides such as data.vocab_size=8000 also go here",
        nargs="+",
    ),
    flags.CONFIG,
    Flag("--out DATA", "the folder to write", required=True),
    Flag("--validation SOURCE", f"validation {_HELD_OUT}", action="append"),
    Flag("--test SOURCE", f"test {_HELD_OUT}", action="append"),
    Flag(
        "--exclude SOURCE",
        "drop the training pairs that `overlap` finds in these articles; may be repeated",
        action="append",
    ),
    flags.DEFAULT_STYLE,
    Flag(
        "--tokenizer FROM", "reuse the tokenizer of a data folder, run, model or pretrained model"
    ),
    Flag("--ranker FROM", "reuse the sentence ranker of a data folder, run or model"),
    _WORKERS,
    flags.reading("article", "summary"),
)
def prepare(sources: list[str], **options: Any) -> None:
    """Turn articles and summaries into a tokenized data folder."""
    sources, overrides = flags.split_overrides(sources)
    for split, counts in catjax.prepare(sources, overrides=overrides, **options).counts.items():
        print(f"{split}: {counts.pop('pairs', 0):,} pairs")
        for what, count in counts.items():
            print(f"  {count:>9,}  {what}")
