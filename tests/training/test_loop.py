"""The loop, on a model of one number, so that every outcome is known in advance."""

import builtins
import dataclasses
import errno
import itertools
import json
import os
import shutil
import signal
import time

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax import linen as nn

from catjax.config import ModelConfig, TrainConfig
from catjax.errors import CatjaxError
from catjax.io import atomic, paths
from catjax.io.mirror import Mirror
from catjax.models.interface import Model, Prediction
from catjax.training import checkpoints, lock, loop
from catjax.training.checkpoints import Checkpoints
from catjax.training.logs import last_step
from catjax.training.step import Trainer, TrainState

START = {"x": np.zeros(1, np.float32)}
CONFIG = TrainConfig(batch_size=8, learning_rate=0.1, steps=12, validate_every=2, log_every=1)


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr("catjax.training.checkpoints._PAUSES", (0, 0))


class Point(Model):
    @nn.compact
    def predict(self, batch, train, early):
        x = self.param("x", nn.initializers.zeros, 1)
        distance = jnp.sum((nn.Dropout(0.01)(jnp.tile(x, 8), not train) - batch["target"]) ** 2)
        return Prediction(distance + 1000 * early, True)  # So the log shows the stage.


def batch(target):
    ones = np.ones(8, np.int32)
    return {"target": target * ones, "summary_lengths_B": ones, "article_lengths_B": ones}


def train(run, target=lambda n: 100.0 + n, task=None, **changes):
    """x climbs by about 0.1 a step, and validates best at 0.4."""
    config = dataclasses.replace(CONFIG, **changes)
    task = {"validation": lambda: [(1.0, batch(0.4))]} | (task or {})
    task = loop.Task(lambda start: (batch(target(n)) for n in itertools.count(start)), 5, **task)
    trainer = Trainer(Point(ModelConfig(), None), START, config, jax.devices())
    return loop.train(trainer, lambda: START, task, config, paths.path(run))


def saved(run, step=None):
    with Checkpoints(paths.path(run)) as checkpoints:
        step = step or checkpoints.best_step()
        params, _ = checkpoints.params(START, step)
    return step, float(params["x"][0])


def kept(run):
    return sorted(int(path.name) for path in (run / "checkpoints").iterdir())


def test_the_best_and_the_newest_checkpoints_are_kept(tmp_path, use_devices):
    train(tmp_path, steps=6)
    use_devices(8)
    train(tmp_path)
    assert kept(tmp_path) == [4, 10, 12]
    assert saved(tmp_path) == (4, pytest.approx(0.4, abs=0.02))
    with pytest.raises(CatjaxError, match=r"no step 5; it has \[4, 10, 12\]"):
        saved(tmp_path, 5)


def test_early_stopping_holds_when_the_run_is_started_again(tmp_path):
    assert [train(tmp_path, patience=2).step for _ in range(2)] == [8, 8]


def test_budgets_in_epochs_and_minutes(tmp_path):
    assert train(tmp_path / "a", epochs=0.6).step == 3
    assert train(tmp_path / "b", minutes=1e-9).step == 1
    assert kept(tmp_path / "b") == [1]


@pytest.mark.parametrize("generator", [None, "rbg"])
def test_a_run_stopped_by_sigterm_resumes_to_the_same_end(tmp_path, generator):
    def preempted(n):
        if n == 6:
            signal.raise_signal(signal.SIGTERM)
        return 100.0 + n

    with pytest.raises(SystemExit, match="143"):
        train(tmp_path / "broken", preempted, dropout_generator=generator)
    assert (kept(tmp_path / "broken")[-1], saved(tmp_path / "broken")[0]) == (7, 4)
    train(tmp_path / "broken", dropout_generator=generator)
    train(tmp_path / "whole", dropout_generator=generator)
    assert saved(tmp_path / "broken", 12) == saved(tmp_path / "whole", 12)


def test_a_resumed_run_holds_one_state_and_builds_no_other(tmp_path, monkeypatch):
    held, restore = [], Checkpoints._restore

    def watched(self, step, targets):
        held.extend(x for x in jax.tree.leaves(targets) if isinstance(x, jax.Array))
        return restore(self, step, targets)

    train(tmp_path, steps=2)
    monkeypatch.setattr(Checkpoints, "_restore", watched)
    monkeypatch.delattr(Trainer, "init")
    assert (train(tmp_path, steps=3).step, held) == (3, [])


