"""Training in real processes: several hosts on loopback, kills and a full disk.

CATJAX_KILLS=20 runs the long form of the test that kills.
"""

import functools
import json
import multiprocessing
import os
import pathlib
import random
import signal
import socket
import time

import numpy as np
import pytest
import safetensors.numpy

pytestmark = pytest.mark.integration

# Each process is forked from one that has done the slow imports and has not started JAX.
FORKS = multiprocessing.get_context("forkserver")
FORKS.set_forkserver_preload(["catjax.jobs.train", "catjax.cli.main", "tensorflow"])
PROGRAM = """
import functools, os, sys, jax, jaxlib._jax as native
from catjax.cli.main import main
os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
jax.config.update("jax_num_cpu_devices", devices)
jax.config.update("jax_enable_compilation_cache", True)
jax.config.update("jax_compilation_cache_dir", cache)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
gloo = native.make_gloo_tcp_collectives
native.make_gloo_tcp_collectives = functools.partial(gloo, hostname="127.0.0.1")
os.environ["LOKY_MAX_CPU_COUNT"] = "1"  # A forked process would wait for idle workers at its end.
exec(before)
try:
    sys.exit(main(argv))
finally:
    jax.distributed.shutdown()  # A forked process runs no exit handlers.
"""
CONFIG = ["--config", "quickstart", "model.width=8", "model.decoder_layers=1", "model.dropout=0.1"]
CONFIG += ["train.rouge_articles=0", "train.log_every=1", "train.validate_every=5"]
KILLS = int(os.environ.get("CATJAX_KILLS", 2))


class Job:
    def __init__(self, log, **names):
        self.log = log
        self.process = FORKS.Process(target=exec, args=(PROGRAM, names | {"log": str(log)}))
        self.process.start()

    def wait_for(self, condition, pause=0.1):
        deadline = time.monotonic() + 200
        while not condition():
            assert self.process.is_alive() and time.monotonic() < deadline, self.log.read_text()
            time.sleep(pause)

    def end(self, status=0):
        self.process.join(200)
        text = self.log.read_text()
        assert (self.process.exitcode, "Traceback" in text) == (status, False), text
        return text


@pytest.fixture
def train(small_data, tmp_path, tmp_path_factory):
    jobs, cache = [], str(tmp_path_factory.getbasetemp() / "programs")

    def start(run, *options, devices=1, before="", command=None):
        command = command or ["train", *CONFIG, "--data", small_data]
        argv = [*map(str, command), "--workdir", str(run), *options]
        log = tmp_path / f"{len(jobs)}.log"
        jobs.append(Job(log, argv=argv, devices=devices, cache=cache, before=before))
        return jobs[-1]

    yield start
    for job in jobs:
        job.process.kill()


def pair(train, runs, *options):
    with socket.create_server(("127.0.0.1", 0)) as free:
        options = [*options, "--coordinator", f"127.0.0.1:{free.getsockname()[1]}"]
    return [train(run, *options, "--host", f"{i}/2", devices=2) for i, run in enumerate(runs)]


def logged(run, name="train/loss"):
    file = run / "metrics.jsonl"
    lines = file.read_text().split("\n")[:-1] if file.exists() else []
    return {row["step"]: row[name] for row in map(json.loads, lines) if name in row}


def test_two_hosts_stop_together_and_follow_the_curve_of_one(train, tmp_path):
    two, one = tmp_path / "two", tmp_path / "one"
    constant = "train.decay=constant"
    hosts = pair(train, [two, two], constant, "train.steps=9999", "train.shard_parameters=true")
    hosts[0].wait_for(lambda: len(logged(two)) > 6)
    hosts[1].process.terminate()
    first, second = (host.end(128 + signal.SIGTERM) for host in hosts)
    assert "on 4 x cpu, on 2 hosts" in first
    assert "training" not in second and "without a cache" not in first

    stopped = max(logged(two))
    rest = [train(run, constant, f"train.steps={stopped + 3}") for run in (two, one)]
    assert [f"resuming from step {stopped}" in job.end() for job in rest] == [True, False]
    for name in ("train/loss", "validation/loss"):
        assert logged(two, name) == pytest.approx(logged(one, name), rel=1e-4)
    assert len(logged(two)) == stopped + 3


