"""Chooses the names that `required_names` requires, by rules that catjax itself does not use."""

import collections
import itertools
import random
import re
from collections.abc import Callable, Iterable

from catjax.data.records import Record
from catjax.text.sentences import split_sentences

_WORD = r"[A-Z][a-zà-ž]+(?:[-'’]?[A-Z][a-zà-ž]+)?"
_NAME = re.compile(rf"(?<![\w'’-])(?=({_WORD}) ({_WORD})(?![\w-]| [A-Z]| (?:al|el|de|van|bin)\b))")
_SPEAKS = re.compile(r"(?:,['\"”’]? (?:said|says) )$")
_BYLINE = re.compile(r"[^.]{0,150}\b(?:contributed|reported from|on Twitter)")
# Names that end in these words passed the rules, and are no person's first name and surname.
_NOT_SURNAME = re.compile(
    "Airport|College|County|Dhabi|Flicks|Hebdo|Jr|Lynch|Mass|Nikki|Padres|Park|School|Times"
    "|Toretto|Vladimirovich|Wales|Zoo"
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
        if _BYLINE.match(article, match.start()) or _NOT_SURNAME.fullmatch(last):
            continue
        if (first in given or _SPEAKS.search(before)) and not re.search(
            r"\b(?:[Tt]he|in|at|St\.?) $", before
        ):
            found[f"{first} {last}"] = article.find(last)
    return found


def has_surname(text: str, name: str) -> bool:
    """Returns whether a text has the name's surname."""
    return bool(re.search(rf"\b{re.escape(name.split()[-1])}\b", text, re.IGNORECASE))


def choose(
    records: list[Record],
    given: set[str],
    window_end: Callable[[str], int],
    summarize: Callable[[list[Record]], list[str]],
    count: int,
) -> list[tuple[Record, str]]:
    """Picks a random person from each of the first articles that have one whom its summary lacks.

    Three in ten are named only after `window_end`, the offset at which the context window ends.
    """
    chosen: dict[Record, str] = {}
    for is_far, wanted in (True, count * _FAR_IN_TEN // 10), (False, count):
        candidates = (
            (record, names)
            for record in records
            if record not in chosen
            and (names := _names(record.article, given, window_end(record.article), is_far))
        )
        while batch := dict(itertools.islice(candidates, wanted - len(chosen))):
            for (record, names), summary in zip(batch.items(), summarize(list(batch)), strict=True):
                if missing := [name for name in names if not has_surname(summary, name)]:
                    chosen[record] = random.Random(record.id).choice(missing)
    return list(chosen.items())


def _names(article: str, given: set[str], end: int, is_far: bool) -> list[str]:
    return [name for name, at in find(article, given).items() if (at > end) == is_far]


def passages(article: str, name: str, sentence: str) -> list[str]:
    """Returns the parts of an article by which to judge a sentence about a person.

    They are its opening, and the sentences around those that name the person or are most like it.
    """
    texts = split_sentences(article)
    words = [set(re.findall(r"\w{4,}", text.lower())) for text in (*texts, sentence)]
    closest = sorted(range(len(texts)), key=lambda n: -len(words[n] & words[-1]))[:3]
    named = [n for n, text in enumerate(texts) if has_surname(text, name)]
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
