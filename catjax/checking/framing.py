"""Finds an attribution, a hedge or a condition that the article has and a claim drops.

A cue, such as "allege", "may" or "if", has a scope: the clause that it keeps from being stated as a
fact. A claim drops the cue if it takes the verb of that clause, and has no such cue of its own.
The cues are the modal words of English and its verbs of belief and accusation. A plain "said" casts
no doubt, and may be dropped.
"""

import collections
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from catjax.checking.alignment import Alignment, Discrepancy
from catjax.text import lexicon
from catjax.text.index import Passage
from catjax.text.keys import FUNCTION_WORDS, NEGATIONS, SPEECH, content, is_number, key_of

_DOUBT = (
    r"alleg(?:e[sd]?|ing|ations?)|claim(?:s|ed|ing)?|accus(?:e[sd]?|ing|ations?)|suspect(?:s|ed)?"
    r"|suspicion|charged|believ(?:e[sd]?|ing)|thinks?|thought|fear(?:s|ed|ing)?|rumou?r(?:s|ed)?"
    r"|speculat\w+|insist(?:s|ed)?|argue[sd]?|contend(?:s|ed)?|assert(?:s|ed)?|suggest\w*"
    r"|pretend\w*|hope[sd]?|(?:said|understood|reported)(?= to (?:be|have) )"
    r"|(?:prosecut\w+|lawsuit|indictment|critics) (?:say|says|said|told \w+ \w+)"
    r"|according to (?:the |a )?(?:prosecut\w+|lawsuit|indictment|critics)"
    r"|un(?:confirmed|verified) \w+"
)
_DENIAL = (
    r"den(?:y|ies|ied|ying)|(?:disput|refut)e[sd]?|doubt(?:s|ed)?(?= that)|whether"
    r"|(?:not|n?'t) (?:true|the case)|(?:untrue|false|myth|lie|hoax)(?= that)"
    r"|no (?:evidence|proof|sign|suggestion|indication|truth)|falsely|wrongly"
    r"|(?:not|never|nobody has|no one has)(?: been)? (?:prove[dn]?|confirmed)(?= that)"
    r"|(?:ask\w*|know\w*|see|unclear|clear|sure|say|determine|wonder\w*|unsure|as) if"
)
_ADVERB = r"allegedly|reportedly|supposedly|purportedly"
_ADVERB += r"|(?<!\bhas )(?<!\bhave )alleged(?! that | the | to )"
_HEDGE = (
    r"(?:may|might)(?! as well)|could(?! not| n?'t| never| only| barely| hardly| see| hear| feel)"
    r"|possibly|probably|perhaps|maybe|apparently|presumably|potentially|(?:un)?likely"
    r"|(?:appear|seem)(?:s|ed)?(?= to )"
)
_EXPECTATION = r"(?:expected|due|set|scheduled|plans|planning|intends|wants)(?= to )"
_CONDITION = (
    r"(?<=^ )should|(?<!\beven )if|unless|(?:provided|providing|assuming) that|(?:as|so) long as"
)
_CUE = re.compile(
    rf"(?<= )(?:(?P<adverb>{_ADVERB})|(?P<denial>{_DENIAL})|(?P<doubt>{_DOUBT})"
    rf"|(?P<hedge>{_HEDGE})|(?P<expectation>{_EXPECTATION})"
    rf"|(?P<condition>{_CONDITION}))(?= )"
)
# Other words with which a claim keeps its distance.
_WEAK_CUE = re.compile(
    r"(?<= )(?:can|could|would|should|when|once|until|without|set to|due to|risks?|expect\w*"
    r"|plan\w*|possib\w+|potential|apparent|suspect\w*|report\w*|charge\w*|accord\w*|consider\w*"
    r"|want\w*|threat\w*|warn\w*|appear\w*|seem\w*|arrested|trial|heard|question\w*|(?:un)?able"
    r"|investigat\w+)(?= )"
)
_ASIDE = re.compile(r" , (?:(?:who|which|a|an|the|of|from|aged) [^,;]*|\d+ ), | \( [^()]* \) ")
_CLAUSE_END = re.compile(
    r" (?:[;:–—]|--|,(?! and )|but|because|although|though|while|which|after|when|as)(?= )"
)
_AUXILIARIES = {"is", "are", "was", "were", "be", "been", "has", "have", "had", "will", "would"}
_FUTURE = re.compile(r" (?:will|would|'ll|(?=faces? ))")
_KINDS = {"expectation": "hedge"}
_KINDS |= {"adverb": "attribution", "denial": "attribution", "doubt": "attribution"}
_MAX_TRAILING_WORDS = 8  # The longest clause such as ", police allege".


