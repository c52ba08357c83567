"""Converts between plain values and typed config sections, with clear errors for bad values."""

import difflib
import functools
from collections.abc import Mapping
from typing import Any, TypeVar

import pydantic

from catjax.errors import CatjaxError

T = TypeVar("T")


_adapter: Any = functools.cache(pydantic.TypeAdapter)


def parse(kind: type[T], values: Any, where: str, prefix: str = "") -> T:
    """Validates plain values and returns them as an instance of the config class `kind`.

    An error message starts with `where`, and puts `prefix`, such as "model.", before each key.
    """
    try:
        return _adapter(kind).validate_python(values)
    except pydantic.ValidationError as error:
        problems = "; ".join(_explain(kind, problem, prefix) for problem in error.errors())
        raise CatjaxError(f"{where}: {problems}") from None


def _explain(kind: type, problem: Mapping[str, Any], prefix: str) -> str:
    """Explains one of pydantic's errors to a user, and suggests a key for a misspelled one."""
    key = (prefix + ".".join(str(part) for part in problem["loc"])).rstrip(".")
    if problem["type"] == "unexpected_keyword_argument":
        close = difflib.get_close_matches(key, [prefix + k for k in flatten(to_dict(kind()))], n=1)
        return f"unknown key '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg'].lower()}, not {problem['input']!r}"


def to_dict(section: Any) -> dict[str, Any]:
    """Returns a config section as a dict that holds only JSON's types."""
    return _adapter(type(section)).dump_python(section, mode="json")


def flatten(sections: Mapping[str, Any]) -> dict[str, Any]:
    """Joins section names and keys, so that {"train": {"seed": 0}} becomes {"train.seed": 0}."""
    flat: dict[str, Any] = {}
    for name, section in sections.items():
        if isinstance(section, Mapping) and section:
            flat |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            flat[name] = section
    return flat
