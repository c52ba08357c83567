"""Appends to files in a bucket, whose objects can only be replaced or joined.

The files grow in a local folder. Each upload sends only a file's new bytes, as a small object that
the bucket then joins to the end of the file's own, so the traffic is linear in the file's size.
"""

import contextlib
import uuid
from collections.abc import Iterator

from catjax.errors import CatjaxError
from catjax.io import atomic, paths


class Mirror:
    """A local `folder` of files that only grow, which `upload` copies to the folder `target`."""

    def __init__(self, folder: paths.Path, target: paths.Path) -> None:
        self.folder, self._target = folder, target
        # The size and the generation (the bucket's version number) of each object, as last left.
        self._uploaded: dict[paths.Path, tuple[int, str]] = {}

    def upload(self) -> None:
        """Brings the target's files up to date. The first upload of a file replaces its object.

        It raises `CatjaxError`, and adds nothing to an object, if another job has written to it.
        """
        for file in paths.find_files(self.folder) if self.folder != self._target else ():
            remote, size = self._target / file.relative_to(self.folder), file.stat().length
            if remote in self._uploaded:
                if self._uploaded[remote][0] == size:
                    continue
                self._append(file, remote)
                self._uploaded[remote] = _version(remote)
            # The sizes also differ if a join was repeated because its response was lost.
            if remote not in self._uploaded or self._uploaded[remote][0] != size:
                remote.write_bytes(file.read_bytes())
                self._uploaded[remote] = _version(remote)

    def _append(self, file: paths.Path, remote: paths.Path) -> None:
        if _version(remote) != self._uploaded[remote]:
            raise CatjaxError(f"another job has taken over {self._target}, so this one stops")
        piece = remote.with_name(f".piece-{uuid.uuid4().hex}")
        with file.open("rb") as local:
            local.seek(self._uploaded[remote][0])
            piece.write_bytes(local.read())
        bucket = paths.file_system(remote)
        bucket.merge(str(remote), [str(remote), str(piece)])
        bucket.rm_file(str(piece))


@contextlib.contextmanager
def open_mirror(target: paths.Path) -> Iterator[Mirror]:
    """Opens a `Mirror` with an empty temporary folder. A local `target` is its own mirror."""
    if paths.is_local(target):
        yield Mirror(target, target)
        return
    if not str(target).startswith("gs://"):
        raise CatjaxError(f"cannot keep logs in {target}: give a local or a gs:// folder")
    with atomic.scratch_beside(target) as scratch:
        (scratch / "new").mkdir()
        yield Mirror(paths.path(scratch / "new"), target)


def _version(remote: paths.Path) -> tuple[int, str]:
    info = paths.file_system(remote).info(str(remote))
    return info["size"], info["generation"]
