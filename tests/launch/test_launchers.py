"""The scripts, against stand-ins that run what a real gcloud or sbatch would run."""

import pathlib
import subprocess

import pytest

LAUNCH = pathlib.Path(__file__).parents[2] / "launch"
AWKWARD = ["my data/it's here", 'say "$HOME" `id`', "a\nb; exit *", "", "Zoë\\"]
TPU = ["tpu.sh", "--name", "pod", "--zone=z", "--poll", "0", "--tries", "3"]


@pytest.mark.parametrize("launcher", [["gpu.sh"], ["slurm.sh"], TPU], ids=["gpu", "slurm", "tpu"])
@pytest.mark.parametrize(("job", "command"), [("decode", "summarize"), ("eval", "follow")])
def test_arguments_arrive_unchanged(world, launcher, job, command):
    world.run(*launcher, job, *AWKWARD)
    device = ["--device", "tpu" if launcher == TPU else "gpu"] if job == "decode" else []
    (call,) = world.calls("catjax")
    assert call["argv"][1:] == [command, *device, *AWKWARD]
    assert call["TPU_PROCESS_BOUNDS"] == ("1,1,1" if launcher == TPU else None)


@pytest.mark.parametrize("launcher", [["local.sh"], ["gpu.sh"], ["slurm.sh"], TPU])
def test_a_dry_run_runs_nothing_and_prints_what_would_work(world, launcher):
    printed = world.run(*launcher, "--dry-run", "train", *AWKWARD).stdout
    assert not (world.folder / "calls").read_text()
    if launcher == TPU:
        assert [line.split()[4] for line in printed.splitlines()] == ["create", "scp", "ssh", "ssh"]
    else:
        subprocess.run(["bash", "-c", printed], env=world.env, check=True)
        doctor, train = world.arguments("catjax")
        assert (doctor[0], train[-len(AWKWARD) :]) == ("doctor", AWKWARD)


def test_gpus_are_chosen(world):
    world.run("gpu.sh", "--gpus", "2,3", "train")
    assert world.calls("catjax")[0]["CUDA_VISIBLE_DEVICES"] == "2,3"


@pytest.mark.parametrize(("status", "requeued"), [(0, []), (1, []), (143, [["requeue", "77"]])])
def test_slurm_has_a_process_for_each_gpu_and_requeues_a_stopped_job(world, status, requeued):
    world.plan(jobs=str(status))
    world.run(
        "slurm.sh", "--nodes", "2", "--gpus-per-node=4", "--comment=a b", "train", status=status
    )
    wanted = {"--nodes=2", "--ntasks-per-node=4", "--gpus-per-node=4", "--comment=a b", "--wait"}
    assert wanted <= set(world.arguments("sbatch")[0])
    assert world.arguments("catjax")[1:] == [["train", "--device", "gpu", "--distributed"]]
    assert world.arguments("scontrol") == requeued


def test_slurm_runs_on_cpus(world):
    world.run("slurm.sh", "--gpus-per-node", "0", "--tasks-per-node", "2", "--no-doctor", "train")
    (options,) = world.arguments("sbatch")
    assert [word for word in options if "-per-node" in word] == ["--ntasks-per-node=2"]
    assert world.arguments("catjax") == [["train", "--device", "cpu", "--distributed"]]


@pytest.mark.parametrize(
    ("options", "limit", "requeued"),
    [([], "3:00", 0), ([], "4:00", 1), ([], "1:03:00", 1), (["--signal=TERM@20"], "2:00", 1)],
)
def test_slurm_requeues_only_a_job_that_gets_time_to_work(world, options, limit, requeued):
    world.plan(jobs="143", limit=limit)
    said = world.run("slurm.sh", *options, "decode", status=143).stderr
    assert (len(world.calls("scontrol")), "Raise --time" in said) == (requeued, not requeued)


def test_a_job_that_was_cancelled_in_the_queue_has_not_succeeded(world):
    world.plan(ending="CANCELLED")
    assert (
        "job 77 did not finish: it is CANCELLED" in world.run("slurm.sh", "train", status=1).stderr
    )


