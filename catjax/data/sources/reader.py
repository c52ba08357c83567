"""Reads records from any source that a user can name. docs/data.md lists the sources."""

import collections
import dataclasses
import io
import itertools
import logging
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeGuard

from catjax.config import STYLES, Style
from catjax.data.corpus import pages
from catjax.data.records import Record
from catjax.data.sources import aligned, binary, formats, memory, stories, tfds
from catjax.data.sources.columns import Columns, Row
from catjax.data.sources.delimited import read_delimited
from catjax.data.sources.formats import BY_SUFFIX, TEXT_SUFFIXES, Format
from catjax.data.sources.objects import read_json
from catjax.data.sources.streams import STDIN, Encoding, Text, name_of, open_bytes, open_text
from catjax.errors import CatjaxError
from catjax.io import manifests, markers, paths

log = logging.getLogger(__name__)

#: A name such as "test.jsonl" or "tfds:newsroom", or texts or records that are in memory.
Source = paths.PathLike | Iterable[Any]


class Concatenated(tuple[paths.PathLike, ...]):
    """Several named sources that are read one after another, as one source."""


@dataclasses.dataclass(frozen=True)
class Reader:
    """Reads any source as records, with the user's options for its columns and its format."""

    columns: Columns = dataclasses.field(default_factory=Columns)
    #: The folder of the lists that split .story files.
    split_lists: str | None = None
    tfds_dir: str | None = None
    #: The format of every file. None detects it from each file's name or first lines.
    format: Format | None = None
    #: The codec of text files. None is UTF-8, and lets a page name its own.
    encoding: Encoding | None = None
    sheet: str | None = None
    #: Whether a plain file has a text on each line, as in an evaluation, and not one in all.
    by_line: bool = False

    def __post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self._encoding.name)
        except (LookupError, TypeError):
            name, option = self._encoding
            raise CatjaxError(f"{option} {name} is unknown; try windows-1252 or utf-16") from None

    def read(self, source: Source, split: str = "train", name: str = "records") -> Iterator[Record]:
        """Yields the records of a source one at a time.

        `split` matters only to a source that has splits and names none. `name` is what messages
        call a source that is in memory.
        """
        if isinstance(source, Concatenated):
            yield from itertools.chain.from_iterable(self.read(part, split) for part in source)
            return
        if not is_named(source):
            yield from memory.as_records(source, name, self.columns)
            return
        style, source = _split_style(source)
        reader = self.with_columns(reads_style=False) if style else self
        for record in reader._read(source, split):
            yield dataclasses.replace(record, style=style) if style else record

    def read_splits(self, sources: Mapping[str, Sequence[Source]]) -> dict[str, Iterator[Record]]:
        """Returns each split's records. One without sources takes any that "train" has for it."""
        found: dict[str, Iterator[Record]] = {}
        for split, own in sources.items():
            if own := own or [each for each in sources["train"] if self.has_split(each, split)]:
                found[split] = itertools.chain(*(self.read(each, split, split) for each in own))
        return found

    def with_columns(self, **changes: object) -> "Reader":
        """Returns this reader with some fields of its `Columns` changed."""
        columns = dataclasses.replace(self.columns, **changes)  # type: ignore[arg-type]
        return dataclasses.replace(self, columns=columns)

    def has_split(self, source: Source, split: str) -> bool:
        """Returns whether a source has its own `split`, as TFDS and stories with lists can."""
        if not is_named(source):
            return False
        _, source = _split_style(source)
        if source.startswith("tfds:"):
            name = source.removeprefix("tfds:")
            return "@" not in name and split in tfds.Dataset(name, self.tfds_dir).splits
        files = paths.find_files(paths.path(source)) if self.split_lists is not None else []
        return any(paths.suffix(file) == ".story" for file in files)

    @property
    def _encoding(self) -> Encoding:
        return self.encoding or Encoding()

    def _read(self, source: str, split: str) -> Iterator[Record]:
        if source.startswith("tfds:"):
            name, _, named_split = source.removeprefix("tfds:").partition("@")
            return tfds.Dataset(name, self.tfds_dir).read(named_split or split, self.columns)
        if source.startswith("lines:"):
            return self._read_aligned(source, list(map(_existing, _paths(source))))
        path = STDIN if source == "-" else _existing(source)
        return self._read_folder(path, split) if path.is_dir() else self._read_file(path)

    def _read_file(self, file: paths.Path, id_: str | None = None) -> Iterator[Record]:
        """Reads one file. A folder's files come with an `id_`, and a plain one is a single text."""
        suffix, needed = paths.suffix(file), self.columns.needed
        kind = self.format or BY_SUFFIX.get(suffix)
        if kind is None and suffix == ".story":
            return iter([stories.read_story(file, self._encoding)])
        if kind is None and suffix in aligned.PARTNERS:
            files = _paths(str(file))[: 1 + (needed != ("article",))]
            return self._read_aligned(str(file), list(map(_existing, files)))
        if kind is None and not self.by_line and suffix not in ("", *TEXT_SUFFIXES):
            raise CatjaxError(
                f"{file}: unknown format. Save it as {', '.join(BY_SUFFIX)} or .txt, "
                "or name its --format"
            )
        if kind == "html" and self.encoding is None:
            with open_bytes(file) as stream:
                return iter([self._page(stream.read(pages.MAX_BYTES + 1), file, id_)])
        if kind == "xlsx":
            return self.columns.records(binary.read_workbook(file, self.columns, self.sheet))
        if kind == "parquet":
            return self.columns.records(binary.read_parquet(file, self.columns))
        return self._read_text(file, kind, id_)

    def _read_text(
        self, file: paths.Path, kind: Format | None, id_: str | None
    ) -> Iterator[Record]:
        columns = self.columns
        plain: Format = "lines" if self.by_line and id_ is None else "text"
        option = (
            "--format" if columns.needed == ("article",) and not self.by_line else "--input-format"
        )
        with open_text(file, self._encoding) as text:
            kind = kind or formats.guess(
                text, columns, plain if len(columns.needed) == 1 else None, option
            )
            if kind == "html":
                yield self._page(text.read(pages.MAX_BYTES), file, id_)
            else:
                yield from columns.records(self._rows(text, kind, id_ or _own_id(file)))

    def _rows(self, text: Text, kind: Format, id_: str | None) -> Iterator[Row]:
        columns = self.columns
        if kind in ("jsonl", "json"):
            return read_json(text, columns, expects_lines=kind == "jsonl")
        if kind in ("csv", "tsv"):
            return read_delimited(text, columns, "\t" if kind == "tsv" else ",")
        if len(columns.needed) > 1:
            raise CatjaxError(
                f"{text.name}: plain text has no pairs; give lines:ARTICLES,SUMMARIES"
            )
        if kind == "lines":
            return aligned.read_lines(text, columns, keep_blank=self.by_line)
        return iter([columns.text_row(text.read(), text.name, id_)])

    def _page(self, html: bytes | str, file: paths.Path, id_: str | None) -> Record:
        if self.columns.needed != ("article",):
            raise CatjaxError(f"{name_of(file)} is a page; `catjax extract` makes pairs of pages")
        record = pages.parse_page(html, name_of(file))
        return dataclasses.replace(record, id=id_ or _own_id(file), style=None)

    def _read_aligned(self, source: str, files: Sequence[paths.Path]) -> Iterator[Record]:
        """Reads a file of articles, one a line, and the matching file of summaries if given."""
        if len(files) == 1 and self.columns.needed != ("article",):
            raise CatjaxError(f"{source}: name two files, as in lines:ARTICLES,SUMMARIES")
        columns = Columns(("article", "summary")[: len(files)], tolerant=self.columns.tolerant)
        with open_text(files[0], self._encoding) as articles:
            if len(files) == 1:
                yield from columns.records(aligned.read_lines(articles, columns, keep_blank=False))
                return
            with open_text(files[1], self._encoding) as summaries:
                yield from columns.records(aligned.read_pairs(articles, summaries))

    def _read_folder(self, folder: paths.Path, split: str) -> Iterator[Record]:
        """Reads a folder's .story files or, if it has none, its texts and pages."""
        every = markers.find_inputs(folder)
        found = [file for file in every if paths.suffix(file) == ".story"]
        if found and self.split_lists is not None:
            every = found = stories.in_split(found, self.split_lists, split)
        else:
            found = found or self._texts_among(every, folder)
        if skipped := collections.Counter(paths.suffix(f) for f in set(every).difference(found)):
            kinds = ", ".join(f"{n} {suffix or 'unnamed'}" for suffix, n in sorted(skipped.items()))
            log.warning("%s: skipped %d other files (%s)", folder, skipped.total(), kinds)
        for file in found:
            id_ = str(file.relative_to(folder) if self.by_line else file)
            try:
                yield from self._read_file(file, id_)
            except CatjaxError as error:
                yield self.columns.bad_record(str(error), str(file), id_)

    def _texts_among(self, files: list[paths.Path], folder: paths.Path) -> list[paths.Path]:
        """Picks the files of a folder that hold one text or one page each."""
        if self.by_line:
            if not (texts := list(itertools.filterfalse(_is_table, files))) and files:
                raise CatjaxError(f"{folder} should hold one text a file, but has {files[0].name}")
            return texts
        # A browser saves the frames and pictures of PAGE.html in the folder PAGE_files.
        parts = {f"{file.with_suffix('')}_files" for file in files}
        texts = [
            file
            for file in files
            if paths.suffix(file) in (*TEXT_SUFFIXES, *pages.SUFFIXES)
            and str(file.parent) not in parts
        ]
        if not texts or "summary" in self.columns.needed:
            kinds = ".story" if "summary" in self.columns.needed else ".story, .txt, .md or .html"
            raise CatjaxError(f"{folder} is a folder with no {kinds} files; name the files to read")
        return texts


