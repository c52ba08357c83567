"""The `Story`: several articles about one event, which later stages read as one `Document`."""

import bisect
import functools
import itertools
import re
from collections.abc import Sequence

from catjax.text.anaphora import PERSONAL
from catjax.text.copying import WordIndex
from catjax.text.document import Document, Evidence, Location
from catjax.text.index import SentenceIndex
from catjax.text.names.finder import is_title
from catjax.text.sentences import prose
from catjax.text.words import FUNCTION_WORDS

#: What stands between two articles in a story's text.
SEPARATOR = "\n\n"
_QUOTES = "\"'“‘`"
_DESCRIPTION = re.compile(r"The ((?:[\w.-]+ ){0,6}[\w-]+)")
_DETERMINER = re.compile(r"\b(?:[Tt]he|[Aa]n?) [a-z\d]")


class Story(Document):
    """The articles' texts, one after another.

    Each article is split by itself, so no sentence runs from one into the next. A span refers to
    the joined `text`, and a `Location` to one of the `articles`.
    """

    def __init__(self, articles: Sequence[str]) -> None:
        super().__init__(SEPARATOR.join(articles))
        self.articles = list(map(Document, articles))
        sizes = (len(text) + len(SEPARATOR) for text in articles[:-1])
        self._starts = [0, *itertools.accumulate(sizes)]

    @functools.cached_property
    def unwrapped(self) -> str:
        return SEPARATOR.join(article.unwrapped for article in self.articles)

    @functools.cached_property
    def spans(self) -> list[tuple[int, int]]:
        pairs = zip(self.articles, self._starts, strict=True)
        return [(start + at, end + at) for article, at in pairs for start, end in article.spans]

    @functools.cached_property
    def is_body(self) -> list[bool]:
        return [is_body for article in self.articles for is_body in article.is_body]

    @functools.cached_property
    def index(self) -> SentenceIndex:
        """The index of all articles, whose `texts` lack every article's dateline."""
        index = super().index
        index.texts = [text for article in self.articles for text in article.index.texts]
        return index

    @functools.cached_property
    def words(self) -> WordIndex:
        return WordIndex(self.unwrapped, self.spans, self.names, self._starts)

    def article_of(self, sentence: int) -> int:
        return bisect.bisect(self._starts, self.spans[sentence][0]) - 1

    def span_of(self, evidence: Evidence) -> tuple[int, int]:
        if not isinstance(evidence, Location):
            return evidence
        shift = self._starts[evidence.article]
        return evidence.start + shift, evidence.end + shift

    def opening_surname(self, sentence: str) -> str | None:
        """Returns the sentence's first word, if it stands alone for a person's full name."""
        name = next(self.names.find(sentence), None)
        if not name or name.start or name.words[1:]:
            return None
        uses = self.names.by_surname.get(name.words[0], ())
        return name.words[0] if any(use.is_person for use in uses) else None

    def refers_back(self, sentence: str) -> bool:
        """Returns whether a sentence, such as "Police said he fled", depends on the one before.

        After a sentence of another article, it would be read of that article's person.
        """
        if prose.needs_context(prose.without_connective(sentence).lstrip(_QUOTES)):
            return True
        if self._describes_person(sentence) and sentence not in self._openings:
            return True
        if not (pronoun := PERSONAL.search(own := prose.outside_quotations(sentence))):
            return False
        before = own[: pronoun.start()]
        # Any word has a capital at the start of a sentence, so one alone is no name.
        names = (x for x in self.names.find(before) if not x.is_thing)
        has_name = any(x.words[1:] or x.words[0] in self.names.capitalized for x in names)
        return not (has_name or _DETERMINER.search(before))

    def _describes_person(self, sentence: str) -> bool:
        """Detects a subject such as "The former senator", unlike "The senator Jo Reed"."""
        words = match[1].split() if (match := _DESCRIPTION.match(sentence)) else []
        for word, after in itertools.pairwise([*words, ""]):
            if (word in FUNCTION_WORDS and word != "and") or prose.has_verb(word):
                break
            if word.islower() and is_title(word) and not is_title(after):
                return not (after[:1].isupper() or after == "of")
        return False

    @functools.cached_property
    def _openings(self) -> set[str]:
        """Each article's first sentence of body text, which has nothing to refer back to."""
        bodies = (itertools.compress(each.sentences, each.is_body) for each in self.articles)
        return {
            prose.without_dateline(text) for body in bodies for text in itertools.islice(body, 1)
        }
