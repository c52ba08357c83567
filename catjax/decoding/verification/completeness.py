"""Tells whether a summary's sentence can be read as it stands. A checker only weighs its facts."""

import collections
import itertools
import re
from collections.abc import Iterator, Sequence

from catjax.text import lexicon
from catjax.text.anaphora import PERSONAL, has_unknown_person
from catjax.text.copying import Copy
from catjax.text.document import Document
from catjax.text.keys import SPEECH, content_keys, key_of, keys_of, words_of
from catjax.text.lengths import is_complete
from catjax.text.sentences import body, clauses, grammar, prose
from catjax.text.sentences.abbreviations import word_set
from catjax.text.sentences.quotations import find_quotations, outside
from catjax.text.tokenizers.interface import UNKNOWN
from catjax.text.words import FUNCTION_WORDS

_RUN_ON = re.compile(r"(?:[a-z\d)] (?:The|He|She|They|It|But|His|Her|An)|\b[a-z]+ A) [a-z]{2}")
_OMISSION = re.compile(r"\.\s?\.\s?\.|…|\[.*?\]")
_LABEL = re.compile(r"[^:]{1,60}: ")  # As in "Police chief: We were too late".
_PRONOUN = re.compile(r"\b(?:they|them|their)\b", re.IGNORECASE)
_OPENS_WITH_PRONOUN = re.compile(
    r"(?:they|their|these|those|both|its|such"
    r"|(?:this|that) (?:is|was|has|had|will|would|follows|comes|came|means))\b",
    re.IGNORECASE,
)
_CONTINUES = re.compile(
    r"(?:and|but|however|then|instead|the (?:pair|two|latter))\b", re.IGNORECASE
)
_FIRST_PERSON = re.compile(r"^We\b|(?<!War )\b(?:I(?![-.])|[Mm]y|me)\b")
_SUBJECTS = word_set("he she they i we who")
_QUOTING = SPEECH | keys_of("call describe brand slam accuse urge ask")
_DETERMINERS = word_set("a an the")
_MIN_RUN = 3  # Fewer words in a row may match the article by chance.
_MIN_WORDS = 3  # A shorter sentence needs a verb, unless the article has hardly any sentences.
_QUOTED_SHARE = 0.8
_LOOK_BACK = 2  # "It" and "they" refer to something in one of this many sentences before.


def faults(
    sentence: str, context: Sequence[str], sources: Sequence[int], document: Document
) -> Iterator[str]:
    """Yields each reason why a sentence is not complete.

    `context` has the summary's previous sentence and its source, and is empty for the first.
    `sources` has the number of the article's closest sentence, if there is one.
    """
    if not is_complete(sentence) or UNKNOWN in sentence:
        yield "it is unfinished"
        return
    copies, own = document.words.align(sentence), outside(sentence)
    yield from _quotation_faults(sentence, own, copies, document)
    if _lacks_speaker(sentence) and any(_has_speaker(document.sentences[n]) for n in sources):
        yield "it has someone's words without the speaker"
    if _is_not_prose(sentence, copies, document):
        yield "it is a caption, byline, heading or table row"
    if _is_run_on(own, copies, document):
        yield "it runs two sentences together"
    if _has_dangling_pronoun(own, context, sources, document):
        yield "it has a pronoun with nothing to refer to"
    if _is_fragment(sentence, copies, document):
        yield "it is only a part of a sentence"
    if _has_stray_stop(copies, document):
        yield "it has a full stop in its middle"
    if _repeats_itself(copies, document):
        yield "it repeats itself"


def _quotation_faults(
    sentence: str, own: str, copies: list[Copy], document: Document
) -> Iterator[str]:
    quotations, words = find_quotations(sentence), document.words
    if quotations.unpaired or sentence.count("(") != sentence.count(")"):
        yield "it has an open quotation mark or bracket"
        return
    parts = (part for span in quotations.spans for part in _OMISSION.split(sentence[slice(*span)]))
    if not all(words.quotes(part) for part in parts if any(map(str.isalnum, part))):
        yield "it puts words in quotation marks that the article does not quote"
    bare = [c for c in copies if not any(a <= c.word.start() < b for a, b in quotations.spans)]
    spoken = sum(c.run > 1 and words.is_quoted(c.position or 0) for c in bare)
    has_speaker = _LABEL.match(own) or not SPEECH.isdisjoint(map(key_of, words_of(own)))
    is_speech = spoken >= _QUOTED_SHARE * len(bare) or _FIRST_PERSON.search(own)
    if is_speech and not has_speaker:
        yield "it has someone's words without the speaker"


def _lacks_speaker(sentence: str) -> bool:
    """Returns whether a sentence quotes words, other than a title, and does not say whose."""
    quoted = (sentence[start + 1 : end] for start, end in find_quotations(sentence).spans)
    has_words = any(not text.istitle() for text in quoted)
    return has_words and not _has_speaker(sentence) and not _LABEL.match(sentence)


