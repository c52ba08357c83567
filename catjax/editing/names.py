"""Finds the people that an article names, and where a text speaks of a user's keyword."""

import collections
import re
from collections.abc import Iterator

from catjax.checking.words import FUNCTION_WORDS, TITLES, key_of
from catjax.text import facts
from catjax.text.abbreviations import word_set
from catjax.text.mentions import mentions
from catjax.text.orders import fold

_WORD = re.compile(r"\b[A-Z]\.(?= )|[^\W\d_]+(?:(?:-|['’](?!s\b))[^\W\d_]+)*")
_PLAIN_PHRASE = re.compile(r"[^\W\d_]+(?:[\s'’.-]+[^\W\d_]+)*")
_PARTICLES = word_set("de del da di du la le van von der den al el bin ibn")
_PREVIOUS = re.compile(r"([\w.'’-]{1,30}) $")
_HONORIFIC = re.compile(r"\b(Mr|Mrs|Ms|Miss)\.? $")
_BEFORE_A_THING = re.compile(r"\b(?:[Tt]he|[Ii]n|[Aa]t|[Aa]n?) $")
_OPENS = re.compile(r"""(?:^|[.!?:\n"“)-]\s*)$""")
# These stand before a name with a capital, and are no part of it.
_NOT_GIVEN = word_set(
    "monday tuesday wednesday thursday friday saturday sunday spokesman spokeswoman spokesperson "
    "director attorney general sheriff coach manager chairman chairwoman commissioner councillor "
    "deputy ambassador chancellor agent leader speaker pope father executive ceo cnn"
)
# A name with one of these words is no person's, so its last word does not stand for it.
_THINGS = word_set(
    "north south east west northern southern eastern western central new united great real san los "
    "las saint mount lake fort port national international royal federal american british european "
    "city town county state states republic kingdom island islands street road avenue square park "
    "river valley bay sea house court council university college school hospital police department "
    "ministry office company group party club bank airlines airways airport center centre "
    "institute association union league cup open games times post news press day war act force "
    "army navy service agency committee commission foundation church museum board africa america"
)


def _runs(text: str) -> Iterator[list[re.Match[str]]]:
    """Yields each run of words with capitals. A particle such as "van" may stand inside one."""
    run: list[re.Match[str]] = []
    for word in (*_WORD.finditer(text), None):
        joins = word and run and text[run[-1].end() : word.start()] == " "
        if word and joins and (word[0][0].isupper() or word[0] in _PARTICLES):
            run.append(word)
            continue
        while run and not run[-1][0][0].isupper():
            run.pop()
        if run:
            yield run
        run = [word] if word and word[0][0].isupper() else []


def _opens_sentence(text: str, start: int) -> bool:
    return bool(_OPENS.search(text[max(0, start - 4) : start]))


def _is_title(word: str) -> bool:
    return word.lower() in _NOT_GIVEN or key_of(word) in TITLES


def _is_person(words: list[str]) -> bool:
    return 1 < len(words) < 5 and _THINGS.isdisjoint(word.lower() for word in words)


