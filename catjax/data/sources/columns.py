"""Finds the column for each field of a record, and turns the rows of any format into records."""

import contextlib
import dataclasses
import difflib
import functools
import itertools
import json
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from catjax.config import STYLES
from catjax.data.options import NAMES, OPTIONS, PER_RECORD, parse_options
from catjax.data.records import Origin, Record
from catjax.data.sources import several
from catjax.data.values import as_list, check_text, encodable, parse_style, parse_switch, plain
from catjax.errors import CatjaxError

log = logging.getLogger(__name__)

_PREDICTIONS = (
    *("prediction", "predictions", "predicted_summary", "generated_summary", "hypothesis"),
    *("predicted", "generated", "pred", "candidate"),
)
_REFERENCES = ("highlights", "abstract", "target", "reference", "reference_summary", "gold")
#: For each field, the columns that may hold it, in order of preference.
_USUAL_NAMES = {
    "article": ("article", "document", "text", "body", "content"),
    "summary": ("summary", *_REFERENCES, *_PREDICTIONS),
    "prediction": (*_PREDICTIONS, "summary"),
    "source": ("source", "publisher"),
}
_OPTIONAL = ("id", "style", "keywords", "required_keywords", "source", "url")
_ORIGIN = ("mode", "replaced", "rejected")
_ALL_FIELDS = ("article", several.COLUMN, "summary", "references", "prediction", *_OPTIONAL)
# How pandas, R, databases and spreadsheets write a missing value in a cell.
_MISSING = ("nan", "NaN", "NA", "<NA>", "N/A", "n/a", "#N/A", "None", "null", "NULL")
_FORMULA_ERRORS = ("#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!")
# A list of sentences, as in the output of `check`, which is not the option `sentences`.
_SENTENCE_LIST = re.compile(r"""\s*[\[(]\s*[\]){'"]""")
# Missing a ban prints a name, so a column of bans may have any name of this form.
_BAN_COLUMN = re.compile(
    r"ban(s|ned)?_?((key_?)?words?|names?|phrases?|terms?|people|entities|list)?[\d_.]*"
)
_SUGGESTS_BANS = re.compile(r"(?<![a-z])ban(s|ned)?(?![a-z])|forbid|(black|block|deny)_?list")
_STYLE_SAMPLE = 20  # This many rows decide whether a "style" column holds catjax's styles.


class Row(NamedTuple):
    """One entry of a source, such as a table's row or a JSON object, before it becomes a record.

    `where` names its file and line, `cells` holds its values by column name, and `problem` is the
    reason why it could not be read, if there is one.
    """

    where: str
    cells: Mapping[str, Any]
    problem: str | None = None