class _Frame(NamedTuple):
    """A cue in a sentence, with its group in `_CUE`, and the words that it casts doubt on."""

    cue: re.Match[str]
    scope: list[str]
    verbs: list[str]


def dropped_cues(alignment: Alignment) -> Iterator[Discrepancy]:
    """Yields a discrepancy for each cue of the evidence that the claim needs and lacks."""
    claim, sentences = alignment.claim, alignment.article.sentences
    for number in alignment.evidence:
        for frame in _frames(sentences[number]):
            if _has_own_cue(claim, sentences[number], frame):
                continue
            if not (taken := _shared(frame.verbs, claim)):
                continue
            shared = _shared(sentences[number].words, claim)
            others = (sentences[n] for n in alignment.closest if n != number)
            if len(shared) > 1 and not any(_states(s, taken[0], claim, shared) for s in others):
                group = frame.cue.lastgroup or ""
                message = f'it states as a fact what the article qualifies with "{frame.cue[0]}"'
                strength = _strength(claim, frame, shared)
                yield Discrepancy(_KINDS.get(group, group), strength, message)


def _strength(claim: Passage, frame: _Frame, shared: list[str]) -> float:
    """Returns how much of the claim is from the sentence, or of the scope is in the claim."""
    of_claim = len(set(map(key_of, shared))) / max(1, len(content(claim.keys)))
    of_scope = len(_shared(frame.scope, claim)) / max(3, len(_content(frame.scope)))
    return min(1.0, max(of_claim, of_scope * min(1.0, 2 * of_claim)))


def _text(passage: Passage) -> str:
    return f" {' '.join(passage.words)} ".replace("’", "'")


def _cues(passage: Passage) -> list[re.Match[str]]:
    """Returns a sentence's cues. A capital inside it marks a name or a month, such as "May"."""
    text = _text(passage)
    found = _CUE.finditer(lower := text.lower())
    if len(lower) != len(text) or text.isupper():
        return list(found)
    return [cue for cue in found if text[cue.start()].islower() or text[cue.start() - 2] in ' "“:']


def _frames(sentence: Passage) -> Iterator[_Frame]:
    for cue in _cues(sentence):
        before, after = cue.string[: cue.start()], cue.string[cue.end() :]
        scope = _clauses(after)[0]
        if cue.lastgroup in ("adverb", "hedge", "expectation"):
            is_modal = cue[0] in ("may", "might", "could") or cue.lastgroup == "expectation"
            if not is_modal or _is_base_form(scope):
                yield _Frame(cue, scope, _with_conjuncts(_head(after), scope))
            continue
        is_noun = before.endswith((" the ", " a ", " his ", " her ", " their ", " no "))
        if after.startswith(" that "):  # The clause may open with a phrase that has no verb.
            clauses = [each for each in _clauses(after)[:5] if _verbs(each)] or [scope]
            yield _Frame(cue, clauses[0], _verbs(clauses[0], is_clause=True))
        elif after.startswith(" , ") and len(before.split()) < 3:  # "According to the suit, ..."
            yield _Frame(cue, clause := _clauses(after[2:])[0], _verbs(clause, is_clause=True))
        elif not is_noun:
            yield _Frame(cue, scope, _verbs(scope) or _present_verb(cue[0], scope))
        start = max(before.rfind(mark) for mark in (" , ", " ” ", ' " '))
        if cue.lastgroup == "condition":
            yield from _consequence(cue, before, after)
        elif start > 0 and not scope and len(before[start:].split()) <= _MAX_TRAILING_WORDS:
            scope = _ASIDE.sub(" ", before[: start + 1]).split()
            yield _Frame(cue, scope, _verbs(scope, is_clause=True))


def _consequence(cue: re.Match[str], before: str, after: str) -> Iterator[_Frame]:
    """Yields the clause with "will" that depends on a condition, before or after it."""
    rests = [before[match.end() :] for match in _FUTURE.finditer(before)][-1:]
    is_same_clause = rests and " , " not in rests[0].removesuffix(", ")
    if not is_same_clause or before.endswith((" but ", " and ", " that ")):
        rests = [after[match.end() :] for match in _FUTURE.finditer(after)][:3]
    for text in rests:
        yield _Frame(cue, scope := _clauses(text)[0], _with_conjuncts(_head(text), scope))


def _head(text: str) -> list[str]:
    """Returns the first content word, if there is one."""
    return _content(text.split())[:1]


def _clauses(text: str) -> list[list[str]]:
    """Returns the words of each clause, without asides and quotation marks."""
    text = re.sub(' ["“”](?= )', "", f" {text.lstrip(' :')}")
    return [each.split() for each in _CLAUSE_END.split(_ASIDE.sub(" ", text))]


