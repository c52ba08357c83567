"""Abstractive news summarization with Copy and Transform.

model = catjax.load()  # Or catjax.load("facebook/bart-large-cnn")
model.summarize(articles, keywords=["Jorge", "family visit"])

Each command is a function of the same name. docs/python.md describes them all.
"""

import importlib
from typing import TYPE_CHECKING, Any

from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.jobs.calibrate import calibrate
    from catjax.jobs.check import check
    from catjax.jobs.distill import distill
    from catjax.jobs.doctor import doctor
    from catjax.jobs.evaluate import evaluate
    from catjax.jobs.export import export
    from catjax.jobs.extract import extract
    from catjax.jobs.finetune import finetune
    from catjax.jobs.follow import follow
    from catjax.jobs.judge import judge
    from catjax.jobs.load import load
    from catjax.jobs.overlap import overlap
    from catjax.jobs.plan import plan
    from catjax.jobs.prepare import prepare
    from catjax.jobs.stats import stats
    from catjax.jobs.summarize import summarize
    from catjax.jobs.sweep import sweep
    from catjax.jobs.train import train
    from catjax.serving.server import serve

__all__ = [
    "CatjaxError",
    "calibrate",
    "check",
    "distill",
    "doctor",
    "evaluate",
    "export",
    "extract",
    "finetune",
    "follow",
    "judge",
    "load",
    "overlap",
    "plan",
    "prepare",
    "serve",
    "stats",
    "summarize",
    "sweep",
    "train",
]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Imports a job when it is first used, so that `import catjax` waits for no JAX."""
    if name not in __all__:
        raise AttributeError(f"module 'catjax' has no attribute '{name}'")
    from catjax.io.progress import root_logger_untouched

    module = "catjax.serving.server" if name == "serve" else f"catjax.jobs.{name}"
    with root_logger_untouched():
        return getattr(importlib.import_module(module), name)


def __dir__() -> list[str]:
    return __all__
