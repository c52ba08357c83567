"""Finds the parts that a sentence can do without, and shortens it by deleting them.

In `statement_bounds`, a "word" is what white space separates, so in tokenized text a comma is one.
"""

import itertools
import re
from collections.abc import Iterator

from catjax.text.lengths import count_words, is_complete
from catjax.text.sentences import prose
from catjax.text.sentences.abbreviations import word_set
from catjax.text.sentences.grammar import PREPOSITIONS, lacks_noun, split
from catjax.text.sentences.quotations import find_quotations

MARK = re.compile(r"(?:[,;:—–]|--|^-)$")
_SUBORDINATE = re.compile(r"\b(?:who|which|whose|that|when|while|if|because|but)\b")
_DEPENDENT = re.compile(
    r"\W*(?:and |but )?(?:\w+ing|according|after|although|as|because|before|despite|from|if|once|"
    r"since|though|unless|until|when|whereas|while|with)\b",
    re.IGNORECASE,
)
# What may be dropped after a comma: a clause, a description or a speaker, but not a list's items.
_TAIL = re.compile(
    r"\W*+(?:(?:\w+ing|an?|the|and|but|wh\w+|as|after|before|despite|though|although)\b|"
    r"[^,]*\b(?:said|says?|told|heard|announced|reported)\b)"
)
_BRACKETS = re.compile(r"\(.{0,300}?\)|-lrb-.{0,300}?-rrb-")
_SAYING = word_set("said says told added reported")
#: The words before which a statement may end, though no comma stands there.
_JOINERS = word_set("after because before but despite following when where while")
_MIN_WORDS, _MOST_WORDS = 5, 100  # Of a statement, and of a sentence that is looked into.

_ASIDE = re.compile(r" \([^()]*\)| -lrb- .*? -rrb-| (--|[—–-]) [^—–]+? \1(?= )")
# The introductory phrase goes on, as in "In the case of Jo, the pilot, it is clear".
_APPOSITION = re.compile(r"[^,]{1,80}, (?:it|he|she|they|there|the|an?|[A-Z]\w+) ")
_MAX_ASIDES = 4
# Without one of these, the rest of the sentence would claim more than the article does.
_QUALIFIER = re.compile(
    r"\b(?:according|sa(?:id|ys?)|t(?:old|ells)|add(?:ed|s)|heard|wr(?:ote|ites)|if|unless|until|"
    r"except|but|(?:al)?though|not|(?:announc|argu|believ|alleg|estimat)e[ds]?|"
    r"(?:report|claim|warn|suggest|reveal|show|confirm|insist)(?:s|ed|n)?|f(?:ound|inds))\b",
    re.IGNORECASE,
)
_SELF_CONTAINED = re.compile(r"\W*(?:who|whose|which|where|saying|adding|and (?:the|an?))\b")
# A statement cannot end on the first half of "two days after" or "only when", or in a list.
_ONLY_DEPENDENT = re.compile(
    r"(?:although|because|despite|though|unless|whereas|which|while|including)\b[^,]*",
    re.IGNORECASE,
)
_NEVER_LAST = word_set("of to with for from at by as that is are was were has have had will be")
# A sentence may stop before one of these words, which start a phrase that it can do without.
_PHRASE_START = re.compile(
    r"(?:[a-z]+(?:ing|ly|ed)|\w+day|after|before|when|while|because|since|until|as|in|on|at|for|"
    r"with|by|from|over|near|despite|through|last|this|next|early|earlier|late|later|another|who|"
    r"which|where|amid|and|or|but|to|of|that|into|during|about|against|across|around|between|"
    r"under|without|within|if|so|due|ahead|outside|inside|alongside|like|such|now|again|yet|just|well)$"
)
_INTERVAL = r"(?:second|minute|hour|day|week|month|year|decade|time|moment)s?|just|soon|even|long"
_OPEN_END = re.compile(
    rf"(?:\b(?:{_INTERVAL}|\w+ly|comes?|the|\w+ing|to|of|in|and|from)|,(?: \S+){{1,4}})$"
)
# A comma after these may stand between two adjectives, as in "a sickly, shivering wreck".
_ONE_MODIFIER = re.compile(r"\b(?:an?|the|his|her|its|their) [a-z-]+$")
_NEW_CLAUSE = re.compile(r"\W*(?:an?|the|and|wh\w+|as|after|before|despite)\b")
_LAST_ITEM = re.compile(r",(?: \S+){1,4}$")
_LAST_CONJUNCT = re.compile(r"\b(?:and|but|as|while)(?: \S+){1,5}$")
_AFTER_ASIDE = re.compile(r"(?:[,—–]| --?) ([a-z]+)")
_NEGATION = re.compile(r"\b(?:not?|never|only|\w+n['’]t)\b")
_END = re.compile(r" ?\.$")


