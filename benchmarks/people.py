"""Chooses the people whom benchmarks/editing.py requires, by rules that the editor does not use."""

import collections
import random
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from catjax.data.records import Record
from catjax.text.sentences import split_sentences
from catjax.text.sentences.abbreviations import word_set

_WORD = r"[A-Z][a-zà-ž]+(?:[-'’]?[A-Z][a-zà-ž]+)?"
_NAME = re.compile(rf"(?<![\w'’-])(?=({_WORD}) ({_WORD})(?![\w-]| [A-Z]| (?:al|el|de|van|bin)\b))")
_SPEAKS = re.compile(r"(?:,['\"”’]? (?:said|says) )$")
_BYLINE = re.compile(r"[^.]{0,150}\b(?:contributed|reported from|on Twitter)")
# Names that end in these words passed the rules, and are no person's first name and surname.
_NOT_SURNAMES = word_set(
    "Airport College County Dhabi Flicks Hebdo Jr Lynch Mass Nikki Padres Park Times Toretto "
    "Vladimirovich Wales Zoo"
)
_FAR_IN_TEN = 3


def given_names(articles: Iterable[str]) -> set[str]:
    """Returns the words that two articles put before the surname of someone who "said" something.

    A title is left out, since it is also written in lower case.
    """
    counts, lower = collections.Counter[str](), collections.Counter[str]()
    for article in articles:
        speakers = set(re.findall(r"[,.]\"? (\w+) (?:said|told)\b", article))
        counts.update(
            {
                first
                for first, last in _NAME.findall(article)
                if last in speakers and not re.search(rf"(?:[Tt]he|in|at) {first} {last}", article)
            }
        )
        lower.update(set(article.split()))
    return {
        w for w, count in counts.items() if count > 1 and lower[w.lower()] < 3 + lower[w] / 10
    } - {"Mr", "Mrs", "Ms", "Dr", "Sir"}


def find(article: str, given: set[str]) -> dict[str, int]:
    """Returns each name of two words, with the offset at which its surname first appears."""
    found = {}
    for match in _NAME.finditer(article):
        (first, last), before = match.groups(), article[max(0, match.start() - 9) : match.start()]
        if _BYLINE.match(article, match.start()) or last in _NOT_SURNAMES:
            continue
        if (first in given or _SPEAKS.search(before)) and not re.search(
            r"\b(?:[Tt]he|in|at|St\.?) $", before
        ):
            found[f"{first} {last}"] = article.find(last)
    return found


def holds(text: str, name: str) -> bool:
    """Returns whether a text has the name's surname."""
    return bool(re.search(rf"\b{re.escape(name.split()[-1])}\b", text, re.IGNORECASE))


def choose(
    records: list[Record],
    given: set[str],
    is_read: Callable[[Record, int], bool],
    plain: Callable[[list[Record]], Iterable[Sequence[str]]],
    count: int,
) -> list[dict[str, Any]]:
    """Picks a random person from each of the first articles that have one in no `plain` summary.

    `is_read` says whether the model reads an article up to an offset. Three in each ten people are
    named only past that.
    """
    chosen: dict[bool, list[dict[str, Any]]] = {True: [], False: []}
    far_count = count * _FAR_IN_TEN // 10
    for is_far, wanted in (True, far_count), (False, count - far_count):
        taken = {each["id"] for each in chosen[True]}
        names = (
            (
                record,
                [
                    n
                    for n, at in find(record.article, given).items()
                    if is_read(record, at) != is_far
                ],
            )
            for record in records
            if record.id not in taken
        )
        left = (pair for pair in names if pair[1])
        while batch := [
            pair for _, pair in zip(range(wanted - len(chosen[is_far])), left, strict=False)
        ]:
            for (record, own), texts in zip(batch, plain([r for r, _ in batch]), strict=True):
                if own := [name for name in own if not holds(" ".join(texts), name)]:
                    name = random.Random(record.id).choice(own)
                    chosen[is_far].append({"id": record.id, "name": name, "far": is_far})
    return [chosen[n * _FAR_IN_TEN % 10 < _FAR_IN_TEN].pop(0) for n in range(count)]


def neutral(sentence: str) -> str:
    """Gives a sentence a capital, since its lack would give T5 away."""
    return sentence[0].upper() + sentence[1:]


def passages(article: str, name: str, sentence: str) -> list[str]:
    """Returns the parts of an article by which to judge a sentence about a person.

    They are its opening, and the sentences around those that name the person or are most like it.
    """
    texts = split_sentences(article)
    words = [set(re.findall(r"\w{4,}", text.lower())) for text in (*texts, sentence)]
    closest = sorted(range(len(texts)), key=lambda n: -len(words[n] & words[-1]))[:3]
    named = [n for n, text in enumerate(texts) if holds(text, name)]
    shown = {
        0,
        *named,
        *(n + step for n in (*closest[:2], *named[:3]) for step in (-1, 1)),
        *closest,
    }
    found: list[str] = []
    for n in sorted(shown.intersection(range(len(texts)))):
        found += [f"{found.pop()} {texts[n]}" if n - 1 in shown and n else texts[n]]
    return found