PAPER = ["paper.sh", "--data=d", "--bullets=b", "--long=l", "--out=o", "--no-doctor"]
AS_T5 = ["model.relative_buckets=32", "model.encoder_window=0"]
DOCTORS = [
    (["local.sh"], []),
    (["gpu.sh", "--gpus=1"], ["--device", "gpu"]),
    (["slurm.sh", "--nodes=2"], ["--device", "gpu", "--distributed"]),
    (TPU, ["--device", "tpu", "--distributed"]),
]


@pytest.mark.parametrize(("launcher", "options"), DOCTORS, ids=["local", "gpu", "slurm", "tpu"])
def test_the_doctor_decides_whether_training_starts(world, launcher, options):
    hosts = 2 if launcher == TPU else 1
    world.plan(doctor="5")
    done = world.run(*launcher, "train", "--workdir", AWKWARD[1], "--data=d", status=5)
    assert "the doctor's own words" in done.stdout + done.stderr
    checked = ["doctor", "--quick", *options, "--workdir", AWKWARD[1]]
    assert world.arguments("catjax") == [checked] * hosts
    assert world.calls("catjax")[0]["CUDA_VISIBLE_DEVICES"] == (
        (launcher[0] == "gpu.sh" and "1") or None
    )

    world.run(*launcher, "--no-doctor", "train", "--workdir", AWKWARD[1], "--data=d")
    assert [argv[0] for argv in world.arguments("catjax")[hosts:]] == ["train"] * hosts


def test_the_doctor_follows_the_options_of_train(world):
    world.run("gpu.sh", "train", "--workdir=a=b", "--distributed", "--device=cpu")
    world.run("gpu.sh", "train", "--workdir", "run", "--dry-run")
    doctor, *others = world.arguments("catjax")
    assert doctor == ["doctor", "--quick", "--device", "cpu", "--distributed", "--workdir", "a=b"]
    assert [argv[0] for argv in others] == ["train", "train"]


def test_the_doctor_gets_the_settings_that_will_run(world):
    world.run("local.sh", "train", "--config", "c", "--data=d", "train.steps=1", "model.dtype=auto")
    world.run("local.sh", "finetune", "p.csv", "train.adapter_rank=2", "model.attention=xla")
    first, _, second, _ = world.arguments("catjax")
    assert first[2:] == ["--config=c", "train.steps=1", "model.dtype=auto"]
    assert second[2:] == ["model.attention=xla", *AS_T5]


@pytest.mark.parametrize(("launcher", "options"), DOCTORS, ids=["local", "gpu", "slurm", "tpu"])
def test_every_launcher_fine_tunes_on_all_its_hosts(world, launcher, options):
    world.run(*launcher, "finetune", "p.csv")
    calls, hosts = sorted(world.arguments("catjax")), 2 if launcher == TPU else 1
    tuning = ["finetune", *options[:2], "p.csv", *options[2:]]
    assert calls == [["doctor", "--quick", *options, *AS_T5]] * hosts + [tuning] * hosts


def test_hosts_that_are_joined_by_hand_are_checked_together(world):
    world.run("local.sh", "train", "--coordinator", "127.0.0.1:7700", "--host=1/2")
    doctor, _ = world.arguments("catjax")
    assert doctor == ["doctor", "--quick", "--coordinator=127.0.0.1:7700", "--host=1/2"]