def statement_bounds(words: list[str]) -> tuple[int, list[int]]:
    """Returns the word at which a sentence's statement starts, and those after which it may end.

    The start is 0 unless an introductory phrase can be left out.
    """
    if (count := len(words)) > _MOST_WORDS:
        return 0, []
    sentence, (after_mark, before_mark) = " ".join(words), marks_around(words)
    main = len(sentence[: prose.main_clause(sentence.capitalize())].split())
    may_skip = main and not prose.has_verb(" ".join(words[:main])) and _is_statement(words[main:])
    # A verb after a comma belongs to a subject before it, as in "Ann, 33, sang".
    verbs = (i for i in range(count) if after_mark[i] and _is_verb(words[i]))
    ends = []
    for i in range(max(main, max(verbs, default=0)), count - 1):
        is_joined = words[i + 1] in _JOINERS and not MARK.fullmatch(words[i])
        is_boundary = _TAIL.match(" ".join(words[i + 1 :])) if before_mark[i] else is_joined
        if is_boundary and _is_statement(words[main : i + 1]):
            ends.append(i)
    return main if may_skip else 0, ends


def marks_around(words: list[str]) -> tuple[list[bool], list[bool]]:
    """Returns whether a comma or the like stands just before each word, and just after each."""
    is_mark = [bool(MARK.fullmatch(word)) for word in words]
    after_mark = [False, *(bool(MARK.search(word)) for word in words)]
    return after_mark, [
        not is_mark[i] and (after_mark[i + 1] or any(is_mark[i + 1 : i + 2]))
        for i in range(len(words))
    ]


def shortenings(sentence: str) -> list[str]:
    """Returns the sentence, and each shorter one that deleting whole phrases makes of it.

    Those are an introductory phrase, asides and trailing clauses. A speaker, a condition and the
    inside of a quotation are never deleted. The sentence must have single spaces.
    """
    words = sentence.split(" ")
    main, ends = statement_bounds(words)
    offsets = [0, *itertools.accumulate(len(word) + 1 for word in words)]
    quotations = find_quotations(sentence).spans

    def is_optional(span: tuple[int, int]) -> bool:
        part = sentence[slice(*span)]
        splits_quotation = any(a < offset < b for a, b in quotations for offset in span)
        is_needed = _QUALIFIER.search(part) and not _is_elaboration(part)
        return not (splits_quotation or is_needed)

    may_skip = main and not _APPOSITION.match(sentence, offsets[main])
    asides = [(0, offsets[main])] * bool(may_skip) + list(_asides(sentence, offsets[main]))
    asides = list(filter(is_optional, asides))[:_MAX_ASIDES]
    heads = (sentence[: offsets[i + 1]].rstrip(" ,;:—–-") for i in ends)
    stops = [
        len(head)
        for head in heads
        if is_optional((len(head), len(sentence))) and _may_stop(head, sentence[len(head) :])
    ]
    stop_mark = mark[0] if (mark := _END.search(sentence)) else "."
    found: dict[str, None] = {}
    for stop, count in itertools.product([len(sentence), *stops], range(len(asides) + 1)):
        for deleted in itertools.combinations(asides, count):
            if not any(start < stop < end for start, end in deleted):
                gone = {offset for span in deleted for offset in range(*span)}
                kept = "".join(c for i, c in enumerate(sentence[:stop]) if i not in gone)
                found[_like(kept + stop_mark * (stop < len(sentence)), sentence)] = None
    return list(found)