@pytest.mark.parametrize("types", [(jnp.float32, jnp.bfloat16), (jnp.bfloat16, jnp.float32)])
def test_weights_are_restored_in_another_type_than_they_were_saved_in(tmp_path, types):
    old, new = (TrainState(jnp.int32(1), {"x": jnp.full(2, 0.3, t)}, [jnp.ones(2)]) for t in types)
    with Checkpoints(paths.path(tmp_path), 1) as opened:
        opened.save(old, checkpoints.Progress(1, past_early=True), 0.0)
    shapes = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=x.sharding), new
    )
    with Checkpoints(paths.path(tmp_path), 1) as opened:
        x = opened.resume(shapes, 5)[0].params["x"]
    assert (x.dtype, x.tolist()) == (types[1], [0.30078125] * 2)


def test_a_non_finite_loss_stops_the_run_and_spares_the_checkpoints(tmp_path):
    with pytest.raises(CatjaxError, match=r"not finite .nan. at step 6"):
        train(tmp_path, lambda n: np.nan if n == 5 else 100.0)
    assert kept(tmp_path) == [2, 4]
    assert saved(tmp_path)[1] == pytest.approx(0.4, abs=0.02)

    train(tmp_path)
    assert [row["step"] for row in rows(tmp_path) if "train/loss" in row] == list(range(1, 13))


def rows(run):
    return [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]


def early_steps(run):
    """For a run whose target is 0, where the loss is small but for the early stage's mark."""
    return [row["step"] for row in rows(run) if row.get("train/loss", 0) > 100]


def as_the_release_wrote(run, **budget):
    first = vars(CONFIG) | budget
    (run / "manifest.json").write_text(json.dumps({"first_budget": first}))
    for file in run.glob("checkpoints/*/progress/metadata"):
        progress = json.loads(file.read_text())
        del progress["past_early"], progress["weighs_styles"]
        file.write_text(json.dumps(progress))


@pytest.mark.parametrize(
    ("first", "raised", "early"),
    [
        ({"steps": 4}, {"steps": 8}, [1, 2]),
        ({"steps": None, "epochs": 0.8}, {"steps": None, "epochs": 1.6}, [1, 2]),
        ({"minutes": 1e-9}, {"steps": 4, "minutes": 1e6}, [1]),
    ],
    ids=["steps", "epochs", "minutes"],
)
@pytest.mark.parametrize("released", [False, True], ids=["new", "released"])
def test_a_raised_budget_does_not_bring_the_early_stage_back(
    tmp_path, first, raised, early, released
):
    options = {"target": lambda n: 0.0, "validate_every": 100}
    ended = train(tmp_path, early_stage=0.5, **options, **first).step
    if released:
        as_the_release_wrote(tmp_path, early_stage=0.5, **first)
    assert train(tmp_path, early_stage=0.9, **options, **raised).step > ended
    assert early_steps(tmp_path) == early


@pytest.mark.parametrize(("stop", "early"), [(1, [1, 2, 3, 4]), (3, [1, 2])])
@pytest.mark.parametrize("released", [False, True], ids=["new", "released"])
def test_a_stopped_run_keeps_its_stage_under_a_raised_budget(tmp_path, stop, early, released):
    def preempted(n):
        if n + 1 == stop:
            signal.raise_signal(signal.SIGTERM)
        return 0.0

    with pytest.raises(SystemExit):
        train(tmp_path, preempted, steps=4, early_stage=0.5, validate_every=100)
    if released:
        as_the_release_wrote(tmp_path, steps=4, early_stage=0.5)
    train(tmp_path, lambda n: 0.0, steps=8, early_stage=0.5, validate_every=100)
    assert early_steps(tmp_path) == early


