"""The one training loop."""

import contextlib
import dataclasses
import logging
import signal as signals
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from catjax.config import TrainConfig
from catjax.io import paths
from catjax.io.progress import bar as progress_bar
from catjax.models.interface import Params
from catjax.training import hosts
from catjax.training.checkpoints import Checkpoints, Progress
from catjax.training.clock import Clock
from catjax.training.logs import Metrics, MetricsLog, headline
from catjax.training.meter import Meter, finite, peak_flops
from catjax.training.optimizer import Budget, learning_rate
from catjax.training.step import Trainer, TrainState

log = logging.getLogger(__name__)

NumpyBatch = Mapping[str, np.ndarray]
#: Gives the validation batches, each after the weight of its pairs.
Validation = Callable[[], Iterable[tuple[float, NumpyBatch]]]


@dataclasses.dataclass(frozen=True)
class Task:
    """What to learn from, and how to tell how it goes. Batches hold this host's rows."""

    #: Batches from the given step on.
    batches: Callable[[int], Iterator[NumpyBatch]]
    steps_per_epoch: float
    validation: Validation
    #: Whether validation weighs the pairs by their style, which catjax 0.1.0 never did.
    weighs_styles: bool = False
    #: More to log at each validation, from parameters in the host's memory.
    assess: Callable[[Params], Metrics] = lambda params: {}
    #: Raises if the run's folder is no longer this job's to write.
    check_claim: Callable[[], None] = lambda: None
    #: The config that the run began with. It tells the stage of a checkpoint that records none.
    first_config: TrainConfig | None = None
    #: Steps after the start, counted from 0, of which to record a profiler trace.
    profile: range = range(0)


def train(
    trainer: Trainer, params: Params, task: Task, config: TrainConfig, run: paths.Path
) -> Progress:
    """Trains from `params`, or from the run's newest checkpoint, until the budget is spent."""
    budget = Budget.of(config, task.steps_per_epoch)

    def is_over() -> bool:
        return _is_impatient(progress, config) or budget.spent(progress.step, progress.seconds) == 1

    def write(report: Metrics) -> None:
        with hosts.together():
            checkpoints.check()
            if metrics:
                task.check_claim()
                metrics.write(progress.step, report)

    with contextlib.ExitStack() as stack:
        checkpoints = stack.enter_context(Checkpoints(run, config.keep_checkpoints))
        state, progress = checkpoints.resume(trainer.init(params))
        if progress.step:
            log.info("resuming from step %d", progress.step)
        if progress.past_early is None:
            then = task.first_config or config
            progress.past_early = _was_past_early(progress, then, task.steps_per_epoch)
        if (
            progress.past_early
            and budget.spent(progress.step, progress.seconds) < config.early_stage
        ):
            log.info("the run has finished its early stage, and does not return to it")
        if task.weighs_styles and not progress.weighs_styles and progress.best_loss is not None:
            _rank_again(checkpoints, trainer, state, task, progress)
        progress.weighs_styles = task.weighs_styles
        with hosts.together():
            metrics = hosts.is_first() and stack.enter_context(MetricsLog(run, progress.step))
        clock = stack.enter_context(Clock(progress.seconds, trainer.largest))
        bar = stack.enter_context(_progress_bar(budget.spent(progress.step, progress.seconds)))
        trace = stack.enter_context(contextlib.ExitStack())
        batches, first, saved_at = task.batches(progress.step), progress.step, progress.seconds
        meter = Meter(peak_flops(jax.local_devices()[0]) * trainer.chips)

        while not is_over():
            if progress.step - first in task.profile[:1] and hosts.is_first():
                trace.enter_context(jax.profiler.trace(str(run / "tensorboard")))
            with meter.waiting_for_input():
                batch = next(batches)
            spent = budget.spent(progress.step, progress.seconds)
            rate = learning_rate(config, progress.step, spent)
            early = not progress.past_early and spent < config.early_stage
            state, results = trainer.train(state, trainer.place(batch), rate, early)
            progress.step, (progress.seconds, signal) = progress.step + 1, clock.read()
            meter.add(progress.step, results)
            if progress.step - first == task.profile.stop:
                jax.block_until_ready(results)
                trace.close()

            spent = budget.spent(progress.step, progress.seconds)
            switching = early and spent >= config.early_stage
            progress.past_early = switching or not early
            validating = is_over() or switching or progress.step % config.validate_every == 0
            saving = validating or signal or progress.seconds - saved_at >= 60 * config.save_minutes
            if saving or progress.step % config.log_every == 0:
                report = meter.report() | {"train/learning_rate": rate, "seconds": progress.seconds}
                write(report)
                bar.set_postfix_str(f"step {progress.step}, loss {report['train/loss']:.3f}", False)
            if saving:
                with meter.paused():
                    loss = _validate(trainer, state, task, progress, write) if validating else None
                    progress.finished, saved_at = is_over(), progress.seconds
                    checkpoints.save(state, progress, loss)
            if signal:
                log.warning("stopped at step %d; the same command resumes", progress.step)
                raise KeyboardInterrupt if signal == signals.SIGINT else SystemExit(128 + signal)
            bar.update(spent - bar.n)
    if budget.spent(progress.step, progress.seconds) < 1:
        log.info("stopped early: no gain in %d validations", config.patience)
    return progress


