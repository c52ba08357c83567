"""Logs a run's metrics as JSON Lines, for TensorBoard and W&B, and measures its embeddings."""

import contextlib
import json
import textwrap
import time
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
from tensorboardX import summary
from tensorboardX.event_file_writer import EventsWriter
from tensorboardX.proto.event_pb2 import Event, SessionLog

from catjax.io import atomic, paths
from catjax.io.mirror import open_mirror
from catjax.training import wandb_run

#: Logged values by name. A value is a number, or a list of sample summaries.
Metrics = Mapping[str, float | list[str]]

FILE = "metrics.jsonl"
# Deferred lines are uploaded to a bucket at this interval, since an upload blocks training.
_UPLOAD_SECONDS = 60
# Checking Property 1 is quadratic in the vocabulary's size, so a larger one is sampled.
_ALL_TOKENS, _SAMPLED_TOKENS = 16_384, 512


class MetricsLog(contextlib.AbstractContextManager["MetricsLog"]):
    """Appends metrics to metrics.jsonl and to TensorBoard's event files in a folder."""

    def __init__(
        self,
        run: paths.Path,
        resumed_at: int,
        wandb_project: str | None = None,
        config: Mapping[str, Any] | None = None,
    ) -> None:
        """Opens the log, and drops what it has after step `resumed_at`, which will be repeated.

        With `wandb_project`, it also sends the metrics and `config` to Weights & Biases.
        """
        lines = _whole_lines(run / FILE) if resumed_at else []
        with contextlib.ExitStack() as stack:
            self._mirror = stack.enter_context(open_mirror(run))
            folder = self._mirror.folder
            with atomic.new_file(folder / FILE) as file:
                file.writelines(line for line in lines if json.loads(line)["step"] <= resumed_at)
            # SummaryWriter's thread exits on a full disk, which blocks its caller.
            (folder / "tensorboard").mkdir(exist_ok=True)
            self._board = EventsWriter(f"{folder}/tensorboard/events", f".{resumed_at}")
            stack.callback(self._board.close)
            self._add_event(resumed_at + 1, session_log=SessionLog(status=SessionLog.START))
            self._board.flush()
            self._upload()
            self._wandb, self._to_wandb = stack.enter_context(contextlib.ExitStack()), None
            if wandb_project:
                opened = wandb_run.open_run(wandb_project, run, config or {}, resumed_at > 0)
                self._to_wandb = self._wandb.enter_context(opened)
            self._stack = stack.pop_all()

    def __exit__(self, *error: Any) -> None:
        with paths.naming(self._mirror.folder), self._stack:
            self._upload()
            self._wandb.__exit__(*error)  # It marks its run as failed if there is an error.

    def write(self, step: int, metrics: Metrics, may_wait: bool = False) -> None:
        """Logs the metrics of one step as one line, and as TensorBoard scalars and texts.

        With `may_wait`, a bucket may get them up to a minute later. Metrics that a checkpoint
        follows must not wait, or a kill would leave a gap that the resumed run does not fill.
        """
        with paths.naming(self._mirror.folder):
            for name, value in metrics.items():
                if isinstance(value, list):
                    # Indented, so that TensorBoard shows the text and does not read it as Markdown.
                    entry = summary.text(name, textwrap.indent("\n\n".join(value), "    "))
                else:
                    entry = summary.scalar(name, value)
                self._add_event(step, summary=entry)
            with (self._mirror.folder / FILE).open("a") as file:
                file.write(json.dumps({"step": step, **metrics}) + "\n")
            self._board.flush()
            if not may_wait or time.monotonic() - self._uploaded_at >= _UPLOAD_SECONDS:
                self._upload()
        if self._to_wandb:
            self._to_wandb(step, metrics)

    def _add_event(self, step: int, **content: object) -> None:
        self._board.write_event(Event(wall_time=time.time(), step=step, **content))

    def _upload(self) -> None:
        self._mirror.upload()
        self._uploaded_at = time.monotonic()


def last_step(run: paths.Path) -> int:
    """Returns the highest step in the folder's metrics.jsonl, or 0 if it has none."""
    return max((json.loads(line)["step"] for line in _whole_lines(run / FILE)), default=0)


def _whole_lines(file: paths.Path) -> list[str]:
    """Reads the file's lines, without a last one that a killed job left unfinished."""
    text = file.read_text() if file.exists() else ""
    return [line for line in text.splitlines(keepends=True) if line.endswith("\n")]


def headline(step: int, metrics: Metrics) -> str:
    """Formats a step's validation scores as one line for the terminal."""
    figures = [
        f"{name.removeprefix('validation/')} {value:.3f}"
        for name, value in metrics.items()
        if name.startswith("validation/") and isinstance(value, float)
    ]
    return f"step {step}, validation: {', '.join(figures)}"


@jax.jit
def embedding_metrics(inputs_VxD: jax.Array, outputs_VxD: jax.Array) -> dict[str, jax.Array]:
    """Measures the embeddings' norms, and the share of tokens for which Property 1 holds.

    Property 1 (the CaT paper, section 3.2.1, equation 1) says that a token's input embedding, put
    through the output projection, gives that token the highest logit. The model needs it to copy
    the token. Both tables have a row for each token of the vocabulary.
    """
    size = len(inputs_VxD)
    tokens_N = jnp.arange(0, size, 1 if size <= _ALL_TOKENS else size // _SAMPLED_TOKENS)
    selected_N = jax.lax.map(
        lambda e: jnp.argmax(jnp.dot(outputs_VxD, e, precision="highest")),
        inputs_VxD[tokens_N],
        batch_size=512,
    )
    norms_V = jnp.linalg.norm(inputs_VxD, axis=-1)
    return {
        "embedding/property_1": jnp.mean(selected_N == tokens_N),
        "embedding/norm_min": norms_V.min(),
        "embedding/norm_median": jnp.median(norms_V),
        "embedding/norm_max": norms_V.max(),
        # A pretrained table may have a row of zeros, for padding.
        "embedding/norm_spread": norms_V.max() / norms_V.min(where=norms_V > 0, initial=jnp.inf),
    }
