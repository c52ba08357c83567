"""Finds where an article's sentences can be cut, and lays that out for the cost of splicing.

A "word" here is what white space separates, so in tokenized text a comma is one.
"""

import itertools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from catjax.decoding.search.splices import FULL, NO_TOKEN, SpliceTable
from catjax.text.sentences import clauses, prose, sentence_spans
from catjax.text.tokenizers.interface import Tokenizer

# The shares of the full cost for ending or starting a sentence at a clause, and for either end of a
# skip that lies at a comma or the like.
_END, _START, _AT_MARK, _AT_WORD = 2, 4, 2, 8
_OPENS, _CLOSES = ("(", "-lrb-"), (")", "-rrb-")


class Cuts(NamedTuple):
    """The shares of the cost for cutting before a word, and after it. See `SpliceTable`."""

    start: int
    resume: int
    end: int
    leave: int
    #: For ending a sentence after the word and all its punctuation.
    finish: int


def tabulate(
    ids: Sequence[int], tokenizer: Tokenizer, cost: float, in_order: bool, width: int
) -> SpliceTable:
    """Returns a table of `width` positions for the tokens of an article that the model reads."""
    text = tokenizer.decode(ids)  # Unlike the article, it has spaces just where the tokens do.
    spans = sentence_spans(text)
    starts = [match.start() for match in re.finditer(r"\S+", text)]
    sentences = np.searchsorted([start for start, _ in spans], starts, "right") - 1
    words = zip(sentences, text.split(), strict=True)
    cuts = [
        each
        for _, own in itertools.groupby(words, lambda pair: pair[0])
        for each in sentence_cuts([word for _, word in own])
    ]
    cells = np.full((width, 6), FULL, np.int32)
    cells[:, :2], row = (NO_TOKEN, 0), 0
    for sentence, cut, tokens in zip(sentences, cuts, _by_word(ids, tokenizer), strict=False):
        own, row = cells[row : row + len(tokens)], row + len(tokens)
        own[:, 0], own[:, 1] = tokens, sentence
        # A cut drops the punctuation after a word, but for that which ends its sentence.
        letters = [i for i, token in enumerate(tokens) if _has_letter(tokenizer.pieces[token])]
        first, last = (letters[0], letters[-1]) if letters else (0, len(tokens) - 1)
        own[: first + 1, 2:4], own[last, 4:] = cut[:2], (cut.end, cut.leave)
        own[-1, 4] = min(own[-1, 4], cut.finish)
    token, number, start, resume, end, leave = cells.T
    arrays: Any = token, number, start, end, leave, resume, np.bool_(in_order), np.float32(cost)
    return SpliceTable(*arrays)


def sentence_cuts(words: list[str]) -> list[Cuts]:
    """Returns what it costs to cut a sentence around each of its words."""
    sentence, count = " ".join(words), len(words)
    is_mark = [bool(clauses.MARK.fullmatch(word)) for word in words]
    after_mark, before_mark = clauses.marks_around(words)
    main, boundaries = clauses.statement_bounds(words)
    starts = [_START if i == main else FULL for i in range(count)]
    ends = [_END if i in boundaries else FULL for i in range(count)]
    opening = prose.without_connective(prose.without_dateline(sentence) or sentence)
    starts[0] = starts[min(count - len(opening.split()), count - 1)] = 0
    # A bullet may leave out its full stop, but not a closing quotation mark.
    if words[-1] == "." and count > 1:
        ends[-2] = 0
    elif words[-1].endswith("."):
        ends[-1] = 0
    opens = [word.startswith(_OPENS) for word in words]
    closed = [False, *(word.endswith(_CLOSES) for word in words)]
    others = [FULL if each else _AT_WORD for each in is_mark]  # A skip keeps at most one mark.
    return [
        Cuts(
            start=starts[i],
            resume=_AT_MARK if after_mark[i] or is_mark[i] or closed[i] else _AT_WORD,
            end=ends[i],
            leave=_AT_MARK if before_mark[i] or any(opens[i + 1 : i + 2]) else others[i],
            finish=0 if i == count - 1 else FULL,
        )
        for i in range(count)
    ]


def _by_word(ids: Sequence[int], tokenizer: Tokenizer) -> list[list[int]]:
    """Returns the visible tokens of each word."""
    words: list[list[int]] = []
    opens = True
    for token in ids:
        piece = tokenizer.pieces[token]
        opens |= piece[:1].isspace()
        if piece.strip():
            words += [[]] * opens
            words[-1].append(token)
            opens = False
    return words


def _has_letter(text: str) -> bool:
    return any(map(str.isalnum, text))
