"""Parses the YAML of a config or an override with PyYAML.

A repeated section is merged. PyYAML alone keeps only the last one, and stricter loaders refuse it.
"""

import re
from collections.abc import Sequence
from typing import Any

import yaml

from catjax.errors import CatjaxError

_Entry = tuple[yaml.Node, yaml.Node]

# YAML 1.1 reads 010 as 8, 1:30 as 90, and 2025-01-31 as a date.
_NOT_DECIMAL = re.compile(r"[-+]?0\d+|\d[\d.]*(:[\d.]+)+|\d{4}-\d\d-\d\d")
# Characters that pasting from a web page or a chat leaves in a file, each with its remedy.
_PASTE_ERRORS = {
    b"\t": "a tab: indent with spaces",
    "\N{NO-BREAK SPACE}".encode(): "a no-break space: type a plain one",
    b"```": "a code fence: remove it",
}


def parse_yaml(text: bytes | str, where: str) -> Any:
    """Returns the value of a YAML text. An error message starts with `where`."""
    try:
        return yaml.load(text, _Loader)
    except CatjaxError as error:
        raise CatjaxError(f"{where}: {error}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise CatjaxError(f"{where}: not valid YAML: {_explain(error, text)}") from None


def _explain(error: Exception, text: bytes | str) -> str:
    """Formats a YAML error with its line, and with any pasted character that may cause it."""
    if isinstance(error, yaml.reader.ReaderError):
        return f"{error.reason} at byte {error.position}: save the file as plain text in UTF-8"
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return " ".join(str(error).split())
    last = error.problem_mark.line + 1
    lines = text.splitlines()[:last] if isinstance(text, bytes) else []
    hints = [
        f". Line {number} has {remedy}"
        for number, line in enumerate(lines, 1)
        for pasted, remedy in _PASTE_ERRORS.items()
        if pasted in line.partition(b"#")[0]
    ]
    problem = ", ".join(filter(None, [error.context, error.problem]))
    return f"line {last}: {problem}{hints[0] if hints else ''}"


class _Loader(yaml.SafeLoader):
    """A safe loader that merges repeated keys, and reads no octal, base-60 or date values."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """Merges the values of a repeated key, of which PyYAML would keep only the last."""
        node = super().compose_mapping_node(anchor)
        node.value = _merge_duplicates(node.value)
        return node

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        """Leaves those values as strings, which are then converted to the key's own type."""
        if kind is yaml.ScalarNode and _NOT_DECIMAL.fullmatch(value):
            return self.DEFAULT_SCALAR_TAG
        return super().resolve(kind, value, implicit)


def _merge_duplicates(entries: Sequence[_Entry]) -> list[_Entry]:
    """Returns a mapping's entries with each key once. Two values that conflict are an error."""
    kept: dict[object, _Entry] = {}
    for key, value in entries:
        # PyYAML itself merges every `<<` key, and refuses a key that is a list or a mapping.
        name = key.value if isinstance(key, yaml.ScalarNode) and key.value != "<<" else object()
        kept[name] = _merge_entries(kept[name], (key, value)) if name in kept else (key, value)
    return list(kept.values())


def _merge_entries(first: _Entry, second: _Entry) -> _Entry:
    """Merges two entries that have the same key, or raises an error if their values conflict."""
    (key, a), (again, b) = first, second
    filled = [node for node in (a, b) if isinstance(node, yaml.MappingNode) and node.value]
    if len(filled) == 2:
        return key, yaml.MappingNode(a.tag, _merge_duplicates(a.value + b.value))
    if filled and "" in (a.value, b.value):  # One is a heading with nothing under it.
        return key, filled[0]
    if yaml.serialize(a) == yaml.serialize(b):
        return first
    raise CatjaxError(
        f"line {again.start_mark.line + 1} sets '{key.value}' again, and to another value than "
        f"line {key.start_mark.line + 1}: remove one of them"
    )