def is_dependent(sentence: str) -> bool:
    """Returns whether a sentence is a clause such as "Although it rained", with no main clause."""
    return bool(_ONLY_DEPENDENT.fullmatch(sentence))


def splits_phrase(last: str, following: str) -> bool:
    """Returns whether stopping between two adjacent words of a sentence leaves a phrase open."""
    is_name = last[0].isupper() and following[0].isupper() and not _PHRASE_START.match(following)
    is_interval = following in ("after", "before") and re.fullmatch(_INTERVAL, last)
    return bool(is_name or is_interval or last in _NEVER_LAST or not _PHRASE_START.match(following))


def _asides(sentence: str, start: int) -> Iterator[tuple[int, int]]:
    """Yields the spans of text in brackets or dashes, and of a description of the subject."""
    yield from (match.span() for match in _ASIDE.finditer(sentence))
    commas = list(re.compile(r" ?,(?= (\w+))").finditer(sentence, start))
    closing = [comma for comma in commas if prose.has_verb(comma[1])]
    if len(closing) == 1 and closing[0] is not commas[0]:
        subject = sentence[start : commas[0].start()]
        aside = sentence[commas[0].start() : closing[0].start()]
        is_clause = prose.has_verb(aside) and not _SELF_CONTAINED.match(aside)
        is_subject = not (prose.has_verb(subject) or _DEPENDENT.match(subject))
        is_phrase = prose.main_clause(sentence[start:])  # As in "In May, the mayor, 60, left".
        is_phrase |= subject.partition(" ")[0].lower() in PREPOSITIONS
        if is_subject and not (is_clause or is_phrase or re.search(r", (?:and|or) ", aside)):
            yield commas[0].start(), closing[0].end()


def _is_elaboration(part: str) -> bool:
    """Returns whether a part is one clause, whose own qualifiers do not reach outside it."""
    return bool(_SELF_CONTAINED.match(part)) and "," not in part.strip(" ,")


def _may_stop(head: str, tail: str) -> bool:
    """Returns whether a sentence keeps its meaning if it stops between `head` and `tail`."""
    if lacks_noun(split(head)):
        return False
    # In "Jo sang and her son, who is 9, danced", the last subject's verb comes after the aside.
    if (clause := _LAST_CONJUNCT.search(head)) and not prose.has_verb(clause[0]):
        resumed = _AFTER_ASIDE.findall(tail, 3)
        if any(prose.has_verb(word) or word.endswith("s") for word in resumed):
            return False
    if MARK.search(tail.split()[0]):
        is_list = tail.lstrip(" ,").startswith("and ") and _LAST_ITEM.search(head)
        is_adjective = _ONE_MODIFIER.search(head) and not _NEW_CLAUSE.match(tail)
        return not (is_list or is_adjective) and ":" not in tail.split()[0]
    last = head.rpartition(" ")[2]
    return not (_OPEN_END.search(head) or _NEGATION.search(head) or prose.has_verb(last))


def _like(text: str, sentence: str) -> str:
    """Capitalizes a text if the sentence that it is a part of starts with a capital."""
    return prose.capitalized(text) if sentence[:1].isupper() else text


def _is_verb(word: str) -> bool:
    """Returns whether a word is plainly a verb, other than one of saying."""
    return prose.has_verb(word) and word not in _SAYING


def _is_statement(words: list[str]) -> bool:
    """Returns whether a part of a sentence seems to be a sentence itself."""
    text = " ".join(words).rstrip(" ,;:—–-")
    return (
        count_words(text) >= _MIN_WORDS
        and not _DEPENDENT.match(text)
        and all(map(prose.has_verb, _SUBORDINATE.split(_BRACKETS.sub("", text))))
        and is_complete(text)
        and not prose.has_unpaired_quote(text)
    )
