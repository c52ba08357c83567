"""The article as the editor reads it: its sentences, its names and how much each word matters."""

import math
from collections.abc import Iterable

from catjax.checking.article import Article
from catjax.checking.words import content, key_of, words_of
from catjax.text import prose
from catjax.text.document import analyze
from catjax.text.orders import count_words

# A word's chance of being in a person's summary grows by this much, times the inverse square root
# of the position, with each sentence of the article that holds it.
_CHANCE = 0.22
#: What a word must add to a summary to be worth its place.
_WORD_COST = 0.12


class Source:
    """One article. Its sentences go by their number, as in `Article`."""

    def __init__(self, text: str) -> None:
        self.article, self.names = Article(text), analyze(text).names
        #: The text of each sentence, on one line.
        self.sentences = [" ".join(text[slice(*s.span)].split()) for s in self.article.sentences]
        self.sentences[:1] = map(prose.without_dateline, self.sentences[:1])

    def worth(self, sentence: str, beside: Iterable[str]) -> float:
        """Estimates what a sentence adds to a summary that has the sentences `beside`.

        It gains by each new word that the article uses early or often, and pays for its length.
        """
        new = _keys(sentence).difference(*map(_keys, beside))
        return sum(map(self._chance, sorted(new))) - _WORD_COST * count_words(sentence)

    @staticmethod
    def repeats(sentence: str, others: Iterable[str]) -> bool:
        """Returns whether `others` have at least four in five of a sentence's words."""
        own = _keys(sentence)
        return 5 * len(own.difference(*map(_keys, others))) <= len(own)

    def _chance(self, key: str) -> float:
        uses = self.article.index.get(key, ())[:50]
        return -math.expm1(-_CHANCE * sum((number + 2) ** -0.5 for number in uses))


def _keys(sentence: str) -> set[str]:
    return content(list(map(key_of, words_of(sentence))))
