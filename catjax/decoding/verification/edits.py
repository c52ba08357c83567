"""Tells whether a copied sentence differs from its source only by edits that keep the meaning.

A model that copies goes wrong where it jumps: it gives one sentence's subject another's verb, or
deletes half a clause. Every word is then the article's, so a checker can miss it. Here each
difference from the source must be of a kind that is known to be safe, and any other is refused.
"""

import difflib
import itertools
from collections.abc import Iterable

from catjax.decoding.verification.surroundings import Surroundings
from catjax.text.document import Document
from catjax.text.keys import FUNCTION_WORDS, SPEECH
from catjax.text.sentences import clauses, grammar, prose
from catjax.text.sentences.grammar import (
    BE,
    COORDINATORS,
    DOUBTS,
    LINKS,
    PREPOSITIONS,
    RELATIVES,
    SAYING,
    Words,
    has_verb,
    is_modifier,
    keys,
    lower,
)

_TIMES = {"on", "in", "last", "this", "next", "earlier", "later"}
_OPTIONAL = ("as well as", "while", "however")
_SUBORDINATORS = [[word] for word in LINKS - COORDINATORS - {"so", "yet", "however"}]
_TAKE_INFINITIVE = {"first", "only", "last", "enough", "too"}
_MAX_SUBJECT = 7  # In words.
_MAX_WORDS = 400  # A longer source is no sentence, and comparing takes quadratic time.


def is_safe_edit(sentence: str, number: int, document: Document, context: Iterable[str]) -> bool:
    """Returns whether a sentence keeps the meaning of the article's sentence of this number.

    `context` has the texts that a pronoun in it may refer to.
    """
    ours = grammar.split(prose.without_connective(sentence))
    theirs = grammar.split(prose.without_dateline(document.sentences[number]))
    if not ours or len(theirs) > _MAX_WORDS:
        return False
    first, second = ([word.key for word in words] for words in (ours, theirs))
    matcher = difflib.SequenceMatcher(a=first, b=second, autojunk=False)
    if 3 * sum(block.size for block in matcher.get_matching_blocks()) < len(ours):
        return False
    edit = _Edit(ours, theirs, Surroundings(number, document, context), document)
    steps = (step for kind, *step in matcher.get_opcodes() if kind != "equal")
    return all(edit.is_safe(slice(a, b), slice(c, d)) for a, b, c, d in steps)


