"""What is evaluated: references, articles and systems' summaries, read and lined up."""

import dataclasses
import logging
import os
import pathlib
from collections.abc import Mapping, Sequence

from catjax.data.records import Record, with_line_breaks
from catjax.data.sampling import spread
from catjax.data.sources.columns import Columns
from catjax.data.sources.formats import BY_SUFFIX
from catjax.data.sources.reader import Reader, Source, is_named, name_of_source
from catjax.data.sources.streams import Encoding
from catjax.decoding.lead import Lead
from catjax.errors import CatjaxError
from catjax.evaluation.matching import match
from catjax.io import paths

log = logging.getLogger(__name__)

MAX_CHARACTERS = 30_000
# A text with a larger share of its letters outside a to z is hardly scored at all.
_DROPPED_SHARE = 0.2


@dataclasses.dataclass(frozen=True)
class System:
    name: str
    summaries: list[str]
    #: What each summary was steered towards, where its file says so.
    keywords: list[tuple[str, ...] | None]

    @classmethod
    def of(cls, name: str, records: Sequence[Record]) -> "System":
        summaries = [checked_summary(record.summary, record.where or name) for record in records]
        _warn(name, summaries)
        return cls(name, summaries, [record.keywords for record in records])


@dataclasses.dataclass(frozen=True)
class Corpus:
    #: With articles only if they were asked for.
    records: list[Record]
    references: list[list[str]]
    reader: Reader
    #: The predictions that lie in a file of references, by their system's name.
    beside_references: Mapping[str, list[Record]] = dataclasses.field(default_factory=dict)

    @classmethod
    def read(
        cls,
        reader: Reader,
        sources: Sequence[Source],
        articles: Source | None = None,
        needs_articles: bool = False,
        predictions: Mapping[str, Source] | None = None,
        split: str = "test",
    ) -> "Corpus":
        """Each source holds one or more references for every article.

        One that is among the `predictions` too is read once, with a column for each role.
        """
        wanted = ("references", *["article"] * (needs_articles and articles is None))
        read, shared = [], dict[str, list[Record]]()
        for source in sources:
            also = [name for name, p in (predictions or {}).items() if _is_same(p, source)]
            fields = {"needed": ("summary",), "wanted": (*wanted, *["prediction"] * bool(also))}
            read.append(_read(reader.with_columns(**fields), source, "references", split))
            shared |= dict.fromkeys(also, read[-1])
        first, *others = (_without_blank_end(records, 0) for records in read)
        names = [name_of_source(source, "references") for source in sources]
        if not first:
            raise CatjaxError(f"{names[0]} has no references: it is empty, or has only a header")
        files = [first, *map(match, [first] * len(others), others, names[1:])]
        references = [_references(records) for records in zip(*files, strict=True)]
        _warn(names[0], [texts[0] for texts in references])
        if articles is not None:
            found = _read(
                reader.with_columns(needed=("article",), flexible=("id", "article")),
                articles,
                "articles",
            )
            found = match(
                first,
                _without_blank_end(found, len(first)),
                name_of_source(articles, "articles"),
                "articles",
            )
            pairs = zip(first, found, strict=True)
            first = [dataclasses.replace(own, article=other.article) for own, other in pairs]
        if needs_articles and (empty := [record for record in first if not record.article]):
            raise CatjaxError(
                f"{empty[0].where}: no article ({len(empty)} of {len(first)} references have "
                "none). Give the articles with --articles, or name their --article-column"
            )
        return cls(first, references, reader, shared)

    @property
    def ids(self) -> list[str]:
        return [record.id or str(number) for number, record in enumerate(self.records, 1)]

    @property
    def articles(self) -> list[str]:
        return [record.article for record in self.records]

    def sample(self, count: int) -> "Corpus":
        """Evenly spaced records, which keep their numbers as ids."""
        pairs = zip(self.records, self.ids, strict=True)
        records = [dataclasses.replace(record, id=id_) for record, id_ in pairs]
        match(records, records, "")  # Refuses an id that occurs twice.
        return Corpus(spread(records, count), spread(self.references, count), self.reader)

    def as_system(self) -> System:
        """The first reference of each article."""
        firsts = [texts[0] for texts in self.references]
        return System("reference", firsts, [record.keywords for record in self.records])

    def systems(self, sources: Mapping[str, Source], encoding: str | None = None) -> list[System]:
        """Reads each system's summaries, or makes those of lead-N, in the references' order."""
        # Of several files, some may lack the named column, as the output of `summarize` does.
        files = [source for source in sources.values() if not baseline(source)]
        columns = self.reader.columns.for_predictions(flexible=len(files) > 1)
        return [
            self._system(name, source, _for_predictions(self.reader, columns, source, encoding))
            for name, source in sources.items()
        ]

    def _system(self, name: str, source: Source, reader: Reader) -> System:
        where = name_of_source(source, name)
        if lead := baseline(source):
            return System.of(name, [Record(summary=s) for s in lead.summarize(self.articles)])
        found = [
            record
            if record.prediction is None
            else dataclasses.replace(record, summary=record.prediction)
            for record in self.beside_references.get(name) or _read(reader, source, name)
        ]
        found = _without_blank_end(found, len(self.records))
        if len(found) > len(self.records) == len(filled := _not_blank(found)):
            log.warning("%s: left out its blank lines, since the others are enough", where)
            found = filled
        system = System.of(name, match(self.records, found, where))
        if system.summaries == self.as_system().summaries:
            log.warning(
                "%s: the predictions are the references themselves. If the file has a column of "
                "predictions, name it with --prediction-column",
                where,
            )
        return system


