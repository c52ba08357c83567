"""The names and adjectives of countries, from the countryinfo library."""

import collections
import functools
from typing import Any, NamedTuple

import countryinfo
import regex

from catjax.text.names.finder import COMMON_WORDS
from catjax.text.words import TERM, fold, normalized

_ADJECTIVE_ENDING = regex.compile(r"(?<=.{4})[ei]?an$")  # As in "European" and "Texan".


class Country(NamedTuple):
    """A country's names, such as "Britain" and "UK", and its adjectives."""

    names: list[str]
    adjectives: list[str]


def countries_named(name: str) -> list[Country]:
    """Returns the countries with that name, or else those whose name ends with it, as "Korea"."""
    key = fold(f" {name.replace('.', '')} ").removeprefix(" the")
    by_name, by_short_name = _index()
    return by_name.get(key) or by_short_name.get(key, [])


def short_name(name: str) -> str:
    """Returns the last word of a country's name, if that can stand for it."""
    last = name.split()[-1]
    return name if " and " in name or last.lower() in COMMON_WORDS - {"america"} else last


def related_terms(word: str) -> set[str]:
    """Returns the normalized words for the same place, such as "britain" and "uk" for "British"."""
    term = normalized(word)
    stem = _ADJECTIVE_ENDING.sub("", term)
    return _terms().get(term, set()) | (
        {stem + x for x in ("", "a", "e", "ia")} - {term} if stem != term else set()
    )


@functools.cache
def _terms() -> dict[str, set[str]]:
    found = collections.defaultdict[str, set[str]](set)
    for country in (each for listed in _index()[0].values() for each in listed):
        forms = (TERM.findall(name) for name in (*country.names, *country.adjectives))
        terms = {normalized(words[-1]) for words in forms if words}
        for term in terms:
            found[term] |= terms - {"republic", "state", "island", "federation"}
    return dict(found)


@functools.cache
def _index() -> tuple[dict[str, list[Country]], dict[str, list[Country]]]:
    """Returns the countries by each of their folded names, and by each short name."""
    by_name, by_short_name = collections.defaultdict(list), collections.defaultdict(list)
    england: Any = {"name": "England", "demonym": "English"}  # The library has Scotland and Wales.
    for facts in (england, *(each.info() for each in countryinfo.all_countries())):
        names = [
            x.removeprefix("The ") for x in (facts["name"], *facts.get("altSpellings", ())) if x
        ]
        # A code such as "IT" or "NO" counts only if it is the initials of a name, as "UK" is.
        initials = {"".join(filter(str.isupper, name)) for name in names if " " in name}
        names = [name for name in names if name in initials or not name.isupper()]
        country = Country(names, regex.findall(r"[^,/]+", facts.get("demonym") or ""))
        for name in names:
            by_name[fold(f" {name} ")].append(country)
            by_short_name[fold(f" {short_name(name)} ")].append(country)
    return dict(by_name), dict(by_short_name)
