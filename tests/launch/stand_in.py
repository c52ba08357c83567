"""Plays gcloud, Slurm, uv or catjax, by the name that it is called. It reaches no network.

Each call is logged in $WORLD/calls. Each TPU worker is a home folder, $WORLD/tpu/N, and JAX's
process 0 is on worker 1. The file $WORLD/VERB plans what that gcloud command's next calls meet.
"""

import json
import os
import pathlib
import shutil
import subprocess
import sys
import time

WORLD = pathlib.Path(os.environ["WORLD"])
TPU = WORLD / "tpu"
program, arguments = sys.argv[1], sys.argv[2:]
options = dict(word.split("=", 1) for word in arguments if word.startswith("--") and "=" in word)


def failed_operation(code, message):
    return json.dumps({"code": code, "message": message}, indent=2)


# The forms are those of gcloud 588's source. The servers' sentences in them are as users have
# reported them, but for "busy", "absent" and "exists", whose wording is a guess.
NETWORK = (
    "\nThis may be due to network connectivity issues. Please check your network settings, and the "
    "status of the service you are trying to reach."
)
QUOTA = "Quota limit 'TPUV6EPerProjectPerZoneForTPUAPI' has been exceeded. Limit: 0 in zone z."
ERRORS = {
    "full": failed_operation(
        8, 'There is no more capacity in the zone "z"; you can try in another'
    ),
    "scarce": failed_operation(8, "Insufficient capacity. Try again in a different zone"),
    "reserved": failed_operation(9, "Insufficient reserved capacity. Contact customer support"),
    "internal": failed_operation(13, "an internal error has occurred"),
    "quota": "HttpError accessing <URL>: response: <{'status': 429}>, content <"
    + json.dumps({"error": {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED"}})
    + f">{NETWORK}",
    "zone": "PERMISSION_DENIED: Permission denied on 'locations/z' (or it may not exist).",
    "login": "You do not currently have an active account selected.",
    "offline": f"[Errno 104] Connection reset by peer{NETWORK}",
    "slow": "Operation OP has not finished in 1800 seconds. The operations may still be underway "
    "remotely and may still succeed",
    "busy": "FAILED_PRECONDITION: the node is in state CREATING",
    "absent": "NOT_FOUND: Resource 'projects/p/locations/z/nodes/pod' was not found",
    "exists": "ALREADY_EXISTS: Resource 'projects/p/locations/z/nodes/pod' already exists",
    "unreachable": "[/usr/bin/ssh] exited with return code [255].",
    "agent": 'SSH Key is not present in the SSH agent. Please run "ssh-add '
    f'{WORLD}/.ssh/google_compute_engine" to add it, and try again.',
}


def take(name):
    """The next word of a file of planned events. One that ends in ... stays for ever."""
    file = WORLD / name
    first, *rest = (file.read_text().split() if file.exists() else []) or [""]
    if first and not first.endswith("..."):
        file.write_text(" ".join(rest))
    return first.removesuffix("...")


def fail(error):
    print(f"ERROR: (gcloud.{'.'.join(arguments[:4])}) {ERRORS[error]}", file=sys.stderr)
    return 255 if error == "unreachable" else 1


def make_tpu():
    for worker in "01":
        (TPU / worker).mkdir(parents=True)
    (TPU / "state").write_text("READY")


def hang():
    """Waits until the test takes the file away."""
    (WORLD / "hanging").touch()
    deadline = time.monotonic() + 200
    while (WORLD / "hanging").exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def agent_has_key():
    key = WORLD / ".ssh" / "google_compute_engine"
    fingerprint = subprocess.check_output(["ssh-keygen", "-lf", key]).split()[1]
    return fingerprint in subprocess.run(["ssh-add", "-l"], capture_output=True).stdout


def gcloud(verb):
    event = take(verb)
    if verb == "create":
        if TPU.exists():
            return fail("exists")
        if event in ("", "ok", "slow", "hang"):
            make_tpu()
    if event in ERRORS:
        return fail(event)
    if event in ("hang", "unsent"):
        hang()
    if verb == "list":
        print("pod-other\tPREEMPTED\t1")
        if TPU.exists():
            print(f"pod\t{(TPU / 'state').read_text()}\t2")
        elif event == "late":  # A request to create it has only now arrived.
            make_tpu()
    elif not TPU.exists():
        return fail("absent")
    elif verb == "delete":
        print("Delete request issued for: [pod]", file=sys.stderr)
        TPU.rename(WORLD / f"deleted-{os.getpid()}")
    elif verb != "create":
        return on_workers(verb)
    return 0


def on_workers(verb):
    homes = [TPU / number for number in options["--worker"].replace("all", "01")]
    if verb == "scp":
        if not agent_has_key():
            return fail("agent")
        for home in homes:
            shutil.copy(arguments[4], home)
        return 0
    shells = [
        subprocess.Popen(
            ["bash", "-c", options["--command"]],
            cwd=home,
            env=os.environ | {"HOME": home, "HOSTNAME": f"w-{home.name}"},
        )
        for home in homes
    ]
    status = max(shell.wait() for shell in shells)
    for lock in TPU.glob("1/catjax-jobs/*/lock"):  # The launcher waits for worker 0 alone.
        if not read("lingers"):
            subprocess.call(["flock", "--shared", lock, "true"])
    return status


def read(name):
    return (WORLD / name).read_text() if (WORLD / name).exists() else ""


def catjax():
    if arguments[0] == "doctor":
        print("the doctor's own words")
        return int(read("doctor") or 0)
    worker = os.environ.get("HOSTNAME")
    if worker != "w-0" or "--distributed" not in arguments:
        print(f"the words of {arguments[0]}", flush=True)
    if worker == "w-1":
        if arguments[0] == "train" and read("lingers"):
            hang()
        return 0
    event = take("jobs")
    if event == "preempt":
        (TPU / "state").write_text("PREEMPTED")
        return 134
    return int(event or 0)


def sbatch():
    print("Submitted batch job 77", flush=True)
    return subprocess.call(["bash"], env=os.environ | {"SLURM_JOB_ID": "77"})


def squeue():
    usual = {"%l": read("limit") or "UNLIMITED", "%T": read("ending") or "COMPLETED"}
    print(usual[options["--format"]])


def pip():
    (uv := pathlib.Path(".uv/bin/uv")).parent.mkdir(parents=True)
    uv.symlink_to(WORLD / "bin" / "uv")


with open(WORLD / "calls", "a") as calls:
    names = ("CUDA_VISIBLE_DEVICES", "TPU_PROCESS_BOUNDS", "SSH_AUTH_SOCK")
    seen = {name: os.environ.get(name) for name in names}
    calls.write(json.dumps({"argv": [program, *arguments], **seen}) + "\n")
actions = {
    "gcloud": lambda: gcloud(arguments[3]),
    "sbatch": sbatch,
    "squeue": squeue,
    "srun": lambda: subprocess.call(arguments[arguments.index("catjax") :]),
    "catjax": catjax,
    "python3": pip,
    "uv": lambda: int(read("uv") or 0),
}
sys.exit(actions.get(program, int)())