class Names:
    """The names in an article, by their last word, which for a person is the surname."""

    def __init__(self, article: str) -> None:
        self.article, self.has_case = article, article != article.lower()
        #: The words that the article writes without a capital.
        self.lower = {word for word in _WORD.findall(article) if word.islower()}
        #: For each last word, the words before it in each of its full names.
        self.given: dict[str, list[list[str]]] = collections.defaultdict(list)
        #: The last words of the names that follow "the" or "in", as a person's does not.
        self.things: set[str] = set()
        self._sexes: dict[str, set[bool]] = collections.defaultdict(set)
        self._first_use: dict[str, list[str]] = {}
        known: dict[str, set[str]] = collections.defaultdict(set)  # The words in `given`.
        for start, words in self.find(article):
            *given, last = words
            before = article[max(0, start - 8) : start]
            self._first_use.setdefault(last, words)
            if given and known[last].isdisjoint(given):
                known[last].update(given)
                self.given[last].append(given)
            if honorific := _HONORIFIC.search(before):
                self._sexes[last].add(honorific[1] == "Mr")
            if given and _BEFORE_A_THING.search(before):
                self.things.add(last)

    def find(self, text: str) -> Iterator[tuple[int, list[str]]]:
        """Yields the offset and the words of each name in a text, without its titles."""
        for run in _runs(text):
            titles = [i for i, word in enumerate(run[:-1]) if _is_title(word[0])]
            if titles:
                run = run[titles[-1] + 1 :]
            elif _opens_sentence(text, run[0].start()):
                run = run[self._is_ordinary(run[0][0]) :]
            if run:
                yield run[0].start(), [word[0] for word in run]

    def certain(self) -> Iterator[tuple[int, str]]:
        """Yields the article's names with their offsets, but for words that only open sentences."""
        text = self.article
        found = [(start, " ".join(words)) for start, words in self.find(text)]
        inner = {name for start, name in found if not _opens_sentence(text, start)}
        for start, name in found:
            if " " in name or self.given.get(name) or (name in inner and len(name) > 1):
                yield start, name

    def _is_ordinary(self, word: str) -> bool:
        """Returns whether a word has its capital only because it opens a sentence."""
        if word in ("Will", "Mark", "Bill") or word.endswith(".") or word.lower() in _PARTICLES:
            return False
        if word.lower() in self.lower or key_of(word) in FUNCTION_WORDS:
            return True
        return facts.is_opener(word) and not word.endswith(("s", "ly", "ed", "ence"))

    def is_shared(self, surname: str) -> bool:
        """Returns whether the article has several people, such as a couple, of that surname."""
        return len(self.given.get(surname, ())) > 1 or len(self._sexes.get(surname, ())) > 1

    def full_name(self, surname: str) -> str | None:
        """Returns the full name with which the article brings in the one person of that surname."""
        words = self._first_use.get(surname, [])
        while len(words) > 2 and not _is_person(words):  # As in "American Jo Reed".
            words = words[1:]
        is_sure = _is_person(words) and surname not in self.things and not self.is_shared(surname)
        return " ".join(words) if is_sure else None

    def lone_surnames(self, text: str) -> Iterator[tuple[int, str]]:
        """Yields each surname that a text uses before its full name, after its offset."""
        seen: set[str] = set()
        for start, words in self.find(text):
            is_thing = _BEFORE_A_THING.search(text[max(0, start - 8) : start])
            if (
                len(words) == 1
                and words[0] not in seen
                and self.full_name(words[0])
                and not is_thing
            ):
                yield start, words[0]
            seen.add(words[-1])

    def introduce(self, sentence: str, before: str = "") -> str:
        """Gives each surname its full name, unless the text `before` has that surname already.

        Words inside quotation marks stay as they were said.
        """
        for start, surname in reversed(list(self.lone_surnames(sentence))):
            head = sentence[:start]
            if not any(mentions(surname, before)) and not sum(map(head.count, '"“”')) % 2:
                rest = sentence[start + len(surname) :]
                sentence = f"{_HONORIFIC.sub('', head)}{self.full_name(surname)}{rest}"
        return sentence


class Keyword:
    """A user's word or phrase, and the ways in which one article and its summary may write it.

    Case and accents do not matter. For a person, the surname alone counts too, unless the article
    has someone else of that surname.
    """

    def __init__(self, text: str, names: Names) -> None:
        self.text, self._names = text, names
        self._folded = fold(f" {text} ") if _PLAIN_PHRASE.fullmatch(text) else None
        written = next((match[0] for match in mentions(text, names.article)), None)
        spelled = written if written and names.has_case else text
        found = [words for _, words in names.find(f"by {spelled}")]
        words = found[0] if len(found) == 1 and spelled.split()[0][0].isupper() else []
        self._given: set[str] = set()
        self._surname, self._is_shared = "", False
        is_person = _is_person(words) and spelled.endswith(words[-1])
        # Without capitals, nothing tells this person from another of the same surname.
        if is_person and words[-1] not in names.things and (names.has_case or written):
            *given, self._surname = words
            self._given = set(map(str.lower, given))
            others = [each for each in names.given.get(words[-1], ()) if not self._is_own(each)]
            self._is_shared = bool(others) or names.is_shared(words[-1])

    def is_in(self, text: str) -> bool:
        """Returns whether a text holds the keyword, or the surname that stands for it."""
        return self.is_spelled_out(text) or bool(self._surname and self._has_surname(text))

    def is_spelled_out(self, text: str) -> bool:
        """Returns whether a text holds all of the keyword."""
        if self._folded and self._folded in fold(f" {text} "):
            return True
        return any(mentions(self.text, text))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Returns the start and end offsets of each use of the keyword, or of its surname."""
        spans = [match.span() for match in mentions(self._surname or self.text, text)]
        if self._folded and not spans:  # It has other accents here.
            keys, words = self._folded.split(), list(re.finditer(r"[^\W_]+", text))
            runs = (words[n : n + len(keys)] for n in range(len(words)))
            same = (run for run in runs if [fold(word[0]) for word in run] == keys)
            spans = [(run[0].start(), run[-1].end()) for run in same]
        found: list[tuple[int, int]] = []
        for start, end in spans:
            while (word := _PREVIOUS.search(text, 0, start)) and word[1].lower() in self._given:
                start = word.start()
            found = [span for span in found if span[1] <= start] + [(start, end)]
        return found

    def _is_own(self, given: list[str]) -> bool:
        return not self._given.isdisjoint(map(str.lower, given))

    def _has_surname(self, text: str) -> bool:
        for _, (*given, last) in self._names.find(text):
            if last == self._surname and (self._is_own(given) if given else not self._is_shared):
                return True
        # T5 opens a sentence in lower case, and some models write nothing else.
        lower = self._surname.lower()
        is_word = self._names.has_case and lower in self._names.lower
        return not (is_word or self._is_shared) and lower in _WORD.findall(text)
