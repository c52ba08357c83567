"""Distinguishes a damaged checkpoint from one that is temporarily unreadable.

An error counts as damage only if it is known to come from wrong or missing bytes. Any other, such
as a lack of permission or memory, a failing disk or a network, says nothing about the checkpoint.
"""

import errno
import json
import os
import re

from catjax.io import paths

# Orbax raises these for a file that is absent, that is not JSON, or that lacks a field.
_BAD_FILE = (FileNotFoundError, json.JSONDecodeError, UnicodeDecodeError, KeyError, AttributeError)
# TensorStore raises ValueError for everything. Its message starts with a status code, or with
# "Error" for bytes that it cannot decode. Orbax raises one for a wrong list of arrays.
_BAD_ARRAY = re.compile(
    "DATA_LOSS|NOT_FOUND|OUT_OF_RANGE|FAILED_PRECONDITION|Error (opening|reading) "
    "|.*(tree structures do not match|is not a valid KeyType)"
)
_SYSTEM_ERROR = re.compile(r"os_error_code='(\d+)'")


class WrongContent(Exception):
    """A checkpoint was read completely, but its content differs from what was saved."""


def other_cause(error: BaseException, folder: paths.Path) -> str | None:
    """Describes a cause other than damage for a failed read of the checkpoint in `folder`.

    It returns None if `error` shows damage and the system lets every file in `folder` be opened.
    """
    error = _root(error)
    is_bad_array = (
        isinstance(error, ValueError)
        and _BAD_ARRAY.match(str(error))
        and _error_number(error) in (None, errno.ENOENT)
    )
    if not (is_bad_array or isinstance(error, (WrongContent, *_BAD_FILE))):
        return explain(error)
    # Orbax also reports a file as absent when it lacks permission to look, or the look-up fails.
    return read_error(folder)


def read_error(path: paths.Path) -> str | None:
    """Describes the first system error on opening the files under `path`, or returns None.

    A file that is absent does not count as an error.
    """
    try:
        if not path.is_dir():
            with path.open("rb") as file:
                file.read(1)
            return None
        return next(filter(None, map(read_error, path.iterdir())), None)
    except FileNotFoundError:
        return None
    except OSError as error:
        return explain(error)


def explain(error: BaseException) -> str:
    """Describes the root cause of an error from Orbax or TensorStore in one short line."""
    error = _root(error)
    if number := _error_number(error):
        return os.strerror(number)
    return " ".join(str(error).split())[:200] or type(error).__name__


def _root(error: BaseException) -> BaseException:
    """Unwraps the error from TensorStore that Orbax has wrapped in a bare `Exception`."""
    while type(error) is Exception and (cause := error.__cause__ or error.__context__):
        error = cause
    return error


def _error_number(error: BaseException) -> int | None:
    """Returns the system's error number, if TensorStore has put one in the error's message."""
    match = _SYSTEM_ERROR.search(str(error))
    return int(match[1]) if match else None
