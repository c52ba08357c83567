"""tpu.sh, against a stand-in for gcloud and the real OpenSSH agent."""

import os
import shutil
import signal
import subprocess

import pytest

AWKWARD = ["my data/it's here", 'say "$HOME" `id`', "a\nb; exit *", "", "Zoë\\"]
TPU = ["tpu.sh", "--name", "pod", "--zone=z", "--project=p", "--poll", "0", "--tries", "3"]
ANNOUNCED = "until you delete it: gcloud compute tpus tpu-vm delete pod --zone=z --project=p\n"


def test_a_preempted_pod_is_made_again_and_its_job_goes_on(world):
    world.plan(jobs="preempt 143 0", create="ok quota ok")
    world.run(*TPU, "--spot", "--type", "v6e-8", "--delete", "train", *AWKWARD)
    assert world.changes() == ["create", "delete", "create", "create", "delete"]
    assert {"--spot", "--version=v2-alpha-tpuv6e", "--zone=z"} <= set(world.arguments("gcloud")[1])
    # Three starts on two workers.
    trained = [argv for argv in world.arguments("catjax") if argv[0] != "doctor"]
    assert trained == [["train", "--device", "tpu", *AWKWARD, "--distributed"]] * 6


def test_a_failed_job_shows_its_log_and_runs_again_only_when_asked(world):
    world.plan(jobs="1 0")
    assert "the words of summarize" in world.run(*TPU, "decode", status=1).stderr
    assert len(world.calls("catjax")) == 1
    world.run(*TPU, "decode")
    assert (len(world.calls("catjax")), world.changes()) == (2, ["create"])


def test_the_log_of_training_is_found_on_another_worker_and_behind_a_later_job(world):
    world.plan(lingers="yes")
    world.run(*TPU, "--no-doctor", "train")
    world.wait_for((world.folder / "hanging").exists)
    world.run(*TPU, "--worker=1", "eval")
    logs = world.start(*TPU, "--delete", "logs")
    assert "w-1: the words of train\n" in logs.stdout
    logs.send_signal(signal.SIGINT)
    world.end(logs, 130)
    (world.folder / "hanging").unlink()
    assert world.has_tpu()


def test_the_end_of_training_shows_the_log_of_another_worker(world):
    assert "w-1: the words of train" in world.run(*TPU, "train").stderr


def test_a_missing_key_is_made_and_held_only_while_the_script_runs(world):
    world.make_key()
    for file in world.key.parent.iterdir():
        file.unlink()
    world.run(*TPU, "export")
    socket = world.calls("gcloud")[world.verbs().index("create")]["SSH_AUTH_SOCK"]
    world.wait_for(lambda: not os.path.exists(socket))


def test_a_locked_key_needs_the_users_agent(world):
    world.make_key("secret")
    assert f"&& ssh-add {world.key}" in world.run(*TPU, "--delete", "export", status=2).stderr
    assert world.changes() == []

    world.env["SSH_AUTH_SOCK"] = os.path.join(world.folder, "agent")
    agent = subprocess.Popen(["ssh-agent", "-D", "-a", "agent"], cwd=world.folder)
    try:
        world.wait_for((world.folder / "agent").exists)
        unlocked = shutil.copy(world.key, world.folder / "unlocked")
        subprocess.run(["ssh-keygen", "-p", "-P", "secret", "-N", "", "-f", unlocked], check=True)
        subprocess.run(["ssh-add", unlocked], env=world.env, check=True)
        world.run(*TPU, "export")
        assert agent.poll() is None
    finally:
        agent.kill()


def test_half_a_key_is_refused_before_anything_is_created(world):
    world.make_key()
    world.key.with_suffix(".pub").unlink()
    assert "missing or damaged" in world.run(*TPU, "create", status=2).stderr
    assert world.changes() == []


@pytest.mark.parametrize("job", ["create", "export"])
def test_a_lack_of_capacity_is_waited_out_beyond_the_tries(world, job):
    world.plan(list="offline", create="internal full scarce full full ok")
    assert world.run(*TPU, "--spot", job).stderr.endswith(ANNOUNCED)
    assert (world.changes(), world.has_tpu()) == (["create"] * 6, True)


@pytest.mark.parametrize("error", ["quota", "reserved", "zone"])
def test_a_refusal_to_create_stops_at_once(world, error):
    world.plan(create=f"full {error}...")
    said = world.run(*TPU, "--spot", "--delete", "train", status=2).stderr
    assert "ERROR: (gcloud" in said
    assert said.endswith("cannot create pod\n")
    assert world.changes() == ["create"] * 2