def name_systems(sources: Sequence[str]) -> dict[str, Source]:
    """Names each file, folder or lead-N after itself, unless it follows NAME=."""
    named = [_split_name(source) for source in sources]
    names = [name or _short_name(source) for name, source in named]
    if len(set(names)) < len(names):
        names = [name or source for name, source in named]
    if twice := [name for name in names if names.count(name) > 1]:
        raise CatjaxError(f"two systems are called '{twice[0]}'; name each as NAME=FILE")
    return {name: source for name, (_, source) in zip(names, named, strict=True)}


def baseline(source: Source) -> Lead | None:
    """Returns the baseline that a source such as "lead-3" names, unless a file has that name."""
    return Lead.named(source) if isinstance(source, str) and not os.path.exists(source) else None


def _format_by_name(source: Source) -> str | None:
    return BY_SUFFIX.get(paths.suffix(paths.path(source))) if is_named(source) else None


def _is_same(a: Source, b: Source) -> bool:
    if not (is_named(a) and is_named(b)):
        return a is b and not isinstance(a, list)
    return a == b or (os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b))


def _read(reader: Reader, source: Source, name: str, split: str = "test") -> list[Record]:
    # One format cannot be meant for all the files of an evaluation, so their own names win.
    named = _format_by_name(source)
    reader = dataclasses.replace(reader, by_line=True, format=None if named else reader.format)
    return list(reader.read(source, split, name))


def _for_predictions(
    reader: Reader, columns: Columns, source: Source, encoding: str | None
) -> Reader:
    """JSON is taken to be UTF-8, as `summarize` writes it, whatever the references are in."""
    is_json = _format_by_name(source) in ("json", "jsonl")
    name = encoding or (reader.encoding.name if reader.encoding and not is_json else "UTF-8")
    option = (
        "--prediction-encoding"
        if encoding or reader.encoding
        else "--encoding or --prediction-encoding"
    )
    return dataclasses.replace(reader, columns=columns, encoding=Encoding(name, option))


def _not_blank(records: Sequence[Record]) -> list[Record]:
    return [r for r in records if r.id or r.article or r.summary or r.references or r.prediction]


def _without_blank_end(records: list[Record], keep: int) -> list[Record]:
    """Drops the blank lines at the end of a file, but none of its first `keep` lines."""
    end = len(records)
    while end > keep and not _not_blank([records[end - 1]]):
        end -= 1
    return records[:end]


def _references(records: Sequence[Record]) -> list[str]:
    texts = [
        checked_summary(text, r.where) for r in records for text in r.references or [r.summary]
    ]
    return list(filter(None, texts)) or [""]


def checked_summary(text: str, where: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise CatjaxError(f"{where}: a summary may have at most {MAX_CHARACTERS:,} characters")
    return with_line_breaks(text)


def _split_name(source: str) -> tuple[str, str]:
    name, equals, rest = source.partition("=")
    is_named = equals and "/" not in name and not os.path.exists(source)
    return (name.strip(), rest) if is_named else ("", source)


def _short_name(source: str) -> str:
    path = pathlib.PurePath(source.removesuffix(".gz"))
    return (path.name if os.path.isdir(source) else path.stem) or source


def _warn(name: str, summaries: Sequence[str]) -> None:
    if empty := summaries.count(""):
        log.warning("%s: %d empty summaries score 0", name, empty)
    if foreign := [text for text in summaries if not text.isascii() and _is_dropped(text)]:
        log.warning(
            "%s: ROUGE drops all letters but a to z, and %d summaries are largely in others, "
            "as in %r. Their scores mean little",
            *(name, len(foreign), foreign[0][:40]),
        )


def _is_dropped(text: str) -> bool:
    letters = list(filter(str.isalpha, text))
    return sum(not letter.isascii() for letter in letters) > _DROPPED_SHARE * len(letters)