def _was_past_early(progress: Progress, then: TrainConfig, steps_per_epoch: float) -> bool:
    """Whether a checkpoint that was written under the budget `then` lies past the early stage."""
    if progress.finished and not _is_impatient(progress, then):  # Then it spent its whole budget.
        return True
    if not (then.steps or then.epochs or then.minutes):  # The last start was refused for that.
        return False
    spent = Budget.of(then, steps_per_epoch).spent(progress.step, progress.seconds)
    return spent >= then.early_stage


def _is_impatient(progress: Progress, config: TrainConfig) -> bool:
    return config.patience is not None and progress.validations_since_best >= config.patience


def _rank_again(
    checkpoints: Checkpoints, trainer: Trainer, state: TrainState, task: Task, progress: Progress
) -> None:
    """Validates the kept checkpoints again, so that their losses compare with those to come."""
    log.warning("validating the kept checkpoints again, now by train.style_weights")
    before = checkpoints.best_step()
    with hosts.together():
        task.check_claim()
    losses = checkpoints.rank_again(state.params, lambda params: _losses(trainer, params, task)[0])
    progress.best_loss = min(losses.values(), default=None)
    if (best := checkpoints.best_step()) != before:
        progress.validations_since_best = sum(step > best for step in losses)


def _losses(trainer: Trainer, params: Params, task: Task) -> tuple[float, float]:
    """The objective and the negative log-likelihood, per summary token of the validation pairs."""
    weights, sums = [], []
    for weight, batch in task.validation():
        weights.append([weight])
        sums.append(trainer.evaluate(params, trainer.place(batch)))
    objective, nll, tokens = (np.array(jax.device_get(sums), np.float64) * weights).sum(axis=0)
    return float(objective / tokens), float(nll / tokens)


def _validate(
    trainer: Trainer,
    state: TrainState,
    task: Task,
    progress: Progress,
    write: Callable[[Metrics], None],
) -> float:
    objective, nll = _losses(trainer, state.params, task)
    loss = finite(objective, "validation loss", progress.step)
    if progress.best_loss is None or loss < progress.best_loss:
        progress.best_loss, progress.validations_since_best = loss, 0
    else:
        progress.validations_since_best += 1
    # Every host does this same work, so none waits long enough for a timeout.
    report = {"validation/loss": nll, **task.assess(trainer.to_host(state.params))}
    if objective != nll:
        report["validation/objective"] = loss
    write(report)
    log.info("%s", headline(progress.step, report))
    return loss


def _progress_bar(spent: float) -> Any:
    layout = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    return progress_bar(total=1.0, initial=spent, bar_format=layout, hidden=not hosts.is_first())