def test_losses_from_before_styles_were_weighed_do_not_choose_the_best(tmp_path):
    """The old validation was best at step 4, with a loss that the new one never gets under."""
    train(tmp_path, steps=6)
    as_the_release_wrote(tmp_path)
    weighed = {"validation": lambda: [(3, batch(0.4)), (1, batch(2.0))], "weighs_styles": True}
    train(tmp_path, steps=6, task=weighed)
    assert saved(tmp_path)[0] == 6
    progress = train(tmp_path, task=weighed, patience=2)
    assert saved(tmp_path) == (8, pytest.approx((3 * 0.4 + 2.0) / 4, abs=0.02))
    assert (progress.step, progress.best_loss) == (12, pytest.approx(0.48, abs=0.01))


def test_the_clock_saves_between_validations(tmp_path):
    train(tmp_path, steps=5, validate_every=100, save_minutes=1e-9, keep_checkpoints=3)
    assert kept(tmp_path) == [3, 4, 5]
    with Checkpoints(paths.path(tmp_path)) as checkpoints:
        mean = checkpoints.average(START, [3, 4, 5])["x"][0]
        assert [checkpoints.params(START, n)[1].finished for n in (4, 5)] == [False, True]
    assert mean == pytest.approx(np.mean([saved(tmp_path, n)[1] for n in (3, 4, 5)]))


def test_logs_are_uploaded_before_each_save_and_not_at_every_line(tmp_path, monkeypatch):
    uploads = []
    monkeypatch.setattr("catjax.training.logs._UPLOAD_SECONDS", float("inf"))
    monkeypatch.setattr(Mirror, "upload", lambda self: uploads.append(last_step(self.folder)))
    train(tmp_path, steps=5, validate_every=100, save_minutes=1e-9)
    train(tmp_path, steps=12, validate_every=4)
    assert sorted(set(uploads)) == [0, 1, 2, 3, 4, 5, 8, 12]


def test_waiting_for_input_is_logged_and_a_trace_is_recorded(tmp_path):
    train(tmp_path, lambda n: time.sleep(0.01) or 1.0, steps=3, task={"profile": range(1, 2)})
    row = rows(tmp_path)[0]  # A step has 16 tokens, which turns the share into seconds.
    assert row["train/input_wait"] < 1
    assert row["train/input_wait"] * 16 / row["train/tokens_per_second"] >= 0.01
    assert list(tmp_path.glob("tensorboard/plugins/profile/*/*.xplane.pb"))


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    train(run := tmp_path_factory.mktemp("finished"), steps=4)
    return run


