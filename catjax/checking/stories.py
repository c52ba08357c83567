"""Checks a summary of a story, with each sentence against one article alone.

A sentence that joins a name from one article to a statement from another is then supported by
neither. Time is linear in the story's length.
"""

import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from catjax.text.document import Document, Location
from catjax.text.keys import BREAK, content, key_of, words_of
from catjax.text.sentences import sentence_spans
from catjax.text.story import Story

if TYPE_CHECKING:
    from catjax.checking.checker import Pair, Sentence


class _Part(NamedTuple):
    """Consecutive sentences of a summary, and the index of the article to check them against."""

    article: int
    text: str


def check(
    check_articles: Callable[[Iterable["Pair"]], Iterator[list["Sentence"]]],
    pairs: Iterable["Pair"],
) -> Iterator[list["Sentence"]]:
    """Yields each summary's verdicts, given a function that checks summaries of single articles."""

    def singles(source: str | Document, summary: str, parts: list[_Part]) -> list["Pair"]:
        if isinstance(source, Story):
            return [(source.articles[part.article], part.text) for part in parts]
        return [(source, summary)]

    divided, ahead = itertools.tee(
        (source, summary, _divide(source, summary) if isinstance(source, Story) else [])
        for source, summary in pairs
    )
    verdicts = check_articles(pair for each in ahead for pair in singles(*each))
    for source, _, parts in divided:
        if isinstance(source, Story):
            yield list(_join(source, parts, [next(verdicts) for _ in parts]))
        else:
            yield next(verdicts)


def _divide(story: Story, summary: str) -> list[_Part]:
    """Gives each sentence to the article that it is closest to.

    A sentence that refers back, as with "He", goes to the same article as the one before it.
    """
    groups: list[list[tuple[int, int]]] = []
    for span in sentence_spans(summary):
        if not groups or not story.refers_back(summary[slice(*span)]):
            groups.append([])
        groups[-1].append(span)
    chosen = [
        (_closest(story, [summary[slice(*span)] for span in group]), group) for group in groups
    ]
    parts = []
    for number, run in itertools.groupby(chosen, key=lambda pair: pair[0]):
        spans = [span for _, group in run for span in group]
        parts.append(_Part(number, summary[spans[0][0] : spans[-1][1]]))
    return parts


def _join(
    story: Story, parts: Iterable[_Part], verdicts: Iterable[Iterable["Sentence"]]
) -> Iterator["Sentence"]:
    """Yields the verdicts on each part's sentences, with evidence that names its article."""
    named: dict[str, tuple[str, ...]] = {}
    for part, sentences in zip(parts, verdicts, strict=True):
        article = story.articles[part.article]
        for sentence in sentences:
            spans = map(article.span_of, sentence.evidence)
            evidence = tuple(Location(part.article, *span) for span in spans)
            sentence = dataclasses.replace(sentence, evidence=evidence)
            if reasons := tuple(_namesakes(sentence.text, article, named)):
                reasons += sentence.reasons
                sentence = dataclasses.replace(
                    sentence, support=0.0, supported=False, reasons=reasons
                )
            named |= {
                x.words[-1]: x.words for x in article.names.find(sentence.text) if x.is_person
            }
            yield sentence


def _namesakes(
    sentence: str, article: Document, named: dict[str, tuple[str, ...]]
) -> Iterator[str]:
    """Yields a reason for each surname that means another person than the summary has `named`.

    It is the same person if the article has one of the given names, or one with the same initial,
    as "Joseph" is to "Joe".
    """
    for surname, *others in (name.words for name in article.names.find(sentence)):
        if others or surname not in named or not (full := article.names.full_name(surname)):
            continue
        given, theirs = named[surname][:-1], article.names.by_surname[surname][0].words[:-1]
        initials = {word[0] for word in theirs}
        if not any(word[0] in initials or article.words.places(word) for word in given):
            yield f"its article's {surname} is {full}, not {' '.join(named[surname])}"


def _closest(story: Story, sentences: list[str]) -> int:
    """Returns the index of the article that is closest to the first sentence, then to the next."""
    claims = [_units(list(map(key_of, words_of(sentence)))) for sentence in sentences]

    def closeness(number: int) -> list[int]:
        theirs = [_units(passage.keys) for passage in story.articles[number].index.sentences]
        shared = [[claim & own for own in theirs] for claim in claims]
        # What one sentence has of the claim counts twice, and what any other has counts once.
        return [max(map(len, each), default=0) + len(set().union(*each)) for each in shared]

    return max(range(len(story.articles)), key=closeness)


def _units(keys: list[str]) -> set[object]:
    """Returns a sentence's content words, and its pairs of adjacent words."""
    return {*content(keys), *itertools.pairwise(key for key in keys if key != BREAK)}