@dataclasses.dataclass(frozen=True)
class Columns:
    """The fields that a job reads, and the user's names for the columns that hold them."""

    #: The fields that every row must have.
    needed: tuple[str, ...] = ("article", "summary")
    #: The user's name for the column of a field, as in {"article": "story"}.
    names: Mapping[str, str] = dataclasses.field(default_factory=dict)
    #: Further fields, which are read if the source has them.
    wanted: tuple[str, ...] = ()
    #: The fields that a source may hold under a usual name, if it lacks the user's name for them.
    flexible: tuple[str, ...] = ()
    #: Further names to try for a prediction, after the usual ones that cannot mean a reference.
    prediction_fallbacks: tuple[str, ...] = ()
    #: Whether the job has a use for each record's own style.
    reads_style: bool = True
    #: Whether a bad row becomes a record with an `error`, so that the rows after it are read.
    tolerant: bool = False

    def with_options(self, given: Mapping[str, Any]) -> "Columns":
        """Returns the columns of a job that summarizes, and so reads each record's own options.

        An option that the caller has `given` is not read, except for bans, which add up.
        """
        replaced = {NAMES[name] for name in given} - {"banned"}
        own = (name for name in PER_RECORD if name not in replaced)
        reads_style = self.reads_style and "style" not in replaced
        return dataclasses.replace(self, wanted=(*self.wanted, *own), reads_style=reads_style)

    def used(self, header: Sequence[str], where: str) -> list[str]:
        """Returns the columns that a reader must provide for `records`."""
        options = (c for c in header if _option(c) in self.wanted or self._resembles_option(c))
        return list(dict.fromkeys([*self.match(header, where).values(), *options]))

    def for_predictions(self, flexible: bool) -> "Columns":
        """Returns the columns for a file of predictions alone, which may use a reference's name.

        With `flexible`, the file need not have the prediction column that the user named.
        """
        return dataclasses.replace(
            self,
            needed=("prediction",),
            wanted=(*self.wanted, *_ORIGIN),
            flexible=("id", "article", "summary", *["prediction"] * flexible),
            prediction_fallbacks=(self.names.get("summary", "summary"), "summary", *_REFERENCES),
        )

    def find(self, field: str, header: Iterable[str]) -> str | None:
        """Returns the column that holds `field`, ignoring case, spaces and hyphens, or None."""
        columns = {_key(column): column for column in header}
        names = list(_USUAL_NAMES.get(field, [field]))
        if field == "prediction" and self.prediction_fallbacks:
            names = [*_PREDICTIONS, *self.prediction_fallbacks]
        if field in self.names:
            names = [self.names[field], *(names if field in self.flexible else [])]
        return next((columns[key] for name in names if (key := _key(name)) in columns), None)

    def story_column(self, header: Iterable[str]) -> str | None:
        """Returns the column of a story's articles, unless the user has named the article's."""
        is_read = "article" in (*self.needed, *self.wanted) and "article" not in self.names
        return self.find(several.COLUMN, header) if is_read else None

    def has_needed(self, header: Sequence[str]) -> bool:
        """Returns whether the header has a column for every field that the job needs."""
        has_references = "references" in self.wanted and self.find("references", header)
        return all(
            self.find(field, header)
            or (field == "summary" and has_references)
            or (field == "article" and self.story_column(header))
            for field in self.needed
        )

    def count_known(self, header: Sequence[str]) -> int:
        """Counts the columns that hold a field. One that the user has named counts twice."""
        named = {_key(name) for name in self.names.values()}
        known = {self.find(field, header) for field in _ALL_FIELDS}
        return sum(1 + (_key(column) in named) for column in known if column)

    def match(self, header: Iterable[str], where: str) -> dict[str, str]:
        """Returns each field's column. It raises if a needed or user-named column is missing."""
        header, found = list(header), dict[str, str]()
        if story := self.story_column(header):
            found[several.COLUMN] = story
        for field in (*self.wanted, *self.needed, *_OPTIONAL):
            if field == "summary" and "references" in found and field not in self.names:
                continue
            if field in OPTIONS and OPTIONS[field].aliases:  # These may have several columns.
                continue
            if (column := self._column(field, header, where)) is not None:
                if sum(_key(other) == _key(column) for other in header) > 1:
                    raise CatjaxError(f"{where}: two columns are named '{column}'; rename one")
                found[field] = column
            elif field == "article" and story:
                continue
            elif field in self.needed or (field in self.names and field not in self.flexible):
                raise self._missing(field, header, where)
        return found

    def _column(self, field: str, header: list[str], where: str) -> str | None:
        """Works like `find`, but gives the reference and the prediction different columns."""
        if "prediction" not in self.wanted or field not in ("summary", "prediction"):
            return self.find(field, header)
        named_reference = self.find("summary", header) if "summary" in self.names else None
        prediction = self.find("prediction", (c for c in header if c != named_reference))
        reference = self.find("summary", (c for c in header if c != prediction))
        if prediction and (reference or self.find("references", header)):
            return reference if field == "summary" else prediction
        if prediction and ("prediction" in self.names or _key(prediction) != "summary"):
            raise self._missing("summary", header, where)
        # With no other column to mean, the user is scoring the references against themselves.
        if set(filter(None, header)) - {self.find(other, header) for other in _ALL_FIELDS}:
            raise self._missing("prediction", header, where)
        return self.find(field, header) if field == "summary" else None

    def _missing(self, field: str, header: list[str], where: str) -> CatjaxError:
        return CatjaxError(
            f"{where}: no '{self.names.get(field, field)}' column among "
            f"{str(header)[:300]}. Name the right one with --{field}-column"
        )

    def records(self, rows: Iterable[Row]) -> Iterator[Record]:
        """Yields a record for each row of one source. A bad row goes to `bad_record`."""
        rows = iter(rows)
        start = list(itertools.islice(rows, _STYLE_SAMPLE))
        styled = self.reads_style and self._holds_styles(start)
        reported: set[str] = set()
        for where, cells, problem in itertools.chain(start, rows):
            try:
                if problem:
                    raise CatjaxError(f"{where}: {problem}")
                yield self._record(cells, where, styled, reported)
            except CatjaxError as error:
                id_ = plain(cells.get(self.find("id", cells) or ""))
                yield self.bad_record(str(error), where, None if id_ is None else str(id_))

    def text_row(self, text: Any, where: str, id_: str | None = None) -> Row:
        """Returns a row for a source without columns, with `text` as the job's one needed field."""
        cells = {name: None for field, name in self.names.items() if field != "prediction"}
        field = self.needed[0]
        return Row(
            where, cells | {self.names.get(field, field): text, self.names.get("id", "id"): id_}
        )

    def bad_record(self, problem: str, where: str, id_: str | None = None) -> Record:
        """Returns a record that carries the error, or raises it if the job is not tolerant."""
        if not self.tolerant:
            raise CatjaxError(problem)
        return Record(id=id_ and encodable(id_), error=encodable(problem), where=where)

    def _holds_styles(self, rows: Sequence[Row]) -> bool:
        """Returns False, with a warning, if the user's `style` column means something else."""
        cells = (_label(row.cells.get(self.find("style", row.cells) or "")) for row in rows)
        values = [text for cell in cells if cell is not None and (text := str(cell).strip())]
        # A near miss such as "bullet" is meant as a style, and is then refused by name.
        others = [text for text in values if not re.fullmatch("bul+ets?|long", text.lower())]
        if 2 * len(others) <= len(values) - bool(others):
            return True
        source = rows[0].where.rpartition(",")[0] or rows[0].where
        log.warning(
            "%s: the 'style' column is ignored, since it holds %r and not %s",
            *(source, others[0][:40], " or ".join(STYLES)),
        )
        return False

    def _record(
        self, cells: Mapping[str, Any], where: str, styled: bool, reported: set[str]
    ) -> Record:
        values = {field: plain(cells[column]) for field, column in self.match(cells, where).items()}

        def text(field: str) -> str:
            return check_text(as_list(values.get(field)), field, where)

        def texts(field: str) -> tuple[str, ...]:
            found = as_list(values.get(field)) or []
            each = found if isinstance(found, list) else [found]
            return tuple(check_text(x, field.removesuffix("s"), where) for x in each)

        id_ = values.get("id")
        article, given = text("article"), as_list(values.get("article"))
        given = "\n".join(given) if isinstance(given, list | tuple) else given
        record = Record(
            article=article,
            summary=text("summary"),
            id=None if id_ is None else check_text(str(id_), "id", where) or None,
            style=parse_style(_label(values.get("style")), where) if styled else None,
            source=_short_text(values.get("source"), 100, where),
            url=_short_text(values.get("url"), 2_000, where),
            references=texts("references"),
            candidates=texts("candidates"),
            prediction=text("prediction") if "prediction" in values else None,
            where=where,
            original=given if article and given != article else None,
            faithful=parse_switch(_label(values.get("faithful")), f"{where}, faithful"),
            origin=_origin(*map(values.get, _ORIGIN)),
        )
        if (articles := _label(values.get(several.COLUMN))) not in (None, ""):
            record = _as_story(record, articles, reported)
        record = record.with_options(parse_options(self._options(cells, where, reported)))
        if record.error:
            raise CatjaxError(record.error)
        return record

    def _options(
        self, cells: Mapping[str, Any], where: str, reported: set[str]
    ) -> Iterator[tuple[str, Any, str]]:
        """Yields the name, value and place of each of a row's options, other than its style.

        A column that looks like an option but is none gets one notice, and is added to `reported`.
        """
        for column, cell in cells.items():
            name, notice = _option(column), None
            if name == "style" or (value := _label(cell)) is None:
                continue
            if name == "sentences" and name in self.wanted and _SENTENCE_LIST.match(str(value)):
                notice = "where it holds a list"
            elif name and (name in self.wanted or _key(column) in _OPTIONAL):
                if name in self.wanted and value in _FORMULA_ERRORS:
                    raise CatjaxError(f"{where}, {column}: the cell's formula failed with {value}")
                yield name, value, f"{where}, {column}"
            elif similar := self._resembles_option(column):
                notice = f"since no option has that name. If it holds '{similar}', rename it"
            if notice and column not in reported:
                reported.add(column)
                log.warning("%s: the column '%s' is ignored %s", where, column, notice)

    def _resembles_option(self, column: str) -> str | None:
        """Returns the option for which an unused column may be meant, in a job that summarizes."""
        is_unused = "banned" in self.wanted and not _option(column)
        return _similar_option(column) if is_unused and column not in self.names.values() else None


