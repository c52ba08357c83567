"""Tells whether the article bears out words that a copied sentence takes from near its source."""

import re
from collections.abc import Iterable

from catjax.text.document import Document
from catjax.text.keys import FUNCTION_WORDS
from catjax.text.sentences import grammar
from catjax.text.sentences.grammar import Words

_NEARBY = 3  # Within this many sentences, two descriptions may be of one person.
_MAX_SPEAKER = 7  # In words.
_PRONOUN_SAYS = re.compile(r"\b(?:he|she|they) (?:said|says?|added|told|wrote)\b", re.IGNORECASE)


class Surroundings:
    """The article around its sentence of this `number`.

    `context` has the texts that a pronoun in the summary may refer to.
    """

    def __init__(self, number: int, document: Document, context: Iterable[str]) -> None:
        self._number, self._document = number, document
        self._context = grammar.keys(grammar.split(" ".join(context)))

    def corefer(self, new: Words, old: Words, source: Words, before: Words = ()) -> bool:
        """Returns whether the summary's `new` words are another way to say who the `old` ones are.

        `before` has the words of the summary's sentence that come before them.
        """
        if not new or grammar.has_verb(new[1:]):
            return False
        old = grammar.without_possessive(old)
        if grammar.lower(old) in (["i"], ["my"], ["me"]):
            return grammar.is_pronoun(new) or grammar.head(new).lower in ("writer", "author")
        if grammar.is_pronoun(new):
            return (
                grammar.is_pronoun(old) or grammar.is_age(old) or self._is_known(new, old, before)
            )
        if grammar.is_pronoun(old):
            return self._is_nearby(new, after=0 if old[0].lower == "it" else _NEARBY)
        if new[-1].key in grammar.keys(source) - grammar.keys(old):
            return False  # The source has them in another role.
        is_one = grammar.COORDINATORS.isdisjoint(grammar.lower(new))
        if is_one and grammar.head(new).key in grammar.keys(old) and self.has(new):
            return True
        is_described = any(
            (grammar.is_name(one) or grammar.is_age(one)) and grammar.is_description(other)
            for one, other in ((new, old), (old, new))
        )
        return is_described and self._is_nearby(new, _NEARBY)

    def has_speaker(self, words: Words) -> bool:
        """Returns whether this speaker is near the source. The checker tells who said what."""
        if not grammar.is_pronoun(words):
            keys = grammar.keys(words) - FUNCTION_WORDS
            is_short = 0 < len(keys) <= len(words) <= _MAX_SPEAKER
            return is_short and keys <= grammar.keys(self._words(_NEARBY, 1))
        nearby = self._words(1, 1)
        names = {word.key for word in nearby if word.text[0].isupper()} - FUNCTION_WORDS
        is_named = names & self._context or _PRONOUN_SAYS.search(self._text(1, 1))
        return bool(is_named and grammar.SAYING & grammar.keys(nearby))

    def has_detail(self, words: Words) -> bool:
        """Returns whether words are a short phrase without a verb, from close to the source."""
        keys = grammar.keys(words) - FUNCTION_WORDS
        is_short = len(words) <= grammar.MAX_DESCRIPTION and grammar.is_modifier(words)
        is_new_name = words[0].text[0].isupper() and not words[0].after_mark
        is_nearby = keys and keys <= grammar.keys(self._words(_NEARBY, _NEARBY))
        return bool(is_short and is_nearby and not is_new_name)

    def has(self, words: Words) -> bool:
        """Returns whether any sentence of the article has these words in a row."""
        index, sentences = self._document.words, self._document.sentences
        places = index.places(re.split(r"\W", words[-1].lower)[-1] or "s")
        numbers = dict.fromkeys(map(index.sentence_of, places))
        return any(grammar.has_run(grammar.split(sentences[n]), words) for n in numbers)

    def _is_known(self, pronoun: Words, old: Words, before: Words) -> bool:
        """Returns whether the summary has named `old`, or it is whom the article opens with."""
        known = self._context | grammar.keys(before)
        if pronoun[0].lower in grammar.PERSONAL and all(word.text[0].isupper() for word in old):
            known |= grammar.keys(grammar.split(" ".join(self._document.sentences[:_NEARBY])))
        return grammar.head(old).key in known

    def _is_nearby(self, words: Words, after: int) -> bool:
        nearby = grammar.keys(self._words(_NEARBY, after)) - FUNCTION_WORDS
        return grammar.head(words).key in nearby and self.has(words)

    def _words(self, before: int, after: int) -> Words:
        return grammar.split(self._text(before, after))

    def _text(self, before: int, after: int) -> str:
        number = self._number
        return " ".join(self._document.sentences[max(0, number - before) : number + after + 1])
