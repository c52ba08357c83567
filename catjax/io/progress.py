"""Progress bars and notices. In a log file, a bar is a plain line now and then."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm

log = logging.getLogger(__name__)

_SECONDS_BETWEEN_LINES = 30


def bar(*args: Any, hidden: bool = False, **options: Any) -> Any:
    """Returns a `tqdm` bar that appears once its job has taken a second, or 30 in a log file."""
    options |= {"disable": hidden, "delay": 1}
    if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
        options |= dict.fromkeys(("delay", "mininterval", "maxinterval"), _SECONDS_BETWEEN_LINES)
        options |= {"file": _Lines(), "miniters": 0, "position": 0}
    return tqdm(*args, **options)


class _Lines:
    """A file-like object that logs each state of a bar as a line."""

    def write(self, text: str) -> None:
        if line := text.strip():
            log.info("%s", line)


class Notices(logging.Handler):
    """Prints log records above any progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        prefix = "notice: " if record.levelno >= logging.WARNING else ""
        tqdm.write(prefix + record.getMessage(), file=sys.stderr)


@contextlib.contextmanager
def root_logger_untouched() -> Iterator[None]:
    """Keeps Orbax from setting up logging, which it does whenever the root has no handler."""
    logging.root.addHandler(placeholder := logging.NullHandler())
    try:
        yield
    finally:
        logging.root.removeHandler(placeholder)