def _as_story(record: Record, articles: Any, reported: set[str]) -> Record:
    """Returns the story of a row's `articles`, unless the row has another text as its article."""
    if not record.article:
        return several.with_articles(record, articles)
    if several.is_story(as_list(articles)):
        with contextlib.suppress(CatjaxError):  # A data folder stores a story in both forms.
            if (story := several.with_articles(record, articles)).article == record.article:
                return story
        if several.COLUMN not in reported:
            reported.add(several.COLUMN)
            log.warning("%s: 'articles' is ignored where a row also has an article", record.where)
    return record


def cells_of(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Returns a row's cells by column. Bans in columns of the same name are all kept."""
    cells: dict[str, Any] = {}
    for column, cell in pairs:
        is_repeated_ban = column in cells and _option(column) == "banned"
        cells[f"{column}.{len(cells)}" if is_repeated_ban else column] = cell
    return cells


@functools.lru_cache(1024)
def _option(column: str) -> str | None:
    """Returns the per-record option that a column holds, or None."""
    name = "banned" if _BAN_COLUMN.fullmatch(key := _key(column)) else NAMES.get(key)
    return name if name in PER_RECORD else None


@functools.lru_cache(1024)
def _similar_option(column: str) -> str | None:
    if _SUGGESTS_BANS.search(key := _key(column)):
        return "banned"
    names = [alias for alias, name in NAMES.items() if name in PER_RECORD]
    close = difflib.get_close_matches(key[:100], names, 1, 0.87)
    return close[0] if close else None


def _key(column: str) -> str:
    """Normalizes a column's name to lower case, with underscores for spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", column.strip().lower())


def _label(value: Any) -> Any:
    """Returns a style or keywords cell, or None if it is NaN or a word such as "N/A"."""
    return None if isinstance(value, str) and value.strip() in _MISSING else plain(value)


def _origin(mode: Any, *lists: Any) -> Origin | None:
    """Reads the fields that `summarize` writes. Any other `mode` column is the user's own."""
    return Origin(mode, *map(_length, lists)) if mode in ("verified", "raw") else None


def _length(value: Any) -> int:
    """Returns the length of a list, which a table's cell holds as JSON, or 0 for anything else."""
    with contextlib.suppress(ValueError, RecursionError):
        value = json.loads(value) if isinstance(value, str) else value
    return len(value) if isinstance(value, list | tuple) else 0


def _short_text(value: Any, limit: int, where: str) -> str | None:
    """Returns a short text, or None for a long one, since `source` may hold whole articles."""
    is_short = isinstance(value, str) and len(value) <= limit
    return check_text(value, "source or URL", where) or None if is_short else None
