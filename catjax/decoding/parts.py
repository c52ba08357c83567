"""Summarizes an article in parts: makes a record of each part, and joins their summaries.

Sentence Rewriting's parts are the sentences that it extracts. Any other model writes in parts when
more sentences are ordered than it has learned to write, since it would ramble after the first few.
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np

from catjax.data.records import Record
from catjax.decoding.request import Request
from catjax.decoding.summarizer import Summary
from catjax.text.sentences import split_sentences

# An order of more than _AT_ONCE sentences is written in parts of up to _IN_A_PART.
_AT_ONCE, _IN_A_PART = 4, 3
_MOST_COMBINATIONS = 1024


def divide(record: Record, request: Request) -> list[Record]:
    """Returns the consecutive parts of what the model reads, or none if one search will do.

    The parts have about as many of the article's sentences each, and at least as many as they get.
    """
    if (ordered := record.sentences or 0) <= _AT_ONCE:
        return []
    sentences = split_sentences(request.encoded.seen_text)
    ordered = min(ordered, len(sentences))
    count = -(-ordered // _IN_A_PART)
    if not count:
        return []
    places, shares = (np.array_split(np.arange(n), count) for n in (len(sentences), ordered))
    texts = [" ".join(sentences[i] for i in each) for each in places]
    return as_records(record, request, texts, list(map(len, shares)), picks_anew=True)


def as_records(
    record: Record, request: Request, texts: list[str], counts: list[int], picks_anew: bool
) -> list[Record]:
    """Returns a record for each of the texts, with the order and the keywords divided among them.

    `counts` says how many of the ordered sentences each gets. A keyword goes to the first text that
    mentions it. If none does, a user's keyword goes to the first text, and an automatic one is
    dropped. With `picks_anew`, each text has automatic keywords of its own instead.
    """
    is_automatic = record.keywords is None and not record.required
    place = {
        keyword.text: next(
            (i for i, text in enumerate(texts) if keyword.phrase.is_in(text)),
            None if is_automatic else 0,
        )
        for keyword in request.keywords
    }
    most, shares = record.max_words, sum(counts) if record.sentences else 1
    return [
        dataclasses.replace(
            record,
            article=text,
            banned=tuple(request.order.ban.forbidden.values()),
            sentences=count if record.lengths else None,
            max_words=most and max(1, most * count // shares),
            keywords=None
            if is_automatic and picks_anew
            else tuple(word for word, at in place.items() if at == i),
            required=tuple(word for word in request.required if place[word] == i),
        )
        for i, (text, count) in enumerate(zip(texts, counts, strict=True))
    ]


def join(request: Request, written: list[Summary]) -> Summary:
    """Joins the summary of each part, or one of its runners-up, into the summary of the whole.

    The best combination meets the order, then lacks the fewest required keywords, then repeats the
    fewest bigrams, and then has the highest sum of scores. If none does, the last parts go.
    """
    failed = [each for each in written if each.error]
    if not (written := [each for each in written if each.summary]):
        return failed[0] if failed else request.nothing()  # Or all held a banned word.
    most = int(_MOST_COMBINATIONS ** (1 / len(written)))
    choices = [(best, *best.alternatives)[:most] for best in written]
    bigrams = functools.cache(lambda text: list(itertools.pairwise(text.lower().split())))

    def cost(parts: Sequence[Summary]) -> tuple[int, int, float]:
        grams = [gram for part in parts for gram in bigrams(part.summary)]
        missing = sum(len(part.keywords_missing) for part in parts)
        return missing, len(grams) - len(set(grams)), -sum(part.score or 0 for part in parts)

    def joined(parts: Sequence[Summary]) -> Summary:
        text = ("\n" if request.style == "bullets" else " ").join(part.summary for part in parts)
        wanted = tuple(keyword.text for keyword in request.keywords)
        used = tuple(keyword.text for keyword in request.keywords if keyword.is_in(text))
        truncated = any(part.truncated for part in parts)
        return Summary(
            text,
            wanted,
            used,
            keywords_missing=tuple(word for word in request.required if word not in used),
            score=-cost(parts)[2],
            truncated=truncated,
            article_truncated=request.truncated,
            unmet=request.unmet(text, truncated),
        )

    found = []
    for count in range(len(choices), 0, -1):
        ranked = map(joined, sorted(itertools.product(*choices[:count]), key=cost))
        if chosen := request.order.choose(ranked, request.settings.n_best):
            found.append(dataclasses.replace(chosen[0], alternatives=tuple(chosen[1:])))
            if not request.order.faults(chosen[0]):
                break
    return min(found, key=request.order.faults) if found else request.nothing()
