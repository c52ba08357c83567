"""Progress bars and notices, which show in a terminal and in a notebook, but not in a log file."""

import contextlib
import logging
import sys
from collections.abc import Iterator
from typing import Any

from tqdm import tqdm


def bar(*args: Any, hidden: bool = False, **options: Any) -> Any:
    """Returns a `tqdm` bar that appears once its job has taken a second."""
    is_watched = sys.stderr.isatty() or "ipykernel" in sys.modules
    options |= {"disable": hidden or not is_watched, "delay": 1}
    return tqdm(*args, **options)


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
