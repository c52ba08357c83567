"""The `Document`: an article with its sentences and names, analyzed once for every later stage."""

import dataclasses
import functools
import unicodedata
from typing import TYPE_CHECKING

import regex

from catjax.text.copying import WordIndex
from catjax.text.lengths import count_words
from catjax.text.names.finder import Names
from catjax.text.novelty import find_novelties
from catjax.text.quantities import Quantity, find_quantities
from catjax.text.sentences import sentence_spans, unwrap
from catjax.text.sentences.body import find_body
from catjax.text.words import TERM, normalized, one_line

if TYPE_CHECKING:
    from catjax.text.index import SentenceIndex
    from catjax.text.ranking.order import Ranking

_LINE_BREAK = regex.compile(r"\r\n?")


@dataclasses.dataclass(frozen=True)
class Location:
    """A passage of one of a story's articles."""

    #: The index of the article in `articles`, from 0.
    article: int
    #: The passage's start offset, in characters, in that article as it was given.
    start: int
    #: Its end offset.
    end: int


#: The start and end offsets of a passage in an article, or its `Location` in a story.
Evidence = tuple[int, int] | Location


class Document:
    """An article's text as it was given, and what is known about it.

    All offsets refer to `text`. Each part of the analysis runs when it is first needed.
    """

    def __init__(self, text: str) -> None:
        self.text = text
        #: The built-in ranker's result for each style that it has been asked for.
        self.rankings: dict[str, Ranking | None] = {}

    @functools.cached_property
    def normalized(self) -> str:
        """The text as a model gets it: trimmed, with plain line breaks, and in NFC form."""
        return unicodedata.normalize("NFC", _LINE_BREAK.sub("\n", self.text).strip())

    @functools.cached_property
    def unwrapped(self) -> str:
        """The text with spaces in place of the line breaks of hard wrapping."""
        return unwrap(self.text.replace("\r\n", " \n").replace("\r", "\n"))

    @functools.cached_property
    def spans(self) -> list[tuple[int, int]]:
        """The start and end offsets of each sentence."""
        return sentence_spans(self.unwrapped)

    @functools.cached_property
    def sentences(self) -> list[str]:
        """The text of each sentence, on one line."""
        return [one_line(self.text[start:end]) for start, end in self.spans]

    @functools.cached_property
    def is_body(self) -> list[bool]:
        """Whether each sentence is body text, unlike a caption, byline, heading or table row."""
        return find_body([self.text[start:end] for start, end in self.spans])

    def article_of(self, sentence: int) -> int:
        """Returns the index of the article that has a sentence. Only a `Story` has several."""
        return 0

    def span_of(self, evidence: Evidence) -> tuple[int, int]:
        """Returns the offsets of a piece of evidence in `text`."""
        return (evidence.start, evidence.end) if isinstance(evidence, Location) else evidence

    @functools.cached_property
    def word_count(self) -> int:
        """The number of words. Each sentence counts, even in a script without spaces."""
        return count_words("\n".join(self.sentences))

    @functools.cached_property
    def index(self) -> "SentenceIndex":
        """The sentences by their stemmed words."""
        from catjax.text.index import SentenceIndex  # The stemmer takes a second to import.

        return SentenceIndex(self.text, self.spans, self.names)

    @functools.cached_property
    def words(self) -> WordIndex:
        """The words as they are written, from which a summary copies."""
        return WordIndex(self.unwrapped, self.spans, self.names)

    @functools.cached_property
    def names(self) -> Names:
        """The names of people, places and organizations."""
        return Names(self.unwrapped)

    @functools.cached_property
    def terms(self) -> set[str]:
        """The normalized form of every word and number."""
        return set(map(normalized, TERM.findall(" ".join(set(self.text.split())))))

    @functools.cached_property
    def quantities(self) -> list[Quantity]:
        """The numbers, with their currencies and units."""
        return find_quantities(self.unwrapped)

    def unsupported(self, summary: str) -> tuple[str, ...]:
        """Returns the summary's names and quantities that the article lacks, as it writes them."""
        summary = unicodedata.normalize("NFC", summary)
        found = find_novelties(self, summary)
        return tuple(dict.fromkeys(summary[each.start : each.end] for each in found))


#: Returns a text's `Document`, which is kept while the summaries of one article are being read.
analyze = functools.lru_cache(4)(Document)
