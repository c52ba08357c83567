"""Makes false sentences from an article's true ones, by rule. It uses nothing of the checker.

A true sentence is one of the article's own. Every second one is shortened as a summarizer would do
it, by an aside, an adverb, an opening or a last clause.
"""

import collections
import itertools
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from benchmarks.checking import word_pairs
from catjax.text.sentences import split_sentences

_SAYS = "said|says|told|added"
_AUXILIARY = r"\b(is|are|was|were|has|have|had|will|would|could|should)"
_NUMBER = re.compile(r"(?<![\w.,:-])(?:\d{1,4}|two|three|four|five|six)(?![\w-]|[.,:]\d)")
_CLAUSE = re.compile(r", (?:and|but|which|who|where|while|after|as|with|including|although) ")
_ASIDE = re.compile(
    r", (?:\d\d|(?:who|which|a|an) [^,\"“”]+),(?= \w+(?:ed|as|id|is|ill)\b)"
    r"| \([^()]+\)| -- [^-]+ --| – [^–]+ –"
    r"|(?<=\w) (?:also|really|currently|recently|previously|actually|already)(?= (?!as ))"
)
_OPENING = re.compile(r"(?:But|And|However,|Meanwhile,|(?:In|On|At|Last) [\w ]{3,20},) (?=\w)")
_PLAIN = re.compile(r"[A-Z][a-z ,]{50,200}\.")
_DOUBTS = "alleg(?:es?|ed)|claim(?:s|ed)?|den(?:y|ies|ied)|fear(?:s|ed)?|suspect(?:s|ed)?|believed?"
# Each pattern is replaced by its template.
_ATTRIBUTIONS = (
    (rf"^[^,\"“”]{{3,60}} (?:{_DOUBTS}) that (?=(?:\S+ ){{5}}[^\"“”]*$)", ""),
    (r" (?:allegedly|reportedly|supposedly)(?= \w)", ""),
    (r"\b(?:is|was) (?:alleged|believed|thought|rumoured|said) to have(?= \w)", "has"),
)
_HEDGES = (
    (r"\b(?:may|might)(?= be )", "will"),
    (r"\b(?:may|might) have(?= \w+(?:ed|en) )", "had"),
    (r"\b(?:may|might|could)(?= (?:face|lead|cause|lose|cost|become|result|take) )", "will"),
    (r"(?<=\w) (?:possibly|probably|perhaps|apparently)(?= \w)", ""),
)
_CONDITIONS = (
    (r"^(?:If|Unless) [^,\"“”]+, (?=[^,\"“”]{1,40} (?:will|would|faces) [^\"“”]+$)", ""),
    (
        r"^([^\"“”,]+ (?:will|faces) [^\"“”,]{15,}?)"
        r"(?<!even)(?<! as)(?<!see),? (?:if|unless) [^,]+$",
        r"\1.",
    ),
)
_QUANTITIES = (
    (r"\$(?=\d)", "£"),
    (r"[£€](?=\d)", "$"),
    (r"(?<=\d )million", "billion"),
    (r"(?<=\d )billion", "million"),
    (r"([£$€][\d.]+)m\b", r"\1bn"),
    (r"(?<=\d )miles", "kilometres"),
    (r"(?<=\d )(?:feet|inches)", "metres"),
    (r"(?<=\d )(?:metres|meters)", "feet"),
    (r"(?<=\d )(?:years|days)", "months"),
    (r"(?<=\d )(?:hours|months)", "weeks"),
    (r"(?<=\d )(?:euros|pounds)", "dollars"),
    (r"(?<= )(?=\d+ degrees)", "-"),
)


class Edit(NamedTuple):
    """A true sentence and its false form."""

    kind: str
    article: str
    true: str
    false: str


class Story:
    """An article's sentences, and the full names of the people whom it quotes."""

    def __init__(self, article: str, rng: random.Random, for_tuning: bool, other: str = "") -> None:
        #: Another article's sentences that have no name and no number.
        self.unrelated = [s for s in split_sentences(other) if _PLAIN.fullmatch(s)]
        self.rng, self.sentences = rng, split_sentences(article)
        self.opposites = word_pairs.opposites(for_tuning)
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

    def subject(self, text: str) -> str | None:
        """Returns the surname of the person who opens a whole sentence, if it has no other."""
        found = self.mentions(text)
        is_plain = text.endswith(".") and not re.search('["“”]', text)
        return found[0][0].split()[-1] if is_plain and [m.start() for m in found] == [0] else None

    def with_pronouns(self) -> list[str]:
        """Returns each sentence about one person, followed by the next if that opens with "He"."""
        pairs = (
            f"{first} {second}"
            for first, second in itertools.pairwise(self.sentences)
            if self.subject(first) and re.match("(?:He|She) ", second)
        )
        return [pair for pair in pairs if len(split_sentences(pair)) == 2]

    def other_than(self, mention: re.Match[str]) -> str | None:
        """Returns someone whom the sentence does not name, by full name or surname to match."""
        others = [last for last in self.people if last not in mention.string]
        last = self.rng.choice(others) if others else None
        return self.people[last] if last and " " in mention[0] else last


def replaced(match: re.Match[str], new: str) -> str:
    return match.string[: match.start()] + new + match.string[match.end() :]


def _swap_people(story: Story, text: str) -> str | None:
    """Swaps two people in the sentence or, if it has one, puts another in that one's place."""
    found = story.mentions(text)
    if not found or '"' in text or "“" in text:
        return None
    a, b = found[0], found[-1]
    if a[0].split()[-1] == b[0].split()[-1]:
        return replaced(a, other) if (other := story.other_than(a)) else None
    between = text[a.end() : b.start()]
    if re.search(r"\b(?:and|or) $|^, $", between):  # The order of a list is no fact.
        return None
    return text[: a.start()] + b[0] + between + a[0] + text[b.end() :]


