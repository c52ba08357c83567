"""`SummaryOptions`, the one declaration of the options of `summarize`.

The command's flags, a table's columns, the Python arguments, the HTTP schema and the reference are
all generated from its fields. To add an option, add a field.
"""

import dataclasses
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import Field, StrictBool

from catjax.config import DecodeConfig, Style, parse
from catjax.data import values
from catjax.errors import CatjaxError
from catjax.text.lengths import Lengths
from catjax.text.words import fold

MAX_BAN_CHARACTERS = 8192


class Kind(NamedTuple):
    """A type of option: how a value from any source is validated, and its type in JSON."""

    parse: Callable[[Any, str], Any]
    json_type: Any


class Option(NamedTuple):
    """The description of one option."""

    help: str
    kind: Kind
    #: Whether each record may have its own value, in a column of the option's name.
    per_record: bool = True
    #: Its other names. Stored records use the first, and the flag uses the last.
    aliases: tuple[str, ...] = ()


def _parse_bans(value: Any, where: str) -> tuple[str, ...]:
    phrases = values.parse_keywords(value, where) or ()
    check_ban_size(phrases, where)
    if wordless := [phrase for phrase in phrases if not fold(phrase).strip()]:
        raise CatjaxError(f"{where}: cannot ban {wordless[0]!r:.50}, which has no letter or digit")
    return phrases


def _typed(json_type: Any) -> Kind:
    """Returns the kind for values that only flags, Python and JSON give, so with the right type."""

    def parse_typed(value: Any, where: str) -> Any:
        return parse(
            json_type, os.fspath(value) if isinstance(value, os.PathLike) else value, where
        )

    return Kind(parse_typed, json_type)


_Phrase = Annotated[str, Field(max_length=1000)]
PHRASES: Any = Annotated[list[_Phrase], Field(max_length=100)] | _Phrase
STYLE = Kind(values.parse_style, Style)
KEYWORDS, BANS = Kind(values.parse_keywords, PHRASES), Kind(_parse_bans, PHRASES)
COUNT = Kind(values.parse_count, Annotated[int, Field(ge=1, le=values.MAX_COUNT)])
SWITCH = Kind(values.parse_switch, bool)
SHARE = _typed(Annotated[float, Field(ge=0, le=1, strict=True)])


def option(kind: Kind, help: str, default: Any = None, **details: Any) -> Any:
    """Declares a field of `SummaryOptions`. `details` are further fields of `Option`."""
    return dataclasses.field(default=default, metadata={"option": Option(help, kind, **details)})


@dataclasses.dataclass(frozen=True)
class SummaryOptions:
    """The validated options for one summary. None means that an option is not set."""

    style: Style | None = option(STYLE, "bullet points or one long sentence (default: bullets)")
    keywords: tuple[str, ...] | None = option(
        KEYWORDS, "words and phrases to write about (default: picked from the article)"
    )
    required: tuple[str, ...] = option(
        KEYWORDS,
        "keywords that take priority if not all fit",
        default=(),
        aliases=("required_keywords", "require"),
    )
    banned: tuple[str, ...] = option(
        BANS,
        "words, phrases and names to keep out, in addition to a record's own",
        default=(),
        aliases=("banned_keywords", "ban"),
    )
    sentences: int | None = option(COUNT, "exactly this many sentences")
    sentence_words: int | None = option(COUNT, "at most this many words in each sentence")
    max_words: int | None = option(COUNT, "at most this many words in all")
    whole: bool | None = option(
        SWITCH,
        "select sentences from all of an article that exceeds the context window "
        "(default: on, except with raw)",
    )
    raw: bool | None = option(
        _typed(StrictBool),
        "give the search's own output, for research: no selection, verification or repair",
        per_record=False,
    )
    check: bool | None = option(
        _typed(StrictBool),
        "use the model checker for every summary, and add its verdict on each sentence",
        per_record=False,
    )
    checker: str | None = option(
        _typed(str),
        "what measures support: overlap, which needs no download, a model's folder or hub name, "
        "or a file that `calibrate` wrote",
        per_record=False,
    )
    threshold: float | None = option(
        SHARE, "the minimum support of a supported sentence, from 0 to 1", per_record=False
    )
    #: The keys of the config's `decode` section that the caller has set.
    search: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)

    @property
    def lengths(self) -> Lengths:
        """The required lengths."""
        return Lengths(*(getattr(self, field.name) for field in dataclasses.fields(Lengths)))

    @property
    def selects_sentences(self) -> bool:
        """Whether sentences are selected from an article that exceeds what the model reads."""
        by_default = not self.raw or bool(self.search.get("input_tokens"))
        return by_default if self.whole is None else self.whole

    def updated(self, changes: Mapping[str, Any]) -> "SummaryOptions":
        """Returns these options with validated `changes`, by name. Bans add up."""
        own = {name: value for name, value in changes.items() if name not in SEARCH_OPTIONS}
        own["banned"] = tuple(dict.fromkeys((*self.banned, *own.get("banned", ()))))
        search = {name: value for name, value in changes.items() if name in SEARCH_OPTIONS}
        return dataclasses.replace(self, **own, search={**self.search, **search})


def _search_option(key: dataclasses.Field[Any]) -> Option:
    """Describes a key of the `decode` section, which is validated with the model's own values."""
    return Option(key.metadata["help"], Kind(lambda value, _: value, key.type), per_record=False)


#: The options that are fields of `SummaryOptions`, and those that go under its `search`.
OPTIONS = {f.name: f.metadata["option"] for f in dataclasses.fields(SummaryOptions) if f.metadata}
SEARCH_OPTIONS = {f.name: _search_option(f) for f in dataclasses.fields(DecodeConfig) if f.metadata}
ALL_OPTIONS: dict[str, Option] = OPTIONS | SEARCH_OPTIONS
#: The name of each option, by that name and by each of its aliases.
NAMES = {alias: name for name, each in ALL_OPTIONS.items() for alias in (name, *each.aliases)}
PER_RECORD = tuple(name for name, each in OPTIONS.items() if each.per_record)


def parse_options(given: Iterable[tuple[str, Any, str]]) -> dict[str, Any]:
    """Validates each (name, value, where), and returns the values by their options' names.

    Phrases that are given under several names of one option add up.
    """
    parsed: dict[str, Any] = {}
    for alias, value, where in given:
        if not (name := NAMES.get(alias)):
            raise CatjaxError(f"unknown option '{alias}'; there are {', '.join(ALL_OPTIONS)}")
        value = ALL_OPTIONS[name].kind.parse(value, where)
        if getattr(SummaryOptions, name, None) == ():
            value = tuple(dict.fromkeys((*parsed.get(name, ()), *(value or ()))))
        parsed[name] = value
    return parsed


def parse_arguments(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Validates the keyword arguments of a call. None leaves a known option unset."""
    given = {name: x for name, x in arguments.items() if x is not None or name not in NAMES}
    return parse_options((name, value, name) for name, value in given.items())


def check_ban_size(phrases: Iterable[str], where: str) -> None:
    """Raises `CatjaxError` if the banned phrases are too long in all."""
    if sum(map(len, phrases)) > MAX_BAN_CHARACTERS:
        raise CatjaxError(
            f"{where}: an article's bans may hold at most {MAX_BAN_CHARACTERS} characters"
        )
