"""Decides whether a text meets an order: its lengths, and the words that it bans.

The search steers by tokens, but these definitions have the last word, since they read the text.
"""

import dataclasses
import difflib
import re
import unicodedata
from collections.abc import Iterable

from catjax.text.abbreviations import word_set
from catjax.text.marks import MARK
from catjax.text.mentions import mentions
from catjax.text.sentences import split_sentences

#: No sentence ends with one of these words.
NEVER_LAST = word_set("a an the and or but nor than because although whose its their our your my")
_TOKENIZED = re.compile(r"\s[.,!?](?!\S)")
_BRACKET = re.compile("-[lr][rsc]b-", re.IGNORECASE)
_CLOSERS = r"""(?:[\s"'”’»)\]]|-rrb-|-RRB-)*"""
_STOP = re.compile(rf"[.!?…।؟۔。！？]+{_CLOSERS}$")
_LAST_WORD = re.compile(r"(?:^|\s)([\w'’]+)\W*$")
_OPEN_END = re.compile(r"(?:[,;:(\[–—-]|\b(?:Mr|Mrs|Ms|Dr))\s*$")

_ACCENTS = re.compile("[\u0300-\u036f\u00ad\u200b]")
_BASE_LETTERS = str.maketrans("łøđħı", "lodhi")  # Unicode does not decompose these.
_SEPARATORS = re.compile(rf"(?:(?!{MARK})[\W_])+")
_UNSPACED = re.compile("[\u3040-\u30ff\u3400-\u9fff]")  # Chinese and Japanese have no spaces.
# A name of this many letters can be recognized in a word that is this much like it.
_RECOGNIZABLE, _ALIKE = 5, 0.8
# Words of a name that by themselves point to nobody.
_PARTICLES = word_set("of the and for in on at de del da di du la le van von der al el bin")
_GENERIC = _PARTICLES | word_set(
    "mr mrs ms miss dr sir prof jr sr st president senator governor mayor officer new united "
    "national international city town county state council university college school hospital "
    "police department ministry office company group party club"
)


def count_words(text: str) -> int:
    """Counts what white space separates. In tokenized text, lone punctuation is no word."""
    if not _TOKENIZED.search(text):
        return len(text.split())
    return sum(any(map(str.isalnum, word)) for word in _BRACKET.sub("", text).split())


def count_sentences(text: str) -> int:
    """Counts the sentences. A line break ends one."""
    return len(split_sentences(text))


def has_stop(sentence: str) -> bool:
    """Returns whether a sentence ends with a full stop or the like, before any closing quote."""
    return bool(_STOP.search(sentence))


def is_whole(text: str) -> bool:
    """Returns whether a text has sentences, none of which plainly breaks off, as "said the." does.

    A bullet needs no full stop, but the last sentence needs one if all those before it have one.
    """
    sentences = split_sentences(text)
    for sentence in sentences:
        body = _STOP.sub("", _BRACKET.sub("", sentence))
        last = _LAST_WORD.search(body)
        if not fold(body).strip() or _OPEN_END.search(body) or (last and last[1] in NEVER_LAST):
            return False
    stops = list(map(has_stop, sentences))
    return len(stops) == 1 or (bool(stops) and (stops[-1] or not all(stops[:-1])))


@dataclasses.dataclass(frozen=True)
class Lengths:
    """The lengths that were ordered for a summary. It is false if there are none."""

    #: Exactly this many sentences.
    sentences: int | None = None
    #: At most this many words in each sentence.
    sentence_words: int | None = None
    #: At most this many words in all.
    max_words: int | None = None

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def unmet(self, text: str, cut: bool = False) -> tuple[str, ...]:
        """Returns the names of the fields that `text` does not meet.

        "whole_sentences" is added if there is an order, and the text breaks off or was `cut`.
        """
        if not self:
            return ()
        words = list(map(count_words, split_sentences(text)))
        failed = {
            "sentences": self.sentences and len(words) != self.sentences,
            "sentence_words": self.sentence_words and max(words, default=0) > self.sentence_words,
            "max_words": self.max_words and count_words(text) > self.max_words,
            "whole_sentences": cut or not is_whole(text),
        }
        return tuple(name for name, fails in failed.items() if fails)


def fold(text: str) -> str:
    """Returns the text as bans are compared with it.

    It is in lower case and has no accents, and one space stands for each run of white space and
    punctuation. So "(Ibáñez's" becomes " ibanez s".
    """
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text)).casefold()
        text = _UNSPACED.sub(r" \g<0> ", text.translate(_BASE_LETTERS))
    return _SEPARATORS.sub(" ", text.lower())


class Ban:
    """The words and phrases that the summary of one article must not hold. It is false if none.

    A ban matches whole words, whatever their case, accents and punctuation: "art" forbids "Art's"
    and "pop-art", but not "artist". A banned name also forbids each of its parts.
    """

    def __init__(self, banned: Iterable[str], article: str) -> None:
        found: dict[str, str] = {}
        self._article, self._names = article, list[str]()
        for phrase in banned:
            parts = _parts_of_name(phrase, article)
            self._names += [name for name in map(fold, parts) if len(name) >= _RECOGNIZABLE]
            for form in (phrase, *parts):
                found.setdefault(f" {fold(form).strip()} ", form)
        found.pop("  ", None)
        #: Each forbidden word or phrase, by its folded form with a space at either end.
        self.forbidden = found

    def __bool__(self) -> bool:
        return bool(self.forbidden)

    def found_in(self, text: str) -> tuple[str, ...]:
        """Returns the forbidden words and phrases that `text` holds."""
        folded = fold(f" {text} ") if self.forbidden else ""
        return tuple(phrase for key, phrase in self.forbidden.items() if key in folded)

    def misspellings(self, text: str) -> list[str]:
        """Returns the text's words that the article lacks and that are nearly a banned name.

        A model that may not write "Tikrit" is apt to write "Ikrit".
        """
        if not self._names:
            return []
        new = sorted(set(fold(text).split()).difference(fold(self._article).split()))
        return [word for word in new if difflib.get_close_matches(word, self._names, 1, _ALIKE)]


def _parts_of_name(phrase: str, article: str) -> list[str]:
    """Returns the words that give a name away, or none if the phrase is no name.

    A plural that the article has, as in "the Reeds", is one of them.
    """
    words = [word.strip(".,()\"'“”") for word in re.split(r"[\s-]+", phrase)]
    words = [re.sub("['’]s$", "", word) for word in words if fold(word).strip()]
    if not _is_name(phrase, [word for word in words if word.lower() not in _PARTICLES], article):
        return []
    parts = [word for word in words if len(word) > 1 and word.lower() not in _GENERIC]
    plurals = (word + ending for word in parts for ending in ("s", "es"))
    return parts + [word for word in plurals if _capitals(word, article) == {True}]


def _is_name(phrase: str, words: list[str], article: str) -> bool:
    """Returns whether the phrase's `words` have capitals in the article, or else as typed."""
    typed = bool(words) and all(word[0].isupper() for word in words)
    if article == article.lower():
        return typed
    if written := [match[0] for match in mentions(phrase, article)]:
        return any(all(_capitals(word, each) == {True} for word in words) for each in written)
    return typed or set[bool]().union(*(_capitals(word, article) for word in words)) == {True}


def _capitals(word: str, text: str) -> frozenset[bool]:
    """Says, for the mentions of a word in a text, whether they start with a capital."""
    return frozenset(match[0][0].isupper() for match in mentions(word, text))
