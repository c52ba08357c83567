"""Checks whether a machine is ready to train and decode. It needs no data and no TensorFlow."""

import collections
import contextlib
import dataclasses
import importlib.metadata
import os
import platform
import shutil
from collections.abc import Callable, Iterator
from concurrent import futures

import jax

from catjax import __version__
from catjax.config import Config
from catjax.config.files import Overrides
from catjax.decoding.search import free_memory
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.jobs.doctor import arithmetic
from catjax.jobs.shared import job
from catjax.models import devices
from catjax.models.families import load_config
from catjax.training import hosts, speed
from catjax.training.planning.compiled import MEMORY_SHARE

_LIBRARIES = ("jax", "jaxlib", "flax", "optax", "orbax-checkpoint")
_REINSTALL = (
    "Install the versions in requirements.txt, and check the driver. If only one device fails, "
    "it may be faulty: leave it out with CUDA_VISIBLE_DEVICES, or replace the machine"
)
_NO_CUDNN = "Train with model.attention=xla, or upgrade cuDNN and JAX"
_NO_LINK = (
    "The devices cannot work together. Check the links between them, and on GPUs NCCL_DEBUG=INFO"
)
_SHARE = "Give a --workdir that you may write to, in a bucket or on a disk that all hosts mount"
_SMALLER = "Raise train.accumulation, or set model.remat=true or train.shard_parameters=true"


@dataclasses.dataclass(frozen=True)
class Finding:
    """The result of one check."""

    name: str
    ok: bool
    detail: str
    #: What to do, if the check failed.
    remedy: str | None = None


@dataclasses.dataclass(frozen=True)
class Diagnosis:
    """What `doctor` found. The last three are None where they were not measured."""

    #: Whether every check passed.
    ready: bool
    versions: dict[str, str]
    #: The number of devices of each kind, over all hosts.
    devices: dict[str, int]
    hosts: int
    findings: list[Finding]
    largest_batch: int | None = None
    tokens_per_second: float | None = None
    flop_utilization: float | None = None


