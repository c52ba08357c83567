"""The flags that several commands share, and those generated from the summary options."""

import argparse
import re
import typing
from collections.abc import Iterable, Sequence
from typing import Any

from catjax.cli import parsing
from catjax.cli.parsing import AppendSource, Flag, Group, OneOf
from catjax.config import STYLES
from catjax.data.options import ALL_OPTIONS, PHRASES, SEARCH_OPTIONS, STYLE, Option
from catjax.errors import CatjaxError

_OVERRIDE = re.compile(r"(data|model|train|decode)\.[\w.]+=")
_METAVARS = {int: "N", float: "X", str: "TEXT"}
#: The search options whose flags take a plain value. `constraints` takes NAME=VALUE.
SEARCH_FLAGS = [name for name in SEARCH_OPTIONS if name != "constraints"]

CONFIG = Flag("--config", "a YAML file, or a shipped config's name", required=True)
DEFAULT_STYLE = Flag("--style", "for records that have none (default: bullets)", choices=STYLES)
DEVICES = ("cpu", "gpu", "tpu")
DEVICE = Flag(
    "--device",
    "run on this kind of device or fail (default: the best that JAX finds)",
    choices=DEVICES,
)
THRESHOLD = Flag(
    "--threshold X",
    "the minimum support of a supported sentence, from 0 to 1; a higher one flags more",
    float,
)
PRECISION = Flag(
    "--precision",
    "of matrix products (default: bfloat16 on an accelerator that has it, else float32)",
    choices=("auto", "float32", "bfloat16", "int8"),
)
MODEL = (
    Flag(
        "--model",
        "a folder that `export` wrote, a pretrained model's folder or hub name, lead-N, "
        "extractive for the built-in sentence ranker, or extractive:FOLDER for that of "
        "a data folder, run or model (default: the built-in model)",
    ),
    PRECISION,
    DEVICE,
    Flag(
        "--keyword-corpus SOURCE",
        "articles to fit the automatic keywords' IDF on",
        action=AppendSource,
    ),
)
PRINTING = OneOf(
    Flag(
        "--format",
        "of the printed result",
        choices=("text", "markdown", "latex", "csv", "json"),
        default="text",
    ),
    Flag("--json", "short for --format json", dest="format", action="store_const", const="json"),
)


def checker(default: str = "tuned-flan-t5-base") -> Flag:
    """Returns --checker, whose help names `default`."""
    return Flag(
        "--checker NAME",
        "what measures support: overlap, which needs no download; a model's folder or hub "
        f"name; or what `calibrate` wrote (default: {default})",
    )


def reading(*fields: str, format_flags: str = "--format --input-format") -> Group:
    """Returns the flags for reading sources, with a --FIELD-column for each field and the id."""
    columns = {
        field: Flag(f"--{field}-column NAME", f"the column of the {field}")
        for field in (*fields, "id")
    }
    encodings = [Flag("--encoding NAME", "of text files (default: UTF-8)")]
    if "prediction" in fields:
        about = "the column of the reference"
        columns["summary"] = Flag("--summary-column --reference-column NAME", about)
        about = "of the predictions (default: UTF-8 for JSON, else as --encoding)"
        encodings.append(Flag("--prediction-encoding NAME", about))
    return Group(
        "reading",
        *columns.values(),
        Flag(
            format_flags,
            "of an input with no known extension: text is one text, lines is one text per line",
            dest="input_format",
            choices=("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "html", "text", "lines"),
        ),
        *encodings,
        Flag("--sheet NAME", "of a workbook that has several tables"),
        Flag(
            "--split-lists FOLDER",
            "holds all_train.txt, all_val.txt and all_test.txt, which split .story files",
        ),
        Flag("--tfds-dir FOLDER", "where TFDS keeps its datasets"),
    )


def for_options(names: Iterable[str], lists: bool = False) -> list[Flag]:
    """Returns a flag for each named summary option. With `lists`, each takes several values."""
    flags = []
    for name in names:
        option = ALL_OPTIONS[name]
        flag = "--" + (name, *option.aliases)[-1].replace("_", "-")
        arguments = _arguments(option, flag)
        if lists:
            arguments |= {"type": parsing.several(arguments["type"]), "action": "extend"}
        flags.append(Flag(flag, option.help, dest=name, **arguments))
    return flags


def _arguments(option: Option, flag: str) -> dict[str, Any]:
    """Returns the arguments of `add_argument` that suit the option's type."""

    def parse(text: str) -> Any:
        try:
            return option.kind.parse(text, flag) or ()
        except CatjaxError as error:
            raise argparse.ArgumentTypeError(str(error).removeprefix(f"{flag}: ")) from None

    if option.kind is STYLE:
        return {"choices": STYLES}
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


def use_device(kind: str | None) -> None:
    """Makes JAX use that kind of device, or fails. With no kind, it does not even import JAX."""
    if kind:
        from catjax.models import devices

        devices.require(kind)


def split_overrides(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Returns the words that name sources, and those that are overrides such as data.seed=1."""
    overrides = list(filter(_OVERRIDE.match, words))
    return [word for word in words if word not in overrides], overrides
