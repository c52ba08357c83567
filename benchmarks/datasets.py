"""Reads the benchmarks' data folder, whose files docs/benchmarks.md lists."""

import gzip
import json
import pathlib
from typing import Any

from catjax.data.records import Record
from catjax.data.sources.reader import Reader


def read_rows(data: str | pathlib.Path, name: str) -> list[dict[str, Any]]:
    """Returns the JSON objects of NAME.jsonl.gz in the data folder."""
    with gzip.open(f"{data}/{name}.jsonl.gz") as file:
        return list(map(json.loads, file))


def read_records(data: str | pathlib.Path, name: str) -> list[Record]:
    """Returns the records of NAME.jsonl.gz in the data folder."""
    return list(Reader().read(f"{data}/{name}.jsonl.gz"))