def _has_speaker(sentence: str) -> bool:
    return not _QUOTING.isdisjoint(map(key_of, words_of(outside(sentence))))


def _is_not_prose(sentence: str, copies: list[Copy], document: Document) -> bool:
    """A model may make a sound sentence from a caption, so only one without a verb is refused."""
    first = copies[0]
    number = document.words.sentence_of(first.position or 0)
    if first.run < min(_MIN_RUN, len(copies)) or document.is_body[number]:
        return False
    source = document.sentences[number]
    label = _LABEL.match(source)
    has_label = bool(label) and sentence.lower().startswith(label[0].lower() if label else "")
    is_whole = first.run == len(copies) and not prose.has_verb(sentence)
    return has_label or is_whole or body.is_furniture(sentence)


def _is_run_on(own: str, copies: list[Copy], document: Document) -> bool:
    """Detects a sentence's first word after no full stop, by its capital or by its source."""
    words = document.words
    for before, after in itertools.pairwise(copies):
        gap = before.word.string[before.word.end() : after.word.start()]
        if before.run > 1 and after.run > 1 and not gap.strip():
            left, right = (before.position or 0) + 1, after.position or 0
            if left == right and words.sentence_of(left - 1) != words.sentence_of(right):
                return True
        # A model that was trained on CNN/DailyMail writes no full stop after a bracket.
        is_jump = after.position != (before.position or 0) + 1
        if gap == ") " and is_jump and after.word[0] in _DETERMINERS:
            return True
    return document.names.has_case and bool(_RUN_ON.search(own))


def _has_stray_stop(copies: list[Copy], document: Document) -> bool:
    """Detects "Reed. sold" where the article has "Reed sold"."""
    return any(
        after.position == (before.position or 0) + 1
        and before.word.string[before.word.end() : after.word.start()] == ". "
        and document.words.gap_before(after.position or 0) == " "
        for before, after in itertools.pairwise(copies)
    )


def _has_dangling_pronoun(
    own: str, context: Sequence[str], sources: Sequence[int], document: Document
) -> bool:
    """Detects a pronoun whose antecedent the summary lacks. The checker tells people apart."""
    if sources and not any(document.is_body[: sources[0]]):
        opening = prose.without_dateline(document.sentences[sources[0]])
        if words_of(own.lower())[:2] == words_of(opening.lower())[:2]:
            return False  # The article itself opens so.
    if context:
        if not (sources and _opens_with_thing(own)):
            return False
        source = prose.without_connective(document.sentences[number := sources[0]])
        before = document.sentences[max(0, number - _LOOK_BACK) : number]
        return _opens_with_thing(source) and not any(each in context for each in before)
    if _opens_with_thing(own) or _CONTINUES.match(own):
        return True
    if not (document.names.has_case and PERSONAL.search(own)):
        return prose.needs_context(own) and bool(_PRONOUN.search(own) or PERSONAL.search(own))
    return has_unknown_person(own, document)


def _opens_with_thing(text: str) -> bool:
    text = prose.without_connective(text)
    return bool(_OPENS_WITH_PRONOUN.match(text)) or prose.opens_with_it(text)


def _is_fragment(sentence: str, copies: list[Copy], document: Document) -> bool:
    """Detects a lost subject and a lost main clause."""
    words, first, last = document.words, copies[0], copies[-1]
    bounds = first.position or 0, (last.position or 0) + 1
    if len(copies) < _MIN_WORDS <= len(document.sentences) and sentence.isascii():
        return not any(map(_may_be_verb, words_of(sentence)[1:]))  # As in "Nothing, apparently."
    if first.run == len(copies) and all(map(words.starts_sentence, bounds)):
        return False  # It is one of the article's own sentences.
    opener = first.word[0].lower()
    places = words.places(opener)
    follows_subject = any(p and words.words[p - 1] in _SUBJECTS for p in places)
    is_verb = opener in prose.AUXILIARIES or (follows_subject and opener not in FUNCTION_WORDS)
    if is_verb and all(words.forms[p].islower() for p in places) and "?" not in sentence:
        return True
    is_cut = last.run > 1 and "," in words.gap_before(bounds[1])
    _, colon, end = sentence.rpartition(": ")
    if is_cut and (colon or opener in grammar.PREPOSITIONS) and not prose.has_verb(end):
        return True  # It stops after an opening phrase, or after the first words of a title.
    return clauses.is_dependent(sentence)


def _may_be_verb(word: str) -> bool:
    return lexicon.can_be(word, "VERB") or not (lexicon.is_word(word) or word == ",")


def _repeats_itself(copies: list[Copy], document: Document) -> bool:
    """Detects a word that the sentence has twice, and none of the article's sentences has twice."""
    words = document.words
    counts = collections.Counter(copy.word[0] for copy in copies if copy.word[0].islower())
    for word in (word for word, count in counts.items() if count > 1 and content_keys(word)):
        numbers = list(map(words.sentence_of, words.places(word)))
        if word.isalpha() and len(word) > 3 and len(set(numbers)) == len(numbers):
            return True
    return False
