"""Generates flags from the declarations of the summary options."""

import argparse
import typing
from collections.abc import Iterable
from typing import Any

from catjax.cli import options
from catjax.config import STYLES
from catjax.data.options import ALL_OPTIONS, PHRASES, SEARCH_OPTIONS, STYLE, Option
from catjax.errors import CatjaxError

_METAVARS = {int: "N", float: "X", str: "TEXT"}
#: The search options whose flags take a plain value. `constraints` takes NAME=VALUE.
SEARCH_FLAGS = [name for name in SEARCH_OPTIONS if name != "constraints"]


def add_flags(group: argparse._ActionsContainer, names: Iterable[str], lists: bool = False) -> None:
    """Adds a flag for each named option. With `lists`, each takes several values."""
    for name in names:
        option = ALL_OPTIONS[name]
        flag = "--" + (name, *option.aliases)[-1].replace("_", "-")
        arguments = _arguments(option, flag)
        if lists:
            arguments |= {"type": options.several(arguments["type"]), "action": "extend"}
        group.add_argument(flag, dest=name, help=option.help, **arguments)


def _arguments(option: Option, flag: str) -> dict[str, Any]:
    """Returns the arguments of `add_argument` that suit the option's type."""

    def parse(text: str) -> Any:
        try:
            return option.kind.parse(text, flag) or ()
        except CatjaxError as error:
            raise argparse.ArgumentTypeError(str(error).removeprefix(f"{flag}: ")) from None

    if option.kind is STYLE:
        return {"type": str.lower, "choices": STYLES}
    if option.kind.json_type is PHRASES:
        return {"type": parse, "action": "extend", "metavar": '"a,b c"'}
    if (kind := _plain_type(option.kind.json_type)) is bool:
        return {"action": "store_true", "default": None}
    return {"type": parse if option.per_record else kind, "metavar": _METAVARS[kind]}


def _plain_type(annotation: Any) -> type:
    """Returns the built-in type inside `Annotated`, `Optional` or `Literal`."""
    while arguments := typing.get_args(annotation):
        annotation = arguments[0]
    return annotation if isinstance(annotation, type) else type(annotation)
