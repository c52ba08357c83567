"""The one exception that users are meant to see."""

import contextlib
from collections.abc import Iterator


class CatjaxError(ValueError):
    """Bad input or a failed run. The message names the cause; the command line prints only that."""


@contextlib.contextmanager
def naming_files() -> Iterator[None]:
    """Turns the error of a missing or unreadable file into a `CatjaxError`. It also decorates."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CatjaxError(str(error)) from error
