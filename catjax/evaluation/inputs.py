"""Reads the references, articles and systems' summaries of an evaluation, and lines them up."""

import dataclasses
import logging
import os
import pathlib
from collections.abc import Mapping, Sequence
from typing import Any

from catjax.data.records import Origin, Record
from catjax.data.sampling import spread
from catjax.data.sources.formats import BY_SUFFIX
from catjax.data.sources.reader import (
    Concatenated,
    Reader,
    Source,
    is_named,
    name_of_source,
    names_in,
)
from catjax.data.sources.streams import Encoding
from catjax.data.values import with_line_breaks
from catjax.decoding.generation.extractive import Lead
from catjax.decoding.summarizer import Summarizer
from catjax.errors import CatjaxError
from catjax.evaluation.matching import match, share_ids
from catjax.io import paths
from catjax.text.lengths import Lengths
from catjax.text.sentences import split_sentences

log = logging.getLogger(__name__)

MAX_CHARACTERS = 30_000


@dataclasses.dataclass(frozen=True)
class System:
    """One system's summaries, with one for each of the corpus's articles, in their order."""

    name: str
    summaries: list[str]
    #: The keywords that each summary was steered towards, or None where its file names none.
    keywords: list[tuple[str, ...] | None]
    #: "verified", "raw" or "mixed", or None if its file does not say.
    mode: str | None = None
    #: The percentage of the sentences that it wrote which were replaced or dropped, if known.
    replaced: float | None = None

    @classmethod
    def of(cls, name: str, records: Sequence[Record]) -> "System":
        """Takes the summaries of `records`, and warns of empty ones."""
        summaries = [checked_summary(record.summary, record.where or name) for record in records]
        _warn_of_empty(name, summaries)
        return cls(name, summaries, [record.keywords for record in records], *_origin(records))