@pytest.mark.parametrize(
    ("files", "damage"),
    [
        ("**/*", lambda content: b""),
        ("params/**/d/*", lambda content: content[: len(content) // 2]),
        ("params/manifest.ocdbt", lambda content: content[:20] + bytes(len(content) - 20)),
        ("params/_METADATA", lambda content: content.replace(b'"x"', b'"y"')),
        ("progress/*", lambda content: content.replace(b'"params": ', b'"params": 1')),
    ],
    ids=["emptied", "cut", "zeroed", "renamed", "other numbers"],
)
def test_the_checkpoint_before_a_damaged_one_takes_its_place(finished, tmp_path, files, damage):
    run = shutil.copytree(finished, tmp_path / "run")
    for file in filter(lambda file: file.is_file(), run.glob(f"checkpoints/4/{files}")):
        file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(CatjaxError, match="4 cannot be read"):
        saved(run, 4)
    train(run, steps=4)
    assert saved(run, 4) == saved(finished, 4)
    assert len(list(run.glob("damaged-4-*/params"))) == 1


def failing(monkeypatch, error, times):
    """Makes the next reads of step 4 raise `error`."""
    restore, left = ocp.CheckpointManager.restore, iter(range(times))

    def flaky(self, step, **options):
        if step == 4 and next(left, None) is not None:
            raise error
        return restore(self, step, **options)

    monkeypatch.setattr(ocp.CheckpointManager, "restore", flaky)


def resume(run):
    trainer = Trainer(Point(ModelConfig(), None), START, CONFIG, jax.devices())
    with Checkpoints(paths.path(run), 2) as opened:
        return opened.resume(trainer.state_shapes, 5)[1].step


def wrapped(error):
    outer = Exception("Encountered error while reading array index")
    outer.__cause__ = error
    return outer


@pytest.mark.parametrize(
    ("error", "why"),
    [
        (OSError(errno.EIO, "Input/output error"), "Input/output error"),
        (OSError(errno.EMFILE, "Too many open files"), "Too many open files"),
        (TimeoutError(), "TimeoutError"),
        (MemoryError(), "MemoryError"),
        (jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory"), "Out of memory"),
        (wrapped(ValueError("UNAVAILABLE: All retry attempts failed")), "UNAVAILABLE"),
        (wrapped(ValueError("PERMISSION_DENIED: [os_error_code='13']")), "Permission denied"),
        (ValueError("FAILED_PRECONDITION: [os_error_code='24']"), "Too many open files"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_error_that_shows_no_damage_moves_nothing(finished, tmp_path, monkeypatch, error, why):
    run = shutil.copytree(finished, tmp_path / "run")
    failing(monkeypatch, error, times=5)
    with pytest.raises(CatjaxError, match=rf"cannot read .*/4 \(.*{why}.* nothing was moved"):
        resume(run)
    assert resume(run) == 4  # At the third attempt.
    assert (kept(run), list(run.glob("damaged-*"))) == ([2, 4], [])


def test_a_file_that_is_missing_for_a_moment_is_no_damage(finished, tmp_path, monkeypatch):
    failing(monkeypatch, FileNotFoundError("not found"), times=1)
    assert resume(shutil.copytree(finished, tmp_path / "run")) == 4


@pytest.mark.parametrize("folder", ["4", "4/params", "4/progress", "4/metrics"])
def test_a_folder_that_may_not_be_read_is_not_taken_for_absent(
    finished, tmp_path, monkeypatch, folder
):
    """Permissions do not bind root, so the system's calls are made to refuse."""
    run = shutil.copytree(finished, tmp_path / "run")
    closed = str(run / "checkpoints" / folder)

    def guarded(call):
        def refusing(path, *args, **options):
            if str(path).startswith(closed):
                raise PermissionError(errno.EACCES, "Permission denied")
            return call(path, *args, **options)

        return refusing

    with monkeypatch.context() as patch, pytest.raises(CatjaxError, match="Permission denied"):
        for module, name in (os, "stat"), (os, "listdir"), (builtins, "open"):
            patch.setattr(module, name, guarded(getattr(module, name)))
        resume(run)
    assert (resume(run), list(run.glob("damaged-*"))) == (4, [])


def test_a_run_with_no_sound_checkpoint_is_not_started_over(finished, tmp_path):
    run = shutil.copytree(finished, tmp_path / "run")
    for folder in run.glob("checkpoints/*/params"):
        shutil.rmtree(folder)
    with pytest.raises(CatjaxError, match="nor can any earlier"):
        train(run)
    assert kept(run) == [2, 4]


def test_a_second_job_is_refused_while_the_first_lives(tmp_path):
    run = paths.path(tmp_path)
    with lock.claim(run), pytest.raises(CatjaxError, match="another job is writing"):
        lock.claim(run).__enter__()
    with lock.claim(run) as check:
        check()


def test_without_locks_the_older_job_stops_before_it_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(atomic, "lock", lambda file, guarded: False)

    def interrupted(n):
        if n == 3:
            with lock.claim(paths.path(tmp_path)):
                pass
        return 100.0

    with lock.claim(paths.path(tmp_path)) as check, pytest.raises(CatjaxError, match="taken"):
        train(tmp_path, interrupted, task={"check_claim": check})
    assert (kept(tmp_path), rows(tmp_path)[-1]["step"]) == ([2], 3)


@pytest.mark.parametrize("vanished", [FileNotFoundError, NotADirectoryError])
def test_a_reader_lists_again_if_a_checkpoint_vanishes(tmp_path, monkeypatch, vanished):
    """Orbax raises the second if a folder goes between its checks that it exists and is one."""
    train(tmp_path, steps=2)
    errors, manager = [vanished()], checkpoints._Manager

    def racing(*args, **options):
        if errors:
            raise errors.pop()
        return manager(*args, **options)

    monkeypatch.setattr(checkpoints, "_Manager", racing)
    with checkpoints.Checkpoints(paths.path(tmp_path)) as found:
        assert found.steps() == [2] and not errors
