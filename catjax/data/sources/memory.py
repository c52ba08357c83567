"""Turns what a Python caller holds, such as strings, dicts or a DataFrame, into records."""

import dataclasses
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from catjax.data.records import ORDER_PARSERS, Record, parse_bans, parse_keywords, parse_style
from catjax.data.sources.columns import Columns, Row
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
    return map(_plain, values)


def as_records(values: Any, name: str, columns: Columns) -> Iterator[Record]:
    """Reads each item as a row of a file would be read. `name` is the argument's, for messages."""

    def row(number: int, item: Any) -> Row:
        where = f"{name}[{number}]"
        if dataclasses.is_dataclass(item):  # Such as a `Summary`.
            item = vars(item)
        if isinstance(item, list | tuple) and "references" in columns.wanted:
            item = {"references": list(item)}
        if isinstance(item, Mapping):
            return Row(where, {str(key): _plain(value) for key, value in item.items()})
        return columns.text_row(item, where)

    return columns.records(row(*each) for each in enumerate(as_items(values, name)))


def with_options(records: list[Record], style: Any, keywords: Any, required: Any) -> list[Record]:
    """Replaces the records' style, keywords and required keywords by those that are not None."""
    style = parse_style(style, "style")
    wanted, needed = (
        _keyword_lists(value, name, len(records))
        for name, value in (("keywords", keywords), ("required", required))
    )
    return [
        dataclasses.replace(
            record,
            style=style or record.style,
            keywords=record.keywords if keywords is None else own_wanted,
            required=record.required if required is None else own_needed or (),
        )
        for record, own_wanted, own_needed in zip(records, wanted, needed, strict=True)
    ]


def with_order(records: list[Record], order: Mapping[str, Any]) -> list[Record]:
    """Replaces the parts of the records' orders that are not None in `order`.

    Each is one value for all records, or a list or Series with one for each.
    """
    count = len(records)
    columns = {
        name: _each(name, value, count) for name, value in order.items() if value is not None
    }
    return [
        dataclasses.replace(record, **{name: each[number] for name, each in columns.items()})
        for number, record in enumerate(records)
    ]


def _each(name: str, value: Any, count: int) -> list[Any]:
    """Returns one part of the order, validated, for each of `count` articles."""
    if name == "banned":
        return [parse_bans(phrases, name) for phrases in _keyword_lists(value, name, count)]
    parse, value = ORDER_PARSERS[name], _plain(value)
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [parse(value, name)] * count
    if len(items := list(as_items(value, name))) != count:
        raise CatjaxError(f"{name}: {len(items)} values for {count} articles")
    return [parse(item, f"{name}[{number}]") for number, item in enumerate(items)]


def _keyword_lists(value: Any, name: str, count: int) -> list[tuple[str, ...] | None]:
    """Returns the keywords for each of `count` articles.

    A string or a list of strings applies to every article. A list of lists, or a Series, has one
    entry for each.
    """
    if value is None or isinstance(value, str):
        return [parse_keywords(value, name)] * count
    items = list(as_items(sorted(value, key=str) if isinstance(value, set) else value, name))
    is_column = hasattr(value, "iloc")
    if not is_column and all(isinstance(item, str) for item in items):
        return [parse_keywords(items, name)] * count
    if len(items) != count:
        raise CatjaxError(f"{name}: {len(items)} lists of keywords for {count} articles")
    return [parse_keywords(item, f"{name}[{number}]") for number, item in enumerate(items)]


def _plain(value: Any) -> Any:
    """Turns NumPy's arrays and scalars into Python's, and NaN or pandas' NA into None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    is_missing = type(value).__name__ in ("NAType", "NaTType") or (
        isinstance(value, float) and value != value
    )
    return None if is_missing else value
