"""Progress bars and notices, which show in a terminal and in a notebook, but not in a log file."""

import logging
import sys
from typing import Any

from tqdm.auto import tqdm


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