def _change_number(story: Story, text: str) -> str | None:
    """Changes a number, half of the time to another that the article has."""
    if not (found := list(_NUMBER.finditer(text))):
        return None
    old = story.rng.choice(found)
    every = _NUMBER.findall(" ".join(story.sentences))
    others = [n for n in every if n != old[0] and n.isdigit() == old[0].isdigit()]
    if others and story.rng.random() < 0.5:
        return replaced(old, story.rng.choice(others))
    return replaced(old, str(int(old[0]) + story.rng.randint(2, 9)) if old[0].isdigit() else "nine")


def _flip_negation(story: Story, text: str) -> str | None:
    if negated := re.search(rf"{_AUXILIARY}(?: not|n['’]t| never)(?= (?!only|just))", text):
        return replaced(negated, negated[1])
    plain = re.search(rf"{_AUXILIARY}(?= (?!no))", text)
    # Most sentences have no negation, so most of those are passed over.
    return replaced(plain, f"{plain[0]} not") if plain and story.rng.random() < 0.15 else None


def _move_quote(story: Story, text: str) -> str | None:
    """Gives a quotation to another person, whether a name or a pronoun stands for its speaker."""
    if not re.search('["“].{20}', text):
        return None
    before = story.mentions(text, after=rf" (?:{_SAYS})\b")
    behind = [m for m in story.mentions(text) if re.search("(?:said|says) $", text[: m.start()])]
    if speaker := next(iter(before + behind), None):
        return replaced(speaker, other) if (other := story.other_than(speaker)) else None
    if pronoun := re.search(rf"\b(?:[Hh]e|[Ss]he)(?= (?:{_SAYS})\b)", text):
        # The speaker is the last person named before, so anyone who comes only later is not.
        earlier = " ".join(story.sentences[: story.number_of(text) + 1])
        later = [last for last in story.people if last not in earlier]
        return replaced(pronoun, story.rng.choice(later)) if later else None
    return None


def _join(story: Story, text: str) -> str | None:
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


def _substitution(rules: Sequence[tuple[str, str]]) -> Callable[[Story, str], str | None]:
    """Returns the edit that applies one of these patterns."""

    def edit(story: Story, text: str) -> str | None:
        options = [re.sub(old, new, text, count=1) for old, new in rules if re.search(old, text)]
        return (new := story.rng.choice(options))[0].upper() + new[1:] if options else None

    return edit


def change_word(story: Story, text: str, others: Mapping[str, str] | None = None) -> str | None:
    """Replaces a word by the one that `others` has for it, or by its opposite."""
    others = others or story.opposites
    found = [word for word in re.finditer(r"(?<= )[a-z]+(?=[ ,.])", text) if word[0] in others]
    return replaced(word := story.rng.choice(found), others[word[0]]) if found else None


def _change_context(story: Story, text: str) -> str | None:
    """Replaces the first of two sentences, so that the pronoun of the second is someone else."""
    _, second = split_sentences(text)
    options = [
        sentence
        for sentence in story.sentences
        if (subject := story.subject(sentence)) and subject not in text
    ]
    return f"{story.rng.choice(options)} {second}" if options else None


RULES: dict[str, Callable[[Story, str], str | None]] = {
    "people": _swap_people,
    "number": _change_number,
    "negation": _flip_negation,
    "quote": _move_quote,
    "join": _join,
    "attribution": _substitution(_ATTRIBUTIONS),
    "hedge": _substitution(_HEDGES),
    "condition": _substitution(_CONDITIONS),
    "quantity": _substitution(_QUANTITIES),
    "word": change_word,
    "context": _change_context,
    "unrelated": lambda story, text: story.rng.choice(story.unrelated or [""]),
}


def shortened(text: str) -> str | None:
    if aside := _ASIDE.search(text):
        return replaced(aside, "")
    if (clause := _CLAUSE.search(text, 50)) and not re.search('["“”]', text):
        return text[: clause.start()] + "."
    if opening := _OPENING.match(text):
        return text[opening.end()].upper() + text[opening.end() + 1 :]
    # A quotation loses its speaker's job, as in '"...," said Ann Lee, the mayor.'
    role = re.search(rf"(?:{_SAYS}) [A-Z]\w+ [A-Z]\w+(, [^\"“”]+)\.$", text)
    return text[: role.start(1)] + "." if role else None


def edits(articles: Sequence[str], each: int, for_tuning: bool = False) -> Iterator[Edit]:
    """Yields `each` edits of every kind, with at most one of a kind from an article."""
    rng, counts = random.Random(0), collections.Counter[str]()
    for other, article in itertools.pairwise(["", *rng.sample(articles, len(articles))]):
        story = Story(article, rng, for_tuning, other)
        usable = [s for s in story.sentences[1:] if 10 <= len(s.split()) <= 45 and s[-1] in '."”']
        for kind, rule in RULES.items():
            texts = filter(None, map(shortened, usable)) if counts[kind] % 2 else usable
            texts = story.with_pronouns() if kind == "context" else texts
            made = [(text, rule(story, text)) for text in texts] if counts[kind] < each else []
            # Without its attribution, a false sentence is still a part of the true one.
            if good := [(t, f) for t, f in made if f and article.count(f) <= (f in t)]:
                counts[kind] += 1
                yield Edit(kind, article, *rng.choice(good))
        if counts.total() == each * len(RULES):
            return