def is_named(source: object) -> TypeGuard[paths.PathLike]:
    """Returns whether a source is a name, and not texts or records that are in memory."""
    return isinstance(source, str | os.PathLike)


def name_of_source(source: Source, otherwise: str) -> str:
    """Returns a source's name for messages, or `otherwise` if the source is in memory."""
    return ", ".join(os.fspath(name) for name in names_in([source])) or otherwise


def names_in(sources: Iterable[Source | None]) -> Iterator[paths.PathLike]:
    """Yields the sources that are names, and the parts of those that are concatenated."""
    for source in sources:
        yield from source if isinstance(source, Concatenated) else filter(is_named, [source])


def listed(sources: Source | Sequence[Source] | None) -> list[Source]:
    """Returns one source or several as a list. A list of dicts is one source, of records."""
    is_several = isinstance(sources, list | tuple) and not any(
        isinstance(x, Mapping) for x in sources[:1]
    )
    return [] if sources is None else list(sources) if is_several else [sources]  # type: ignore[arg-type]


def files_in(sources: Iterable[Source | None]) -> Iterator[paths.Path]:
    """Yields the files that reading the sources may open, so that no output replaces one."""
    for path in _paths_in(sources):
        yield path
        yield from itertools.filterfalse(_is_table, markers.find_inputs(path))


