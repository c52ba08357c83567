"""What English dictionaries say of a word: its base forms, and whether it is a person's name.

Base forms come from LemmInflect, and names from Faker. Each loads when it is first needed.
"""

import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import Any


@functools.lru_cache(1 << 16)
def _entry(word: str) -> Mapping[str, Sequence[str]]:
    """Returns a word's base forms by part of speech."""
    import lemminflect

    return lemminflect.getAllLemmas(word.lower())


def is_word(word: str) -> bool:
    """Returns whether the dictionary has the word, as it has "smith" but not "susan"."""
    return bool(_entry(word))


def can_be(word: str, part_of_speech: str) -> bool:
    """Returns whether a word can be a "NOUN", "VERB", "ADJ" or "ADV"."""
    return part_of_speech in _entry(word)


@functools.lru_cache(1 << 16)
def lemmas(word: str) -> frozenset[str]:
    """Returns a word in lower case with its base forms, such as "stole" and "steal"."""
    return frozenset({word.lower()}.union(*_entry(word).values()))


@functools.lru_cache(1 << 16)
def forms(word: str) -> frozenset[str]:
    """Returns every form of a word, such as "steal" and "stole" for "stealing"."""
    import lemminflect

    inflections = (lemminflect.getAllInflections(lemma).values() for lemma in lemmas(word))
    return lemmas(word).union(*itertools.chain(*inflections))


def is_base_verb(word: str) -> bool:
    """Returns whether a word can be the base form of a verb."""
    return word.lower() in _entry(word).get("VERB", ())


def is_inflected_verb(word: str) -> bool:
    """Returns whether a word can be a form of a verb other than its base form."""
    return any(lemma != word.lower() for lemma in _entry(word).get("VERB", ()))


def is_given_name(word: str) -> bool:
    """Returns whether a word, in any case, is a common given name."""
    return word.title() in _names("first_names")


def is_surname(word: str) -> bool:
    """Returns whether a word, in any case, is a common surname."""
    return word.title() in _names("last_names")


def gender(given_name: str) -> str | None:
    """Returns "male" or "female", or None if the name is unknown or is given to both."""
    found = [
        each for each in ("male", "female") if given_name.title() in _names(f"first_names_{each}")
    ]
    return found[0] if len(found) == 1 else None


@functools.cache
def _names(kind: str) -> frozenset[str]:
    from faker.providers.person import en, en_GB, en_US

    providers: Any = en.Provider, en_GB.Provider, en_US.Provider
    return frozenset().union(*(getattr(provider, kind) for provider in providers))