@dataclasses.dataclass(frozen=True)
class Corpus:
    """The articles of an evaluation, with their reference summaries."""

    #: One record for each article. It holds the article's text only if that was asked for.
    records: list[Record]
    #: For each article, its one or more references, or none if the evaluation has none.
    references: list[list[str]]
    #: The user's options for reading, which apply to the systems' files too.
    reader: Reader
    #: The records of each system whose predictions are a column in a file of references.
    beside_references: Mapping[str, list[Record]] = dataclasses.field(default_factory=dict)
    #: The records of each file of references or articles, in the order of `records`.
    files: Sequence[list[Record]] = ()

    @classmethod
    def read(
        cls,
        reader: Reader,
        sources: Sequence[Source],
        articles: Source | None = None,
        needs_articles: bool = False,
        predictions: Mapping[str, Source] | None = None,
        split: str = "test",
        options: Sequence[str] = (),
    ) -> "Corpus":
        """Reads the references from `sources`, each of which has some for every article.

        The articles come from `articles`, or else, with `needs_articles`, from the first source. A
        source that is also among the `predictions` is read only once, for both of its columns.
        With no `sources`, the corpus is the `articles` alone. `options` names the
        per-record options that are read too, such as "max_words".
        """
        reader = dataclasses.replace(reader, by_line=True)
        if not sources:
            records = check_articles(_articles(reader, articles, options, keep=0), articles or [])
            return cls(records, [[] for _ in records], reader)
        wanted = ("references", *options, *["article"] * (needs_articles and articles is None))
        read, shared = [], dict[str, list[Record]]()
        for source in sources:
            also = [name for name, p in (predictions or {}).items() if is_same(p, source)]
            fields = {"needed": ("summary",), "wanted": (*wanted, *["prediction"] * bool(also))}
            read.append(_read(reader.with_columns(**fields), source, "references", split))
            shared |= dict.fromkeys(also, read[-1])
        first, *others = (_without_blank_end(records, 0) for records in read)
        names = [name_of_source(source, "references") for source in sources]
        if not first:
            raise CatjaxError(f"{names[0]} has no references: it is empty, or has only a header")
        files = [first, *map(match, [first] * len(others), others, names[1:])]
        references = [_references(records) for records in zip(*files, strict=True)]
        _warn_of_empty(names[0], [texts[0] for texts in references])
        if articles is not None:
            found = _articles(reader, articles, options, keep=len(first))
            found = match(first, found, name_of_source(articles, "articles"), "articles")
            files.append(found)
            first = [
                _with_lengths(
                    own, other.options.lengths, article=other.article, articles=other.articles
                )
                for own, other in zip(first, found, strict=True)
            ]
        if needs_articles and (empty := [record for record in first if not record.article]):
            raise CatjaxError(
                f"{empty[0].where}: no article ({len(empty)} of {len(first)} references have "
                "none). Give the articles with --articles, or name their --article-column"
            )
        return cls(first, references, reader, shared, files)

    @property
    def ids(self) -> list[str]:
        """Each record's id, or its number from 1 if it has none."""
        return [record.id or str(number) for number, record in enumerate(self.records, 1)]

    @property
    def articles(self) -> list[str]:
        return [record.article for record in self.records]

    @property
    def sources(self) -> list[str | tuple[str, ...]]:
        """Each record's article, or the articles of its story."""
        return [record.articles or record.article for record in self.records]

    @property
    def has_references(self) -> bool:
        return any(self.references)

    def with_lengths(self, lengths: Lengths) -> "Corpus":
        """Returns this corpus with the lengths that are given in place of each record's own."""
        records = [_with_lengths(record, lengths) for record in self.records]
        return dataclasses.replace(self, records=records)

    def sample(self, count: int) -> "Corpus":
        """Returns up to `count` evenly spaced articles, with the ids that they have here."""
        pairs = zip(self.records, self.ids, strict=True)
        records = [dataclasses.replace(record, id=id_) for record, id_ in pairs]
        match(records, records, "")  # Refuses an id that occurs twice.
        return Corpus(spread(records, count), spread(self.references, count), self.reader)

    def as_system(self) -> System:
        """Returns the first reference of each article as a system called "reference"."""
        firsts = [texts[0] if texts else "" for texts in self.references]
        return System("reference", firsts, [record.keywords for record in self.records])

    def systems(self, sources: Mapping[str, Source], encoding: str | None = None) -> list[System]:
        """Reads each system's summaries, or makes those of lead-N, in the references' order."""
        # Of several files, some may lack the named column, as the output of `summarize` does.
        files = [source for source in sources.values() if not lead_named(source)]
        columns = self.reader.columns.for_predictions(flexible=len(files) > 1)
        reader = dataclasses.replace(self.reader, columns=columns)
        return [self._system(name, source, reader, encoding) for name, source in sources.items()]

    def _system(self, name: str, source: Source, reader: Reader, encoding: str | None) -> System:
        """Reads or makes one system's summaries, and matches them to the references."""
        where = name_of_source(source, name)
        if lead := lead_named(source):
            texts = (Record(each.article, articles=each.articles) for each in self.records)
            made = Summarizer(lead).stream(texts, raw=True)
            return System.of(name, [Record(summary=x.summary, origin=Origin(x.mode)) for x in made])
        count, beside = len(self.records), self.beside_references.get(name)
        read = beside or read_predictions(reader, source, name, encoding, count)
        found = [
            record
            if record.prediction is None
            else dataclasses.replace(record, summary=record.prediction)
            for record in _without_blank_end(read, count)
        ]
        if len(found) > len(self.records) == len(filled := _not_blank(found)):
            log.warning("%s: left out its blank lines, since the others are enough", where)
            found = filled
        # If the references have no ids, another file may have those of the predictions.
        others = () if any(record.id for record in self.records) else self.files
        keyed = next((file for file in others if share_ids(file, found)), self.records)
        of = "reference" if self.has_references else "article"
        system = System.of(name, match(keyed, found, where, of=of))
        if self.has_references and system.summaries == self.as_system().summaries:
            log.warning(
                "%s: the predictions are the references themselves. If the file has a column of "
                "predictions, name it with --prediction-column",
                where,
            )
        return system


def _origin(records: Sequence[Record]) -> tuple[str | None, float | None]:
    """Returns the mode in which the records were made, and the percentage of rejected sentences."""
    known = [(record.origin, record.summary) for record in records if record.origin]
    if not known:
        return None, None
    modes = {record.origin and record.origin.mode for record in records}
    rejected = sum(origin.rejected for origin, _ in known)
    kept = rejected and sum(len(split_sentences(text)) - origin.replaced for origin, text in known)
    return modes.pop() if len(modes) == 1 else "mixed", 100 * rejected / max(1, rejected + kept)


def name_systems(sources: Sequence[str]) -> dict[str, Source]:
    """Returns the sources by system name, from arguments of the form [NAME=]SOURCE.

    A source without a name is called by its file's stem, or by its whole path if names would clash.
    """
    named = [_split_name(source) for source in sources]
    names = [name or _short_name(source) for name, source in named]
    if len(set(names)) < len(names):
        names = [name or source for name, source in named]
    if twice := [name for name in names if names.count(name) > 1]:
        raise CatjaxError(f"two systems are called '{twice[0]}'; name each as NAME=FILE")
    return {name: source for name, (_, source) in zip(names, named, strict=True)}


def lead_named(source: Source) -> Lead | None:
    """Returns the baseline that a source such as "lead-3" names, unless a file has that name."""
    return Lead.named(source) if isinstance(source, str) and not os.path.exists(source) else None


def _format_by_name(source: Source) -> str | None:
    return BY_SUFFIX.get(paths.suffix(paths.path(source))) if is_named(source) else None