def reserve_output(sources: Sequence[Source | None], output: paths.PathLike, option: str) -> None:
    """Refuses an output file that would replace an input, and keeps later jobs from reading it."""
    manifests.protect(files_in(sources), output, option)
    file = paths.absolute(paths.path(output))
    folders = (path for path in _paths_in(sources) if path.is_dir())
    is_text = not _is_table(file) and not paths.is_stream(paths.path(output))
    if is_text and any(paths.holds(folder, file) for folder in folders):
        markers.create(file)


def _paths_in(sources: Iterable[Source | None]) -> Iterator[paths.Path]:
    for source in names_in(sources):
        yield from map(paths.path, _paths(_split_style(source)[1]))


def _is_table(file: paths.Path) -> bool:
    return BY_SUFFIX.get(paths.suffix(file), "html") != "html"


def _paths(source: str) -> list[str]:
    """Returns the path that a source names, or both paths of line-aligned files."""
    if source.startswith("lines:"):
        return source.removeprefix("lines:").split(",", 1)
    suffix = paths.suffix(paths.path(source))
    if suffix in aligned.PARTNERS:
        at = source.lower().rindex(suffix)
        return [source, source[:at] + aligned.PARTNERS[suffix] + source[at + len(suffix) :]]
    return ["/dev/stdin" if source == "-" else source]


def _own_id(file: paths.Path) -> str | None:
    """Returns a file's path as its text's id, or None for a pipe, whose path identifies nothing."""
    return None if file == STDIN or paths.is_stream(file) else str(file)


def _split_style(name: paths.PathLike) -> tuple[Style | None, str]:
    """Splits a name such as "long=news.csv" into its style, if it has one, and the source."""
    source = os.fspath(name)
    for style in STYLES:
        if source.lower().startswith(f"{style}="):
            return style, source[len(style) + 1 :]
    return None, source


def _existing(name: paths.PathLike) -> paths.Path:
    path = paths.path(name)
    if not os.fspath(name) or not path.exists():
        raise CatjaxError(f"{name}: no such file or folder")
    return path
