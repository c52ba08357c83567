"""Reads the bytes of saved web pages from HTML files, folders and WARC archives."""

import contextlib
import dataclasses
import gzip
import json
import logging
import zlib
from collections.abc import Iterator
from typing import Any

from catjax.data.corpus import pages
from catjax.errors import CatjaxError
from catjax.io import markers, paths
from catjax.io.paths import suffix

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Page:
    """One saved web page, or the `error` that kept it from being read."""

    #: The file, and the record's number in an archive, for messages.
    where: str
    #: The page's bytes. An oversized page is truncated to one byte more than `pages.MAX_BYTES`.
    html: bytes = b""
    url: str | None = None
    error: str | None = None

    def identity(self) -> str:
        """Returns the page's hash, URL and error, which identify it in a partial output."""
        return json.dumps([paths.sha256(self.html), self.url]) + str(self.error)


def find_files(source: Any) -> list[paths.Path]:
    """Returns the HTML and WARC files that `source`, a file or a folder, is or holds."""
    path, known = paths.path(source), (*pages.SUFFIXES, ".warc")
    if not path.exists():
        raise CatjaxError(f"{source}: no such file or folder")
    every = markers.find_inputs(path) if path.is_dir() else [path]
    if not (found := [file for file in every if suffix(file) in known]):
        raise CatjaxError(f"{source}: no pages. Names must end in {', '.join(known)}, or add .gz")
    if len(found) < len(every):
        log.warning("%s: skipped %d files that are not pages", source, len(every) - len(found))
    return found


def read_pages(file: paths.Path) -> Iterator[Page]:
    """Yields the pages of an HTML or WARC file. Damage ends it with a page that has an `error`."""
    where, warc = str(file), pages.library("warcio")
    try:
        with paths.open_bytes(file) as raw:
            is_gzip = file.suffix.lower() == ".gz"
            with gzip.open(raw) if is_gzip else contextlib.nullcontext(raw) as stream:
                if suffix(file) != ".warc":
                    yield Page(where, stream.read(pages.MAX_BYTES + 1))
                    return
                for number, entry in enumerate(warc.ArchiveIterator(_Strict(stream)), 1):
                    yield from _response(entry, f"{file}, record {number}")
    except (OSError, EOFError, zlib.error, warc.exceptions.ArchiveLoadFailed) as error:
        yield Page(where, error=f"{where}: damaged, and read no further: {str(error)[:200]!r}")


class _Strict:
    """Wraps a stream so that a truncated gzip file raises OSError.

    warcio would take gzip's own EOFError for the proper end of the archive.
    """

    def __init__(self, stream: Any) -> None:
        self._stream, self.tell = stream, stream.tell

    def read(self, size: int) -> bytes:
        try:
            return self._stream.read1(size)
        except EOFError as error:
            raise OSError(error) from None


def _response(entry: Any, where: str) -> Iterator[Page]:
    """Yields the page of a WARC record that is an HTTP response, and nothing for other records.

    A response that is not a success, or not HTML, gives a page without bytes.
    """
    if entry.rec_type != "response" or not entry.http_headers:
        return
    url, http = entry.rec_headers.get_header("WARC-Target-URI"), entry.http_headers
    if (
        http.get_statuscode() != "200"
        or "html" not in http.get_header("Content-Type", "html").lower()
    ):
        yield Page(where, url=url)
        return
    html = entry.content_stream().read(pages.MAX_BYTES + 1)
    is_truncated = (
        len(html) <= pages.MAX_BYTES and entry.raw_stream.limit and not entry.raw_stream.read(1)
    )
    yield Page(where, html, url, f"{where}: the file ends inside it" if is_truncated else None)
