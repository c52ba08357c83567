"""Declares commands and their flags as values, and parses the flags' arguments with argparse."""

import argparse
import dataclasses
import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

log = logging.getLogger(__name__)


class Flag:
    """A flag or a positional argument. `settings` are further arguments of `add_argument`.

    `usage` is its names and then any placeholder for its value, as in "--out FOLDER".
    """

    def __init__(self, usage: str, help: str, type: Any = None, **settings: Any) -> None:
        name, *rest = usage.split()
        self._names = [name, *(word for word in rest if word.startswith("--"))]
        self._settings = {"help": help, **settings}
        if placeholder := " ".join(word for word in rest if word not in self._names):
            self._settings["metavar"] = placeholder
        if type or "choices" in settings:
            self._settings["type"] = type or str.lower

    def add_to(self, parser: argparse._ActionsContainer) -> None:
        parser.add_argument(*self._names, **self._settings)


class Group:
    """Flags that --help lists under a title."""

    def __init__(self, title: str, *flags: Flag) -> None:
        self._title, self._flags = title, flags

    def add_to(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_argument_group(self._title)
        for flag in self._flags:
            flag.add_to(group)


class OneOf:
    """Mutually exclusive flags."""

    def __init__(self, *flags: Flag) -> None:
        self._flags = flags

    def add_to(self, parser: argparse.ArgumentParser) -> None:
        group = parser.add_mutually_exclusive_group()
        for flag in self._flags:
            flag.add_to(group)


@dataclasses.dataclass
class Command:
    """A subcommand. Its help text is the docstring of `function`."""

    function: Callable[..., None]
    flags: Sequence[Flag | Group | OneOf]

    def run(self, args: argparse.Namespace) -> None:
        """Passes on only the flags that have a value, so that the job's own defaults apply."""
        self.function(**{name: value for name, value in vars(args).items() if value is not None})


def command(*flags: Flag | Group | OneOf) -> Callable[[Callable[..., None]], Command]:
    """Makes a `Command` of a function that takes these flags as keyword arguments."""
    return lambda function: Command(function, flags)


class StoreLast(argparse.Action):
    """Stores the value of a flag that takes only one, with a notice if it replaces another."""

    is_set = False

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        if flag and self.is_set and (earlier := getattr(args, self.dest)) != value:
            log.warning("%s takes one value, so %s replaces %s", flag, value, earlier)
        self.is_set = True
        setattr(args, self.dest, value)


class AppendSource(argparse.Action):
    """Stores a source. If the flag is repeated, its sources are read one after another."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        if (earlier := getattr(args, self.dest)) is not None:
            from catjax.data.sources.reader import Concatenated, names_in

            value = Concatenated(names_in([earlier, value]))
        setattr(args, self.dest, value)


class AppendWithComma(argparse.Action):
    """Stores a comma-separated list, which a repeated flag extends."""

    def __call__(self, parser: Any, args: Any, value: Any, flag: str | None = None) -> None:
        setattr(args, self.dest, ",".join(filter(None, [getattr(args, self.dest), value])))


def positive(text: str) -> int:
    """Parses a whole number from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, not '{text}'")
    return int(text)


def whole(text: str) -> int:
    """Parses a whole number from 0 up."""
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"expected a whole number, not '{text}'")
    return int(text)


def port(text: str) -> int:
    """Parses a TCP port number, from 0 to 65535."""
    if whole(text) > 65535:
        raise argparse.ArgumentTypeError(f"expected a number up to 65535, not '{text}'")
    return int(text)


def several(kind: type) -> Callable[[str], list[Any]]:
    """Returns a parser of values separated by commas or spaces, which drops repeated ones."""

    def values(text: str) -> list[Any]:
        return list(dict.fromkeys(map(kind, text.replace(",", " ").split())))

    values.__name__ = f"list of {kind.__name__}"  # argparse's message names it.
    return values


def part(text: str) -> tuple[int, int]:
    """Parses I/N, as in 0/4, into an index from 0 and a count."""
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.replace(" ", ""))
    if not match or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(
            f"expected I/N with I from 0 to N-1, as in 0/4, not '{text}'"
        )
    return int(match[1]), int(match[2])


def address(text: str) -> str:
    """Parses NAME:PORT."""
    if not re.fullmatch(r"\S+:\d{1,5}", text):
        raise argparse.ArgumentTypeError(f"expected NAME:PORT, as in node1:7700, not '{text}'")
    return text