@pytest.mark.parametrize(
    ("argv", "message"),
    [
        (["gpu.sh", "trian"], "expected a job"),
        (["gpu.sh", "--gpus"], "--gpus needs a value"),
        (["slurm.sh", "--nodes", "two", "train"], "whole number"),
        (["slurm.sh", "--partition", "gpu", "train"], "unknown option '--partition'"),
        (["tpu.sh", "train"], "--name and --zone"),
        ([*TPU, "--type", "tpu7x-8", "train"], "give --runtime"),
        (["slurm.sh", "--tasks-per-node=2", "train"], "on GPUs there is a task for each"),
        (["slurm.sh", "--gpus-per-node=0", "--tasks-per-node=0", "train"], "start at 1"),
        ([*TPU, "--delete", "trian"], "expected a job"),
        (["paper.sh", "--data", "d"], "are required"),
        (["paper.sh", "--seeds", "1;2"], "needs whole numbers"),
        (["paper.sh", "--seeds=1,1"], "repeats a number"),
        ([*PAPER, "--gpus=0", "--", "slurm.sh"], "give no launcher"),
    ],
)
def test_mistakes_are_named(world, argv, message):
    assert message in world.run(*argv, status=2).stderr
    assert not (world.folder / "calls").read_text()


def test_the_grid_scores_what_it_decoded(world):
    files = ["--data", "d", "--bullets", "b b.jsonl", "--long=l.jsonl", "--out", "it's out"]
    files.append("--no-doctor")
    world.run("paper.sh", *files, "train.steps=1", "--", LAUNCH / "slurm.sh", "--nodes", "2")
    calls = world.arguments("catjax")
    assert "doctor" not in [argv[0] for argv in calls]
    configs = [argv[argv.index("--config") + 1] for argv in calls if "train.steps=1" in argv]
    assert all("--time-only" in argv for argv in calls[:3])
    assert sorted(configs[:3]) == sorted(configs[3:]) == ["cat-cnndm", "cat-joint", "cat-ls"]
    made = {argv[argv.index("--output") + 1]: argv for argv in calls if "--output" in argv}
    tables = [argv for argv in calls if argv[0] == "evaluate"]
    assert ["newsroom" in argv for argv in tables] == [False, True]
    for argv, rows in zip(tables, [5, 6], strict=True):
        references, _, *predictions = argv[argv.index("--references") + 1 :]
        assert len(predictions) == rows
        for file in predictions:
            assert references in made[file] and "--raw" in made[file]
            assert ("--beta" in made[file]) == ("cat-" in file and "+kc" not in file)


def test_seeds_share_the_gpus_and_are_scored_together(world):
    printed = world.run(*PAPER, "--seeds=0,7", "--gpus=2,5", "--large-batch", "--dry-run").stdout
    lines = [line.split() for line in printed.splitlines()]
    assert printed.startswith("# Plan: 6 runs, 2 at a time")
    trained = [words for words in lines if "--workdir" in words]
    runs = {(words[words.index("--workdir") + 1], words[-1]) for words in trained}
    assert len(runs) == 6 and ("o/cat-ls-seed0/run", "train.seed=0") in runs
    assert [words[words.index("--gpus") + 1] for words in trained] == [*"222555"]
    assert all("train.batch_size=256" in words for words in trained)
    made = {words[words.index("--output") + 1] for words in lines if "--output" in words}
    scored = {word for words in lines if "evaluate" in words for word in words if "/" in word}
    assert scored == made and len(made) == 3 + 2 * 8


def test_a_failed_run_lets_the_others_finish_and_prints_no_table(world):
    fails = world.folder / "slurm.sh"
    fails.write_text('#!/bin/sh\ncase "$*" in *cat-ls*) exit 9 ;; esac\nexec catjax "$@"\n')
    fails.chmod(0o755)
    assert "a run has failed" in world.run(*PAPER, "--", fails, status=9).stderr
    jobs = [word for argv in world.arguments("catjax") for word in argv[:2]]
    assert (jobs.count("decode"), jobs.count("evaluate")) == (6, 0)


def test_runs_are_side_by_side_and_stop_with_the_script(world):
    waits = world.folder / "slurm.sh"
    waits.write_text('#!/bin/sh\ntouch "$WORLD/started-$$"\nexec sleep 150\n')
    waits.chmod(0o755)
    script = world.start(*PAPER, "--", waits)
    world.wait_for(lambda: len(list(world.folder.glob("started-*"))) == 3)
    script.terminate()
    world.end(script, 143)  # It reads the output until every process that holds it has ended.
