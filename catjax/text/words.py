"""Patterns for words, and the normalized forms in which words are compared."""

import functools
import unicodedata

import regex
from anyascii import anyascii

from catjax.text.sentences.abbreviations import word_set

#: Matches a character of a script in which a space does not mark the end of a word. Korean has
#: spaces, but attaches particles to names.
UNSPACED = (
    r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
)
#: Matches a number, an abbreviation with full stops, or a word.
TERM = regex.compile(r"\d+(?:[.,:]\d+)*|(?:\p{L}\.){2,}|\p{L}[\p{L}\p{M}\u200c\u200d]*")
#: Words that state no fact by themselves.
FUNCTION_WORDS = word_set(
    "a an the this that these those it its they them their we us our you your i me my who whom "
    "whose which what when where how there here and or but so as if than then also of in on at to "
    "for from by with into about up out over is are was were be been being am has have had having "
    "do does did will would can could 's 're 've 'll 'd 'm isn aren wasn weren hasn haven hadn don "
    "doesn didn wouldn couldn n th nd rd now just very some any such both while however since "
    "say tell add according after before because although though lrb rrb he him his she her"
)
_UNITS = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen "
_UNITS += "sixteen seventeen eighteen nineteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
#: The digits of each number that is written as one word.
NUMBERS = {word: str(n) for n, word in enumerate(_UNITS.split(), 2)}
NUMBERS |= {word: str(10 * n) for n, word in enumerate(_TENS.split(), 2)}
ORDINALS = (
    "first",
    "second",
    "third",
    "fourth",
    "fifth",
    "sixth",
    "seventh",
    "eighth",
    "ninth",
    "tenth",
)

_THOUSANDS = regex.compile(r",(?=\d{3}(?!\d))")
# Accents, optional vowel signs and invisible characters, but not the voicing marks of Japanese.
_ACCENTS = regex.compile(r"(?V1)[[\p{Inherited}\p{Cf}[\p{Hebrew}&&\p{M}]]--[\u3099\u309a]]")
_LATIN = regex.compile(r"(?V1)[\p{Latin}--\p{ASCII}]")
_SYLLABLE = regex.compile(rf"{UNSPACED}\p{{M}}*")
_SEPARATORS = regex.compile(r"[^\p{L}\p{M}\p{N}]+")


def one_line(text: str) -> str:
    """Returns the text with single spaces between its words, in Unicode's NFC form."""
    return unicodedata.normalize("NFC", " ".join(text.split()))


def fold(text: str) -> str:
    """Returns the text in lower case, without accents, and with one space between words.

    Punctuation counts as a space, so "(Ibáñez's" becomes " ibanez s". In a script without spaces,
    each character counts as a word.
    """
    if not text.isascii():
        text = _SYLLABLE.sub(r" \g<0> ", _without_accents(text))
    return _SEPARATORS.sub(" ", text.lower())


@functools.lru_cache(1 << 16)
def normalized(term: str) -> str:
    """Normalizes a word or a number for comparison.

    The result is the same for "1,200" and "1200", "three" and "3", "U.S." and "US", and a name and
    its plural.
    """
    word = spelling(term)
    return NUMBERS.get(word) or (word.removesuffix("s") if len(word) > 3 else word)


@functools.lru_cache(1 << 16)
def spelling(term: str) -> str:
    """Returns a word without case, accents and full stops, or a number without its commas."""
    if term[0].isdigit():
        return _THOUSANDS.sub("", term.lower())
    return _without_accents(term.replace(".", "")) or term


def _without_accents(text: str) -> str:
    text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    # Unicode does not decompose letters such as "ł" and "ø".
    return unicodedata.normalize("NFC", _LATIN.sub(lambda letter: anyascii(letter[0]), text))