@pytest.mark.parametrize("error", ["zone", "login"])
def test_a_bad_zone_or_login_stops_at_once(world, error):
    world.plan(list=f"{error}...", delete=f"{error}...")
    assert "check --zone" in world.run(*TPU, "--delete", "train", status=2).stderr
    assert world.verbs() in (["list", "delete"], ["list", "delete", "list"])


@pytest.mark.parametrize("delete", [True, False])
@pytest.mark.parametrize(
    ("events", "argv", "status"),
    [
        ({"jobs": "3"}, ["export"], 3),
        ({"ssh": "unreachable..."}, ["--tries=60", "export"], 2),
        ({"uv": "1"}, ["export"], 2),
        ({"create": "slow", "list": "ok offline..."}, ["create"], 2),
    ],
    ids=["job", "ssh", "install", "network"],
)
def test_no_failure_leaves_a_tpu_unannounced(world, events, argv, status, delete):
    world.plan(**events)
    said = world.run(*TPU, *["--delete"] * delete, *argv, status=status).stderr
    assert (world.has_tpu(), said.endswith(ANNOUNCED)) == (not delete, not delete)
    assert len(world.verbs()) < 20


@pytest.mark.parametrize("delete", [True, False])
@pytest.mark.parametrize(
    ("name", "during"),
    [("SIGINT", "create"), ("SIGTERM", "scp"), ("SIGHUP", "ssh"), ("SIGQUIT", "create")],
)
def test_no_signal_leaves_a_tpu_unannounced(world, name, during, delete):
    world.plan(**{during: "hang"}, delete="busy ok")
    script = world.start(*TPU, *["--delete"] * delete, "train")
    world.wait_for((world.folder / "hanging").exists)
    script.send_signal(signal.Signals[name])
    said = world.end(script, 128 + signal.Signals[name]).stderr
    assert (world.has_tpu(), said.endswith(ANNOUNCED)) == (not delete, not delete)


def test_deleting_survives_a_closed_output_and_more_signals(world):
    world.plan(scp="hang", delete="hang")
    script, hanging = world.start(*TPU, "--delete", "train"), world.folder / "hanging"
    world.wait_for(hanging.exists)
    script.stderr.close()
    os.killpg(script.pid, signal.SIGHUP)
    world.wait_for(lambda: "delete" in world.verbs())
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        os.killpg(script.pid, number)
    world.wait_for(lambda: hanging.unlink(missing_ok=True) or script.poll() is not None)
    assert (script.returncode, world.has_tpu()) == (129, False)


def test_a_request_that_arrives_after_the_signal_is_deleted_too(world):
    world.plan(create="unsent", list="ok late")
    script = world.start(*TPU, "--delete", "train")
    world.wait_for((world.folder / "hanging").exists)
    script.terminate()
    world.end(script, 143)
    assert (world.changes(), world.has_tpu()) == (["create", "delete", "delete"], False)


def test_a_tpu_that_cannot_be_deleted_is_announced_and_fails_the_script(world):
    world.plan(delete="busy...")
    assert world.run(*TPU, "--delete", "export", status=1).stderr.endswith(ANNOUNCED)
    assert world.changes() == ["create", "delete", "delete", "delete"]
    assert world.run(*TPU, "delete", status=1).stderr.endswith(ANNOUNCED)


def test_ctrl_c_ends_the_wait_for_another_try_at_deleting(world):
    world.plan(create="hang", delete="busy...")
    script = world.start(*TPU, "--poll=200", "--delete", "train")
    world.wait_for((world.folder / "hanging").exists)
    world.wait_for(lambda: script.send_signal(signal.SIGINT) or script.poll() is not None)
    assert world.end(script, 130).stderr.endswith(ANNOUNCED)
    assert world.changes() == ["create", "delete"]


def test_the_steps_work_alone_and_only_a_failed_one_deletes(world):
    for step in ("create", "install"):
        assert world.run(*TPU, "--delete", step).stderr.endswith(ANNOUNCED)
    assert (world.folder / "tpu/1/catjax/pyproject.toml").exists()
    assert "costs money" not in world.run(*TPU, "delete").stderr
    assert "costs money" not in world.run(*TPU, "delete", status=1).stderr
    world.plan(uv="1")
    world.run(*TPU, "create")
    world.run(*TPU, "--delete", "install", status=1)
    assert not world.has_tpu()