def _is_base_form(scope: list[str]) -> bool:
    for word in scope:
        if word in _AUXILIARIES or lexicon.can_be(word, "VERB"):
            return word in _AUXILIARIES or lexicon.is_base_verb(word)
        if _content([word]) and not lexicon.can_be(word, "ADV"):
            break
    return False


def _verbs(scope: list[str], is_clause: bool = False) -> list[str]:
    """Returns a clause's first verb, or the word after "is", and the verbs that "and" adds.

    A verb in the present tense looks like a noun, so it counts only in a known clause.
    """
    previous = ""
    for word in scope:
        if previous == "and" and (word in _AUXILIARIES or _is_verb(word, previous)):
            return []  # It is the sentence's second verb, as in "claimed the title and left".
        if _content([word]) and not word.endswith("ly"):
            if previous in _AUXILIARIES or _is_verb(word, previous):
                return _with_conjuncts([word], scope)
            previous = word
        elif previous not in _AUXILIARIES and not word.endswith("ly"):
            previous = word
    return [word for word in _content(scope) if lexicon.can_be(word, "VERB")][-2:] * is_clause


def _present_verb(cue: str, scope: list[str]) -> list[str]:
    """Returns a verb such as "dumps" or "hit" between a subject and an object."""
    found = [b for a, b in itertools.pairwise(scope[:-1]) if len(_content([a, b])) == 2]
    # Most of these cues can also take a noun, as in "claimed the world title on Sunday".
    found = [word for word in found if word.endswith("s") or cue.startswith("alleg")]
    return [word for word in found if lexicon.can_be(word, "VERB")][-1:]


def _is_verb(word: str, previous: str) -> bool:
    if previous in ("he", "she", "they"):
        return True
    if word.endswith("ing") and previous not in ("", "of", "with", "for", "and"):
        return False
    is_plural = word.endswith("s") and previous != "it"
    return lexicon.is_inflected_verb(word) and not is_plural and previous not in ("the", "a", "an")


def _with_conjuncts(head: list[str], scope: list[str]) -> list[str]:
    """Returns the verb and those that follow "and", as in "broke in and stole"."""
    return head + [b for a, b in itertools.pairwise(scope) if a == "and" and _is_verb(b, a)]


def _content(words: list[str]) -> list[str]:
    return [word for word in words if key_of(word) not in FUNCTION_WORDS]


def _shared(words: list[str], claim: Passage) -> list[str]:
    """Returns the content words that the claim has too, in any form."""
    forms = frozenset().union(*map(lexicon.lemmas, claim.words))
    return [
        word
        for word in _content(words)
        if key_of(word) in claim.keys
        or not (is_number(word) or forms.isdisjoint(lexicon.lemmas(word)))
    ]


def _markers(passage: Passage, group: str | None) -> collections.Counter[str]:
    """Counts the words of a sentence that can take the place of a cue of this group."""
    cues = [(cue.lastgroup, key_of(cue[0].split()[-1])) for cue in _cues(passage)]
    if group == "denial":
        negations = [key for key in passage.keys if key in NEGATIONS]
        return collections.Counter([key for _, key in cues] + negations)
    found = [key for _, key in cues] + list(map(key_of, _WEAK_CUE.findall(_text(passage).lower())))
    others = SPEECH | {"will", "to"} if group == "expectation" else SPEECH
    return collections.Counter(found + [key for key in passage.keys if key in others])


def _has_own_cue(claim: Passage, sentence: Passage, frame: _Frame) -> bool:
    """Returns whether the claim has the cue, or a new one, which is not just copied from nearby."""
    ours, theirs = (_markers(each, frame.cue.lastgroup) for each in (claim, sentence))
    is_first_person = frame.cue.string.endswith((" i ", " we "), 0, frame.cue.start())
    is_own_view = is_first_person and frame.cue.lastgroup == "doubt"  # "I think" becomes "he said".
    key = key_of(frame.cue[0].split()[-1])
    # A sentence may have the cue twice, and the claim must then keep the right one.
    verbs = [verb for own in _frames(claim) for verb in own.verbs] if ours[key] else []
    is_kept = ours[key] >= theirs[key] or not set(verbs).isdisjoint(frame.verbs)
    is_future = frame.cue.lastgroup == "expectation" and (ours["will"] or ours["to"])
    return bool(is_kept or is_future or ours - theirs or (ours and is_own_view))


def _states(sentence: Passage, verb: str, claim: Passage, shared: list[str]) -> bool:
    """Returns whether another sentence has the verb without a cue, and as much of the claim."""
    own = _shared(sentence.words, claim)
    has_verb = any(lexicon.lemmas(word) & lexicon.lemmas(verb) for word in own)
    if not has_verb or len(set(own)) < 0.8 * len(set(shared)):
        return False
    return not any(_shared(frame.verbs, claim) for frame in _frames(sentence))
