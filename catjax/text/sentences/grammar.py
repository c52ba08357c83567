"""Splits a sentence into words with the little grammar that shows without a parser.

Articles, forms of "have" and a few adverbs come and go with a headline's style, so they are left
out, and only noted on the next word.
"""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from catjax.text.keys import FUNCTION_WORDS, NEGATIONS, SPEECH, key_of, keys_of
from catjax.text.lexicon import can_be, is_inflected_verb, is_word
from catjax.text.sentences import prose
from catjax.text.sentences.abbreviations import word_set

BE = word_set("is are was were be been being")
RELATIVES, COORDINATORS = word_set("who which that"), word_set("and but")
LINKS = COORDINATORS | word_set(
    "that though although while as after before because when where so yet however since"
)
PREPOSITIONS = word_set(
    "of in on at to for from by with about into over under against between during near among"
)
PERSONAL = word_set("he she his her him")
PRONOUNS = PERSONAL | word_set("they it their its them")
QUANTIFIERS = word_set("some many most few several almost nearly least than former only half")
#: The keys of the verbs that report a statement, and of the words that put one in doubt.
SAYING = SPEECH | keys_of("announce report confirm reveal hear believe find show state")
DOUBTS = NEGATIONS | keys_of("if unless whether")
#: The most words of a description, such as "the former Test captain".
MAX_DESCRIPTION = 4

_WORD = re.compile(r"['’]s\b|\w+(?:(?:[-.,/]|['’](?!s\b))\w+)*|%")
_MARK = re.compile(r"""[,;:()—–"“”]|--| - """)
_ARTICLES, _HAVE = word_set("a an the"), word_set("has have had")
_IGNORED = _ARTICLES | _HAVE | word_set("do does also now already")
_NO_MODIFIER = LINKS | QUANTIFIERS | BE


class Word(NamedTuple):
    """A word as it is written, in lower case, and in the form in which it is compared."""

    text: str
    lower: str
    key: str
    #: Whether it follows a comma or the like, "the" or "a", and a form of "have".
    after_mark: bool
    after_article: bool
    after_have: bool


Words = Sequence[Word]


def split(text: str) -> list[Word]:
    """Returns a text's words. A possessive "'s" is one."""
    words, end, after_mark, skipped = [], 0, False, set[str]()
    text = re.sub(r"-[lr]rb-", ",", re.sub(r" per ?cent\b", "%", text))
    for match in _WORD.finditer(text):
        after_mark |= bool(_MARK.search(text, end, match.start()))
        end, lower = match.end(), match[0].lower().replace("’", "'")
        if lower in _IGNORED:
            skipped.add(lower)
            continue
        key = "be" if lower in BE else lower if lower == "'s" else key_of(lower)
        after = bool(skipped & _ARTICLES), bool(skipped & _HAVE)
        words.append(Word(match[0], lower, key, after_mark, *after))
        after_mark, skipped = False, set()
    return words


def keys(words: Words) -> set[str]:
    """Returns the words' keys."""
    return {word.key for word in words}


def lower(words: Words) -> list[str]:
    """Returns the words in lower case."""
    return [word.lower for word in words]


def find(words: Words, test: Callable[[Word], bool], start: int = 0) -> int:
    """Returns the index of the first word from `start` on that passes, or else the length."""
    return next((i for i in range(start, len(words)) if test(words[i])), len(words))


def last_clause(words: Words, links: bool = True) -> Words:
    """Returns the words after the last comma and, with `links`, after "and", "said" or the like."""
    for i in reversed(range(1, len(words))):
        is_linked = words[i - 1].lower in LINKS or words[i - 1].key in SAYING
        if words[i].after_mark or (links and is_linked):
            return words[i:]
    return words


def head(words: Words) -> Word:
    """Returns the last word of a noun phrase before any comma or preposition."""
    return words[find(words, lambda word: word.after_mark or word.lower in PREPOSITIONS, 1) - 1]


def without_possessive(words: Words) -> Words:
    """Removes a last "'s"."""
    return words[:-1] if words[1:] and words[-1].key == "'s" else words


def has_run(words: Words, run: Words) -> bool:
    """Returns whether the words of `run` stand in a row among `words`."""
    return f" {' '.join(x.key for x in run)} " in f" {' '.join(x.key for x in words)} "


def is_verb(word: Word) -> bool:
    """Returns whether a word is plainly a verb. It misses most of those in the present tense."""
    return word.after_have or (prose.has_verb(word.text) and not word.after_article)


def may_be_verb(word: Word) -> bool:
    """Returns whether a word is such as "plays" or "rose", which may be a noun too."""
    is_plain = word.text.islower() and word.key not in FUNCTION_WORDS and not word.after_article
    is_present = word.lower.endswith("s") and not word.lower.endswith(("wards", "ss", "us"))
    return is_plain and (is_present or (not is_gerund(word) and is_inflected_verb(word.lower)))


def has_verb(words: Words) -> bool:
    """Returns whether any of the words is plainly a verb."""
    return any(map(is_verb, words))


def may_have_verb(words: Words) -> bool:
    """Returns whether a sentence may have a finite verb. An unknown word may be one."""
    if has_verb(words) or any(word.key == "be" or "'" in word.lower for word in words):
        return True
    return any(
        can_be(word.lower, "VERB") or not (is_word(word.lower) or word.lower in FUNCTION_WORDS)
        for before, word in itertools.pairwise(words)
        if word.text.isalpha()
        and not word.text.istitle()
        and not (word.after_article or is_gerund(word) or before.lower in PREPOSITIONS)
    )


def lacks_noun(words: Words) -> bool:
    """Returns whether words end before their noun, as "the winner of a long-contested" does."""
    if not (words and words[-1].after_article and words[-1].text.islower()):
        return False
    last = words[-1].lower.rpartition("-")[2]
    return is_word(last) and not can_be(last, "NOUN") and not is_age(words[-1:])


def is_gerund(word: Word) -> bool:
    """Returns whether a word is such as "calling"."""
    return word.text.islower() and word.text.endswith("ing") and not word.after_article


def is_modifier(words: Words) -> bool:
    """Returns whether words only describe, and have no verb, link, possessor or quantifier."""
    is_needed = any(word.lower in _NO_MODIFIER or word.key in DOUBTS for word in words)
    return not (is_needed or has_verb(words) or (words and words[-1].key == "'s"))


def is_pronoun(words: Words) -> bool:
    """Returns whether the words are one pronoun of the third person."""
    return len(words) == 1 and words[0].lower in PRONOUNS


def is_name(words: Words) -> bool:
    """Returns whether a noun phrase is a name without an article."""
    last = head(words)
    return last.text[0].isupper() and not words[0].after_article and last.key not in FUNCTION_WORDS


def is_description(words: Words) -> bool:
    """Returns whether words are such as "the striker" or "a 25-year-old"."""
    return words[0].after_article and len(words) <= MAX_DESCRIPTION and words[-1].text.islower()


def is_age(words: Words) -> bool:
    """Returns whether words are such as "the 25-year-old"."""
    return is_description(words) and any(word.lower.endswith("-year-old") for word in words)
