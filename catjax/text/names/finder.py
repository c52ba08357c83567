"""Finds the names of people, places and organizations, for bans, keywords and the checker.

A name is a run of capitalized words. Titles and particles, such as "Mrs" and "van", come from the
vocabulary of the nameparser library.
"""

import collections
import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import nameparser
import regex

from catjax.text.sentences import abbreviations
from catjax.text.sentences.abbreviations import word_set
from catjax.text.words import FUNCTION_WORDS, TERM

#: Common nouns and adjectives in the names of organizations, which are never a person's name.
ORGANIZATION_WORDS = word_set(
    "new united national international federal city town county state council university college "
    "school hospital police department ministry office company group party club airlines airways "
    "airport institute association union league agency committee commission foundation museum"
)
#: Words that show a name to be a place's or an organization's, although some are surnames too.
COMMON_WORDS = ORGANIZATION_WORDS | word_set(
    "north south east west northern southern eastern western central great real san los las saint "
    "mount lake fort port royal american british european states republic kingdom island islands "
    "street road avenue square park river valley bay sea house court bank center centre cup open "
    "games times post news press day war act force army navy service church board africa america"
)
_LEXICON = nameparser.Lexicon.default()
PARTICLES = frozenset(_LEXICON.words(kind="particle")) | {"ten"}
#: Words that stand before a name with a capital, and are no part of it. A title that is also a
#: name, such as "Dean", is left out.
TITLES = (
    frozenset(_LEXICON.words(kind="title"))
    .difference(_LEXICON.words(kind="modifier"), _LEXICON.words(kind="name"), COMMON_WORDS)
    .union(word_set("spokesman spokeswoman spokesperson chairman chairwoman inspector agent miss"))
    .union(abbreviations.TITLES - {"mt", "ft"})
)
# American news puts these straight after a name, as in "told Jo Reed Monday".
_WEEKDAYS = word_set("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
SUFFIXES = word_set("jr sr jnr snr ii iii iv")

_LETTERS = r"[\p{L}\p{M}\p{Cf}]*+"
_INITIALS = r"(?:\p{Lu}\.)++(?:\p{Lu}\b)?"  # The last stop may be missing, as in "U.S Navy".
_ABBREVIATION = rf"(?:{_INITIALS}|(?=\p{{Lu}})(?i:{'|'.join(abbreviations.TITLES)}|st)\.)"
_CAPITALIZED = (
    rf"(?:(?:al|el|d|l)[-'’])?(?!I\b)\p{{Lu}}{_LETTERS}"
    rf"(?:(?:-|['’](?!(?:s|t|d|m|ll|re|ve)\b))\p{{L}}{_LETTERS})*+"
)
_WORD = regex.compile(rf"(?<![\p{{L}}\p{{M}}\p{{Cf}}])(?:{_ABBREVIATION}|{_CAPITALIZED}|@\w++)")
_LOWER_CASE_WORD = regex.compile(rf"(?<![\p{{L}}\p{{M}}'’-])\p{{Ll}}{_LETTERS}")
# These two match backwards from the start of a name.
_SENTENCE_START = regex.compile(r"""(?r)(?:^|[.!?:\n"“‘`(•]|[\s.]['’”)-]|--)[^\S\n]{0,8}|\)""")
_BEFORE_A_THING = regex.compile(r"(?r)\b(?:[Tt]he|[Ii]n|[Aa]t|[Aa]n?) ")
#: Any word has a capital at the start of a sentence. There, these are not taken for names.
OPENERS = (FUNCTION_WORDS - {"will"}) | word_set(
    "all among another despite each earlier even every few former last later many meanwhile more "
    "most much new no none nor not once one other people police several still under until why yet "
    "half multiple quarter double twice first second third fourth fifth sixth seventh eighth ninth "
    "tenth hundred thousand million dozen almost around only less fewer least enough either "
    "neither everyone someone anyone nobody everybody never often soon today tonight tomorrow "
    "yesterday next instead whether without within between against along amid behind below above "
    "inside outside near like unlike through throughout together therefore further overall should "
    "must let get see watch read click find take make man men woman women child children baby boy "
    "girl mother father son daughter wife husband family couple pair group team club company staff "
    "teenager teen driver victim suspect student teacher doctor officer lawyer actor singer star "
    "player striker owner manager leader spokesman spokeswoman court judge jury study survey "
    "report research data video footage film work fire car body death attack incident crash case "
    "trial plan law money food water life high low top big small large huge old good bad best "
    "worst local senior recent similar total average public social upon beyond unless whereas per "
    "via"
)
_ORDINARY_ENDING = regex.compile(
    r"(?<=.)(?:s|ed|ing|ly|ion|ment|ity|ive|ance|ence|ical|ful|able|ship|ism|ology)$"
)


class Name(NamedTuple):
    """One mention of a name. `start` and `end` are its offsets, without its titles."""

    start: int
    end: int
    #: Its capitalized words, without titles and without a suffix such as "Jr".
    words: tuple[str, ...]
    titles: tuple[str, ...]
    #: Whether it follows "the" or "in", as a person's name seldom does.
    is_thing: bool

    @property
    def is_person(self) -> bool:
        """Whether it looks like a person's full name."""
        return 1 < len(self.words) < 5 and COMMON_WORDS.isdisjoint(map(str.lower, self.words))


class Names:
    """The names in an article, whose use of capitals also guides the search in its summaries."""

    def __init__(self, article: str) -> None:
        self._article = article
        #: Whether the article has both capitals and lower case.
        self.has_case = article.lower() != article != article.upper()

    @functools.cached_property
    def mentions(self) -> list[Name]:
        """The article's names, in their order."""
        return list(self.find(self._article))

    @functools.cached_property
    def words(self) -> set[str]:
        """The capitalized words of the article's names and titles."""
        return _words(self.mentions)

    @functools.cached_property
    def lower_case(self) -> set[str]:
        """The words that the article writes without a capital."""
        return set(_LOWER_CASE_WORD.findall(self._article))

    @functools.cached_property
    def capitalized(self) -> dict[str, int]:
        """The words that have a capital inside a sentence, each with the offset of its first."""
        words = reversed(list(_WORD.finditer(self._article)))
        return {word[0]: word.start() for word in words if not opens_sentence(word)}

    @functools.cached_property
    def by_surname(self) -> dict[str, list[Name]]:
        """The article's names by their last word."""
        found = collections.defaultdict(list)
        for name in self.mentions:
            found[name.words[-1]].append(name)
        return dict(found)

    def find(self, text: str) -> Iterator[Name]:
        """Yields the names in a text, which is the article or is about it."""
        for run in _runs(text):
            if opens_sentence(run[0]) and self._is_ordinary(run):
                run = run[1:]
            words = [word[0] for word in run]
            if len(words) > 1 and words[-1].lower().rstrip(".") in SUFFIXES:
                words.pop()
            first = max((i for i, word in enumerate(words[:-1], 1) if is_title(word)), default=0)
            if words:
                start, titles = run[first].start(), tuple(words[:first])
                is_thing = bool(_BEFORE_A_THING.match(text, 0, start))
                yield Name(start, run[-1].end(), tuple(words[first:]), titles, is_thing)

    def words_in(self, text: str) -> set[str]:
        """Returns the capitalized words of the names and titles in a text."""
        return _words(self.find(text))

    def full_name(self, surname: str) -> str | None:
        """Returns the name of the one person with that surname, if the article gives it first."""
        if not (uses := self.by_surname.get(surname)) or not uses[0].is_person or uses[0].is_thing:
            return None
        first, *later = uses
        is_shared = any(not set(name.words) <= set(first.words) for name in later)
        return None if is_shared else self._article[first.start : first.end]

    def _is_ordinary(self, run: list[regex.Match[str]]) -> bool:
        """Returns whether a run's first word has a capital only because it opens a sentence."""
        word = run[0][0]
        lower = word.lower().partition("-")[0]
        if word.isupper() and len(word) > 1 and self.has_case:
            return False
        if lower in OPENERS:
            return lower in FUNCTION_WORDS or word not in self.capitalized
        if not (lower in self.lower_case or has_ordinary_ending(lower)):
            return False
        # In "Hope Reed" it is a first name, unless the article has had a Reed before.
        is_first_name = len(run) == 2 and self.capitalized.get(run[1][0], -1) == run[1].start()
        return not (is_first_name or word in self.capitalized or (is_title(word) and run[1:]))


def is_title(word: str) -> bool:
    """Returns whether a word can stand before a name without being part of it."""
    return word.lower().rstrip(".") in TITLES


def has_ordinary_ending(word: str) -> bool:
    """Returns whether a word ends as a plural, a verb or a derived word does."""
    return bool(_ORDINARY_ENDING.search(word))


def _words(names: Iterable[Name]) -> set[str]:
    words = " ".join({word for name in names for word in (*name.titles, *name.words)})
    return {word for word in TERM.findall(words) if word[0].isupper()}


def opens_sentence(word: regex.Match[str]) -> bool:
    """Returns whether a word stands where any word would have a capital."""
    return bool(_SENTENCE_START.match(word.string, 0, word.start()))


def _runs(text: str) -> Iterator[list[regex.Match[str]]]:
    """Yields each run of capitalized words. Particles such as "van der" may stand inside one."""
    run: list[regex.Match[str]] = []
    for word in _WORD.finditer(text):
        if run and not _continues(run[-1], word):
            yield run
            run = []
        run.append(word)
    if run:
        yield run


def _continues(previous: regex.Match[str], word: regex.Match[str]) -> bool:
    gap = word.string[previous.end() : word.start()]
    if len(gap) > 20 or "\n" in gap or (previous[0][-1] == "." and word[0].lower() in OPENERS):
        return False
    is_weekday = not _WEEKDAYS.isdisjoint((previous[0], word[0]))
    return gap[:1].isspace() and not is_weekday and PARTICLES.issuperset(gap.split())
