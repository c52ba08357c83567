"""Turns plain values into a typed section, with a clear message for a bad one, and back."""

import difflib
import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import pydantic

from catjax.errors import CatjaxError

T = TypeVar("T")


_adapter: Any = functools.cache(pydantic.TypeAdapter)


def parse(kind: type[T], values: Any, where: str, prefix: str = "") -> T:
    """Checks plain values against a config class. `where` starts an error, and `prefix` its key."""
    try:
        return _adapter(kind).validate_python(values)
    except pydantic.ValidationError as error:
        problems = "; ".join(_explain(kind, problem, prefix) for problem in error.errors())
        raise CatjaxError(f"{where}: {problems}") from None


def _explain(kind: type, problem: Mapping[str, Any], prefix: str) -> str:
    key = (prefix + ".".join(str(part) for part in problem["loc"])).rstrip(".")
    if problem["type"] == "unexpected_keyword_argument":
        close = difflib.get_close_matches(key, [prefix + k for k in flatten(to_dict(kind()))], n=1)
        return f"unknown key '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg'].lower()}, not {problem['input']!r}"


def to_dict(section: Any) -> dict[str, Any]:
    """Returns a section with JSON's types alone."""
    return _adapter(type(section)).dump_python(section, mode="json")


def flatten(sections: Mapping[str, Any]) -> dict[str, Any]:
    """{"train": {"seed": 0}} as {"train.seed": 0}."""
    flat: dict[str, Any] = {}
    for name, section in sections.items():
        if isinstance(section, Mapping) and section:
            flat |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            flat[name] = section
    return flat