def test_two_hosts_fine_tune_sharded_adapters_as_one_does(train, tmp_path):
    release = pathlib.Path(__file__).parents[1] / "release/4df2e10"
    command = ["finetune", release / "pairs.jsonl", "--model", release / "models/t5", "--steps=2"]
    command += ["--adapter-rank=4", "--articles=1", "train.validations=0", "train.accumulation=1"]
    command += ["model.dropout=0", "data.chooser_articles=0", "train.summary_buckets=[]"]
    two, one = (functools.partial(train, command=[*command, "--out", tmp_path / n]) for n in "21")
    hosts = pair(two, [tmp_path / "two"] * 2, "train.shard_parameters=true")
    one(tmp_path / "one").end()
    first, second = (host.end() for host in hosts)
    assert "on 2 hosts" in first and "5/5" in first and "5/5" not in second
    found, expected = (
        safetensors.numpy.load_file(tmp_path / n / "weights.safetensors") for n in "21"
    )
    for name, weights in expected.items():
        np.testing.assert_allclose(found[name], weights, atol=1e-4)


def test_a_folder_that_the_hosts_do_not_share_is_refused(train, tmp_path):
    """Nor do they share a cache of programs, in which host 0 alone would find any."""
    own_cache = "jax.config.update('jax_compilation_cache_dir', 'cache'); os.chdir(log + '.home')"
    for number in range(2):
        (tmp_path / f"{number}.log.home").mkdir()
    hosts = pair(
        functools.partial(train, before=own_cache), [tmp_path / "here", tmp_path / "there"]
    )
    logs = [host.end(1) for host in hosts]
    assert all("there is not the folder that host 0 sees" in text for text in logs)
    assert "compiling without a cache" in logs[0]
    assert list(tmp_path.glob("*.home/cache/*")) == []


def test_kills_and_a_full_disk_change_no_bit(train, cli, tmp_path):
    broken, chance = tmp_path / "broken", random.Random(0)
    steps = f"train.steps={15 * KILLS + 45}"
    unbroken = train(tmp_path / "whole", steps)
    mid_save = 0

    def saved():
        return max(
            (int(f.name) for f in broken.glob("checkpoints/*") if f.name.isdigit()), default=0
        )

    def saving():
        return any(broken.glob("checkpoints/*tmp*"))

    for kill in range(KILLS):
        start, job = saved(), train(broken, steps)
        if kill % 4 == 3:  # While it starts.
            time.sleep(chance.uniform(0, 3))
        else:
            job.wait_for(lambda: saved() > start and (kill % 2 or saving()), 0.01)  # noqa: B023
            time.sleep(chance.uniform(0, 0.1 if kill % 2 else 0.01))
        job.process.kill()
        job.end(-signal.SIGKILL)
        mid_save += saving()
    assert mid_save or KILLS < 8  # Half the kills aim at a save, and one alone may miss it.

    start = saved()
    full = """
import resource, orbax.checkpoint as ocp
save = ocp.CheckpointManager.save
def limited(*args, **options):
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    return save(*args, **options)
ocp.CheckpointManager.save = limited
"""
    message = f"cannot save a checkpoint in {broken}/checkpoints (File too large)"
    assert message in train(broken, steps, before=full).end(1)
    assert f"resuming from step {start}" in train(broken, steps).end()
    unbroken.end()

    weights = []
    for run in (broken, tmp_path / "whole"):
        cli("export", run, "--average", 1, "--out", run / "model")
        arrays = safetensors.numpy.load_file(run / "model" / "weights.safetensors")
        weights.append({name: x.tobytes() for name, x in arrays.items()})
    assert weights[0] == weights[1]
    assert logged(broken) == logged(tmp_path / "whole")
