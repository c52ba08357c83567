"""Local and gs:// paths, which all go through `etils.epath`."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from typing import TypeAlias

from etils import epath

from catjax.errors import CatjaxError

os.environ.setdefault("EPATH_USE_TF", "false")  # Reach gs:// through gcsfs, not TensorFlow.

Path: TypeAlias = epath.Path


PathLike = str | os.PathLike[str]


def path(where: PathLike) -> Path:
    if not isinstance(where, str | os.PathLike):
        raise CatjaxError(f"expected the name of a file or folder, not {type(where).__name__}")
    return epath.Path(os.path.expanduser(where))


def is_local(where: Path) -> bool:
    return "://" not in os.fspath(where)


def absolute(where: Path) -> Path:
    """Follows links, so that writing to one changes the file that it points to."""
    return path(os.path.realpath(where)) if is_local(where) else where


def is_stream(file: Path) -> bool:
    """Whether a path names a pipe or a device, such as /dev/stdout, which cannot be replaced."""
    if not is_local(file) or not file.exists() or file.is_dir():
        return False
    return os.path.abspath(file).startswith(
        ("/dev/std", "/dev/fd/", "/proc/")
    ) or not os.path.isfile(file)


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def find_files(folder: Path) -> list[Path]:
    """Lists files at any depth, in a fixed order, without the hidden ones that programs add."""
    found = []
    for parent, folders, names in folder.walk() if folder.is_dir() else ():
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [parent / name for name in names if not name.startswith(".")]
    return sorted(found)


@contextlib.contextmanager
def naming(target: Path) -> Iterator[None]:
    """Names `target` in an error that has no file of its own, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = os.fspath(target)
        raise


def suffix(file: Path) -> str:
    """Returns the extension that gives the format, in lower case and without any .gz."""
    return path(file.name.lower().removesuffix(".gz")).suffix
