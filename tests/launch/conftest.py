"""A home folder and a PATH in which the launchers find only stand-ins; see stand_in.py."""

import json
import os
import pathlib
import shlex
import shutil
import subprocess
import sys
import time

import pytest

HERE = pathlib.Path(__file__).parent
LAUNCH = HERE.parents[1] / "launch"
PLAYED = ("gcloud", "sbatch", "srun", "scontrol", "squeue", "catjax", "python3", "uv")


class World:
    def __init__(self, folder):
        self.folder, self.key = folder, folder / ".ssh" / "google_compute_engine"
        (folder / "bin").mkdir()
        (folder / "calls").touch()
        for name in PLAYED:
            start = shlex.join([sys.executable, "-IS", str(HERE / "stand_in.py"), name])
            (folder / "bin" / name).write_text(f'#!/bin/sh\nexec {start} "$@"\n')
            (folder / "bin" / name).chmod(0o755)
        self.env = {"WORLD": str(folder), "HOME": str(folder), "PATH": f"{folder}/bin:{os.defpath}"}

    def plan(self, **events):
        for name, text in events.items():
            (self.folder / name).write_text(text)

    def make_key(self, passphrase=""):
        """Makes a key of a kind that takes no time to make. OpenSSH is not played."""
        if not shutil.which("ssh-agent", path=os.defpath):
            pytest.skip("needs OpenSSH's client")
        self.key.parent.mkdir()
        options = ["-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", self.key]
        subprocess.run(["ssh-keygen", *options], check=True)

    def start(self, script, *argv):
        """Starts a launcher in a process group of its own, with no terminal."""
        if script == "tpu.sh" and not self.key.parent.exists():
            self.make_key()
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [LAUNCH / script, *argv], env=self.env, text=True, start_new_session=True, **pipes
        )

    def end(self, process, status=0):
        try:
            output = process.communicate(timeout=120)
        finally:
            process.kill()
        assert process.returncode == status, output[1]
        return subprocess.CompletedProcess(process.args, status, *output)

    def run(self, script, *argv, status=0):
        return self.end(self.start(script, *argv), status)

    def wait_for(self, condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    def calls(self, program):
        rows = map(json.loads, (self.folder / "calls").read_text().split("\n")[:-1])
        return [row for row in rows if row["argv"][0] == program]

    def arguments(self, program):
        return [row["argv"][1:] for row in self.calls(program)]

    def verbs(self):
        return [argv[3] for argv in self.arguments("gcloud")]

    def changes(self):
        return [verb for verb in self.verbs() if verb in ("create", "delete")]

    def has_tpu(self):
        return (self.folder / "tpu").exists()


@pytest.fixture
def world(tmp_path):
    return World(tmp_path)