@job
def doctor(
    config: paths.PathLike | Config | None = None,
    *,
    overrides: Overrides = (),
    workdir: paths.PathLike | None = None,
    device: str | None = None,
    quick: bool = False,
    on_finding: Callable[[Finding], None] | None = None,
) -> Diagnosis:
    """Checks the devices, their arithmetic and a run's folder, and measures training's speed.

    Args:
        config: The config to check and measure. The default is "cat-modern", or "cat-cpu" on a CPU.
        overrides: Changes to it, as in {"train.batch_size": 64}.
        workdir: A run's folder, which must be writable and shared by all hosts. It stays as it is.
        device: "gpu" or "tpu" fails unless JAX has such devices. "cpu" accepts a CPU alone.
        quick: Leaves out the speed and the largest batch.
        on_finding: Called with each finding as it comes.
    """
    devices.require(None)  # Without any device there is nothing to report on.
    default = "cat-cpu" if jax.default_backend() == "cpu" else "cat-modern"
    settings = load_config(default if config is None else config, overrides)
    findings: list[Finding] = []
    measured = speed.Speed(None)

    def check(name: str, remedy: str, find: Callable[[], str]) -> bool:
        try:
            finding = Finding(name, True, find())
        except Exception as error:  # A broken driver or library may raise anything.
            finding = Finding(name, False, " ".join(str(error).split())[:500], remedy)
        # A check passes only if it does on every host.
        for host, problem in enumerate(hosts.gather("" if finding.ok else finding.detail + " ")):
            if problem and jax.process_count() > 1:
                finding = Finding(name, False, f"host {host}: {problem.strip()}", remedy)
        findings.append(finding)
        if on_finding:
            on_finding(finding)
        return finding.ok

    def measure() -> str:
        nonlocal measured
        return _describe(measured := speed.measure(settings, _free_bytes()), settings)

    if check("devices", "Or give --device cpu to train on the CPU", lambda: _devices(device)):
        hosts.share_compilation_cache()
        if workdir is not None:
            check("run folder", _SHARE, lambda: _folder(paths.path(workdir)))
        check(
            "train step", _REINSTALL, _on_each(lambda one: arithmetic.train_step(settings, [one]))
        )
        check("search", _REINSTALL, _on_each(arithmetic.search))
        check("attention", _NO_CUDNN, _on_each(lambda one: arithmetic.attention(settings, one)))
        # If one host had failed alone, the others would wait for it in these steps.
        if jax.device_count() > 1 and all(finding.ok for finding in findings):
            check("all devices", _NO_LINK, lambda: arithmetic.train_step(settings, jax.devices()))
        if not quick and all(finding.ok for finding in findings):
            check("speed", _SMALLER, measure)
    versions = {"catjax": __version__, "python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
    ready = all(finding.ok for finding in findings)
    return Diagnosis(ready, versions, _kinds(), jax.process_count(), findings, **vars(measured))


def _kinds() -> dict[str, int]:
    return dict(collections.Counter(device.device_kind for device in jax.devices()))


def _devices(wanted: str | None) -> str:
    """Fails if the requested kind is missing, or if JAX cannot use a GPU that is there."""
    has_gpu = shutil.which("nvidia-smi") and os.path.exists("/dev/nvidia0")
    if wanted != "cpu":
        devices.require(wanted or ("gpu" if has_gpu else None))
    try:
        jax.local_devices(backend="cpu")
    except RuntimeError:
        raise CatjaxError("JAX has no CPU to compare with; unset JAX_PLATFORMS") from None
    kinds = ", ".join(f"{count} x {kind}" for kind, count in _kinds().items())
    return f"{kinds}, on {jax.process_count()} host(s)"


def _on_each(check: Callable[[jax.Device], str]) -> Callable[[], str]:
    """Runs a check on all of this host's devices at once, and names any on which it fails."""

    def on_one(device: jax.Device) -> str:
        try:
            return check(device)
        except Exception as error:
            raise CatjaxError(f"on {device}: {error}") from None

    def on_all() -> str:
        first, *others = jax.local_devices()
        found = on_one(first)  # It also computes the CPU's result for the others.
        with futures.ThreadPoolExecutor() as threads:
            list(threads.map(on_one, others))
        return found

    return on_all


def _folder(folder: paths.Path) -> str:
    with _leaving_no_folders(folder):
        if not hosts.is_shared(folder):
            raise CatjaxError(f"some host does not see what host 0 writes in {folder}")
    return f"{folder} can be written" + ", and all hosts share it" * (jax.process_count() > 1)


@contextlib.contextmanager
def _leaving_no_folders(folder: paths.Path) -> Iterator[None]:
    """Removes the empty folders that the block has made on the way to `folder`."""
    missing = [
        each for each in (folder, *folder.parents) if paths.is_local(each) and not each.exists()
    ]
    try:
        yield
    finally:
        for each in missing * hosts.is_first():
            with contextlib.suppress(OSError):
                each.rmdir()


def _free_bytes() -> float:
    """Returns the smallest free memory of any device on any host, so that all hosts agree."""
    local = jax.local_devices()
    sharing = len(local) if local[0].platform == "cpu" else 1
    own = min(map(free_memory.on, local)) / sharing
    return MEMORY_SHARE * min(map(float, hosts.gather(str(own))))


def _describe(found: speed.Speed, config: Config) -> str:
    data, size = config.data, config.train.batch_size
    shape = f"{size} pairs of {data.max_article_tokens} + {data.max_summary_tokens} tokens"
    if found.tokens_per_second is None:
        raise CatjaxError(f"a batch of {shape} does not fit in memory; {found.largest_batch} would")
    fits = f"; a batch of about {found.largest_batch:,} would fit" if found.largest_batch else ""
    rate = f"{found.tokens_per_second:,.0f} tokens/s with {shape}"
    return f"{rate}, {found.flop_utilization:.0%} of peak FLOP/s{fits}"
