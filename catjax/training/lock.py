"""Locks a folder, so that only one job writes to it at a time.

The first host locks a file in the folder, and the lock is released when the process exits.
Buckets and some network file systems have no locks. There the newest job takes over, and an
older job detects that before its next write.
"""

import contextlib
import uuid
from collections.abc import Callable, Iterator

from catjax.errors import CatjaxError
from catjax.io import atomic, paths
from catjax.training import hosts

FILE = "catjax.lock"


@contextlib.contextmanager
def claim(folder: paths.Path) -> Iterator[Callable[[], None]]:
    """Claims `folder`, and yields a function that raises if another job has since taken it over.

    All hosts must call it. It raises `CatjaxError` if another job holds the lock, or if the hosts
    do not see the same folder.
    """
    file, token, locked = folder / FILE, hosts.gather(uuid.uuid4().hex)[0], False

    def is_ours() -> bool:
        try:
            return file.read_text() == token
        except (FileNotFoundError, NotADirectoryError):
            return False

    def check() -> None:
        if not (locked or is_ours()):
            raise CatjaxError(f"another job has taken over {folder}, so this one stops")

    with contextlib.ExitStack() as stack:
        with hosts.fail_together():
            if hosts.is_first():
                folder.mkdir(parents=True, exist_ok=True)
                if paths.is_local(file):
                    locked = atomic.lock(stack.enter_context(file.open("a")), folder)
                with paths.naming(file):
                    file.write_text(token)
        with hosts.fail_together():
            if not is_ours():
                raise CatjaxError(
                    f"{folder} is not the folder that host 0 sees. All hosts must share it: "
                    "use a bucket or a network file system"
                )
        yield check
