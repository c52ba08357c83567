"""Reads a safetensors file into arrays that JAX on a CPU can use without copying them."""

from collections.abc import Callable

import numpy as np
import safetensors

from catjax.io import paths

_ALIGNMENT = 64  # XLA copies an array whose address is no multiple of this.


def read(
    file: paths.Path, wanted: Callable[[str], bool] = bool, column_major: str | None = None
) -> dict[str, np.ndarray]:
    """Returns the tensors whose names are `wanted`.

    Those whose names end with `column_major` are laid out so that their transposes are contiguous.

    The file is not mapped, since its tensors are seldom aligned. Their copies would then be in
    memory beside the whole file.
    """
    with (
        paths.local_copy(file) as local,
        safetensors.safe_open(local, "numpy", backend="pread") as opened,
    ):
        return {
            name: _aligned(
                opened.get_tensor(name), bool(column_major and name.endswith(column_major))
            )
            for name in filter(wanted, opened.offset_keys())
        }


def _aligned(x: np.ndarray, column_major: bool) -> np.ndarray:
    room = np.empty(x.nbytes + _ALIGNMENT, np.uint8)
    offset = -room.ctypes.data % _ALIGNMENT
    copy = np.ndarray(x.shape, x.dtype, room, offset, order="F" if column_major else "C")
    copy[...] = x
    return copy
