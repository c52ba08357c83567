"""Keeps an article's banned words and phrases out of its summary, however they are tokenized.

The banned phrases are normalized by `catjax.text.words.fold`, and compiled into a nondeterministic
finite automaton. A state is active if the summary ends with a certain prefix of a phrase, such as
" jo re" of " jo reed ". An edge is a token that leads from one state to another. Only the few
tokens that spell part of a phrase have edges, so the automaton is small enough to be an input of
the search.

Shapes: E edges, N states, V vocabulary.
"""

import collections
import functools
import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from catjax.decoding.search.constraints import PREFIX_PENALTY, SHARED_PREFIX_PENALTY, Context
from catjax.text.tokenizers.interface import GAP, Tokenizer
from catjax.text.words import fold

_START, _AT_BOUNDARY = 0, 1  # All phrases share these states. `_START` is always active.
_MIN_EDGES, _EDGES_PER_STATE = 1024, 8
_MIN_NAME_LETTERS = 3  # A spelling with fewer letters is not recognizable as the name.
# Flags for a token whose folded text starts with a word boundary, ends with one, is only a boundary
# or is empty, and for an unknown token or a single byte of a character.
_STARTS_AT_BOUNDARY, _ENDS_AT_BOUNDARY, _ONLY_BOUNDARY, _EMPTY, _UNKNOWN = 1, 2, 4, 8, 16


class BanTable(NamedTuple):
    """One article's automaton, as a `WordConstraint` whose state marks the active states."""

    source_E: Any
    token_E: Any
    target_E: Any
    cost_E: Any  # Infinite if the token completes a banned phrase and its last word.
    is_final_N: Any  # A phrase is complete, unless the next token continues its last word.
    after_boundary_N: Any  # The next state after a token of only white space or punctuation.
    flags_V: Any
    #: Whether unknown tokens and single bytes are banned too.
    strict: Any

    def start(self, context: Context) -> jax.Array:
        return jnp.arange(len(self.is_final_N)) <= _AT_BOUNDARY

    def ban(self, context: Context, state: jax.Array, scores_V: jax.Array) -> jax.Array:
        scores_V = scores_V.at[self.token_E].add(jnp.where(state[self.source_E], -self.cost_E, 0))
        flags = ~self.may_end(context, state) * (_STARTS_AT_BOUNDARY | _EMPTY)
        flags += self.strict * _UNKNOWN
        return jnp.where(self.flags_V & flags != 0, -jnp.inf, scores_V)

    def advance(self, context: Context, state: Any, token: jax.Array, is_first: jax.Array) -> Any:
        flags = self.flags_V[token]
        taken_E = state[self.source_E] & (self.token_E == token)
        new = jnp.zeros_like(state).at[jnp.where(taken_E, self.target_E, _START)].set(True)
        crosses_N = state & (flags & _ONLY_BOUNDARY != 0)
        new = new.at[jnp.where(crosses_N, self.after_boundary_N, _START)].set(True)
        new = new.at[_AT_BOUNDARY].set(flags & _ENDS_AT_BOUNDARY != 0)
        return jnp.where(flags & _EMPTY != 0, state, new)

    def may_end(self, context: Context, state: jax.Array) -> jax.Array:
        return ~jnp.any(state & self.is_final_N)


