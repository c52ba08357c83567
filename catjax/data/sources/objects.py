"""Reads rows from JSON: one object a line, or a whole table in any shape that pandas writes."""

import json
import logging
import re
from collections.abc import Iterator
from typing import Any

from catjax.data.sources import several
from catjax.data.sources.columns import Columns, Row, cells_of
from catjax.data.sources.streams import Text
from catjax.errors import CatjaxError

log = logging.getLogger(__name__)

_MAX_DOCUMENT = 200_000_000  # Characters. Unlike JSON Lines, a document is held in memory.
_DECODER = json.JSONDecoder(object_pairs_hook=cells_of)
_SPACE = re.compile(r"\s*")


def read_json(text: Text, columns: Columns, expects_lines: bool) -> Iterator[Row]:
    """Yields the rows of a JSON Lines file or of a JSON document, whichever the text is.

    Where the text could be either, `expects_lines` decides for JSON Lines.
    """
    top = [line.strip() for line in text.top if line.strip()][:3]
    parsed = [_parse(line)[0] for line in top]
    if not top or top[0] == "{" or (top[0][0] == "[" and parsed[0] is None):
        is_lines = False
    elif len(top) > 1:
        is_lines = expects_lines or any(isinstance(value, dict) for value in parsed)
    else:
        is_lines = expects_lines and parsed[0] is None
    return _lines(text, columns) if is_lines else _documents(text, columns, expects_lines)


def _parse(line: str) -> tuple[Any, str | None]:
    """Returns a line's value, or None and the reason why it has none."""
    try:
        return _DECODER.decode(line), None
    except (ValueError, RecursionError) as error:
        return None, f"{_explain(error)}. Write one object on each line, and nothing else"


def _explain(error: Exception) -> str:
    if not isinstance(error, json.JSONDecodeError):
        return f"not JSON ({error})"
    return f"not JSON ({error.msg} at {error.doc[error.pos :][:20].strip()!r})"


def _lines(text: Text, columns: Columns) -> Iterator[Row]:
    for number, line, problem, _ in text.lines():
        if line.strip() or problem:
            value, not_json = _parse(line)
            row = _row(value, f"{text.name}, line {number}", columns)
            yield row._replace(problem=problem or not_json or row.problem)


def _documents(text: Text, columns: Columns, expects_lines: bool) -> Iterator[Row]:
    """Reads the one value of a JSON file, or values that follow each other as jq prints them."""
    content = text.read(_MAX_DOCUMENT, "save it as JSON Lines, which may be of any size")
    end, count = 0, 0
    while (start := _SPACE.match(content, end).end()) < len(content):  # type: ignore[union-attr]
        try:
            value, end = _DECODER.raw_decode(content, start)
        except (ValueError, RecursionError) as error:
            raise CatjaxError(
                f"{text.name}, line {getattr(error, 'lineno', 1)}: {_explain(error)}. JSON allows "
                "no comment, code fence or comma after a last item. Remove it, or name the format"
            ) from None
        items = _table(value, columns, expects_lines, text.name)
        if items is None and not count:
            where = f"{text.name}, line {content.count(chr(10), 0, start) + 1}"
            count += 1
            yield _row(value, where, columns)
            continue
        for item in [value] if items is None else items:
            count += 1
            yield _row(item, f"{text.name}, record {count}", columns)


def _row(value: Any, where: str, columns: Columns) -> Row:
    """Returns a JSON object as a row, and a string too if the job needs only one field."""
    if isinstance(value, dict):
        return Row(where, value)
    if isinstance(value, str) and len(columns.needed) == 1:
        return columns.text_row(value, where)
    return Row(where, {}, f"expected one JSON object for each record, not {type(value).__name__}")


def _table(value: Any, columns: Columns, expects_lines: bool, name: str) -> list[Any] | None:
    """Returns the records of a value that holds several, or None if it is one record itself."""
    if not isinstance(value, dict) or not value:
        return value if isinstance(value, list) else None
    parts = list(value.values())
    if all(isinstance(part, dict) for part in parts):
        if not columns.has_needed(list(value)):  # By row: {"a0": {"article": ...}}.
            return [_with_id(key, record, columns) for key, record in value.items()]
        keys = dict.fromkeys(key for part in parts for key in part)  # By column.
        return [_with_id(k, {c: part.get(k) for c, part in value.items()}, columns) for k in keys]
    story = columns.story_column(value)
    if story and several.is_story(value[story]) and not columns.find("article", value):
        return None
    # Under `articles`, a list of objects holds records, and is not one record's field.
    fields = [key for key in value if key != story or not _is_list_of(value[key], dict)]
    if columns.has_needed(fields):
        # Lists are columns, or else one record's paragraphs and bullets.
        is_table = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
        if not is_table or (expects_lines and not columns.find("id", value)):
            return None
        log.info("%s: reading its lists as the columns of %d records", name, len(parts[0]))
        return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    if isinstance(value.get("columns"), list) and _is_list_of(value.get("data"), list):
        header = list(map(str, value["columns"]))
        return [cells_of(zip(header, row, strict=False)) for row in value["data"]]
    wrapped = [part for part in parts if _is_list_of(part, dict) and columns.has_needed(part[0])]
    if len(wrapped) > 1:
        raise CatjaxError(f"{name} holds {len(wrapped)} lists of records; save each on its own")
    return wrapped[0] if wrapped else None


def _is_list_of(value: Any, kind: type) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(x, kind) for x in value)


def _with_id(key: str, record: dict[str, Any], columns: Columns) -> dict[str, Any]:
    """Takes a record's key for its id, unless it has an id or the key only numbers the rows."""
    return record if key.isdecimal() or columns.find("id", record) else {"id": key, **record}
