"""The record, which is one article with what is known about it, and the checks of its fields."""

import ast
import dataclasses
import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError
from catjax.text.orders import Lengths
from catjax.text.words import fold

MAX_CHARACTERS = 10_000_000
MAX_BAN_CHARACTERS = 8192
MAX_COUNT = 100_000
_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.\d+)?")
_TRUTH = dict.fromkeys(["true", "yes", "1", "1.0"], True)
_TRUTH |= dict.fromkeys(["false", "no", "0", "0.0"], False)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SENTENCE_MARK = re.compile("</?[st]>|<[nq]>", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# A list as Python, JSON or NumPy prints it. NumPy puts no commas between the items.
_PRINTED_LIST = re.compile(rf"\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]")


@dataclasses.dataclass(frozen=True)
class Record:
    """An article, a summary or both, from any source."""

    article: str = ""
    summary: str = ""
    id: str | None = None
    style: Style | None = None
    #: Words and phrases to steer towards. None asks for automatic ones, and () for none.
    keywords: tuple[str, ...] | None = None
    #: Who published the article.
    source: str | None = None
    url: str | None = None
    #: Keywords that the summary must hold.
    required: tuple[str, ...] = ()
    #: Several reference summaries, for a job that asks for them.
    references: tuple[str, ...] = ()
    #: A system's summary, for a job that asks for one. None if the source has no column for it.
    prediction: str | None = None
    #: Why the record could not be read, in a job that goes on past bad records.
    error: str | None = None
    #: The file and line, for messages.
    where: str = dataclasses.field(default="", compare=False)
    #: The article as the user gave it, if reading it changed its white space or its accents.
    original: str | None = dataclasses.field(default=None, compare=False)
    #: Words and phrases that the summary must not hold.
    banned: tuple[str, ...] = ()
    #: The lengths that are ordered, as `Lengths` describes them.
    sentences: int | None = None
    sentence_words: int | None = None
    max_words: int | None = None
    #: Whether an article past the model's window is summarized from all of it.
    whole: bool | None = None
    #: Whether a reader found the summary true to its article, for a job that asks for it.
    faithful: bool | None = None

    @property
    def lengths(self) -> Lengths:
        """The lengths that are ordered for this record's summary."""
        return Lengths(self.sentences, self.sentence_words, self.max_words)

    @property
    def article_as_given(self) -> str:
        """The text that offsets in an output, such as those of evidence, refer to."""
        return self.original or self.article

    def to_json(self) -> str:
        """Returns the record as the line of JSON that a data folder stores.

        Partial outputs store a hash of this text, so it must not change between releases.
        """
        names = ("id", "article", "summary", "style", "keywords", "source", "url")
        fields = {name: value for name in names if (value := getattr(self, name)) is not None}
        fields |= {"required_keywords": self.required} if self.required else {}
        fields |= {
            column: value for name, column in ORDER_COLUMNS.items() if (value := vars(self)[name])
        }
        return json.dumps(fields, ensure_ascii=False)


def check_text(value: Any, field: str, where: str) -> str:
    """Validates a field's value, and returns it as trimmed text in Unicode's NFC form.

    A list of strings becomes one line each, and None becomes "". Errors start with `where`.
    """
    if isinstance(value, list | tuple) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    if value is None:
        return ""
    if not isinstance(value, str):
        raise CatjaxError(f"{where}: the {field} must be text, not {type(value).__name__}")
    if len(value) > MAX_CHARACTERS:
        raise CatjaxError(f"{where}: the {field} is over {MAX_CHARACTERS:,} characters; split it")
    if broken := _SURROGATE.search(value):
        raise CatjaxError(f"{where}: the {field} holds half a character ({broken[0]!a})")
    text = value.replace("\r\n", "\n").strip()
    # An accent may be saved apart from its letter. An id is not normalized: it must still match.
    return text if field == "id" else unicodedata.normalize("NFC", text)


def printable(text: str) -> str:
    """Replaces lone surrogates, which cannot be written as UTF-8, with U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)


def with_line_breaks(summary: str) -> str:
    """Puts line breaks in place of other toolkits' sentence separators, such as <n> and <q>."""
    return "\n".join(filter(None, map(str.strip, _SENTENCE_MARK.split(summary))))


def as_list(value: Any) -> Any:
    """Turns a list that was saved as text, as in the cell ['a', 'b'], back into a list."""
    if not isinstance(value, str) or not _PRINTED_LIST.fullmatch(value.strip()):
        return value
    try:
        return json.loads(value)
    except ValueError:
        try:
            return [ast.literal_eval(item) for item in re.findall(_QUOTED, value)]
        except (ValueError, SyntaxError):
            return value


def parse_style(value: Any, where: str) -> Style | None:
    """Returns the style that `value` names in any case, or None if it is empty."""
    name = "" if value is None else str(value).strip().lower()
    for style in STYLES:
        if style == name:
            return style
    if name:
        raise CatjaxError(f"{where}: unknown style {value!r}; use {' or '.join(STYLES)}")
    return None


def parse_keywords(value: Any, where: str) -> tuple[str, ...] | None:
    """Returns the keywords in a list, or in a string that commas, semicolons, bars or lines divide.

    None or a blank string gives None, which asks for automatic keywords.
    """
    if isinstance(value := as_list(value), str):
        text = value.strip()
        value = re.split("[,;|\n]", re.sub(r"^\[([^][]*)\]$", r"\1", text)) if text else None
    if value is None:
        return None
    if not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
        raise CatjaxError(f"{where}: keywords must be a list of strings, not {str(value)[:50]}")
    return tuple(text for word in value if (text := check_text(word, "keyword", where)))


def parse_bans(value: Any, where: str) -> tuple[str, ...]:
    """Returns the banned words and phrases, which are given as keywords are."""
    phrases = parse_keywords(value, where) or ()
    if sum(map(len, phrases)) > MAX_BAN_CHARACTERS:
        raise CatjaxError(
            f"{where}: an article's bans may hold at most {MAX_BAN_CHARACTERS} characters"
        )
    if wordless := [phrase for phrase in phrases if not fold(phrase).strip()]:
        raise CatjaxError(f"{where}: cannot ban {wordless[0]!r:.50}, which has no letter or digit")
    return phrases


def parse_count(value: Any, where: str) -> int | None:
    """Returns a count of words or sentences, which a table may hold as "3.0", or None if blank."""
    if not (text := "" if value is None else str(value).strip()):
        return None
    if not _NUMBER.fullmatch(text) or float(text) % 1 or not 1 <= float(text) <= MAX_COUNT:
        raise CatjaxError(
            f"{where}: expected a whole number from 1 to {MAX_COUNT:,}, not {value!r:.50}"
        )
    return int(float(text))


def parse_switch(value: Any, where: str) -> bool | None:
    """Returns a truth value, which a table may hold as "TRUE", "no" or 1, or None if blank."""
    text = "" if value is None else str(value).strip().lower()
    if text and text not in _TRUTH:
        raise CatjaxError(f"{where}: expected true or false, not {value!r:.50}")
    return _TRUTH.get(text)


def is_prose(value: Any) -> bool:
    """Returns whether a cell holds a list or text, and so neither a number nor a truth value."""
    text = "" if value is None else str(value).strip().lower()
    return bool(text) and text not in _TRUTH and not _NUMBER.fullmatch(text)


#: The fields of a record that make up its order, each with the function that validates it.
ORDER_PARSERS: dict[str, Callable[[Any, str], Any]] = {
    "banned": parse_bans,
    "sentences": parse_count,
    "sentence_words": parse_count,
    "max_words": parse_count,
    "whole": parse_switch,
}
#: The column that holds each of those fields.
ORDER_COLUMNS = {name: name for name in ORDER_PARSERS} | {"banned": "banned_keywords"}
