"""Validates the values of a record's fields, as files, tables and callers give them."""

import ast
import json
import math
import re
import unicodedata
from typing import Any

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError

MAX_CHARACTERS = 10_000_000
MAX_COUNT = 100_000
# As in 3, 3.0, 1,200 or 1.2E+03. A number such as 1.000 may mean 1 or 1,000, and is refused.
_NUMBER = re.compile(r"(?![\d+]+\.\d{3}$)\+?\d{1,18}(?:,\d{3})?(?:\.\d+)?(?:[eE][-+]?\d{1,2})?")
_TRUTH = dict.fromkeys(["true", "yes", "1", "1.0"], True)
_TRUTH |= dict.fromkeys(["false", "no", "0", "0.0"], False)
_SURROGATE = re.compile("[\ud800-\udfff]")
_SENTENCE_MARK = re.compile("</?[qst]>|<n>", re.IGNORECASE)
_QUOTED = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
# A list, tuple or set as Python, JSON or NumPy prints it. NumPy puts no commas between the items.
_PRINTED_LIST = re.compile(rf"[\[({{](\s*+(?:(?:{_QUOTED})[\s,]*+)*+)[\])}}]")
# A comma that groups digits, as in 1,500 and 1,50,000, or is a decimal mark, separates no keywords.
_NUMBER_WITH_COMMA = r"(?<!\d)\d{1,3}(?:,\d{2,3}){0,6},\d{3}(?!\d)|(?<![\w-])\d{1,3},\d{1,2}\b"
_KEYWORD = re.compile(rf"(?:{_NUMBER_WITH_COMMA}|[^,;|\r\n\u060c\u3001\uff0c\uff1b])++")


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
    # An accent may be a separate code point. An id is not normalized: it must still match.
    return text if field == "id" else unicodedata.normalize("NFC", text)


def plain(value: Any) -> Any:
    """Turns NumPy's arrays and scalars into Python's, and NaN or pandas' NA into None."""
    value = value.tolist() if hasattr(value, "tolist") else value
    is_nan = isinstance(value, float) and math.isnan(value)
    return None if is_nan or type(value).__name__ in ("NAType", "NaTType") else value


def encodable(text: str) -> str:
    """Replaces lone surrogates, which cannot be written as UTF-8, with U+FFFD."""
    return _SURROGATE.sub("\ufffd", text)


def with_line_breaks(summary: str, article: str = "") -> str:
    """Puts line breaks in place of other toolkits' sentence separators, such as <n> and <q>.

    A tag that the article has too is text, and stays.
    """
    own = set(_SENTENCE_MARK.findall(article))
    marks = (mark for mark in _SENTENCE_MARK.finditer(summary) if mark[0] not in own)
    cuts = [0, *(cut for mark in marks for cut in mark.span()), len(summary)]
    parts = (summary[start:end].strip() for start, end in zip(cuts[::2], cuts[1::2], strict=True))
    return "\n".join(filter(None, parts))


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

    None or a blank string gives None, which selects automatic keywords.
    """
    if isinstance(value := as_list(value), str):
        text = value.strip()
        value = _KEYWORD.findall(re.sub(r"^\[([^][]*)\]$", r"\1", text)) if text else None
    if value is None:
        return None
    if not isinstance(value, list | tuple) or not all(isinstance(word, str) for word in value):
        raise CatjaxError(f"{where}: keywords must be a list of strings, not {str(value)[:50]}")
    return tuple(text for word in value if (text := check_text(word, "keyword", where)))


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
