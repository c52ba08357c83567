"""Atomic file writes, file locks, and temporary folders beside an output."""

import contextlib
import fcntl
import glob
import gzip
import os
import pathlib
import shutil
import tempfile
from collections.abc import Iterator
from typing import IO, Any

from catjax.errors import CatjaxError
from catjax.io import markers
from catjax.io.paths import Path, PathLike, absolute, is_local, is_stream, naming, path, upload

_OWNER = "owner"


def lock(file: IO[Any], guarded: Path) -> bool:
    """Locks the open `file` until it is closed or the process dies.

    Returns False on a file system without locks. If another process holds the lock, raises an error
    that names `guarded`, the output that the lock protects.
    """
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CatjaxError(f"another job is writing {guarded}") from None
    except OSError:
        return False
    return True


def copy_permissions(old: PathLike, new: PathLike) -> None:
    """Gives `new` the mode of `old` if that exists, and its group and owner where allowed."""
    if os.path.exists(old):
        with contextlib.suppress(OSError):
            os.chown(new, -1, os.stat(old).st_gid)
            os.chown(new, os.stat(old).st_uid, -1)
        shutil.copymode(old, new)


@contextlib.contextmanager
def new_file(file: Path) -> Iterator[IO[str]]:
    """Opens a temporary text file, which replaces `file` once the `with` block has succeeded.

    A replaced file keeps its permissions. A name that ends in .gz is compressed. A pipe or a device
    is written to directly.
    """
    if file.is_dir():
        raise CatjaxError(f"{file} is a folder; give a file name")
    if is_stream(file):
        with open(file, "a", encoding="utf-8") as device:
            yield device
        return
    file = absolute(file)
    with scratch_beside(file) as scratch:
        opener: Any = gzip.open if file.suffix.lower() == ".gz" else open
        with opener(scratch / "new", "wt", encoding="utf-8") as stream:
            yield stream
        markers.update(file, path(scratch / "new"))
        if is_local(file):
            copy_permissions(file, scratch / "new")
            (scratch / "new").replace(file)
        else:
            upload(scratch / "new", file)


@contextlib.contextmanager
def scratch_beside(target: Path) -> Iterator[pathlib.Path]:
    """Makes a temporary folder beside `target`, or in the system's own if `target` is remote.

    If this process is killed, the next job for the same target removes the folder, whose lock is
    then free.
    """
    parent = pathlib.Path(target.parent if is_local(target) else tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name}.partial-"
    for stale in parent.glob(f"{glob.escape(prefix)}*/{_OWNER}"):
        with contextlib.suppress(OSError, CatjaxError), open(stale, "r+") as owner:
            if lock(owner, target) and owner.read():
                shutil.rmtree(stale.parent)
    with (
        tempfile.TemporaryDirectory(prefix=prefix, dir=parent, ignore_cleanup_errors=True) as name,
        naming(target),
        open(pathlib.Path(name, _OWNER), "w") as owner,
    ):
        lock(owner, target)
        print(os.getpid(), file=owner, flush=True)
        yield pathlib.Path(name)
