"""What all jobs share: the options for reading sources, errors, notices and stored results."""

import contextlib
import dataclasses
import functools
import inspect
import logging
import os
from collections.abc import Callable
from typing import Annotated, Any, ParamSpec, TypeVar

import numpy as np
import pydantic

from catjax.data.sources.columns import Columns
from catjax.data.sources.formats import Format
from catjax.data.sources.reader import Reader
from catjax.data.sources.streams import Encoding
from catjax.errors import CatjaxError
from catjax.io import paths, progress

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Positive = Annotated[int, pydantic.Field(gt=0)]
Whole = Annotated[int, pydantic.Field(ge=0)]


def job(function: Callable[Arguments, Value]) -> Callable[Arguments, Value]:
    """Marks a function as a job of the Python API, with the errors and notices that all jobs have.

    An `OSError`, other than a broken pipe, becomes a `CatjaxError`. Log messages are printed to
    standard error, unless the caller has set up logging.
    """

    @functools.wraps(function)
    def run(*args: Arguments.args, **options: Arguments.kwargs) -> Value:
        _validate(function, *args, **options)
        log = logging.getLogger("catjax")
        with contextlib.ExitStack() as stack:
            if not log.hasHandlers():
                stack.enter_context(progress.root_logger_untouched())
                log.addHandler(notices := progress.Notices())
                stack.callback(log.removeHandler, notices)
                stack.callback(log.setLevel, log.level)
                log.setLevel(log.level or logging.INFO)
            try:
                return function(*args, **options)
            except BrokenPipeError:
                raise
            except OSError as error:
                raise CatjaxError(str(error)) from error

    return run


def _validate(function: Callable[..., Any], /, *args: Any, **options: Any) -> None:
    """Raises `CatjaxError` if the arguments do not fit the function's annotated signature."""
    try:
        _validator(function)(*map(_plain, args), **{k: _plain(x) for k, x in options.items()})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        names: dict[Any, str] = dict(enumerate(inspect.signature(function).parameters))
        name, value = names.get(first["loc"][0], first["loc"][0]), first["input"]
        problem = f"{name} cannot be the {type(value).__name__} {value!r:.60}"
        if "argument" in first["type"]:  # It is missing, unexpected or given twice.
            problem = f"{function.__name__}(), '{name}'"
        remedy = first["msg"] if len(first["loc"]) == 1 else "See the call's help()"
        raise CatjaxError(f"{problem}. {remedy}") from None


@functools.cache
def _validator(function: Callable[..., Any]) -> Callable[..., Any]:
    """Validates calls to an empty function of the same signature, so no argument is converted."""
    config = pydantic.ConfigDict(arbitrary_types_allowed=True, strict=True)
    return pydantic.validate_call(config=config)(functools.wraps(function)(lambda *_, **__: None))


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def pop_options(kind: type[Value], options: dict[str, Any], last: bool = True) -> Value:
    """Removes the fields of the dataclass `kind` from `options`, and returns an instance of it.

    If this is the `last` use of `options`, any that is left over is unknown and raises an error.
    """
    names = [field.name for field in dataclasses.fields(kind)]  # type: ignore[arg-type]
    taken = {name: options.pop(name) for name in names if name in options}
    _validate(kind.__init__, None, **taken)
    if last and options:
        raise CatjaxError(f"unknown option '{next(iter(options))}'")
    return kind(**taken)


@dataclasses.dataclass(frozen=True)
class Stored(os.PathLike[str]):
    """A job's result, which any other job takes in place of its folder's name."""

    path: paths.Path

    def __fspath__(self) -> str:
        return os.fspath(self.path)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Reading:
    """The options for reading sources, which every job that reads some takes by these names."""

    #: The columns of these fields, where they have none of the usual names.
    article_column: str | None = None
    summary_column: str | None = None
    prediction_column: str | None = None
    id_column: str | None = None
    #: The format of files whose names do not say it, such as "csv" or "text".
    input_format: Format | None = None
    #: The codec of text files, and that of an evaluation's predictions if it differs.
    encoding: str | None = None
    prediction_encoding: str | None = None
    #: The sheet of a workbook that has several tables.
    sheet: str | None = None
    #: The folder of the lists that split .story files.
    split_lists: str | None = None
    #: Where TFDS keeps its datasets.
    tfds_dir: str | None = None

    def reader(self, *fields: str, reads_style: bool = False, tolerant: bool = False) -> Reader:
        """Returns a reader of records that must have `fields`."""
        names = {
            field: name for field in (*fields, "id") if (name := vars(self)[f"{field}_column"])
        }
        columns = Columns(fields, names, reads_style=reads_style, tolerant=tolerant)
        encoding = Encoding(self.encoding) if self.encoding else None
        return Reader(
            columns, self.split_lists, self.tfds_dir, self.input_format, encoding, self.sheet
        )
