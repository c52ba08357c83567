"""Reads a safetensors file into arrays that JAX on a CPU can use without copying them."""

import hashlib
import math
import os
from collections.abc import Callable

import numpy as np
import safetensors

from catjax.io import paths

_ALIGNMENT = 64  # XLA copies an array whose address is no multiple of this.


def read(file: paths.Path, wanted: Callable[[str], bool] = bool) -> dict[str, np.ndarray]:
    """Returns the tensors whose names are `wanted`."""
    with paths.local_copy(file) as local, _open(local) as opened:
        names = filter(wanted, opened.offset_keys())
        return {name: _aligned(opened.get_tensor(name), False) for name in names}


def memory_map(file: paths.Path, wanted: Callable[[str], bool] = bool) -> dict[str, np.ndarray]:
    """Works like `read` for a local file, but the arrays are views of it, which JAX has to copy."""
    with _open(file) as opened:  # It validates the header.
        if any(opened.get_slice(name).get_dtype() != "F32" for name in opened.offset_keys()):
            return read(file, wanted)
        shapes = {name: opened.get_slice(name).get_shape() for name in opened.offset_keys()}
    # The tensors end the file, without gaps.
    sizes = list(map(math.prod, shapes.values()))
    numbers = np.memmap(file, "<f4", "r", os.path.getsize(file) - 4 * sum(sizes)).view(np.ndarray)
    parts = zip(shapes, np.split(numbers, np.cumsum(sizes)[:-1]), strict=True)
    return {name: part.reshape(shapes[name]) for name, part in parts if wanted(name)}


def read_and_hash(file: paths.Path, column_major: str) -> tuple[dict[str, np.ndarray], str]:
    """Returns all tensors and the file's SHA-256, in one pass over the file.

    Tensors whose names end with `column_major` are laid out so that their transpose is contiguous.
    """
    with paths.local_copy(file) as local, _open(local) as opened, local.open("rb") as raw:
        # A file is the header's size, the header, and then the tensors without gaps.
        size, tensors = raw.read(8), {}
        digest = hashlib.sha256(size + raw.read(int.from_bytes(size, "little")))
        for name in opened.offset_keys():
            digest.update((x := opened.get_tensor(name)).reshape(-1).view(np.uint8).data)
            tensors[name] = _aligned(x, name.endswith(column_major))
    return tensors, digest.hexdigest()


def _open(file: paths.PathLike) -> safetensors.safe_open:
    # With a memory map, the whole file would be in memory beside the aligned copies of its tensors.
    return safetensors.safe_open(file, "numpy", backend="pread")


def _aligned(x: np.ndarray, column_major: bool) -> np.ndarray:
    room = np.empty(x.nbytes + _ALIGNMENT, np.uint8)
    offset = -room.ctypes.data % _ALIGNMENT
    copy = np.ndarray(x.shape, x.dtype, room, offset, order="F" if column_major else "C")
    copy[...] = x
    return copy
