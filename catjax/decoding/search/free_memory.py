"""Finds how many more bytes this process may use on a device."""

import math
import pathlib
from collections.abc import Iterator

import jax
import psutil

_OWN_GROUPS, _GROUPS = pathlib.Path("/proc/self/cgroup"), pathlib.Path("/sys/fs/cgroup")
# For versions 2 and 1 of Linux's control groups: the controller's name, the file with its limit,
# and the line of memory.stat that counts what cannot be reclaimed.
_VERSIONS = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


def on(device: jax.Device) -> float:
    """Returns the free bytes on `device`, or infinity for an accelerator that reports no limit."""
    if device.platform == "cpu":
        return min(psutil.virtual_memory().available, _in_address_space(), *_in_control_groups())
    stats = device.memory_stats() or {}
    return stats.get("bytes_limit", math.inf) - stats.get("bytes_in_use", 0)


def _in_address_space() -> float:
    """Returns the bytes that are left under `ulimit -v`."""
    if not psutil.LINUX:
        return math.inf
    process = psutil.Process()
    limit, _ = process.rlimit(psutil.RLIMIT_AS)
    return math.inf if limit == psutil.RLIM_INFINITY else limit - process.memory_info().vms


def _in_control_groups() -> Iterator[int]:
    """Yields the bytes left under the limit of this process's control group and of each parent.

    Containers and Slurm jobs limit memory in this way, and psutil does not see it.
    """
    for line in _read(_OWN_GROUPS).splitlines():
        _, controller, path = line.split(":", 2)
        if controller not in _VERSIONS:
            continue
        (file, used), own = _VERSIONS[controller], pathlib.PurePath(path.lstrip("/"))
        for folder in (_GROUPS / controller / group for group in (own, *own.parents)):
            if (limit := _read(folder / file).strip()).isdigit():
                stats = dict(map(str.split, _read(folder / "memory.stat").splitlines()))
                yield int(limit) - int(stats.get(used, 0))


def _read(file: pathlib.Path) -> str:
    """Returns the file's text, or an empty string if this system lacks or hides the file."""
    try:
        return file.read_text()
    except OSError:
        return ""
