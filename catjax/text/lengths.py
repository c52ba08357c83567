"""Decides whether a text has the lengths that were asked for.

The search steers by tokens, but these definitions are the final check, since they read the text.
"""

import dataclasses
import re

import regex

from catjax.text.sentences import split_sentences
from catjax.text.sentences.abbreviations import word_set

#: No sentence ends with one of these words.
NEVER_LAST = word_set("a an the and or but nor than because although whose its their our your my")
_TOKENIZED = re.compile(r"\s[.,!?](?!\S)")
_BRACKET = re.compile("-[lr][rsc]b-", re.IGNORECASE)
# These three match backwards from the end of a text.
_STOP = regex.compile(r"""(?r)[.!?…।؟۔。！？]+(?:[\s"'”’»)\]]|-rrb-|-RRB-)*+""")
_LAST_WORD = regex.compile(r"(?r)(?:^|\s)([\w'’]++)\W*+")
_OPEN_END = regex.compile(r"(?r)(?:[,;:(\[–—-]|\b(?:Mr|Mrs|Ms|Dr))\s*+")


def count_words(text: str) -> int:
    """Counts what white space separates. In tokenized text, lone punctuation is no word."""
    if not _TOKENIZED.search(text):
        return len(text.split())
    return sum(any(map(str.isalnum, word)) for word in _BRACKET.sub("", text).split())


def count_sentences(text: str) -> int:
    """Counts the sentences. A line break ends one."""
    return len(split_sentences(text))


def has_end_mark(sentence: str) -> bool:
    """Returns whether a sentence ends with a full stop or the like, before any closing quote."""
    return bool(_STOP.match(sentence))


def is_complete(text: str) -> bool:
    """Returns whether a text has sentences, none of which plainly breaks off, as "said the." does.

    A bullet needs no full stop, but the last sentence needs one if all those before it have one.
    """
    sentences = split_sentences(text)
    for sentence in sentences:
        body = _BRACKET.sub("", sentence)
        body = body[: stop.start()] if (stop := _STOP.match(body)) else body
        last = _LAST_WORD.match(body)
        has_word = any(map(str.isalnum, body))
        if not has_word or _OPEN_END.match(body) or (last and last[1] in NEVER_LAST):
            return False
    stops = list(map(has_end_mark, sentences))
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
            "whole_sentences": cut or not is_complete(text),
        }
        return tuple(name for name, fails in failed.items() if fails)
