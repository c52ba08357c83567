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
    """Returns a local or remote name as a `Path`, with a leading ~ expanded."""
    if not isinstance(where, str | os.PathLike):
        raise CatjaxError(f"expected the name of a file or folder, not {type(where).__name__}")
    return epath.Path(os.path.expanduser(where))


def is_local(where: Path) -> bool:
    """Returns whether a path is in the machine's file system, and not a URL such as gs://bucket."""
    return "://" not in os.fspath(where)


def absolute(where: Path) -> Path:
    """Returns a local path as an absolute one with its links resolved, and a remote path as it is.

    Replacing the result changes the file that a link points to, and leaves the link in place.
    """
    return path(os.path.realpath(where)) if is_local(where) else where


def is_stream(file: Path) -> bool:
    """Returns whether a path is a pipe or a device, like /dev/stdout, which cannot be replaced."""
    if not is_local(file) or not file.exists() or file.is_dir():
        return False
    return os.path.abspath(file).startswith(
        ("/dev/std", "/dev/fd/", "/proc/")
    ) or not os.path.isfile(file)


def sha256(content: bytes) -> str:
    """Returns the SHA-256 of `content` in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def find_files(folder: Path) -> list[Path]:
    """Lists a folder's files at any depth, sorted, leaving out hidden files and hidden folders."""
    found = []
    for parent, folders, names in folder.walk() if folder.is_dir() else ():
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [parent / name for name in names if not name.startswith(".")]
    return sorted(found)


@contextlib.contextmanager
def naming(target: Path) -> Iterator[None]:
    """Adds the name `target` to an OSError that names no file, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = os.fspath(target)
        raise


def suffix(file: Path) -> str:
    """Returns the extension that gives the format, in lower case and without any .gz."""
    return path(file.name.lower().removesuffix(".gz")).suffix
