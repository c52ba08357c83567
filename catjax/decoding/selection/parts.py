"""Summarizes an article in parts: makes a request for each part, and joins their summaries.

Sentence Rewriting's parts are the sentences that it extracts. Any other model writes in parts when
more sentences are required than it has learned to write, since it would ramble after the first few.
"""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from catjax.decoding.generation.generator import Generation
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.text.sentences import split_sentences

# A summary of more than _MAX_AT_ONCE sentences is written in parts of up to _MAX_IN_A_PART.
_MAX_AT_ONCE, _MAX_IN_A_PART = 4, 3
_MAX_COMBINATIONS = 1024


def consecutive(request: Request, text: str, requirements: OutputRequirements) -> list[Request]:
    """Returns a request for each consecutive part of `text`, or none if one search is enough.

    The parts have about as many of the text's sentences each, and at least as many as they get.
    """
    if (wanted := request.options.sentences or 0) <= _MAX_AT_ONCE:
        return []
    if not (sentences := split_sentences(text)):
        return []
    wanted = min(wanted, len(sentences))
    count = -(-wanted // _MAX_IN_A_PART)
    places, shares = (np.array_split(np.arange(n), count) for n in (len(sentences), wanted))
    texts = [" ".join(sentences[i] for i in each) for each in places]
    requests = distribute(request, requirements, texts, list(map(len, shares)))
    is_automatic = request.has_automatic_keywords  # Then each part picks its own.
    return [each.replace(keywords=None) for each in requests] if is_automatic else requests


def distribute(
    request: Request, requirements: OutputRequirements, texts: list[str], counts: list[int]
) -> list[Request]:
    """Returns a request for each text, with the lengths and the keywords divided among them.

    `counts` says how many of the required sentences each gets. A keyword goes to the first text
    that mentions it. If none does, a user's keyword goes to the first, and an automatic one is
    dropped.
    """
    options, default = request.options, None if request.has_automatic_keywords else 0
    place = {
        keyword.text: next((i for i, text in enumerate(texts) if keyword.is_in(text)), default)
        for keyword in requirements.keywords
    }
    shares = sum(counts) if options.sentences else 1
    return [
        request.replace(
            text,
            sentences=count if options.lengths else None,
            max_words=options.max_words and max(1, options.max_words * count // shares),
            keywords=tuple(word for word, at in place.items() if at == i),
            required=tuple(word for word in requirements.required if place[word] == i),
        )
        for i, (text, count) in enumerate(zip(texts, counts, strict=True))
    ]


def join(written: list[Summary], whole: Generation) -> Summary:
    """Joins the summary of each part, or one of its alternatives, into the summary of the whole.

    The best combination meets the lengths, then lacks the fewest required keywords, then repeats
    the fewest bigrams, and then has the highest sum of scores. If none meets the lengths, the last
    parts are dropped.
    """
    failed = [each for each in written if each.error]
    if not (written := [each for each in written if each.summary]):
        return failed[0] if failed else whole.failure()  # Or all had a banned word.
    most, requirements = int(_MAX_COMBINATIONS ** (1 / len(written))), whole.requirements
    choices = [(best, *best.alternatives)[:most] for best in written]
    bigrams = functools.cache(lambda text: list(itertools.pairwise(text.lower().split())))

    def cost(parts: Sequence[Summary]) -> tuple[int, int, float]:
        grams = [gram for part in parts for gram in bigrams(part.summary)]
        missing = sum(len(part.keywords_missing) for part in parts)
        return missing, len(grams) - len(set(grams)), -sum(part.score or 0 for part in parts)

    def joined(parts: Sequence[Summary]) -> Summary:
        return requirements.assess(
            ("\n" if whole.request.style == "bullets" else " ").join(x.summary for x in parts),
            truncated=any(part.truncated for part in parts),
            score=-cost(parts)[2],
            article_truncated=whole.article_truncated,
        )

    found = []
    for count in range(len(choices), 0, -1):
        ranked = map(joined, sorted(itertools.product(*choices[:count]), key=cost))
        if chosen := requirements.choose(ranked, whole.n_best):
            found.append(chosen)
            if not requirements.violations(chosen):
                break
    return min(found, key=requirements.violations) if found else whole.failure()
