"""Makes false sentences from an article's true ones, by rule. It uses nothing of the checker.

A true sentence is one of the article's own. Every second one is shortened as a summarizer would do
it, by an aside, an adverb, an opening or a last clause.
"""

import collections
import random
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from catjax.text.sentences import split_sentences

_SAYS = "said|says|told|added"
_AUXILIARY = r"\b(is|are|was|were|has|have|had|will|would|could|should)"
_NUMBER = re.compile(r"(?<![\w.,:-])(?:\d{1,4}|two|three|four|five|six)(?![\w-]|[.,:]\d)")
_CLAUSE = re.compile(r", (?:and|but|which|who|where|while|after|as|with|including|although) ")
_ASIDE = re.compile(
    r", (?:\d\d|(?:who|which|a|an) [^,\"“”]+),(?= \w+(?:ed|as|id|is|ill)\b)"
    r"| \([^()]+\)| -- [^-]+ --| – [^–]+ –"
    r"|(?<=\w) (?:also|really|currently|recently|previously|actually|already)(?= )"
)
_OPENING = re.compile(r"(?:But|And|However,|Meanwhile,|(?:In|On|At|Last) [\w ]{3,20},) (?=\w)")


class Edit(NamedTuple):
    """A true sentence and its false form."""

    kind: str
    article: str
    true: str
    false: str


class _Story:
    """An article's sentences, and the full names of the people whom it quotes."""

    def __init__(self, article: str, rng: random.Random) -> None:
        self.rng, self.sentences = rng, split_sentences(article)
        names = re.findall(
            r"(?<![A-Z][a-z]{2} )\b(?=([A-Z][a-z]+ ([A-Z][a-z]+))\b(?! [A-Z]))", article
        )
        #: Each person's full name, by surname.
        self.people = {
            last: full
            for full, last in reversed(names)
            if re.search(rf"\b{last}(?:, [^,.]+,)? (?:{_SAYS})\b", article)
            and not re.search(
                rf"\b[Tt]he {full}|\b(?:The|But|And) {last}|\b{last.lower()}\b", article
            )
            and not last.endswith("day")
        }
        self._mention = "|".join([*self.people.values(), *self.people]) or "(?!)"

    def number_of(self, text: str) -> int:
        """Returns the number of the sentence that a true sentence is, or was shortened from."""
        shared = [len(set(text.split()) & set(each.split())) for each in self.sentences]
        return shared.index(max(shared))

    def mentions(self, text: str, after: str = "") -> list[re.Match[str]]:
        return list(re.finditer(rf"(?<![a-z] [A-Z]\w )\b(?:{self._mention})\b(?={after})", text))

    def other_than(self, mention: re.Match[str]) -> str | None:
        """Returns someone whom the sentence does not name, by full name or surname to match."""
        others = [last for last in self.people if last not in mention.string]
        last = self.rng.choice(others) if others else None
        return self.people[last] if last and " " in mention[0] else last


def _replaced(match: re.Match[str], new: str) -> str:
    return match.string[: match.start()] + new + match.string[match.end() :]


def _swap_people(story: _Story, text: str) -> str | None:
    """Swaps two people in the sentence or, if it has one, puts another in that one's place."""
    found = story.mentions(text)
    if not found or '"' in text or "“" in text:
        return None
    a, b = found[0], found[-1]
    if a[0].split()[-1] == b[0].split()[-1]:
        return _replaced(a, other) if (other := story.other_than(a)) else None
    between = text[a.end() : b.start()]
    if re.search(r"\b(?:and|or) $|^, $", between):  # The order of a list is no fact.
        return None
    return text[: a.start()] + b[0] + between + a[0] + text[b.end() :]


