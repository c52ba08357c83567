"""Checks the kind of JAX's devices, sets up its compilation cache, and frees host memory."""

import ctypes
import os

import jax
import psutil
from numpy._core._multiarray_umath import __cpu_features__

from catjax.errors import CatjaxError

_EXTRAS = {"gpu": "cuda", "tpu": "tpu"}


def require(kind: str | None) -> None:
    """Raises `CatjaxError` unless JAX runs on `kind`: "cpu", "gpu", "tpu", or None for any.

    Call it before JAX first uses a device. With "cpu", any accelerator is left to other jobs.
    """
    if kind == "cpu":
        jax.config.update("jax_platforms", "cpu")
        return
    try:
        found = jax.default_backend()
    except RuntimeError as error:
        raise CatjaxError(f"JAX cannot start its devices: {error}") from None
    if kind not in (None, found):
        raise CatjaxError(
            f"a {kind.upper()} was asked for, and JAX sees only the {found.upper()}. Run "
            f'pip install ".[{_EXTRAS[kind]}]", check the driver, and unset JAX_PLATFORMS'
        )


def fastest_dtype() -> str:
    """Returns "bfloat16" on a CPU that has instructions for it, and otherwise "auto"."""
    has_bfloat16 = __cpu_features__.get("AVX512BF16") or __cpu_features__.get("AVX512_SPR")
    return "bfloat16" if has_bfloat16 and jax.default_backend() == "cpu" else "auto"


def use_persistent_cache() -> None:
    """Keeps compiled programs on disk, in ~/.cache/catjax unless JAX has been given a folder."""
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        jax.config.update("jax_compilation_cache_dir", os.path.join(root, "catjax"))
        # A search has several small programs, which JAX's own threshold of a second leaves out.
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)


def release_host_memory() -> None:
    """Returns freed memory to the system, if the C library is glibc.

    glibc keeps it for the thread that had it. So other threads could not reuse what the compiler
    and the reading of weights have freed, which for BART is over a GiB.
    """
    if psutil.LINUX and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
