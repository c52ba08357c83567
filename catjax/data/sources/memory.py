"""Turns what a Python caller holds, such as strings, dicts or a DataFrame, into records."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from catjax.data.options import NAMES, OPTIONS, PHRASES, parse_options
from catjax.data.records import Record
from catjax.data.sources.columns import Columns, Row
from catjax.data.values import plain
from catjax.errors import CatjaxError


def as_items(values: Any, name: str) -> Iterable[Any]:
    """Yields the texts or rows of a string, a DataFrame, a Series, a dataset or any iterable."""
    if isinstance(values, str):
        return [values]
    if hasattr(values, "columns") and hasattr(values, "to_dict"):  # pandas, or else Polars.
        values = values.to_dicts() if hasattr(values, "to_dicts") else values.to_dict("records")
    elif hasattr(values, "to_pylist"):
        values = values.to_pylist()
    if isinstance(values, bytes | Mapping | set | os.PathLike) or not isinstance(values, Iterable):
        raise CatjaxError(
            f"{name} must be a string, or a list, Series, DataFrame or dataset of texts or "
            f"records, not {type(values).__name__}"
        )
    return map(plain, values)


def as_records(values: Any, name: str, columns: Columns) -> Iterator[Record]:
    """Reads each item as a row of a file would be read. `name` is the argument's, for messages."""

    def row(number: int, item: Any) -> Row:
        where = f"{name}[{number}]"
        if dataclasses.is_dataclass(item):  # Such as a `Summary`.
            item = vars(item)
        if isinstance(item, list | tuple) and "references" in columns.wanted:
            item = {"references": list(item)}
        if isinstance(item, Mapping):
            return Row(where, {str(key): plain(value) for key, value in item.items()})
        return columns.text_row(item, where)

    return columns.records(row(*each) for each in enumerate(as_items(values, name)))


def with_options(records: list[Record], options: Mapping[str, Any]) -> list[Record]:
    """Applies options, each of which is one value for all records or has one value for each."""
    columns = [_per_record(name, value, len(records)) for name, value in options.items()]
    return [
        record.with_options(parse_options(values))
        for record, *values in zip(records, *columns, strict=True)
    ]


def _per_record(name: str, value: Any, count: int) -> list[tuple[str, Any, str]]:
    """Returns an option's name, value and label in messages, for each of `count` articles.

    A list of strings is one list of phrases for all. A list of lists, or a Series, has one entry
    for each article.
    """
    takes_phrases = OPTIONS[NAMES[name]].kind.json_type is PHRASES
    if isinstance(single := plain(value), str) or not isinstance(single, Iterable):
        return [(name, single, name)] * count
    items = list(as_items(sorted(value, key=str) if isinstance(value, set) else value, name))
    if takes_phrases and not hasattr(value, "iloc") and all(isinstance(x, str) for x in items):
        return [(name, items, name)] * count
    if len(items) != count:
        what = "lists of keywords" if takes_phrases else "values"
        raise CatjaxError(f"{name}: {len(items)} {what} for {count} articles")
    return [(name, item, f"{name}[{number}]") for number, item in enumerate(items)]
