"""Stored things: folders with a versioned JSON manifest, which appear whole or not at all."""

import contextlib
import fcntl
import glob
import gzip
import hashlib
import json
import os
import pathlib
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from typing import IO, Any, Literal, TypeAlias

from etils import epath

from catjax.errors import CatjaxError

os.environ.setdefault("EPATH_USE_TF", "false")  # Reach gs:// through gcsfs, not TensorFlow.

Path: TypeAlias = epath.Path
PathLike = str | os.PathLike[str]
Kind = Literal["data", "run", "model", "transformers"]

MANIFEST = "manifest.json"
_OWNER = "owner"
FORMAT_VERSIONS: dict[Kind, int] = {"data": 1, "run": 1, "model": 1, "transformers": 1}
_MADE_BY = {
    "data": "catjax prepare",
    "run": "catjax train",
    "model": "catjax export",
    "transformers": "catjax export --format transformers",
}


def path(where: PathLike) -> Path:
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


def protect(inputs: Iterable[PathLike], output: PathLike, option: str) -> None:
    """Refuses an output that would replace an input, or a part of a data folder, run or model."""
    target = absolute(path(output))
    if not target.exists() or is_stream(path(output)):
        return
    for source in map(path, inputs):
        if source.exists() and _holds(target, source):
            raise CatjaxError(f"{option} {output} would replace the input {source}; choose another")
    if target.name in _stored_files(target.parent):
        raise CatjaxError(
            f"{option} {output} would replace a part of {target.parent}; choose another"
        )


def _stored_files(folder: Path) -> list[str]:
    """Lists the files of a folder that catjax wrote, and none for any other folder."""
    try:
        manifest = Manifest(folder / MANIFEST)
        return manifest["files"] if manifest["kind"] in FORMAT_VERSIONS else []
    except (CatjaxError, OSError):
        return []


def _holds(outer: Path, inner: Path) -> bool:
    """Whether `inner` is `outer` or lies in it, by any link."""
    if not (is_local(outer) and is_local(inner)):
        return outer == inner or outer in inner.parents
    inner = absolute(inner)
    return any(each.exists() and os.path.samefile(each, outer) for each in (inner, *inner.parents))


def write_manifest(folder: Path, kind: Kind, fields: Mapping[str, Any]) -> None:
    """Call it last: it lists the folder's files, which are all that `new_folder` will replace."""
    files = sorted({MANIFEST, *(file.name for file in folder.iterdir() if not file.is_dir())})
    manifest = {"kind": kind, "format_version": FORMAT_VERSIONS[kind], **fields, "files": files}
    with new_file(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2) + "\n")


class Manifest(dict[str, Any]):
    """A manifest's fields. A missing one is an error that names the file."""

    def __init__(self, file: Path) -> None:
        self.file = file
        try:
            super().__init__(json.loads(file.read_bytes()))
        except (ValueError, TypeError) as error:
            raise CatjaxError(f"{file} is damaged: {error}") from None

    def __missing__(self, key: str) -> Any:
        raise CatjaxError(f"{self.file} is damaged or not from catjax: it has no '{key}'")


def read_manifest(folder: Path, *kinds: Kind) -> Manifest:
    """The manifest of a folder that must be one of `kinds`."""
    wanted = "the output of " + " or ".join(f"`{_MADE_BY[kind]}`" for kind in kinds)
    if not folder.exists():
        raise CatjaxError(f"{folder} does not exist; expected {wanted}")
    if not (folder / MANIFEST).exists():
        raise CatjaxError(f"{folder} has no {MANIFEST}; expected {wanted}")
    manifest = Manifest(folder / MANIFEST)
    kind, version = manifest["kind"], manifest["format_version"]
    if kind not in kinds:
        raise CatjaxError(f"{folder} is a {kind} folder; expected {wanted}")
    if version != FORMAT_VERSIONS[kind]:
        raise CatjaxError(
            f"{folder} has format version {version}, and this catjax reads version "
            f"{FORMAT_VERSIONS[kind]}: upgrade catjax"
        )
    return manifest


