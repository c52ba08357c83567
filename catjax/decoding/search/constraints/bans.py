"""Keeps an article's banned words and phrases out of its summary, however they are tokenized.

The banned phrases, folded as `catjax.text.words` folds them, make an automaton. A state says that
the summary ends with the start of a phrase, such as " jo re" of " jo reed ", and several can hold
at once. An edge is a token that leads from one state to another. Only the few tokens that spell
part of a phrase have edges, so the automaton is small enough to be an input of the search.

Shapes: E edges, N states, V vocabulary.
"""

import collections
import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from catjax.decoding.search.constraints import PREFIX_PENALTY, SHARED_PREFIX_PENALTY, Context
from catjax.text.tokenizers.interface import GAP, Tokenizer
from catjax.text.words import fold

_ALWAYS, _AT_BOUNDARY = 0, 1  # The states that all phrases share.
_MIN_EDGES, _EDGES_PER_STATE = 1024, 8
_SHORTEST_NAME = 3  # Fewer letters of a name do not give it away.
# A token's folded text can start with a boundary, end with one, be nothing else, or be empty.
_OPENS, _CLOSES, _BOUNDARY, _SILENT, _UNSPELLED = 1, 2, 4, 8, 16


class BanTable(NamedTuple):
    """One article's automaton, as a `WordConstraint` whose state marks the states that hold."""

    source_E: Any
    token_E: Any
    target_E: Any
    cost_E: Any  # Infinite if the token completes a banned phrase and its last word.
    is_final_N: Any  # A phrase is complete, unless its last word goes on.
    after_boundary_N: Any  # Where a token of white space or punctuation alone leads.
    flags_V: Any
    #: Whether the tokens that are not whole characters are banned too.
    strict: Any

    def start(self, context: Context) -> jax.Array:
        return jnp.arange(len(self.is_final_N)) <= _AT_BOUNDARY

    def ban(self, context: Context, state: jax.Array, scores_V: jax.Array) -> jax.Array:
        scores_V = scores_V.at[self.token_E].add(jnp.where(state[self.source_E], -self.cost_E, 0))
        flags = ~self.may_end(context, state) * (_OPENS | _SILENT) + self.strict * _UNSPELLED
        return jnp.where(self.flags_V & flags != 0, -jnp.inf, scores_V)

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        flags = self.flags_V[token]
        taken_E = state[self.source_E] & (self.token_E == token)
        new = jnp.zeros_like(state).at[jnp.where(taken_E, self.target_E, _ALWAYS)].set(True)
        crosses_N = state & (flags & _BOUNDARY != 0)
        new = new.at[jnp.where(crosses_N, self.after_boundary_N, _ALWAYS)].set(True)
        new = new.at[_AT_BOUNDARY].set(flags & _CLOSES != 0)
        return jnp.where(flags & _SILENT != 0, state, new)

    def may_end(self, context: Context, state: jax.Array) -> jax.Array:
        return ~jnp.any(state & self.is_final_N)


