"""Records the notices that are logged during an evaluation, for its report."""

import contextlib
import contextvars
import logging
from collections.abc import Iterator

_RECORDED = contextvars.ContextVar[list[str]]("notices")


class _Recorder(logging.Handler):
    """Adds each warning to the recording of the thread that logs it, if there is one."""

    def emit(self, record: logging.LogRecord) -> None:
        _RECORDED.get([]).append(record.getMessage())


@contextlib.contextmanager
def recording() -> Iterator[None]:
    """Records the notices of a block or of a decorated function."""
    log, recorder = logging.getLogger("catjax"), _Recorder(logging.WARNING)
    token = _RECORDED.set([])
    log.addHandler(recorder)
    try:
        yield
    finally:
        log.removeHandler(recorder)
        _RECORDED.reset(token)


def recorded() -> list[str]:
    """Returns the notices of the current recording, in order and without repeats."""
    return list(dict.fromkeys(_RECORDED.get([])))
