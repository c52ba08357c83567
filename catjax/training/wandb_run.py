"""Sends a run's metrics, config and sample summaries to Weights & Biases, an optional extra."""

import contextlib
import html
import importlib.util
import uuid
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from catjax.errors import CatjaxError
from catjax.io import atomic, paths

_ID_FILE = "wandb-id"


def require() -> None:
    """Raises `CatjaxError` unless the wandb package is installed."""
    spec = importlib.util.find_spec("wandb")
    if not (spec and spec.origin):  # Its own folder of logs, wandb/, is found without an origin.
        raise CatjaxError('train.wandb_project needs Weights & Biases: pip install ".[wandb]"')


@contextlib.contextmanager
def open_run(
    project: str, run: paths.Path, config: Mapping[str, Any], resumes: bool
) -> Iterator[Callable[[int, Mapping[str, Any]], None]]:
    """Starts or continues the W&B run of the folder `run`, and yields a function that logs a step.

    The account, the server and offline mode come from W&B's own settings and variables.
    """
    require()
    import wandb

    if not (resumes and (run / _ID_FILE).exists()):
        with atomic.new_file(run / _ID_FILE) as file:
            file.write(uuid.uuid4().hex)
    try:
        opened = wandb.init(
            project=project,
            id=(run / _ID_FILE).read_text().strip(),
            resume="allow",
            name="/".join(paths.absolute(run).parts[-2:]),
            dir=str(run) if paths.is_local(run) else None,
            config=dict(config),
            reinit="create_new",
            settings=wandb.Settings(console="off"),
        )
    except (wandb.Error, ValueError) as error:
        raise CatjaxError(
            f"cannot log to the Weights & Biases project {project} ({error}). Run `wandb login`, "
            "or set WANDB_MODE=offline"
        ) from None

    def write(step: int, metrics: Mapping[str, Any]) -> None:
        row: dict[str, Any] = {"step": step, **metrics}
        for name, texts in metrics.items():
            if isinstance(texts, list):
                page = "".join(f"<pre>{html.escape(text)}</pre>" for text in texts)
                row[name] = wandb.Html(page, data_is_not_path=True)
        opened.log(row)

    status = 1
    try:
        # W&B's own step cannot go back, as that of a resumed run does.
        opened.define_metric("*", step_metric="step")
        yield write
        status = 0
    finally:
        opened.finish(status)
