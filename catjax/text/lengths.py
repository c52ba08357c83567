"""Decides whether a text meets the requested lengths.

The search counts tokens. These definitions apply to the decoded text, and are the final check.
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
_END_MARK = regex.compile(r"""(?r)[.!?…।؟۔。！？]+(?:[\s"'”’»)\]]|-rrb-|-RRB-)*+""")
_LAST_WORD = regex.compile(r"(?r)(?:^|\s)([\w'’]++)\W*+")
_OPEN_END = regex.compile(r"(?r)(?:[,;:(\[–—-]|\b(?:Mr|Mrs|Ms|Dr))\s*+")


def count_words(text: str) -> int:
    """Counts whitespace-separated words. In tokenized text, lone punctuation does not count."""
    if not _TOKENIZED.search(text):
        return len(text.split())
    return sum(any(map(str.isalnum, word)) for word in _BRACKET.sub("", text).split())


def has_end_mark(sentence: str) -> bool:
    """Returns whether a sentence ends with a full stop or the like, before any closing quote."""
    return bool(_END_MARK.match(sentence))


def is_complete(text: str) -> bool:
    """Returns whether a text has sentences, and none is clearly unfinished, like "said the."

    A bullet needs no full stop, but the last sentence needs one if all those before it have one.
    """
    sentences = split_sentences(text)
    for sentence in sentences:
        body = _BRACKET.sub("", sentence)
        body = body[: stop.start()] if (stop := _END_MARK.match(body)) else body
        last = _LAST_WORD.match(body)
        has_word = any(map(str.isalnum, body))
        if not has_word or _OPEN_END.match(body) or (last and last[1] in NEVER_LAST):
            return False
    stops = list(map(has_end_mark, sentences))
    return len(stops) == 1 or (bool(stops) and (stops[-1] or not all(stops[:-1])))


@dataclasses.dataclass(frozen=True)
class Lengths:
    """The lengths that were requested for a summary. It is false if there are none."""

    #: Exactly this many sentences.
    sentences: int | None = None
    #: At most this many words in each sentence.
    sentence_words: int | None = None
    #: At most this many words in all.
    max_words: int | None = None

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def unmet(self, text: str, truncated: bool = False) -> tuple[str, ...]:
        """Returns the names of the fields that `text` does not meet.

        "whole_sentences" is added if any length is set, and the text is incomplete or `truncated`.
        """
        if not self:
            return ()
        words = list(map(count_words, split_sentences(text)))
        failed = {
            "sentences": self.sentences and len(words) != self.sentences,
            "sentence_words": self.sentence_words and max(words, default=0) > self.sentence_words,
            "max_words": self.max_words and count_words(text) > self.max_words,
            "whole_sentences": truncated or not is_complete(text),
        }
        return tuple(name for name, fails in failed.items() if fails)
