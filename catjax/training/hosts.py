"""Coordinates the hosts (JAX processes) that train one model together."""

import contextlib
import logging
import uuid
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.experimental.compilation_cache import compilation_cache

from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.models import devices

_MESSAGE_BYTES = 1024


def join(coordinator: str | None, place: tuple[int, int] | None) -> None:
    """Starts JAX's distributed runtime, and waits until all hosts have joined.

    `coordinator` is the NAME:PORT of host 0, and `place` is this host's index and the number of
    hosts. Without them, JAX asks Slurm or Cloud TPU.
    """
    # JAX's preemption service would intercept SIGTERM, which the training loop handles.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        if coordinator is None or place is None:
            jax.distributed.initialize()
        else:
            loopback = coordinator.startswith(("localhost:", "127.", "[::1]:"))
            jax.distributed.initialize(
                coordinator,
                num_processes=place[1],
                process_id=place[0],
                cluster_detection_method="deactivate",
                coordinator_bind_address=coordinator if loopback else None,
            )
    except (ValueError, RuntimeError) as error:
        raise CatjaxError(
            f"cannot join the other hosts ({error}). "
            "Outside Slurm and Cloud TPU, give --coordinator and --host"
        ) from None


def is_first() -> bool:
    """Returns whether this is host 0, which writes the run's manifest and logs."""
    return jax.process_index() == 0


def quiet_all_but_first() -> None:
    """Silences log messages below errors on every host but host 0."""
    if not is_first():
        logging.getLogger("catjax").setLevel(logging.ERROR)


def gather(text: str) -> list[str]:
    """Waits for all hosts, and returns each one's text, which may be truncated to 1,024 bytes."""
    if jax.process_count() == 1:
        return [text]
    own = text.encode(errors="replace")[:_MESSAGE_BYTES].ljust(_MESSAGE_BYTES, b"\0")
    rows = multihost_utils.process_allgather(np.frombuffer(own, np.uint8))
    return [row.tobytes().rstrip(b"\0").decode(errors="replace") for row in rows]


@contextlib.contextmanager
def fail_together() -> Iterator[None]:
    """Raises on every host if the block raises `CatjaxError` or `OSError` on any of them.

    All hosts must enter the block. Without it, the others would wait for the one that failed.
    """
    if jax.process_count() == 1:
        yield
        return
    problem = ""
    try:
        yield
    except (CatjaxError, OSError) as error:
        problem = str(error)
    for host, text in enumerate(gather(problem)):
        if text:
            raise CatjaxError(f"host {host}: {text}")


def is_shared(folder: paths.Path) -> bool:
    """Whether every host sees a file that host 0 writes in the folder. All hosts must call it."""
    probe = folder / f".catjax-probe-{gather(uuid.uuid4().hex)[0]}"
    with fail_together():
        if is_first():
            folder.mkdir(parents=True, exist_ok=True)
            probe.write_text("probe")
    try:
        if paths.is_local(folder):  # Listing a folder refreshes a network file system's view.
            return all(gather("yes" * (folder.is_dir() and probe in folder.iterdir())))
        return all(gather("yes" * probe.exists()))
    finally:
        if is_first():
            probe.unlink()


def share_compilation_cache() -> None:
    """Uses the persistent cache of compiled programs, unless some host cannot see it.

    Only host 0 writes to the cache. If it alone found a program there it would compile nothing, and
    the other hosts would wait indefinitely for its share of the GPU kernels to be tuned.
    """
    devices.use_persistent_cache()
    settings: Any = jax.config
    if jax.process_count() == 1:
        return
    folder = settings.jax_compilation_cache_dir if settings.jax_enable_compilation_cache else ""
    _switch_cache(False)  # Communication between hosts compiles programs too.
    with contextlib.suppress(CatjaxError):  # An unwritable cache is not used.
        if len(set(gather(folder))) == 1 and folder and is_shared(paths.path(folder)):
            _switch_cache(True)
            return
    if folder and is_first():
        logging.getLogger(__name__).info(
            "compiling without a cache, since the hosts do not share %s. To keep compiled "
            "programs, set JAX_COMPILATION_CACHE_DIR to a folder that they all see",
            folder,
        )


def _switch_cache(on: bool) -> None:
    jax.config.update("jax_enable_compilation_cache", on)
    compilation_cache.reset_cache()
