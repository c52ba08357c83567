"""The record, which is one article with what is known about it, and the checks of its fields."""

import ast
import dataclasses
import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError
from catjax.text.orders import Lengths
from catjax.text.words import fold

MAX_CHARACTERS = 10_000_000
MAX_BAN_CHARACTERS = 8192
MAX_COUNT = 100_000
# As in 3, 3.0, 1,200 or 1.2E+03. A number such as 1.000 may mean 1 or 1,000, and is refused.
_NUMBER = re.compile(r"(?![\d+]+\.\d{3}$)\+?\d{1,18}(?:,\d{3})?(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_TRUTH = dict.fromkeys(["true", "yes", "1", "1.0"], True)
_TRUTH |= dict.fromkeys(["false", "no", "0", "0.0"], False)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SENTENCE_MARK = re.compile("</?[st]>|<[nq]>", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# A list, tuple or set as Python, JSON or NumPy prints it. NumPy puts no commas between the items.
_PRINTED_LIST = re.compile(rf"[\[({{](\s*+(?:(?:{_QUOTED})[\s,]*+)*+)[\])}}]")
# A comma that groups digits, as in 1,500 and 1,50,000, or is a decimal mark, separates no keywords.
_NUMBER_WITH_COMMA = r"(?<!\d)\d{1,3}(?:,\d{2,3}){0,6},\d{3}(?!\d)|(?<![\w-])\d{1,3},\d{1,2}\b"
_KEYWORD = re.compile(rf"(?:{_NUMBER_WITH_COMMA}|[^,;|\r\n\u060c\u3001\uff0c\uff1b])++")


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
    #: The required lengths, as `Lengths` describes them.
    sentences: int | None = None
    sentence_words: int | None = None
    max_words: int | None = None
    #: Whether an article past the model's window is summarized from all of it.
    whole: bool | None = None
    #: Whether a reader found the summary true to its article, for a job that asks for it.
    faithful: bool | None = None

    @property
    def lengths(self) -> Lengths:
        """The required lengths of this record's summary."""
        return Lengths(self.sentences, self.sentence_words, self.max_words)

    @property
    def article_as_given(self) -> str:
        """The text that offsets in an output, such as those of evidence, refer to."""
        return self.original or self.article

    def with_options(self, options: Mapping[str, Any]) -> "Record":
        """Returns the record with validated `options` in place of its own. Bans are added."""
        banned = tuple(dict.fromkeys((*self.banned, *options.get("banned", ()))))
        try:
            _check_ban_size(banned, self.where)
        except CatjaxError as error:
            return dataclasses.replace(self, error=str(error))
        return dataclasses.replace(self, **{**options, "banned": banned})

    def to_json(self) -> str:
        """Returns the record as the line of JSON that a data folder stores.

        Partial outputs store a hash of this text, so it must not change between releases.
        """
        names = ("id", "article", "summary", "style", "keywords", "source", "url")
        fields = {name: value for name in names if (value := getattr(self, name)) is not None}
        phrases = {"required_keywords": self.required, "banned_keywords": self.banned}
        options = {**phrases, **vars(self.lengths), "whole": self.whole}
        fields |= {name: value for name, value in options.items() if value}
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
    text = value.replace("\r\n", "\n").replace("\r", "\n").strip()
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
    if not isinstance(value, str) or not (printed := _PRINTED_LIST.fullmatch(value.strip())):
        return value
    try:
        return json.loads(f"[{printed[1]}]")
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
        value = _KEYWORD.findall(re.sub(r"^\[([^][]*)\]$", r"\1", text)) if text else None
    if value is None:
        return None
    if not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
        raise CatjaxError(f"{where}: keywords must be a list of strings, not {str(value)[:50]}")
    return tuple(text for word in value if (text := check_text(word, "keyword", where)))


def _check_ban_size(phrases: Iterable[str], where: str) -> None:
    if sum(map(len, phrases)) > MAX_BAN_CHARACTERS:
        raise CatjaxError(
            f"{where}: an article's bans may hold at most {MAX_BAN_CHARACTERS} characters"
        )


def parse_bans(value: Any, where: str) -> tuple[str, ...]:
    """Returns the banned words and phrases, which are given as keywords are."""
    phrases = parse_keywords(value, where) or ()
    _check_ban_size(phrases, where)
    if wordless := [phrase for phrase in phrases if not fold(phrase).strip()]:
        raise CatjaxError(f"{where}: cannot ban {wordless[0]!r:.50}, which has no letter or digit")
    return phrases


def parse_count(value: Any, where: str) -> int | None:
    """Returns a count of words or sentences, which a table may hold as "3.0", or None if blank."""
    if not (text := "" if value is None else str(value).strip()):
        return None
    count = float(text.replace(",", "")) if _NUMBER.fullmatch(text) else 0
    if count % 1 or not 1 <= count <= MAX_COUNT:
        raise CatjaxError(
            f"{where}: expected a whole number from 1 to {MAX_COUNT:,}, not {value!r:.50}"
        )
    return int(count)


def parse_switch(value: Any, where: str) -> bool | None:
    """Returns a truth value, which a table may hold as "TRUE", "no" or 1, or None if blank."""
    text = "" if value is None else str(value).strip().lower()
    if text and text not in _TRUTH:
        raise CatjaxError(f"{where}: expected true or false, not {value!r:.50}")
    return _TRUTH.get(text)


#: The per-record options, each with the function that validates its value.
OPTION_PARSERS: dict[str, Callable[[Any, str], Any]] = {
    "style": parse_style,
    "keywords": parse_keywords,
    "required": lambda value, where: parse_keywords(value, where) or (),
    "banned": parse_bans,
    "sentences": parse_count,
    "sentence_words": parse_count,
    "max_words": parse_count,
    "whole": parse_switch,
}
#: Other names of those options, which are valid in a column, in Python and over HTTP.
OPTION_ALIASES = {
    "required_keywords": "required",
    "require": "required",
    "banned_keywords": "banned",
    "ban": "banned",
}


def parse_options(values: Iterable[tuple[str, Any, str]]) -> dict[str, Any]:
    """Validates each (name, value, where). Phrases under several names of an option add up."""
    options: dict[str, Any] = {}
    for alias, value, where in values:
        name = OPTION_ALIASES.get(alias, alias)
        parsed = OPTION_PARSERS[name](value, where)
        if name in OPTION_ALIASES.values():
            parsed = tuple(dict.fromkeys((*options.get(name, ()), *parsed)))
        options[name] = parsed
    return options


def pop_record_options(options: dict[str, Any], **named: Any) -> dict[str, Any]:
    """Returns the `named` options and the aliases popped from `options`, if they are not None."""
    named |= {alias: options.pop(alias, None) for alias in OPTION_ALIASES}
    return {name: value for name, value in named.items() if value is not None}
