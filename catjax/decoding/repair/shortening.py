"""Tells whether a draft only shortens a sentence, and leaves the keyword in its role.

A checker weighs a sentence as a whole, and can pass "The council asks for a cut" where traders have
asked the council for one. That is the very error that steering invites, so it has its own rules.
"""

import itertools
import re

from catjax.text.keys import (
    BREAK,
    FUNCTION_WORDS,
    NEGATIONS,
    SPEECH,
    key_of,
    keys_of,
    words_of,
)
from catjax.text.names.finder import Names
from catjax.text.names.phrases import Phrase
from catjax.text.sentences import prose
from catjax.text.words import fold

_KEYWORD = "thekeyword"
#: A draft that keeps the word after one of these, but not the word itself, says too much.
_HEDGES = NEGATIONS | keys_of(
    "allegedly alleged reportedly apparently accused suspected may might could former almost nearly"
)
_HEDGES |= keys_of("is are was were be been being")  # "Jo was attacked" is not "Jo attacked".
_CONDITIONS, _LINKS = keys_of("if unless whether"), keys_of("but yet")
_PREPOSITIONS = keys_of(
    "of for with to by from against about at on in into over under between like than"
)
_OPTIONAL = FUNCTION_WORDS - _HEDGES - _CONDITIONS - SPEECH
_FILLERS = keys_of("a an the that also has have had is are was were will would who later ,")
_WORD = re.compile(r"\w+(?:[-'’]\w+)*|[,;:(—–]|--")
_TOLD = re.compile(r"\b(?:told|tells)(?: [A-Z][\w.'’-]*)+$")
# A sentence may stop before one of these words, which start a phrase that it can do without.
_ADJUNCT = re.compile(
    r"[a-z]+ing|\w+day|after|before|when|while|because|since|until|as|in|on|at|for|with|by|"
    "from|over|near|despite|through|last|this|next|early|earlier|late|later|another|"
    "who|which|where|amid"
)


def shortens(draft: str, sentence: str, keyword: Phrase, names: Names) -> bool:
    """Returns whether the draft is the article's sentence with spans deleted, and says no more."""
    remaining = iter(fold(sentence).split())
    if not all(word in remaining for word in fold(draft).split()):
        return False
    is_fact, was_fact = (keyword.is_in(prose.outside_quotations(x)) for x in (draft, sentence))
    if is_fact and not was_fact:  # The article has the keyword only in someone's words.
        return False
    if _breaks_off(draft, sentence) or _changes_name(draft, sentence, names):
        return False
    ours, theirs = (_keys(text, keyword) for text in (draft, prose.without_connective(sentence)))
    if ours[-1] in SPEECH and "," not in draft:  # Nothing is left of what was said.
        return False
    # An opening "But" that is no link, as in "But for the lifeboat", belongs to what follows.
    if theirs[0] in _LINKS and ours[0] != theirs[0]:
        return False
    return _is_part(ours, theirs)


def _changes_name(draft: str, sentence: str, names: Names) -> bool:
    """Returns whether the draft shortens a name, as "Mrs Marsh" or "Jo Marsh" to "Marsh"."""

    def forms(text: str) -> set[tuple[str, ...]]:
        found = names.find(text)
        return {
            name.words if name.words[1:] else (*name.titles[-1:], *name.words) for name in found
        }

    ours, theirs = forms(draft), forms(sentence)
    return any(set(name) < set(other) for name in ours - theirs for other in theirs)


def _breaks_off(draft: str, sentence: str) -> bool:
    """Returns whether the draft stops in the middle of a phrase, or before the sentence's verb."""
    ours, remaining = _WORD.findall(draft), iter(_WORD.findall(sentence))
    keys = [key_of(word) for word in ours if word[0].isalnum()]
    if not all(key in map(key_of, remaining) for key in keys):  # It has split a word.
        return True
    tail = list(remaining)
    if not (following := next((word for word in tail if word[0].isalnum()), "")):
        return False
    if _TOLD.search(draft) or (":" in tail and not SPEECH.isdisjoint(keys)):
        return True  # What was said is still to come.
    lacks_verb = ":" not in ours and not prose.has_verb(draft) and prose.has_verb(" ".join(tail))
    if lacks_verb or following in prose.AUXILIARIES or following == "but":
        return True
    return tail[0] == following and not _ADJUNCT.fullmatch(following)


def _keys(text: str, keyword: Phrase) -> list[str]:
    for start, end in reversed(keyword.spans(text)):
        text = f"{text[:start]} {_KEYWORD} {text[end:]}"
    return list(map(key_of, words_of(text)))


def _is_part(ours: list[str], theirs: list[str]) -> bool:
    needed = [(i, key) for i, key in enumerate(ours) if key not in _OPTIONAL]
    for start in (at for at, key in enumerate(theirs) if needed and key == needed[0][1]):
        rest = itertools.islice(enumerate(theirs), start, None)
        places = [next((at for at, other in rest if other == key), -1) for _, key in needed]
        if -1 in places or _KEYWORD not in ours:
            return False
        their = places[[i for i, _ in needed].index(own := ours.index(_KEYWORD))]
        is_sound = not _overstates(ours, theirs, places) and not _drops_head(ours, theirs, places)
        if is_sound and _same_role(ours, own, theirs, their):
            return True
    return False


def _overstates(ours: list[str], theirs: list[str], places: list[int]) -> bool:
    """Returns whether the draft, which keeps the sentence's words at `places`, drops a doubt."""
    dropped = [at for at in range(len(theirs)) if at not in places]
    keys = {theirs[at] for at in dropped}
    # "Ann said Bo lied" may not become "Bo lied", nor "Ann lied".
    if keys & _CONDITIONS or (keys & SPEECH and SPEECH.isdisjoint(ours)):
        return True
    telling = [at for at, key in enumerate(theirs) if key not in _OPTIONAL]
    pairs = itertools.pairwise(telling)
    return any(theirs[at] in _HEDGES and at in dropped and after in places for at, after in pairs)


def _drops_head(ours: list[str], theirs: list[str], places: list[int]) -> bool:
    """Returns whether "helps the users of the pier" has become "helps the pier", or the like."""
    for before, place in itertools.pairwise([-1, *places]):
        gap = [key for key in theirs[before + 1 : place] if key not in ("a", "an", "the")]
        if len(gap) > 1 and gap[-1] in _PREPOSITIONS and gap[-1] not in ours:
            return True
    return False


def _same_role(ours: list[str], own: int, theirs: list[str], their: int) -> bool:
    """Returns whether the keyword, at these places, has the same words to either side."""
    # "The brother of Jo Reed fell" may not become "Jo Reed fell".
    small = [key for key in theirs[max(0, their - 4) : their] if key in FUNCTION_WORDS]
    last = next((key for key in reversed(small) if key not in ("a", "an", "the")), "")
    if last in _PREPOSITIONS and last not in ours[:own]:
        return False
    following = next((key for key in ours[own + 1 :] if key not in _FILLERS), None)
    if following is None:
        return True
    # The next word may stand after a description between commas.
    rest = theirs[their + 1 :]
    if rest[:2] == [BREAK, "who"] and rest[2:3] in (["a"], ["an"], ["the"]):  # Someone else acts.
        return False
    if following in SPEECH and rest[0] in _PREPOSITIONS:  # As in "Jo Reed of Leeds said".
        return True
    starts = [0] + [n + 1 for n, key in enumerate(rest) if key == BREAK == rest[0]]
    return any(next((k for k in rest[n:] if k not in _FILLERS), None) == following for n in starts)
