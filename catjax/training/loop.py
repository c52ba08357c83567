"""The training loop for all model families and objectives."""

import contextlib
import dataclasses
import logging
import math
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
from catjax.training.meter import Meter, check_finite, peak_flops
from catjax.training.optimizer import Budget, learning_rate
from catjax.training.step import Trainer, TrainState

log = logging.getLogger(__name__)

NumpyBatch = Mapping[str, np.ndarray]
#: A function that yields (weight, batch) for each validation batch. The weight applies to every
#: pair of article and summary in the batch.
Validation = Callable[[], Iterable[tuple[float, NumpyBatch]]]


@dataclasses.dataclass(frozen=True)
class Task:
    """The data and the callbacks that `train` needs. A batch holds only this host's pairs."""

    #: Takes a step, and returns the training batches from that step on.
    batches: Callable[[int], Iterator[NumpyBatch]]
    steps_per_epoch: float
    validation: Validation
    #: Whether validation weights the pairs by their style.
    weighs_styles: bool = False
    #: Computes further metrics to log at each validation, from parameters in the host's memory.
    extra_metrics: Callable[[Params], Metrics] = lambda params: {}
    #: Raises if another job has taken over the run's folder.
    check_claim: Callable[[], None] = lambda: None
    #: The steps to record in a profiler trace, counted from 0 at this start of the run.
    profile: range = range(0)
    #: The whole config, as Weights & Biases shows it.
    settings: Mapping[str, Any] | None = None


def train(
    trainer: Trainer,
    initial: Callable[[], Params],
    task: Task,
    config: TrainConfig,
    run: paths.Path,
) -> Progress:
    """Trains from the newest checkpoint in `run`, and returns the final progress.

    Only a run without a checkpoint calls `initial`, for its parameters at step 0.

    It logs, validates and saves as `config` says, and ends when the budget is spent or
    `train.patience` validations in a row bring no gain. On SIGTERM or Ctrl-C it saves a checkpoint,
    and then raises `SystemExit` or `KeyboardInterrupt`.
    """
    budget = Budget.of(config, task.steps_per_epoch)

    def budget_spent() -> float:
        return budget.spent(progress.step, progress.seconds)

    def is_over() -> bool:
        stops_early = progress.validations_since_best >= (config.patience or math.inf)
        return stops_early or budget_spent() == 1

    def write(report: Metrics, may_wait: bool = False) -> None:
        with hosts.fail_together():
            checkpoints.check()
            if metrics:
                task.check_claim()
                metrics.write(progress.step, report, may_wait)

    with contextlib.ExitStack() as stack:
        checkpoints = stack.enter_context(Checkpoints(run, config.keep_checkpoints))
        resumed = checkpoints.resume(trainer.state_shapes, task.steps_per_epoch)
        state, progress = resumed or (trainer.init(initial()), Progress())
        if progress.step:
            log.info("resuming from step %d", progress.step)
        if progress.past_early and budget_spent() < config.early_stage:
            log.info("the run has finished its early stage, and does not return to it")
        if task.weighs_styles and not progress.weighs_styles and progress.best_loss is not None:
            _revalidate(checkpoints, trainer, state, task, progress)
        progress.weighs_styles = task.weighs_styles
        with hosts.fail_together():
            metrics = hosts.is_first() and stack.enter_context(
                MetricsLog(run, progress.step, config.wandb_project, task.settings)
            )
        if config.validations and not progress.step:
            # This loss has no checkpoint, so it must not be recorded as the best.
            _validate(trainer, state, task, dataclasses.replace(progress), write)
        clock = stack.enter_context(Clock(progress.seconds, trainer.max_over_hosts))
        bar = stack.enter_context(_progress_bar(budget_spent()))
        trace = stack.enter_context(contextlib.ExitStack())
        batches, first, saved_at = task.batches(progress.step), progress.step, progress.seconds
        meter = Meter(peak_flops(jax.local_devices()[0]) * trainer.chips)

        while not is_over():
            if progress.step - first in task.profile[:1] and hosts.is_first():
                trace.enter_context(jax.profiler.trace(str(run / "tensorboard")))
            # Take one step. The share of the budget spent sets its learning rate and its stage.
            with meter.timing("input"):
                batch = next(batches)
            spent = budget_spent()
            rate = learning_rate(config, progress.step, spent)
            early = not progress.past_early and spent < config.early_stage
            state, results = trainer.train(state, trainer.place(batch), rate, early)
            progress.step, (progress.seconds, signal) = progress.step + 1, clock.read()
            meter.add(progress.step, results)
            if progress.step - first == task.profile.stop:
                jax.block_until_ready(results)
                trace.close()

            # Log, validate and save when due. The end of either stage is always validated.
            before, spent = spent, budget_spent()
            switching = early and spent >= config.early_stage
            progress.past_early = switching or not early
            validating = is_over() or switching or progress.step % config.validate_every == 0
            validating |= int(spent * config.validations) > int(before * config.validations)
            saving = validating or signal or progress.seconds - saved_at >= 60 * config.save_minutes
            if saving or progress.step % config.log_every == 0:
                report = meter.report() | {"train/learning_rate": rate, "seconds": progress.seconds}
                write(report, may_wait=not saving)
                bar.set_postfix_str(f"step {progress.step}, loss {report['train/loss']:.3f}", False)
            if saving:
                with meter.timing("pause"):
                    loss = _validate(trainer, state, task, progress, write) if validating else None
                    progress.finished, saved_at = is_over(), progress.seconds
                    checkpoints.save(state, progress, loss)
            if signal:
                log.warning("stopped at step %d; the same command resumes", progress.step)
                raise KeyboardInterrupt if signal == signals.SIGINT else SystemExit(128 + signal)
            bar.update(spent - bar.n)
    if budget_spent() < 1:
        log.info("stopped early: no gain in %d validations", config.patience)
    return progress


def _revalidate(
    checkpoints: Checkpoints, trainer: Trainer, state: TrainState, task: Task, progress: Progress
) -> None:
    """Validates the kept checkpoints again, so that their losses are comparable to later ones."""
    log.warning("validating the kept checkpoints again, now by train.style_weights")
    before = checkpoints.best_step()
    with hosts.fail_together():
        task.check_claim()
    losses = checkpoints.revalidate(state.params, lambda params: _losses(trainer, params, task)[0])
    progress.best_loss = min(losses.values(), default=None)
    if (best := checkpoints.best_step()) != before:
        progress.validations_since_best = sum(step > best for step in losses)


def _losses(trainer: Trainer, params: Params, task: Task) -> tuple[float, float]:
    """Returns the weighted means, per validation summary token, of the objective and the NLL."""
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
    """Validates the parameters, updates the best loss, logs the scores, and returns the loss."""
    objective, nll = _losses(trainer, state.params, task)
    loss = check_finite(objective, "validation loss", progress.step)
    if progress.best_loss is None or loss < progress.best_loss:
        progress.best_loss, progress.validations_since_best = loss, 0
    else:
        progress.validations_since_best += 1
    # Every host computes these same metrics, so that none waits for another and times out.
    report = {"validation/loss": nll, **task.extra_metrics(trainer.to_host(state.params))}
    if objective != nll:
        report["validation/objective"] = loss
    write(report)
    log.info("%s", headline(progress.step, report))
    return loss


def _progress_bar(spent: float) -> Any:
    layout = "training {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}"
    return progress_bar(total=1.0, initial=spent, bar_format=layout, hidden=not hosts.is_first())
