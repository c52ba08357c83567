"""What tpu.sh passes to the stand-in for gcloud, against the real program's help."""

import os
import pathlib
import re
import runpy
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.integration
World = runpy.run_path(str(pathlib.Path(__file__).parents[1] / "launch" / "conftest.py"))["World"]
OFFLINE = ["unshare", "--net", *["--map-root-user"] * (os.geteuid() != 0)]


@pytest.fixture
def help_of(tmp_path):
    """Gives the help of a command. gcloud runs with no network, login or settings of the user's."""
    if not (gcloud := shutil.which("gcloud")):
        pytest.skip("needs gcloud on the PATH")
    if not shutil.which("unshare") or subprocess.call([*OFFLINE, "true"]):
        pytest.skip("needs `unshare --net`, to keep gcloud off the network")
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "CLOUDSDK_CONFIG": str(tmp_path / "config"),
        "CLOUDSDK_CORE_DISABLE_USAGE_REPORTING": "true",
        "CLOUDSDK_COMPONENT_MANAGER_DISABLE_UPDATE_CHECK": "true",
        "CLOUDSDK_CORE_CHECK_GCE_METADATA": "false",
    }

    def read(*command):
        argv = [*OFFLINE, gcloud, *command, "--help"]
        done = subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return re.sub(r"\x1b\[[\d;]*m", "", done.stdout)

    return read


def test_every_command_and_flag_is_in_the_help(help_of, tmp_path):
    world = World(tmp_path)
    tpu = ["tpu.sh", "--name=pod", "--zone=z", "--project=p", "--spot", "--poll=0"]
    world.plan(jobs="preempt")
    world.run(*tpu, "--delete", "train")
    for job in ("create", "install", "logs", "decode", "delete"):
        world.run(*tpu, job)
    used = {}
    for argv in world.arguments("gcloud"):
        flags = {word.partition("=")[0] for word in argv if word.startswith("-")}
        used.setdefault(tuple(argv[:4]), set()).update(flags)
    assert {command[3] for command in used} == {"create", "list", "scp", "ssh", "delete"}

    for command, flags in used.items():
        # An example or a description may name another command's flags, so only these two count.
        sections = dict(re.findall(r"^([A-Z ]+)\n((?: .*\n|\n)+)", help_of(*command), re.MULTILINE))
        assert sections["SYNOPSIS"].split()[:5] == ["gcloud", *command]
        offered = re.findall(r"--[a-z-]+", sections["SYNOPSIS"] + sections["GCLOUD WIDE FLAGS"])
        assert flags - set(offered) == set(), command
