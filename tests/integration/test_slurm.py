"""slurm.sh under a real Slurm: one node that has only loopback; see slurm_cluster.sh."""

import json
import os
import pathlib
import re
import shutil
import subprocess
import sys
import tempfile
import time

import pytest
import safetensors.numpy

pytestmark = pytest.mark.integration
HERE = pathlib.Path(__file__).parent
ROOT = HERE.parents[1]
SYSTEM_PATH = "/usr/sbin:/sbin:" + os.environ["PATH"]
PROGRAMS = ("slurmctld", "slurmd", "sbatch", "munged", "mungekey", "ip", "unshare", "nsenter")
NAMESPACES = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
STEPS = 24
CONFIG = ["--config", "quickstart", "model.width=8", "model.decoder_layers=1", "model.dropout=0.1"]
CONFIG += ["train.rouge_articles=0", "train.log_every=1", "train.validate_every=12"]
CONFIG += [f"train.steps={STEPS}"]
# Slurm looks at time limits twice a minute, and so tiny a run must be slowed to last that long.
CATJAX = f"""#!{sys.executable}
import os, sys, time
from catjax.cli.main import main
from catjax.training.clock import Clock
if "SLOW" in os.environ and "SLURM_RESTART_COUNT" not in os.environ:
    read = Clock.read
    Clock.read = lambda clock: time.sleep(3) or read(clock)
sys.exit(main())
"""


class Cluster:
    def __init__(self, folder):
        self.folder, self.launchers = folder, []
        (folder / "catjax").write_text(CATJAX)
        (folder / "catjax").chmod(0o755)
        self.env = {
            "PATH": f"{folder}:{SYSTEM_PATH}",
            "HOME": str(folder),
            "SLURM_CONF": str(folder / "slurm.conf"),
            "PYTHONPATH": str(ROOT),
            "JAX_PLATFORMS": "cpu",
            "JAX_DISABLE_MOST_OPTIMIZATIONS": "true",
            "XLA_FLAGS": os.environ["XLA_FLAGS"],
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
            "NO_GCE_CHECK": "true",
        }
        with (folder / "daemons.out").open("w") as log:
            argv = [*NAMESPACES, HERE / "slurm_cluster.sh"]
            self.daemons = subprocess.Popen(argv, cwd=folder, env=self.env, stdout=log, stderr=log)

    def start(self, *argv):
        inside = ["nsenter", f"--target={self.daemons.pid}", "--net", "--uts"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return subprocess.Popen(
            [*inside, *argv], cwd=self.folder, env=self.env, start_new_session=True, **pipes
        )

    def end(self, process, status=0):
        output = process.communicate(timeout=600)[0]
        assert process.returncode == status, output + self.logs("")
        return output

    def run(self, *argv):
        return self.end(self.start(*argv))

    def launch(self, *argv, env=()):
        """Starts slurm.sh for two tasks, and returns it and its job's id."""
        options = ["--gpus-per-node", "0", "--tasks-per-node", "2", "--time=60"]
        self.launchers.append(self.start("env", *env, ROOT / "launch/slurm.sh", *options, *argv))
        line = self.launchers[-1].stdout.readline()
        assert line.startswith("Submitted batch job"), line
        return self.launchers[-1], line.split()[-1]

    def logs(self, job):
        return "".join(file.read_text() for file in self.folder.glob(f"*{job}.out"))

    def wait_for(self, condition, process):
        deadline = time.monotonic() + 600
        while not condition():
            assert process.poll() is None and time.monotonic() < deadline, self.logs("")
            time.sleep(0.2)

    def stop(self):
        for launcher in self.launchers:
            if launcher.poll() is None:
                os.killpg(launcher.pid, 9)
        self.daemons.kill()
        self.daemons.wait()


@pytest.fixture(scope="module")
def cluster():
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=SYSTEM_PATH)]:
        pytest.skip(f"needs {', '.join(missing)}")
    if os.geteuid() or subprocess.call([*NAMESPACES, "true"]):
        pytest.skip("needs root and namespaces, to run slurmd off the network")
    # The path of a socket must be short, which pytest's own folders are not.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        cluster = Cluster(pathlib.Path(folder))
        try:
            cluster.wait_for(lambda: "slurmd started" in cluster.logs("daemons"), cluster.daemons)
            cluster.wait_for(lambda: "idle" in cluster.run("sinfo"), cluster.daemons)
            yield cluster
        finally:
            cluster.stop()


def losses(run):
    file = run / "metrics.jsonl"
    rows = map(json.loads, file.read_text().split("\n")[:-1] if file.exists() else [])
    return [(row["step"], row["train/loss"]) for row in rows if "train/loss" in row]


def test_two_tasks_are_requeued_and_end_as_an_unbroken_run(cluster, small_data, cli, tmp_path):
    broken, whole = tmp_path / "broken", tmp_path / "whole"
    train = ["train", *CONFIG, "--data", small_data, "--workdir"]
    launcher, job = cluster.launch(*train, broken, env=["SLOW=1"])
    cluster.wait_for(lambda: losses(broken), launcher)
    # The end comes within three minutes, so Slurm sends the signal that the script has asked for.
    cluster.run("scontrol", "update", f"JobId={job}", "EndTime=now+120")
    unbroken, _ = cluster.launch("--no-doctor", *train, whole)
    cluster.wait_for(lambda: f"STEP {job}." in cluster.logs(f"-{job}"), launcher)
    cluster.run("scontrol", "update", f"JobId={job}", "TimeLimit=60")
    cluster.end(launcher)
    log = cluster.logs(f"-{job}")
    assert f"finished at step {STEPS}" in log
    cluster.end(unbroken)

    assert "Restarts=1 " in cluster.run("scontrol", "show", "job", job)
    assert log.count("parameters in float32 on 2 x cpu, on 2 hosts") == 2
    (stopped,) = re.findall(r"stopped at step (\d+)", log)
    assert int(stopped) < STEPS and f"resuming from step {stopped}\n" in log
    assert len(losses(whole)) == STEPS and losses(broken) == losses(whole)
    weights = []
    for run in (broken, whole):
        cli("export", run, "--step", STEPS, "--out", run / "model")
        arrays = safetensors.numpy.load_file(run / "model" / "weights.safetensors")
        weights.append({name: x.tobytes() for name, x in arrays.items()})
    assert weights[0] == weights[1]


def test_a_failed_job_gives_its_status_and_is_not_requeued(cluster):
    launcher, job = cluster.launch("export", "--no-such-option")
    assert "it is FAILED" in cluster.end(launcher, 2)
    assert "Restarts=0 " in cluster.run("scontrol", "show", "job", job)


def test_a_job_that_is_cancelled_in_the_queue_has_not_succeeded(cluster):
    launcher, job = cluster.launch("--begin=tomorrow", "export")
    cluster.run("scancel", job)
    assert "it is CANCELLED" in cluster.end(launcher, 1)
