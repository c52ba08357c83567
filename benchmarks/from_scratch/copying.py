"""Trains the paper's architecture beside one with the copy path, and plots how each learns to copy.

Everything is kept in --out, so a stopped command resumes. docs/benchmarks.md has the method.
"""

import argparse
import json
import pathlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from benchmarks.from_scratch import grid
from catjax.data.batches import Batch, Batches
from catjax.data.folder import DataFolder
from catjax.io import paths
from catjax.models.build import build
from catjax.models.families import load_config
from catjax.training.checkpoints import Checkpoints
from catjax.training.run import Run

_MODELS = {"cat-cpu-paper": "The paper's architecture", "cat-cpu": "With the copy path"}
_PAIRS = 256
_CONTEXT = 2  # A token continues a copied span if the article has it after the same two tokens.


def config(name: str, minutes: float) -> dict[str, Any]:
    """Returns a config with the named model, and training settings that are the same for both.

    The learning rate is constant, as in the paper, so equal steps are comparable at any speed.
    """
    found = grid.base_config() | {"model": load_config(name).to_dict()["model"]}
    found["train"] |= {"minutes": minutes, "learning_rate": 1e-3, "decay": "constant"}
    found["train"] |= {"validate_every": 1000, "validation_pairs": 128, "keep_checkpoints": 1000}
    return found


def continues_copy(batch: Batch) -> np.ndarray:
    """Returns, in the shape BxT, which tokens of the summaries continue a span of the article."""
    found = np.zeros(batch["summary_BxT"].shape, bool)
    for row, (article, summary) in enumerate(zip(*_unpadded(batch), strict=True)):
        spans = set(_ngrams(article))
        found[row, _CONTEXT : len(summary)] = [span in spans for span in _ngrams(summary)]
    return found


def _unpadded(batch: Batch) -> Iterator[list[list[int]]]:
    for part, shape in ("article", "BxS"), ("summary", "BxT"):
        rows = zip(batch[f"{part}_{shape}"], batch[f"{part}_lengths_B"], strict=True)
        yield [ids[:length].tolist() for ids, length in rows]


def _ngrams(ids: list[int]) -> Iterator[tuple[int, ...]]:
    return zip(*(ids[i:] for i in range(_CONTEXT + 1)), strict=False)


def measure(folder: pathlib.Path, data: DataFolder) -> list[dict[str, float]]:
    """Returns each checkpoint's validation loss, and its accuracy on tokens that continue a copy.

    "swapped" is that accuracy when the model reads another pair's article, which shows how much of
    it needs no copying. The results are kept in the run's folder.
    """
    run, file = Run.load(paths.path(folder)), folder / "copying.json"
    model = build(run.config.model, run.vocabulary.spec)
    pairs = Batches(data.validation.open(), run.config.train, data.config)
    batches = list(pairs.one_pass(most=_PAIRS))
    copied = [continues_copy(batch) for batch in batches]

    @jax.jit
    def predict(params: Any, batch: Batch) -> tuple[jax.Array, jax.Array]:
        found: Any = model.apply({"params": params}, batch, method="predict")
        right = found.logits_BxTxV.argmax(-1) == batch["summary_BxT"]
        return found.nll_BxT.sum(where=found.real_BxT), right

    def scores(params: Any, shift: int) -> tuple[float, float]:
        loss = right = 0.0
        for batch, mask in zip(batches, copied, strict=True):
            articles = {k: np.roll(x, shift, 0) for k, x in batch.items() if "article" in k}
            nll, is_right = jax.device_get(predict(params, batch | articles))
            loss, right = loss + float(nll), right + float(is_right[mask].sum())
        tokens = sum(int(batch["summary_lengths_B"].sum()) for batch in batches)
        return loss / tokens, 100 * right / sum(int(mask.sum()) for mask in copied)

    rows = json.loads(file.read_text()) if file.exists() else []
    with Checkpoints(run.path) as checkpoints:
        for step in sorted({*checkpoints.steps()} - {row["step"] for row in rows}):
            params, _ = checkpoints.params(run.param_shapes(), step)
            (loss, accuracy), (_, swapped) = scores(params, 0), scores(params, 1)
            rows.append({"step": step, "loss": loss, "accuracy": accuracy, "swapped": swapped})
    file.write_text(json.dumps(rows))
    return rows


def plot(curves: dict[str, list[dict[str, float]]], file: pathlib.Path) -> None:
    """Draws the accuracy on copied tokens and the validation loss against the training step."""
    from matplotlib.figure import Figure

    figure = Figure((9, 3.4), layout="constrained")
    left, right = figure.subplots(1, 2)
    for label, rows in curves.items():
        steps, loss, accuracy, swapped = zip(*(row.values() for row in rows), strict=True)
        [line] = left.plot(steps, accuracy, label=label)
        left.plot(steps, swapped, ":", color=line.get_color())
        right.plot(steps, loss, label=label)
    left.set(xlabel="Step", ylabel="Accuracy on copied tokens (%)", ylim=(0, 100))
    left.set_title("Dotted: reading another article", fontsize="medium")
    right.set(xlabel="Step", ylabel="Validation loss")
    right.legend(frameon=False)
    figure.savefig(file, dpi=100)


def main() -> None:
    """Trains both models, writes the plot, and prints their scores on the test set."""
    parser = argparse.ArgumentParser(description=__doc__)
    grid.add_arguments(parser, "runs/copying")
    parser.add_argument("--minutes", type=float, default=120, help="of training, for each model")
    args = parser.parse_args()
    cells = grid.Grid(args)
    cells.prepare("pieces", grid.base_config())
    cells.map(lambda name: cells.train(name, config(name, args.minutes), "pieces"), _MODELS)
    data = DataFolder(paths.path(args.out / "data/pieces"))
    curves = {label: measure(args.out / "runs" / name, data) for name, label in _MODELS.items()}
    plot(curves, args.out / "copying.png")
    rows = cells.map(lambda name: cells.decode(name, "bullets", []), _MODELS)
    cells.evaluate("copying", "bullets", [*rows, "lead-3"], "--analyze")


if __name__ == "__main__":
    main()