class Automaton:
    """Builds the automaton for one article's ban.

    `forbidden` is as in `Ban`. `tokenizer` is the model's, and `article_tokenizer` is the same
    with the article's extended vocabulary.
    """

    def __init__(
        self,
        forbidden: Mapping[str, str],
        article: str,
        tokenizer: Tokenizer,
        article_tokenizer: Tokenizer,
    ) -> None:
        self._index = index = _index(tokenizer)
        self._pieces = pieces = article_tokenizer.pieces
        first_extended = len(pieces) - article_tokenizer.extended
        self._extended = {i: fold(pieces[i]) for i in range(first_extended, len(pieces))}
        self._edges: list[tuple[int, int, int, float]] = []
        #: For each state, whether it is final, and the next state after a word boundary.
        self._states = [(False, _START)] * 2
        # A vocabulary of whole words cannot extend a banned word into an allowed one.
        self._prefix_penalty = PREFIX_PENALTY if index.has_suffixes else np.inf

        words = set(fold(article).split())
        non_ascii = [
            word for word in dict.fromkeys(re.findall(r"\w+", article)) if not word.isascii()
        ]
        forms = [*forbidden.values(), *(w for w in non_ascii if fold(f" {w} ") in forbidden)]
        others = [word for word in words if f" {word} " not in forbidden]
        for phrase in forbidden:
            last = phrase.split()[-1]
            self._add_phrase(phrase, [word for word in others if word != last], last in words)
        cases = (case for form in forms for case in (form, form.lower(), form.title()))
        spellings = (_byte_spellings(case, article_tokenizer) for case in dict.fromkeys(cases))
        for ids in dict.fromkeys(itertools.chain.from_iterable(spellings)):
            self._add_tokens(ids)

    @property
    def width(self) -> int:
        """The size of the edge arrays, rounded up to a power of four to limit recompilation."""
        needed = max(_MIN_EDGES, len(self._edges), _EDGES_PER_STATE * len(self._states))
        return 1 << 2 * -(-(needed - 1).bit_length() // 2)

    def table(self, width: int, strict: bool = False) -> BanTable:
        """Returns the automaton as arrays, padded to `width` edges."""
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
        """Adds a state for each prefix of the phrase, which has a space at either end.

        A beam that has begun a banned word can often only misspell it. So the search penalizes a
        prefix of the last word that none of `others`, the article's allowed words, starts with.
        """
        last, offset = len(phrase) - 1, len(self._states) - 2
        costs = dict.fromkeys(range(2, last + 1), 0.0)
        for length in costs:
            next_length = length + (phrase[length] == " ")
            at_boundary = " " in phrase[length - 1 : length + 1] and length < last
            self._states.append((length == last, offset + next_length if at_boundary else _START))
        word_start = phrase.rindex(" ", 0, last) + 1
        for length in range(word_start + 1 if is_in_article else last, last + 1):
            if not any(word.startswith(phrase[word_start:length]) for word in others):
                costs[length] = PREFIX_PENALTY if self._index.has_suffixes else 0
        costs[last] = (
            max(costs[last], SHARED_PREFIX_PENALTY) if self._index.has_suffixes else np.inf
        )

        for token, text in self._candidates(phrase):
            for before, after in _transitions(phrase, text):
                source = before + offset if before > _AT_BOUNDARY else before
                if after > last:
                    self._edges.append((source, token, _START, np.inf))
                else:
                    self._edges.append((source, token, offset + after, costs[after]))

    def _add_tokens(self, ids: Sequence[int]) -> None:
        """Adds a chain of states that bans exactly these tokens as a word."""
        source = _START if self._pieces[ids[0]].startswith(" ") else _AT_BOUNDARY
        for number, token in enumerate(ids, 1):
            is_final = number == len(ids)
            self._edges.append(
                (source, token, len(self._states), self._prefix_penalty if is_final else 0)
            )
            source = len(self._states)
            self._states.append((is_final, _START))

    def _candidates(self, phrase: str) -> list[tuple[int, str]]:
        """Returns the tokens that may spell part of the phrase, each with its folded text."""
        index, parts = self._index, set[str]()
        for word in phrase.split():
            ends = ((i, n) for i in range(len(word)) for n in range(1, index.longest + 1))
            parts.update(word[i : i + n] for i, n in ends)
        found = {token: text for part in parts for token, text in index.by_run.get(part, ())}
        found |= {i: text for i, text in self._extended.items() if parts.intersection(text.split())}
        return sorted(found.items())


def _byte_spellings(text: str, tokenizer: Tokenizer) -> Iterator[tuple[int, ...]]:
    """Yields the ways to write `text` with bytes or unknown tokens, whose pieces hide letters.

    Each also comes without those tokens, since `Speller` would restore the missing letters.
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
            if sum(map(str.isalnum, shown)) >= _MIN_NAME_LETTERS:
                yield tuple(i for i in ids if pieces[i] != GAP)


def _transitions(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    """Yields how many characters of the phrase are matched before and after a token's text."""
    suffixes = [(0, text[i:]) for i in range(len(text) - 1) if text[i] == " "]
    suffixes += [(1, text)] if text[0] != " " else []
    suffixes += [
        (n, text.lstrip() if phrase[n - 1] == " " else text) for n in range(2, len(phrase) - 1)
    ]
    for before, suffix in suffixes:
        if phrase.startswith(suffix[: len(phrase) - before], before):
            yield before, before + len(suffix)


class _Index(NamedTuple):
    """A vocabulary's folded pieces, indexed by each run of letters that they contain."""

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
    flags = [_flags(text) | _UNKNOWN * (GAP in x) for text, x in zip(texts, pieces, strict=True)]
    longest = max(64, *map(len, by_run))  # An extended vocabulary has its own long words.
    has_suffixes = any(text[:1].strip() for text in texts)
    return _Index(dict(by_run), longest, np.array(flags, np.int8), has_suffixes)


def _flags(text: str) -> int:
    flags = _STARTS_AT_BOUNDARY * text.startswith(" ") | _ENDS_AT_BOUNDARY * text.endswith(" ")
    return flags | _ONLY_BOUNDARY * (text == " ") | _EMPTY * (not text)