@contextlib.contextmanager
def naming(target: Path) -> Iterator[None]:
    """Names `target` in an error that has no file of its own, such as that of a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno and error.filename is None:
            error.filename = os.fspath(target)
        raise


def lock(file: IO[Any], guarded: Path) -> bool:
    """Holds `file` until it is closed or the process dies. False on a file system without locks."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise CatjaxError(f"another job is writing {guarded}") from None
    except OSError:
        return False
    return True


@contextlib.contextmanager
def new_file(file: Path) -> Iterator[IO[str]]:
    """A text file that takes the name `file` once the block has succeeded. .gz packs it."""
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
        if is_local(file):
            (scratch / "new").replace(file)
        else:
            path(scratch / "new").copy(file, overwrite=True)


@contextlib.contextmanager
def new_folder(folder: Path, kind: Kind) -> Iterator[Path]:
    """A local folder that becomes `folder` once the block has succeeded.

    It replaces only an empty folder or an earlier output of the same kind.
    """
    if folder.exists() and (other := _not_ours(folder, kind)):
        raise CatjaxError(
            f"{other} exists and is not an earlier output of `{_MADE_BY[kind]}`: "
            "move it, or choose another --out"
        )
    folder = absolute(folder)
    with scratch_beside(folder) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield path(staged)
        if is_local(folder):
            # The old folder waits outside the scratch folder, which a kill would remove.
            old = scratch.with_name(scratch.name.replace(".partial-", ".old-"))
            if folder.exists():
                os.rename(folder, old)
            staged.rename(folder)
            shutil.rmtree(old, ignore_errors=True)
            return
        # A bucket has no atomic rename, so the manifest, which readers need, arrives last.
        if folder.exists():
            (folder / MANIFEST).unlink(missing_ok=True)
            folder.rmtree()
        files = [file for file in staged.rglob("*") if file.is_file()]
        for file in sorted(files, key=lambda file: file.name == MANIFEST):
            path(file).copy(folder / file.relative_to(staged), overwrite=True)


def _not_ours(folder: Path, kind: Kind) -> Path | None:
    """Something that replacing `folder` would destroy."""
    if not folder.is_dir():
        return folder
    manifest = Manifest(folder / MANIFEST) if (folder / MANIFEST).exists() else None
    ours = manifest["files"] if manifest and manifest.get("kind") == kind else ()
    return next((file for file in sorted(folder.iterdir()) if file.name not in ours), None)


@contextlib.contextmanager
def scratch_beside(target: Path) -> Iterator[pathlib.Path]:
    """A temporary folder on the same file system as a local `target`, which no kill leaves behind.

    A shell waits for this process to end, and then removes the folder. If the shell is killed too,
    as by a power cut, the next job for the same target removes the folder, whose lock is then free.
    """
    parent = pathlib.Path(target.parent if is_local(target) else tempfile.gettempdir())
    parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{target.name}.partial-"
    for stale in parent.glob(f"{glob.escape(prefix)}*/{_OWNER}"):
        with contextlib.suppress(OSError, CatjaxError), open(stale, "r+") as owner:
            if lock(owner, target) and owner.read():
                shutil.rmtree(stale.parent)
    scratch = pathlib.Path(tempfile.mkdtemp(prefix=prefix, dir=parent))
    # The pause lets worker processes, which may be writing there, end first.
    janitor = ["/bin/sh", "-c", 'read done || { sleep 1; rm -rf -- "$0"; }', str(scratch)]
    quiet: Any = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(janitor, stdin=subprocess.PIPE, start_new_session=True, **quiet) as shell:
        try:
            with naming(target), open(scratch / _OWNER, "w") as owner:
                lock(owner, target)
                print(os.getpid(), file=owner, flush=True)
                yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            shell.communicate(b"\n")