class Automaton:
    """Builds the automaton for one article's ban.

    `forbidden` is as in `Ban`. `tokenizer` is the model's, and `own` is the same with the article's
    extended vocabulary.
    """

    def __init__(
        self, forbidden: Mapping[str, str], article: str, tokenizer: Tokenizer, own: Tokenizer
    ) -> None:
        self._index = index = _index(tokenizer)
        self._pieces = pieces = own.pieces
        self._extended = {
            i: fold(pieces[i]) for i in range(len(pieces) - own.extended, len(pieces))
        }
        self._edges: list[tuple[int, int, int, float]] = []
        #: For each state, whether it is final and where a boundary leads.
        self._states = [(False, _ALWAYS)] * 2
        # A vocabulary of whole words cannot go on with a word that turns out to be banned.
        self._prefix_penalty = PREFIX_PENALTY if index.has_suffixes else np.inf

        words = set(fold(article).split())
        unusual = [
            word for word in dict.fromkeys(re.findall(r"\w+", article)) if not word.isascii()
        ]
        forms = [*forbidden.values(), *(w for w in unusual if fold(f" {w} ") in forbidden)]
        others = [word for word in words if f" {word} " not in forbidden]
        for phrase in forbidden:
            last = phrase.split()[-1]
            self._add_phrase(phrase, [word for word in others if word != last], last in words)
        cases = (case for form in forms for case in (form, form.lower(), form.title()))
        spellings = (ids for case in dict.fromkeys(cases) for ids in _hidden_spellings(case, own))
        for ids in dict.fromkeys(spellings):
            self._add_tokens(ids)

    @property
    def width(self) -> int:
        """A number of edges that fits the automaton. It is a power of four, to compile seldom."""
        needed = max(_MIN_EDGES, len(self._edges), _EDGES_PER_STATE * len(self._states))
        return 1 << 2 * -(-(needed - 1).bit_length() // 2)

    def table(self, width: int, strict: bool = False) -> BanTable:
        """Lays the automaton out in arrays for `width` edges."""
        edges, states = np.zeros((4, width)), np.zeros((2, width // _EDGES_PER_STATE), np.int32)
        edges[:, : len(self._edges)] = np.reshape(self._edges, (-1, 4)).T
        states[:, : len(self._states)] = np.transpose(self._states)
        (source, token, target), cost = edges[:3].astype(np.int32), edges[3].astype(np.float32)
        flags = self._index.flags_V
        if self._extended:
            flags = np.append(flags[: min(self._extended)], [*map(_flags, self._extended.values())])
        flags = flags.astype(np.int8, copy=False)
        return BanTable(
            source, token, target, cost, states[0] > 0, states[1], flags, np.bool_(strict)
        )

    def _add_phrase(self, phrase: str, others: Sequence[str], is_in_article: bool) -> None:
        """Adds a state for each start of the phrase, which has a space at either end.

        A beam that has begun a banned word can often only misspell it. So the search penalizes a
        start of the last word that none of the article's `others` words has.
        """
        last, offset = len(phrase) - 1, len(self._states) - 2
        costs = dict.fromkeys(range(2, last + 1), 0.0)
        for length in costs:
            crossed = length + (phrase[length] == " ")
            waits = " " in phrase[length - 1 : length + 1] and length < last
            self._states.append((length == last, offset + crossed if waits else _ALWAYS))
        word_start = phrase.rindex(" ", 0, last) + 1
        for length in range(word_start + 1 if is_in_article else last, last + 1):
            if not any(word.startswith(phrase[word_start:length]) for word in others):
                costs[length] = PREFIX_PENALTY if self._index.has_suffixes else 0
        costs[last] = (
            max(costs[last], SHARED_PREFIX_PENALTY) if self._index.has_suffixes else np.inf
        )

        for token, text in self._candidates(phrase):
            for before, after in _moves(phrase, text):
                source = before + offset if before > _AT_BOUNDARY else before
                if after > last:
                    self._edges.append((source, token, _ALWAYS, np.inf))
                else:
                    self._edges.append((source, token, offset + after, costs[after]))

    def _add_tokens(self, ids: Sequence[int]) -> None:
        """Adds a chain of states that bans exactly these tokens as a word."""
        source = _ALWAYS if self._pieces[ids[0]].startswith(" ") else _AT_BOUNDARY
        for number, token in enumerate(ids, 1):
            is_final = number == len(ids)
            self._edges.append(
                (source, token, len(self._states), self._prefix_penalty if is_final else 0)
            )
            source = len(self._states)
            self._states.append((is_final, _ALWAYS))

    def _candidates(self, phrase: str) -> list[tuple[int, str]]:
        """Returns the tokens that may spell part of the phrase, each with its folded text."""
        index, parts = self._index, set[str]()
        for word in phrase.split():
            ends = ((i, n) for i in range(len(word)) for n in range(1, index.longest + 1))
            parts.update(word[i : i + n] for i, n in ends)
        found = {token: text for part in parts for token, text in index.by_run.get(part, ())}
        found |= {i: text for i, text in self._extended.items() if parts.intersection(text.split())}
        return sorted(found.items())


def _hidden_spellings(text: str, tokenizer: Tokenizer) -> Iterator[tuple[int, ...]]:
    """Yields the ways to write `text` with bytes or unknown tokens, which show no letters.

    Each also comes without those tokens, since `Speller` would put the missing letters back.
    """
    if text.isascii() and GAP not in tokenizer.decode(tokenizer.encode(text)):
        return
    pieces = tokenizer.pieces
    pairs = zip(tokenizer.spellings('"'), tokenizer.spellings(f'"{text}'), strict=False)
    attached = [ids[len(quote) :] for quote, ids in pairs if ids[: len(quote)] == quote]
    for ids in filter(None, [*tokenizer.spellings(text), *attached]):
        shown = fold("".join(pieces[i] for i in ids))
        if shown.split() != fold(text).split():
            yield ids
            if sum(map(str.isalnum, shown)) >= _SHORTEST_NAME:
                yield tuple(i for i in ids if pieces[i] != GAP)


def _moves(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    """Yields how many characters of the phrase are matched before and after a token's text."""
    rests = [(0, text[i:]) for i in range(len(text) - 1) if text[i] == " "]
    rests += [(1, text)] if text[0] != " " else []
    rests += [
        (n, text.lstrip() if phrase[n - 1] == " " else text) for n in range(2, len(phrase) - 1)
    ]
    for before, rest in rests:
        if phrase.startswith(rest[: len(phrase) - before], before):
            yield before, before + len(rest)


class _Index(NamedTuple):
    """A vocabulary's folded pieces, by each run of letters that they hold."""

    by_run: dict[str, list[tuple[int, str]]]
    longest: int
    flags_V: np.ndarray
    has_suffixes: bool  # Whether some token continues a word.


@functools.lru_cache(4)
def _index(tokenizer: Tokenizer) -> _Index:
    pieces, by_run = tokenizer.pieces, collections.defaultdict(list)
    texts = list(map(fold, pieces))
    for token, text in enumerate(texts[: len(texts) - tokenizer.extended]):
        for run in text.split():
            by_run[run].append((token, text))
    flags = [_flags(text) | _UNSPELLED * (GAP in x) for text, x in zip(texts, pieces, strict=True)]
    longest = max(64, *map(len, by_run))  # An extended vocabulary has its own long words.
    has_suffixes = any(text[:1].strip() for text in texts)
    return _Index(dict(by_run), longest, np.array(flags, np.int8), has_suffixes)


def _flags(text: str) -> int:
    opens, closes = text.startswith(" "), text.endswith(" ")
    return _OPENS * opens | _CLOSES * closes | _BOUNDARY * (text == " ") | _SILENT * (not text)
