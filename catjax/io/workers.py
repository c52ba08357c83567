"""Worker processes that end with the process that started them, even if that is killed."""

import os
import threading
import time
from typing import Any

import joblib


def pool(count: int | None = None, **options: Any) -> joblib.Parallel:
    """Returns a `joblib.Parallel` of `count` processes, or of one for each core."""
    with joblib.parallel_config("loky", initializer=_watch, initargs=(os.getpid(),)):
        return joblib.Parallel(count or joblib.cpu_count(), **options)


def _watch(parent: int) -> None:
    """Starts a thread in a worker that ends the worker once the process `parent` is gone."""

    def exit_when_orphaned() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=exit_when_orphaned, daemon=True).start()
