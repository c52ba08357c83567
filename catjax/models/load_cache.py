"""Keeps on disk what opening a model computes: its packed weights, token tables and traces.

Everything here can be computed again, so an entry that cannot be read or written costs only time.
"""

import contextlib
import dataclasses
import functools
import logging
import os
import pathlib
import shutil
import tempfile
from collections.abc import Callable, Sequence
from typing import Any

import flax
import jax
import numpy as np

from catjax.io import paths
from catjax.models.kernels import int8

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class LoadCache:
    """One model's entries. Without a `folder`, nothing is kept."""

    folder: pathlib.Path | None = None

    @classmethod
    def of(cls, commit: str | None, fingerprint: str) -> "LoadCache":
        """Returns the cache for a commit on the hub or the built-in model, which never change.

        It lies in JAX's compilation cache. Entries from other versions of the code are deleted.
        An accelerator gets none, since `jax.export` refuses kernels such as cuDNN's.
        """
        root = jax.config.jax_compilation_cache_dir  # type: ignore[attr-defined]
        if jax.default_backend() != "cpu" or not (
            commit and root and paths.is_local(paths.path(root))
        ):
            return cls()
        name = f"{commit}-{fingerprint[:8]}" + "-vnni" * int8.HAS_VNNI
        folder = pathlib.Path(root, "models", name, _code_version())
        for other in set(folder.parent.glob("*")) - {folder}:
            shutil.rmtree(other, ignore_errors=True)
        return cls(folder)

    def arrays(self, name: str, compute: Callable[[], Sequence[Any]]) -> Sequence[Any]:
        """Returns the arrays that `compute` gives. Those on disk are memory-mapped."""
        if not self.folder:
            return compute()
        with contextlib.suppress(OSError, ValueError, EOFError):
            types = (self.folder / name / "types").read_text().split()
            files = (self.folder / name / f"{number}.npy" for number in range(len(types)))
            return [np.load(file, "r").view(x) for file, x in zip(files, types, strict=True)]
        arrays = compute()
        try:
            _write(self.folder / name, arrays)
        except OSError as error:
            log.debug("the cache was not written: %s", error)
        return arrays

    def data(self, name: str, compute: Callable[[], bytes | bytearray]) -> bytearray:
        """Returns the bytes that `compute` gives."""
        return bytearray(self.arrays(name, lambda: [np.frombuffer(compute(), np.uint8)])[0])


NO_CACHE = LoadCache()


def _write(entry: pathlib.Path, arrays: Sequence[Any]) -> None:
    """Writes a folder that takes the entry's place once it is whole."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=entry.parent, ignore_cleanup_errors=True) as scratch:
        for number, array in enumerate(arrays):
            np.save(f"{scratch}/{number}.npy", np.ascontiguousarray(array))
        pathlib.Path(scratch, "types").write_text(" ".join(str(x.dtype) for x in arrays))
        shutil.rmtree(entry, ignore_errors=True)
        os.rename(scratch, entry)


@functools.cache
def _code_version() -> str:
    sources = sorted(pathlib.Path(__file__).parents[1].rglob("*.py"))
    versions = f"{jax.__version__} {flax.__version__}".encode()
    return paths.sha256(b"".join([versions, *map(pathlib.Path.read_bytes, sources)]))[:16]