class _Edit:
    """The words of a summary's sentence, and of the article's that it is compared with."""

    def __init__(self, ours: Words, theirs: Words, near: Surroundings, document: Document) -> None:
        self._ours, self._theirs, self._near, self._names = ours, theirs, near, document.names

    def is_safe(self, ours: slice, theirs: slice) -> bool:
        """Judges one difference: the summary has the words of `ours` in place of `theirs`."""
        if ours.stop == len(self._ours) and theirs.stop == len(self._theirs):
            return self._tail(ours, theirs)
        return (
            self._middle(ours, theirs) if ours.start or theirs.start else self._head(ours, theirs)
        )

    def _head(self, ours: slice, theirs: slice) -> bool:
        """Judges a dropped opening, a new speaker, and another way to refer to the subject."""
        new, old = self._ours[ours], self._theirs[theirs]
        if speaks := max((i for i, word in enumerate(new) if word.key in SAYING), default=0):
            if not self._near.has_speaker(new[:speaks]):
                return False
            new = new[speaks + 1 :]
        new = [word for word in new if word.lower not in ("that", "then")]
        if lower(new[:1]) == ["there"] and BE.issuperset(lower(new[1:])):
            return DOUBTS.isdisjoint(keys(old))
        if not new or self._completes_name(slice(ours.stop - len(new), ours.stop)):
            return self._may_start(theirs.stop)
        is_copula = new[-1].lower in BE and self._theirs[theirs.stop].after_mark
        subject = self._subject(old) if old else ()
        return bool(subject) and self._near.corefer(
            new[: len(new) - is_copula], subject, self._theirs
        )

    def _middle(self, ours: slice, theirs: slice) -> bool:
        """Judges a deletion, a fuller name, a pronoun, a synonym and an added detail."""
        old, following = self._theirs[theirs], self._theirs[theirs.stop]
        is_break = any(word.after_mark or word.lower in RELATIVES for word in (*old, following))
        harmless = {
            "that",
            "and",
            "then",
            *(BE if is_break or grammar.is_gerund(following) else ()),
        }
        new = [word for word in self._ours[ours] if word.lower not in harmless]
        if not old and lower(new) == ["will"]:
            return following.lower.endswith("s")  # As in "England stages it in May".
        if new and keys(new) <= SAYING:
            return not SAYING.isdisjoint(keys(old))
        if not new or self._completes_name(ours):
            return not old or self._may_delete(theirs)
        before = self._ours[: ours.start]
        is_reference = grammar.is_pronoun(new) or grammar.is_pronoun(old)
        if is_reference and 0 < len(old) <= grammar.MAX_DESCRIPTION:
            return self._near.corefer(new, old, self._theirs, before)
        if _is_synonym(new, old):
            return True
        is_aside = new[0].after_mark and self._ours[ours.stop].after_mark
        return (is_aside or has_verb(before)) and is_modifier(old) and self._near.has_detail(new)

    def _tail(self, ours: slice, theirs: slice) -> bool:
        """Judges where the sentence stops, and an added speaker, place or date."""
        new, old = self._ours[ours], self._theirs[theirs]
        if new and (self._completes_name(ours) or _is_synonym(new, old[:1])):
            return True
        if old and not self._may_stop(self._ours[: ours.start], old):
            return False
        if _ends_with_speaker(old) and SAYING.isdisjoint(keys(self._ours)):
            return False
        if new and new[0].after_mark and SAYING & keys(new):
            return self._near.has_speaker([word for word in new if word.key not in SAYING])
        starts = PREPOSITIONS - {"of"} | _TIMES
        return not new or (new[0].lower in starts and self._near.has_detail(new))

    def _may_start(self, at: int) -> bool:
        """Returns whether the source's words before this one can be dropped."""
        dropped, rest = self._theirs[:at], self._theirs[at:]
        if not dropped or rest[0].after_mark:
            return True
        clause = grammar.last_clause(dropped, links=False)
        is_certain = DOUBTS.isdisjoint(keys(clause))
        if clause[-1].lower in PREPOSITIONS and self._makes_finite(rest):
            return is_certain
        has_relative = not RELATIVES.isdisjoint(lower(rest[1:_MAX_SUBJECT]))
        is_whole = rest[0].after_article or grammar.is_name(rest[:1])
        if has_relative and is_whole and RELATIVES.isdisjoint(lower(self._ours)):
            return True  # "...of the bank, which is new" becomes "The bank is new".
        if lower(clause) in _SUBORDINATORS and any(word.after_mark for word in self._ours):
            return False  # "[When] Jo left, Bo cried".
        if clause[-1].lower == "that" and not keys(clause) & (SAYING | {"be"}):
            return False  # "[Despite his assertions that] it was a lie".
        if clause[-1].lower in LINKS or SAYING & keys(clause[-3:]):
            keeps_speaker = SPEECH.isdisjoint(keys(clause[-3:])) or SAYING & keys(self._ours)
            return clause[-1].lower in COORDINATORS or (is_certain and bool(keeps_speaker))
        clause = grammar.last_clause(grammar.without_possessive(dropped))
        if clause[0].lower in PREPOSITIONS:  # As in "In 1985 the poet".
            return len(clause) == 2 and not clause[-1].text.islower()
        if rest[0].after_article and clause[0].lower not in _TIMES and clause[1:]:
            return False  # "[She surveys the damage] the storm has done".
        return is_modifier(clause) and PREPOSITIONS.isdisjoint(lower(clause))

    def _may_delete(self, span: slice) -> bool:
        """Returns whether these words of the source are an aside, a modifier or a first verb."""
        before, old, after = self._theirs[: span.start], self._theirs[span], self._theirs[span.stop]
        words, previous = lower(old), before[-1].lower
        is_introduction = before[0].lower in PREPOSITIONS and not any(x.after_mark for x in before)
        if is_introduction and not has_verb(before) and grammar.is_verb(after):
            return False  # "On Monday[, the mayor, Jo Reed,] resigned".
        aside = grammar.find(old, lambda word: word.after_mark)
        if after.after_mark and aside < len(old) and is_modifier(old[:aside]):
            return True
        if " ".join(words) in _OPTIONAL or (grammar.is_pronoun(old) and previous in LINKS):
            return True
        if "'s" in (words[0], words[-1]):  # "Jo['s son Bo] stole it" is another person.
            return words[-1] == "'s" and is_modifier(old[:-1])
        if BE.issuperset(words):  # "Jo was attacked" is not "Jo attacked".
            return lower(self._theirs[span.stop + 1 : span.stop + 2]) == ["by"]
        is_phrase = (words[0] in PREPOSITIONS or not aside) and after.lower in PREPOSITIONS - {"of"}
        is_predicate = has_verb(before) and previous not in PREPOSITIONS
        if is_phrase and is_predicate and not has_verb(old) and LINKS.isdisjoint(words):
            return True
        if words[-1] in COORDINATORS or (words[-1] in grammar.PRONOUNS and words[-2:-1] == ["and"]):
            is_subject = not has_verb(grammar.last_clause(before))  # "Jo [sang and] left".
            return (is_subject and grammar.is_verb(after)) or is_modifier(old[:-1])
        if (relative := grammar.find(old, lambda word: word.lower in RELATIVES)) < len(old):
            other = old[:relative]  # In "Jo[, the son of Bo, who] stole it", Bo may have.
            is_plain = not has_verb(other) and PREPOSITIONS.isdisjoint(lower(other))
            is_plain &= not aside or old[0].text[0].isupper()
            is_short = not other or (len(old) <= _MAX_SUBJECT and is_plain)
            return is_short and is_modifier([x for x in old[relative + 1 :] if x.lower not in BE])
        if before[-1].key in SAYING and words[0] in _TIMES:
            return not has_verb(old)
        is_object = words[-1] in PREPOSITIONS - {"of", previous} and words[0] not in PREPOSITIONS
        return is_modifier(old) and not is_object

    def _may_stop(self, kept: Words, rest: Words) -> bool:
        """Returns whether a sentence can end with `kept`, without the source's `rest`."""
        main = kept[
            : grammar.find(kept, lambda word: word.after_mark and word.lower in RELATIVES, 1)
        ]
        inner = main[1:-1] if kept[0].lower not in PREPOSITIONS else []
        has_other = any(map(grammar.may_be_verb, inner))
        is_closed = any(word.after_mark for word in kept[len(main) + 1 :]) and has_verb(kept)
        if has_verb(rest) and not (has_verb(main) or has_other or is_closed):
            return False
        if rest[0].after_have or rest[0].lower in prose.AUXILIARIES:  # It is the main verb.
            return False
        if grammar.lacks_noun(kept):
            return False
        if rest[0].lower == "to" and not _TAKE_INFINITIVE.isdisjoint(lower(kept[-_MAX_SUBJECT:])):
            return False
        is_named = grammar.is_pronoun(kept[-2:-1]) and rest[0].text.istitle()  # "her son [Bo]".
        is_split = clauses.splits_phrase(kept[-1].text, rest[0].text)
        return rest[0].after_mark or is_named or not is_split

    def _makes_finite(self, rest: Words) -> bool:
        """Detects "Critics call it sad" for "a wave of critics calling it sad"."""
        gerunds = [word.key for word in rest[1 : _MAX_SUBJECT + 1] if grammar.is_gerund(word)]
        return any(
            word.key in gerunds[:1] and (before.key == "be" or not grammar.is_gerund(word))
            for before, word in itertools.pairwise(self._ours[: _MAX_SUBJECT + 3])
        )

    def _subject(self, old: Words) -> Words:
        """Returns the subject of the source's verb that follows these words, if it is plain."""
        if old[-1].lower in COORDINATORS:
            return old[: grammar.find(old, lambda x: grammar.is_verb(x) or x.after_mark) % len(old)]
        if old[-1].lower in RELATIVES and old[1:]:
            ends = (
                i for i, x in enumerate(old, 1) if x.lower in PREPOSITIONS or grammar.is_verb(x)
            )
            old = old[max(ends, default=0) : -1]
        elif self._theirs[len(old)].after_mark:  # An aside ends here.
            old = old[: grammar.find(old, lambda word: word.after_mark, 1)]
        subject = grammar.last_clause(old)
        is_partial = subject and subject[0].lower in PREPOSITIONS | grammar.QUANTIFIERS
        return () if is_partial or has_verb(subject) else subject

    def _completes_name(self, span: slice) -> bool:
        """Returns whether new words stand beside a name here, as they do in the article."""
        ours, new = self._ours, self._ours[span]
        if has_verb(new[1:]) or not LINKS.isdisjoint(lower(new)):
            return False
        left, right = ours[: span.start][-1:], ours[span.stop :][:1]
        return any(
            name and name[0].text in self._names.capitalized and self._near.has(words)
            for name, words in ((left, [*left, *new]), (right, [*new, *right]))
        )


def _ends_with_speaker(words: Words) -> bool:
    """Detects words such as ", the prosecutor said on Monday" at the end of a sentence."""
    clause = grammar.last_clause(words, links=False)
    before = clause[: grammar.find(clause, lambda word: word.key in SPEECH)]
    return len(before) < len(clause) and clause[0].after_mark and is_modifier(before)


def _is_synonym(new: Words, old: Words) -> bool:
    """Returns whether one ordinary word replaces one or two. The checker compares them."""
    is_ordinary = all(x.text.islower() and x.key not in FUNCTION_WORDS for x in (*new, *old))
    return is_ordinary and len(new) == 1 <= len(old) <= 2
