"""Reads and writes the folders that catjax stores, each of which has a versioned JSON manifest."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, get_args

from catjax.errors import CatjaxError
from catjax.io import atomic, migrations, paths
from catjax.io.paths import Path, PathLike

Kind = Literal["data", "run", "model", "transformers", "checker"]

MANIFEST = "manifest.json"
# Marks a remote folder while it is uploaded, and holds the `kind` and `files` of a manifest.
_UNFINISHED = "catjax.unfinished"
FORMAT_VERSIONS: dict[Kind, int] = dict.fromkeys(get_args(Kind), 1)
_MADE_BY = {
    "data": "catjax prepare",
    "run": "catjax train",
    "model": "catjax export",
    "transformers": "catjax export --format transformers",
    "checker": "catjax calibrate --tune",
}


def read_json(file: Path) -> dict[str, Any]:
    """Returns the JSON object in the file, or raises a `CatjaxError` that says it is damaged."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError, RecursionError) as error:
        raise CatjaxError(f"{file} is damaged: {error}") from None


class Manifest(dict[str, Any]):
    """The fields of a manifest file. Looking up a missing one raises an error naming the file."""

    def __init__(self, file: Path) -> None:
        super().__init__(read_json(file))
        self.file = file

    def __missing__(self, key: str) -> Any:
        raise CatjaxError(f"{self.file} is damaged or not from catjax: it has no '{key}'")


def write_manifest(folder: Path, kind: Kind, fields: Mapping[str, Any]) -> None:
    """Writes a folder's manifest, which holds its kind, format version, `fields` and file names.

    Call it after the other files are written: `new_folder` refuses to replace a folder that holds a
    file which its manifest does not list.
    """
    files = sorted({MANIFEST, *(file.name for file in paths.children(folder) if not file.is_dir())})
    manifest = {"kind": kind, "format_version": FORMAT_VERSIONS[kind], **fields, "files": files}
    with atomic.new_file(folder / MANIFEST) as file:
        file.write(json.dumps(manifest, indent=2) + "\n")


def read_manifest(folder: Path, *kinds: Kind) -> Manifest:
    """Returns a folder's manifest, in the current format, after checking its version and kind."""
    wanted = "the output of " + " or ".join(f"`{_MADE_BY[kind]}`" for kind in kinds)
    if not folder.exists():
        raise CatjaxError(f"{folder} does not exist; expected {wanted}")
    check_finished(folder)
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
    migrations.upgrade_manifest(manifest, folder)
    return manifest


def check_finished(folder: Path) -> None:
    """Refuses a folder that `new_folder` is still uploading, or was stopped while uploading."""
    if (folder / _UNFINISHED).exists():
        raise CatjaxError(
            f"{folder} is only partly uploaded. Wait for the job that writes it, or run it again"
        )


def check_replaceable(folder: Path, kind: Kind) -> None:
    """Refuses a folder that holds anything but an earlier output of this kind."""
    if folder.exists() and (other := _foreign_path(folder, kind)):
        raise CatjaxError(
            f"{other} exists and is not an earlier output of `{_MADE_BY[kind]}`: "
            "move it, or choose another --out"
        )


@contextlib.contextmanager
def new_folder(folder: Path, kind: Kind) -> Iterator[Path]:
    """Makes a temporary local folder, which replaces `folder` once the `with` block has succeeded.

    It replaces only an empty folder or an earlier output of the same kind.
    """
    check_replaceable(folder, kind)
    folder = paths.absolute(folder)
    with atomic.scratch_beside(folder) as scratch:
        staged = scratch / "new"
        staged.mkdir()
        yield paths.path(staged)
        if paths.is_local(folder):
            # The old folder waits outside the scratch folder, which a kill would remove.
            old = scratch.with_name(scratch.name.replace(".partial-", ".old-"))
            if folder.exists():
                for file in staged.iterdir():
                    atomic.copy_permissions(folder / file.name, file)
                staged.chmod(0o700)  # Renaming needs write access, so the old mode comes after.
                os.rename(folder, old)
            staged.rename(folder)
            atomic.copy_permissions(old, folder)
            shutil.rmtree(old, ignore_errors=True)
        else:
            _upload_folder(paths.path(staged), folder, kind)


def _upload_folder(staged: Path, folder: Path, kind: Kind) -> None:
    """Replaces the files of a remote folder by those of `staged`.

    A bucket cannot rename a folder at once. So a marker keeps readers away meanwhile, and tells the
    next attempt which files a stopped one has left.
    """
    old = {file.name for file in paths.children(folder)} if folder.exists() else set()
    new = {file.name for file in paths.children(staged)}
    marker = {"kind": kind, "files": sorted({*old, *new, _UNFINISHED})}
    (folder / _UNFINISHED).write_text(json.dumps(marker))
    for name in old - new - {_UNFINISHED}:
        (folder / name).unlink()
    for name in sorted(new):
        paths.upload(staged / name, folder / name)
    (folder / _UNFINISHED).unlink()


def _foreign_path(folder: Path, kind: Kind) -> Path | None:
    """Returns a path at or in `folder` that no earlier output of this kind wrote, or None."""
    if not folder.is_dir():
        return folder
    listings = (folder / name for name in (_UNFINISHED, MANIFEST))
    manifest = next((Manifest(file) for file in listings if file.exists()), None)
    ours = manifest["files"] if manifest and manifest.get("kind") == kind else ()
    return next((file for file in paths.children(folder) if file.name not in ours), None)


def protect(inputs: Iterable[PathLike], output: PathLike, option: str) -> None:
    """Refuses an output that would replace an input, or a part of a data folder, run or model."""
    target = paths.absolute(paths.path(output))
    if not target.exists() or paths.is_stream(paths.path(output)):
        return
    for source in map(paths.path, inputs):
        if paths.holds(target, source) and source.exists():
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