def _change_number(story: _Story, text: str) -> str | None:
    """Changes a number, half of the time to another that the article has."""
    if not (found := list(_NUMBER.finditer(text))):
        return None
    old = story.rng.choice(found)
    every = _NUMBER.findall(" ".join(story.sentences))
    others = [n for n in every if n != old[0] and n.isdigit() == old[0].isdigit()]
    if others and story.rng.random() < 0.5:
        return _replaced(old, story.rng.choice(others))
    return _replaced(
        old, str(int(old[0]) + story.rng.randint(2, 9)) if old[0].isdigit() else "nine"
    )


def _flip_negation(story: _Story, text: str) -> str | None:
    if negated := re.search(rf"{_AUXILIARY}(?: not|n['’]t| never)(?= (?!only|just))", text):
        return _replaced(negated, negated[1])
    plain = re.search(rf"{_AUXILIARY}(?= (?!no))", text)
    # Most sentences have no negation, so most of those are passed over.
    return _replaced(plain, f"{plain[0]} not") if plain and story.rng.random() < 0.15 else None


def _move_quote(story: _Story, text: str) -> str | None:
    """Gives a quotation to another person, whether a name or a pronoun stands for its speaker."""
    if not re.search('["“].{20}', text):
        return None
    before = story.mentions(text, after=rf" (?:{_SAYS})\b")
    behind = [m for m in story.mentions(text) if re.search("(?:said|says) $", text[: m.start()])]
    if speaker := next(iter(before + behind), None):
        return _replaced(speaker, other) if (other := story.other_than(speaker)) else None
    if pronoun := re.search(rf"\b(?:[Hh]e|[Ss]he)(?= (?:{_SAYS})\b)", text):
        # The speaker is the last person named before, so anyone who comes only later is not.
        earlier = " ".join(story.sentences[: story.number_of(text) + 1])
        later = [last for last in story.people if last not in earlier]
        return _replaced(pronoun, story.rng.choice(later)) if later else None
    return None


def _join(story: _Story, text: str) -> str | None:
    """Follows the sentence up to a word, and goes on from that word in a distant sentence."""
    words, options, own = text.split(), [], story.number_of(text)
    for other in (each.split() for n, each in enumerate(story.sentences) if abs(n - own) > 1):
        options += [
            words[:i] + other[j:]
            for i in range(4, len(words) - 3)
            for j in range(2, len(other) - 4)
            if words[i] == other[j] and len(words[i]) > 2 and words[i + 1] != other[j + 1]
        ]
    return " ".join(story.rng.choice(options)) if options else None


RULES: dict[str, Callable[[_Story, str], str | None]] = {
    "people": _swap_people,
    "number": _change_number,
    "negation": _flip_negation,
    "quote": _move_quote,
    "join": _join,
}


def _shortened(text: str) -> str | None:
    if aside := _ASIDE.search(text):
        return _replaced(aside, "")
    if (clause := _CLAUSE.search(text, 50)) and not re.search('["“”]', text):
        return text[: clause.start()] + "."
    if opening := _OPENING.match(text):
        return text[opening.end()].upper() + text[opening.end() + 1 :]
    # A quotation loses its speaker's job, as in '"...," said Ann Lee, the mayor.'
    role = re.search(rf"(?:{_SAYS}) [A-Z]\w+ [A-Z]\w+(, [^\"“”]+)\.$", text)
    return text[: role.start(1)] + "." if role else None


def edits(articles: Sequence[str], each: int) -> Iterator[Edit]:
    """Yields `each` edits of every kind, with at most one of a kind from an article."""
    rng, counts = random.Random(0), collections.Counter[str]()
    for article in rng.sample(articles, len(articles)):
        story = _Story(article, rng)
        usable = [s for s in story.sentences[1:] if 10 <= len(s.split()) <= 45 and s[-1] in '."”']
        for kind, rule in RULES.items():
            texts = filter(None, map(_shortened, usable)) if counts[kind] % 2 else usable
            made = [(text, rule(story, text)) for text in texts] if counts[kind] < each else []
            if good := [(true, false) for true, false in made if false and false not in article]:
                counts[kind] += 1
                yield Edit(kind, article, *rng.choice(good))
        if counts.total() == each * len(RULES):
            return
