"""Local and gs:// paths, which all go through `etils.epath`. See docs/hardware.md."""

import contextlib
import hashlib
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any, TypeAlias

from etils import epath
from etils.epath.backend import fsspec_backend

from catjax.errors import CatjaxError

os.environ.setdefault("EPATH_USE_TF", "false")  # Reach gs:// through gcsfs, not TensorFlow.

Path: TypeAlias = epath.Path
PathLike = str | os.PathLike[str]

_default_file_system = fsspec_backend.fs


def file_system(where: PathLike) -> Any:
    """Returns the fsspec file system of a remote path, which for gs:// is `gcs.client`."""
    if not os.fspath(where).startswith("gs://"):
        return _default_file_system(where)
    from catjax.io import gcs  # Slow to import.

    return gcs.client()


# epath takes no options for its client, and Orbax reaches a bucket through epath too.
fsspec_backend.fs = file_system  # type: ignore[assignment, method-assign, unused-ignore]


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
    is_descriptor = os.path.abspath(file).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return is_descriptor or not os.path.isfile(file)


def sha256(content: bytes) -> str:
    """Returns the SHA-256 of `content` in hexadecimal."""
    return hashlib.sha256(content).hexdigest()


def file_sha256(file: Path) -> str:
    """Returns the SHA-256 of a file's content in hexadecimal."""
    with open_bytes(file) as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload, no-any-return, unused-ignore]


def find_files(folder: Path, hidden_suffix: str | tuple[()] = ()) -> list[Path]:
    """Lists a folder's files at any depth, sorted.

    Hidden folders are left out, and so are hidden files unless they end in `hidden_suffix`.
    """

    def is_listed(name: str) -> bool:
        return not name.startswith(".") or name.endswith(hidden_suffix)

    if not folder.is_dir():
        return []
    if not is_local(folder):
        # epath's `walk` would drop the gs://, and take a folder that it cannot list for empty.
        top = str(folder).partition("://")[2].rstrip("/") + "/"
        inside = (name.removeprefix(top) for name in file_system(folder).find(str(folder)))
        # A bucket may hold a folder as an object whose name ends in /.
        return sorted(folder / n for n in inside if all(p and is_listed(p) for p in n.split("/")))
    found = []
    for parent, folders, names in folder.walk():
        folders[:] = filter(is_listed, folders)
        found += [parent / name for name in filter(is_listed, names)]
    return sorted(found)


def holds(outer: Path, inner: Path) -> bool:
    """Returns whether `inner` is `outer` or is inside it, even through a link."""
    if not (is_local(outer) and is_local(inner)):
        return outer == inner or outer in inner.parents
    inner = absolute(inner)
    return any(each.exists() and os.path.samefile(each, outer) for each in (inner, *inner.parents))


def children(folder: Path) -> list[Path]:
    """Lists the files and folders directly inside a folder, sorted.

    A bucket lists a folder that was made in the Cloud console as its own child, which is left out.
    """
    found = sorted(folder.iterdir())
    return [x for x in found if is_local(x) or x.name != folder.name or x.exists()]


def open_bytes(file: Path) -> IO[bytes]:
    """Opens a file for buffered reading. A bare remote file copies megabytes for every line."""
    stream: Any = file.open("rb")
    return stream if is_local(file) else io.BufferedReader(stream, 2**20)


@contextlib.contextmanager
def local_copy(file: Path) -> Iterator[Path]:
    """Provides a local file as it is, and a remote one as a temporary download."""
    if is_local(file):
        yield file
        return
    with tempfile.NamedTemporaryFile() as copy, file.open("rb") as remote:
        with naming(path(copy.name)):
            shutil.copyfileobj(remote, copy, 2**23)
            copy.flush()
        yield path(copy.name)


def upload(file: PathLike, remote: Path) -> None:
    """Copies a local file to a remote one, which an interrupted upload leaves as it was."""
    file_system(remote).put_file(os.fspath(file), str(remote))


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