def is_same(a: Source, b: Source) -> bool:
    """Returns whether two sources are the same file, or the same table in memory."""
    if not (is_named(a) and is_named(b)):
        return a is b and not isinstance(a, list)
    if paths.path(a) == paths.path(b):
        return True
    return os.path.exists(a) and os.path.exists(b) and os.path.samefile(a, b)


def _read(reader: Reader, source: Source, name: str, split: str = "test") -> list[Record]:
    if isinstance(source, Concatenated):
        return [record for part in source for record in _read(reader, part, name, split)]
    # An evaluation's files may differ in format, so a file's suffix wins over --input-format.
    reader = dataclasses.replace(reader, format=None if _format_by_name(source) else reader.format)
    return list(reader.read(source, split, name))


def _articles(
    reader: Reader, source: Source | None, options: Sequence[str], keep: int
) -> list[Record]:
    """Reads a source of articles, without any blank lines at its end that follow `keep` lines."""
    if source is None:
        raise CatjaxError("give --references, --articles or both")
    columns = {"needed": ("article",), "wanted": tuple(options), "flexible": ("id", "article")}
    return _without_blank_end(_read(reader.with_columns(**columns), source, "articles"), keep)


def check_articles(records: list[Record], source: Source) -> list[Record]:
    """Returns the records of `source`, or raises if there are none or an article is empty."""
    if not records:
        name = name_of_source(source, "articles")
        raise CatjaxError(f"{name} has no articles: it is empty, or has only a header")
    if empty := [record for record in records if not record.article]:
        raise CatjaxError(
            f"{empty[0].where}: the article is empty ({len(empty)} of {len(records)})"
        )
    return records


def _with_lengths(record: Record, lengths: Lengths, **others: Any) -> Record:
    """Returns the record with the `others` of its fields replaced, and each length that is set."""
    given = {name: count for name, count in vars(lengths).items() if count}
    return dataclasses.replace(record, **others).with_options(given)


def read_predictions(
    reader: Reader, source: Source, name: str, encoding: str | None, count: int
) -> list[Record]:
    """Reads one system's summaries of `count` articles, without further blank lines at the end.

    Unless `encoding` is given, JSON is read as UTF-8, which is how `summarize` writes it, and any
    other file in the references' encoding.
    """
    is_json = all(_format_by_name(part) in ("json", "jsonl") for part in names_in([source]))
    codec = encoding or (reader.encoding.name if reader.encoding and not is_json else "UTF-8")
    option = (
        "--prediction-encoding"
        if encoding or reader.encoding
        else "--encoding or --prediction-encoding"
    )
    reader = dataclasses.replace(reader, encoding=Encoding(codec, option))
    return _without_blank_end(_read(reader, source, name), count)


def _not_blank(records: Sequence[Record]) -> list[Record]:
    return [r for r in records if r.id or r.article or r.summary or r.references or r.prediction]


def _without_blank_end(records: list[Record], keep: int) -> list[Record]:
    """Drops the blank lines at the end of a file, but none of its first `keep` lines."""
    end = len(records)
    while end > keep and not _not_blank([records[end - 1]]):
        end -= 1
    return records[:end]


def _references(records: Sequence[Record]) -> list[str]:
    """Returns all non-empty references in one article's records, or [""] if there is none."""
    texts = [
        checked_summary(text, r.where) for r in records for text in r.references or [r.summary]
    ]
    return list(filter(None, texts)) or [""]


def checked_summary(text: str, where: str) -> str:
    """Returns a summary with its sentence marks as line breaks, or raises if it is too long."""
    if len(text) > MAX_CHARACTERS:
        raise CatjaxError(f"{where}: a summary may have at most {MAX_CHARACTERS:,} characters")
    return with_line_breaks(text)


def _split_name(source: str) -> tuple[str, str]:
    """Splits NAME=SOURCE into its parts. The name is "" if the text is only a path.

    What precedes the "=" is the start of a path if it is a URL or lies in a folder that exists,
    unless what follows is a source by itself.
    """
    name, equals, rest = source.partition("=")
    in_folder = os.path.isdir(os.path.dirname(name)) and not (
        os.path.exists(rest) or Lead.named(rest)
    )
    has_name = equals and not ("://" in name or in_folder or os.path.exists(source))
    return (name.strip(), rest) if has_name else ("", source)


def _short_name(source: str) -> str:
    path = pathlib.PurePath(source.removesuffix(".gz"))
    return (path.name if paths.path(source).is_dir() else path.stem) or source


def _warn_of_empty(name: str, summaries: Sequence[str]) -> None:
    """Warns of summaries that are empty."""
    if empty := summaries.count(""):
        log.warning("%s: %d empty summaries score 0", name, empty)
