"""Records the notices that are logged during an evaluation, for its report."""

import contextlib
import contextvars
import logging
from collections.abc import Iterator

_RECORDED = contextvars.ContextVar[list[str]]("notices")


class _Recorder(logging.Handler):
    """Keeps the warnings of its own evaluation, and not those of one in another thread."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if _RECORDED.get(None) is self.messages:
            self.messages.append(record.getMessage())


@contextlib.contextmanager
def recording() -> Iterator[None]:
    """Records the notices of a block or of a decorated function."""
    log, recorder = logging.getLogger("catjax"), _Recorder()
    token = _RECORDED.set(recorder.messages)
    log.addHandler(recorder)
    try:
        yield
    finally:
        log.removeHandler(recorder)
        _RECORDED.reset(token)


def recorded() -> list[str]:
    """Returns the notices of the current recording, in order and without repeats."""
    return list(dict.fromkeys(_RECORDED.get([])))
