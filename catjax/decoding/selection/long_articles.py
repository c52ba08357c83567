"""Fits an article or a story into the context window, with the built-in ranker's sentences."""

import bisect
import itertools
from collections.abc import Iterator

from catjax.decoding.generation.generator import Generator
from catjax.decoding.request import Request
from catjax.text.document import Document
from catjax.text.names.phrases import Phrase
from catjax.text.ranking import builtin
from catjax.text.ranking.order import Ranking
from catjax.text.ranking.stories import StoryRanking
from catjax.text.story import Story

#: The share of the window that goes to the opening and the sentences straight after it.
OPENING_SHARE = 0.5


def select(request: Request, generator: Generator) -> Request:
    """Returns a request for the selected sentences, unless the article fits or cannot be divided.

    They are body text, in the article's order, and always include its opening sentence. A story's
    sentences are selected even if it fits, so that the model reads nothing twice.
    """
    source, excess = request.passage, generator.overflow(request)
    is_story = isinstance(source, Story) and len(source.articles) > 1
    # An extractive system, or a model with `chosen_words`, ranks the story by itself.
    reads_all = generator.uses_model and (
        request.phrases or not generator.settings(request).chosen_words
    )
    if not (excess or (is_story and reads_all)):
        return request
    if not (ranking := builtin.rank(source, request.style)):
        return request
    numbers = ranking.article.numbers
    sizes = [generator.count_tokens(f" {source.sentences[number]}") for number in numbers]
    ends = [0, *itertools.accumulate(sizes)]
    room = window = generator.count_tokens(source.normalized) - excess
    if sizes[0] > room and not is_story:
        return request
    passages, taken = [], set[int]()
    for passage in _candidates(request, ranking, bisect.bisect(ends, OPENING_SHARE * window) - 1):
        if ends[passage.stop] - ends[passage.start] > window:
            continue
        new = [each for each in passage if each not in taken]
        if new and (size := sum(sizes[each] for each in new)) <= room:
            passages.append(new)
            taken.update(new)
            room -= size
    while passages:  # Sentences can take a few more tokens together than they do apart.
        kept = ranking.arranged(itertools.chain(*passages))
        text = (
            "\n\n".join(ranking.article.sentences[each] for each in kept)  # Without datelines.
            if is_story
            else _joined(source, [numbers[each] for each in kept])
        )
        if not generator.overflow(selected := request.replace(text)):
            if excess and not generator.settings(request).input_tokens:
                request.notices.add("articles were too long, so passages were selected from them")
            return selected
        passages.pop()
    return request


def _candidates(request: Request, ranking: Ranking, opening: int) -> Iterator[range]:
    """Yields runs of the ranking's sentences, in the order in which they get room.

    `opening` is the number of sentences in the opening's share of the window. A story has no one
    opening, so its best sentence comes first.
    """
    order, sentences = list(ranking.order()), ranking.article.sentences
    is_story = isinstance(ranking, StoryRanking)
    yield ranking.with_context(order[0]) if is_story else range(1)
    for text in request.phrases:
        phrase = Phrase(text, request.document.names)
        every = itertools.chain(order, range(len(sentences)))  # A story's order has no repeats.
        mentions = (number for number in every if phrase.is_in(sentences[number]))
        yield from map(ranking.with_context, itertools.islice(mentions, 1))
    yield range(0 if is_story else opening)
    yield from map(ranking.with_context, order)


def _joined(source: Document, numbers: list[int]) -> str:
    """Returns the sentences as one text, with a line break wherever the article has one."""
    parts = [source.sentences[numbers[0]]]
    for before, number in itertools.pairwise(numbers):
        gap = source.unwrapped[source.spans[before][1] : source.spans[number][0]]
        parts += ["\n\n" if "\n" in gap else " ", source.sentences[number]]
    return "".join(parts)
