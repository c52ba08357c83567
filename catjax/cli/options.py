"""The options and argument types that several commands share."""

import argparse
import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

from catjax.errors import CatjaxError

log = logging.getLogger(__name__)

_CHECKER = "google/flan-t5-base"
_OVERRIDE = re.compile(r"(data|model|train|decode)\.[\w.]+=")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")  # A terminal would act on these.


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


def add_config(parser: argparse.ArgumentParser) -> None:
    """Adds the required --config."""
    parser.add_argument("--config", required=True, help="a YAML file, or a shipped config's name")


def add_workers(parser: argparse.ArgumentParser) -> None:
    """Adds --workers and --beam, which spread the work over processes or over machines."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument("--workers", type=positive, help="processes (default: all cores)")
    group.add_argument(
        "--beam",
        action=AppendWithComma,
        metavar="runner=NAME[,KEY=VALUE...]",
        help="use other machines, through Apache Beam with these pipeline options",
    )


def add_style(parser: argparse.ArgumentParser, about: str) -> None:
    """Adds --style, with `about` as its help text."""
    parser.add_argument("--style", type=str.lower, choices=("bullets", "long"), help=about)


def add_device(parser: argparse.ArgumentParser, default: str | None = None) -> None:
    """Adds --device, which names the kind of device that the command must run on."""
    parser.add_argument(
        "--device",
        type=str.lower,
        choices=("cpu", "gpu", "tpu"),
        default=default,
        help=f"run on this kind of device or fail (default: {default or 'the best that JAX sees'})",
    )


def add_checker(
    parser: argparse._ActionsContainer, default: str = _CHECKER, threshold: bool = True
) -> None:
    """Adds --checker, whose help names `default`, and unless `threshold` is False, --threshold."""
    parser.add_argument(
        "--checker",
        metavar="NAME",
        help="what measures support: overlap, which needs no download; a model's folder or hub "
        f"name; or a file that `calibrate` wrote (default: {default})",
    )
    if threshold:
        parser.add_argument(
            "--threshold",
            type=float,
            metavar="X",
            help="the least support of a supported sentence, from 0 to 1; a higher one flags more",
        )


def add_reading(parser: argparse.ArgumentParser, fields: Sequence[str]) -> None:
    """Adds the options for reading sources, with a --FIELD-column for each of `fields` and the id.

    Call it after the command's own options. If none of them is --format, that flag becomes another
    name for --input-format.
    """
    group = parser.add_argument_group("reading")
    for field in (*fields, "id"):
        aliases = ["--reference-column"] * (field == "summary" and "prediction" in fields)
        about = f"the column of the {'reference' if aliases else field}"
        group.add_argument(f"--{field}-column", *aliases, metavar="NAME", help=about)
    group.add_argument(
        *["--format"] * (parser.get_default("format") is None),
        "--input-format",
        dest="input_format",
        type=str.lower,
        choices=("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "html", "text", "lines"),
        help="of the input, where its name does not say: text is one text, lines one a line",
    )
    group.add_argument("--encoding", metavar="NAME", help="of text files (default: UTF-8)")
    if "prediction" in fields:
        group.add_argument(
            "--prediction-encoding",
            metavar="NAME",
            help="of the predictions (default: UTF-8 for JSON, else as --encoding)",
        )
    group.add_argument("--sheet", metavar="NAME", help="of a workbook that has several tables")
    group.add_argument(
        "--split-lists",
        metavar="FOLDER",
        help="holds all_train.txt, all_val.txt and all_test.txt, which split .story files",
    )
    group.add_argument("--tfds-dir", metavar="FOLDER", help="where TFDS keeps its datasets")


def given(args: argparse.Namespace, *left_out: str) -> dict[str, Any]:
    """Returns the options that are not None, except `left_out`, as keyword arguments for a job."""
    return {k: value for k, value in vars(args).items() if value is not None and k not in left_out}


def split_overrides(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the words that name sources, and those that are overrides such as data.seed=1."""
    overrides = list(filter(_OVERRIDE.match, words))
    return [word for word in words if word not in overrides], overrides


def printable(text: str) -> str:
    """Returns a user's text on one line, without the characters that control a terminal."""
    return " ".join(_CONTROL.sub(" ", text).split())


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


def add_printing(parser: argparse.ArgumentParser) -> None:
    """Adds --format and --json, which choose how the result is printed."""
    group = parser.add_mutually_exclusive_group()
    group.add_argument(
        "--format",
        type=str.lower,
        choices=("text", "markdown", "latex", "csv", "json"),
        default="text",
        help="of what is printed",
    )
    group.add_argument(
        "--json", dest="format", action="store_const", const="json", help="short for --format json"
    )


def add_hosts(parser: argparse.ArgumentParser) -> None:
    """Adds the options with which several hosts find each other."""
    hosts = parser.add_argument_group("several hosts, each of which runs the same command")
    hosts.add_argument(
        "--distributed", action="store_true", help="find the others through Slurm or Cloud TPU"
    )
    hosts.add_argument(
        "--coordinator", type=_address, metavar="NAME:PORT", help="or else, where host 0 listens"
    )
    hosts.add_argument(
        "--host", type=part, metavar="I/N", help="with it, this host's number from 0"
    )


def _address(text: str) -> str:
    if not re.fullmatch(r"\S+:\d{1,5}", text):
        raise argparse.ArgumentTypeError(f"expected NAME:PORT, as in node1:7700, not '{text}'")
    return text


def join_hosts(args: argparse.Namespace) -> None:
    """Waits for the other hosts, if the options name any."""
    from catjax.training import hosts

    if (args.coordinator is None) != (args.host is None):
        raise CatjaxError("--coordinator and --host need each other")
    if args.distributed or args.coordinator:
        hosts.join(args.coordinator, args.host)
