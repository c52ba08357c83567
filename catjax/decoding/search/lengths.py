"""Constrains the beam search to a required number of sentences and words, in whole sentences.

Each beam counts its words and sentences, and a token that would exceed a limit is banned. That
alone would leave no summary, since all beams reach the limit together. So two beams are reserved:
one for the best way to close a sentence now, and one for the best hypothesis that has closed more
sentences than the top beam. If the top beam fails, the search continues from an earlier full stop.

A full stop is never forced. It costs its own log p, more if it is unlikely, and below a floor it is
banned. The counts here are based on tokens, so the decoded text is checked again afterwards.

Shapes: K beams, V vocabulary, C tokens that can close a sentence.
"""

import enum
import functools
import re
import string
from collections.abc import Iterable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from catjax.text.lengths import NEVER_LAST, Lengths
from catjax.text.sentences import abbreviations
from catjax.text.tokenizers.interface import Tokenizer

#: How many beams `LengthConstraint.reserved` fills.
RESERVED_BEAMS = 2
_NO_LIMIT = 1 << 20
# Closing a sentence costs an extra weight * max(0, -log p - free).
_FREE_CLOSE_NLL, _UNLIKELY_CLOSE_WEIGHT = 2.0, 2.0
# A model makes a single sentence as short as the first of several. So each allowed word that a
# sentence leaves unused, up to a full sentence, costs this much divided by the number of sentences.
# With a higher cost, a weak model hallucinates words.
_UNUSED_WORD_COST, _FULL_SENTENCE_WORDS = 0.35, 30
# This fraction of an equal share of `max_words` is reserved for each remaining sentence.
_RESERVED_SHARE = 0.6
# A sentence needs this many words, or half of its limit, before a reserved beam may close it.
_MIN_SENTENCE_WORDS = 6
# The cost of a bad ending, such as one inside a quotation, which makes it a last resort.
_BAD_ENDING_COST = 20.0

# T5 has pieces such as " 2013." too.
_STOP = re.compile(r"""\s*\d*["'”’)\]]*[.!?。！？।؟۔]["'”’)\]]*""")
_LAST_RUN = re.compile(r"[\w'’]*\Z")
_BASE, _MODULUS = 1_000_003, 1 << 32


class Kind(enum.IntFlag):
    """How a token affects the counts. A token can be of several kinds."""

    SPACE = enum.auto()  # It starts with white space.
    LINE_BREAK = enum.auto()
    VISIBLE = enum.auto()
    WORD = enum.auto()  # After white space it is a word, which a lone full stop or comma is not.
    LETTER = enum.auto()  # It has a letter or a digit.
    STOP = enum.auto()  # It is a full stop or the like, perhaps with a closing quote.
    PAUSE = enum.auto()  # It ends with a comma or the like, which no full stop can follow.
    QUOTE = enum.auto()  # It opens or closes a quotation.
    CLOSING_MARK = enum.auto()  # It ends with a quotation mark or a closing bracket.
    CAPITAL = enum.auto()  # It starts a word with a capital.
    EXCLAMATION = enum.auto()  # It has a "!" or "?", which may be quoted mid-sentence.
    OPENER = enum.auto()  # It is a word such as "The", which starts a sentence even after "U.S.".
    END = enum.auto()


class VocabularyTables(NamedTuple):
    """The per-token tables from which the counts are updated."""

    kinds_V: Any
    #: A token turns the hash h of the word so far into h * factor + term.
    factor_V: Any
    term_V: Any
    #: The stops, and the white space that T5 writes before one or that ends a bullet.
    closers_C: Any
    #: Whether a sentence needs a full stop. A model that is trained here may write bullets without.
    needs_stop: Any


class Count(NamedTuple):
    """One beam's word and sentence counts, and the state needed to update them."""

    words: jax.Array
    sentence_words: jax.Array
    closed: jax.Array  # How many sentences are closed.
    is_open: jax.Array  # A sentence has begun, and is not closed.
    just_closed: jax.Array  # No space has followed the stop, so "3." may yet become "3.5".
    abbreviated: jax.Array  # The beam ends with an abbreviation and its full stop.
    spaced: jax.Array  # The next visible token starts a word.
    dangling: jax.Array  # The beam ends with a word such as "the", or with a comma.
    after_closing_mark: jax.Array  # It ends with a quotation mark or a closing bracket.
    in_quote: jax.Array  # A quotation is open.
    word_hash: jax.Array
    space_log_p: jax.Array  # That of the last token if it was a bare space, and else 0.


class LengthConstraint(NamedTuple):
    """One article's length requirements as arrays, so that changing them needs no recompilation.

    All methods except `reserved` operate on a single beam.
    """

    sentences: Any  # 0 for any number.
    sentence_words: Any
    max_words: Any
    #: The cost of each allowed word that a sentence leaves unused.
    unused_cost: Any
    #: The lowest log p at which a sentence may close.
    floor: Any
    #: Whether, as a last resort, a summary may end with too few sentences or mid-sentence.
    lenient: Any
    pieces: VocabularyTables
    #: Whether to ban the tokens after which it is unclear if a sentence has ended.
    ban_ambiguous: Any = np.False_

    @classmethod
    def of(
        cls,
        lengths: Lengths,
        tokenizer: Tokenizer,
        floor: float,
        lenient: bool = False,
        caps: Lengths | None = None,
    ) -> "LengthConstraint":
        """Builds the arrays. `caps` has further word limits, with no cost for staying below."""
        sentences, each, most = lengths.sentences, lengths.sentence_words, lengths.max_words
        caps = caps or Lengths()
        return cls(
            sentences=np.int32(sentences or 0),
            sentence_words=np.int32(each or caps.sentence_words or _NO_LIMIT),
            max_words=np.int32(min(most or _NO_LIMIT, caps.max_words or _NO_LIMIT)),
            unused_cost=np.float32(
                _UNUSED_WORD_COST / sentences if sentences and (each or most) else 0
            ),
            floor=np.float32(floor),
            lenient=np.bool_(lenient),
            pieces=_pieces(tokenizer),
        )

    def start(self) -> Count:
        """Returns the counts of a beam with no tokens."""
        zero, no = jnp.int32(0), jnp.array(False)
        return Count(zero, zero, zero, no, no, no, ~no, no, no, no, jnp.uint32(0), jnp.float32(0))

    def penalize(self, count: Count, log_p_V: jax.Array) -> jax.Array:
        """Returns each next token's log p, penalized for an unlikely close, or -inf if banned."""
        kind = functools.partial(_is, self.pieces.kinds_V)
        abbreviates = self._ends_in_abbreviation(count) & ~kind(Kind.SPACE)
        closes = count.is_open & (kind(Kind.STOP) & ~abbreviates | kind(Kind.LINE_BREAK))
        is_last = count.closed + 1 == self.sentences
        is_complete = (count.closed == self.sentences) & (self.sentences > 0)
        is_full = is_complete | (self._words_left(count) <= 0)

        is_word = kind(Kind.WORD) & (count.spaced | kind(Kind.SPACE))
        banned = is_full & is_word
        banned |= is_complete & (kind(Kind.SPACE) | ~kind(Kind.VISIBLE) | ~count.just_closed)
        banned |= is_last & count.abbreviated & kind(Kind.OPENER)
        unclear = count.is_open & count.after_closing_mark & ~count.in_quote & ~count.dangling
        unclear &= is_word | kind(Kind.LETTER)
        unclear |= count.abbreviated & kind(Kind.CAPITAL) | kind(Kind.EXCLAMATION)
        banned |= self.ban_ambiguous & unclear
        banned |= closes & count.dangling & ~kind(Kind.LETTER)
        banned |= closes & kind(Kind.LINE_BREAK) & self.pieces.needs_stop
        # At the word limit, an unlikely token would only run another word into the last one.
        extends_last_word = is_full & kind(Kind.WORD)
        cost = jnp.where(extends_last_word, self._close_penalty(2 * log_p_V), 0)
        closing = self._close_penalty(log_p_V + count.space_log_p) + self._unused_penalty(count)
        return jnp.where(banned, -jnp.inf, log_p_V - jnp.where(closes, closing, cost))

    def advance(self, count: Count, token: jax.Array, log_p: jax.Array) -> Count:
        """Returns the counts after `token`, whose log p is `log_p`."""
        kind = functools.partial(_is, self.pieces.kinds_V[token])
        spaced, visible = count.spaced | kind(Kind.SPACE), kind(Kind.VISIBLE)
        is_word = spaced & kind(Kind.WORD)
        abbreviates = kind(Kind.STOP) & self._ends_in_abbreviation(count) & ~kind(Kind.SPACE)
        stops = (count.is_open | kind(Kind.LETTER)) & kind(Kind.STOP) & ~abbreviates
        breaks = count.is_open & (kind(Kind.LINE_BREAK) | count.abbreviated & kind(Kind.OPENER))
        reopens = count.just_closed & ~spaced & kind(Kind.LETTER | Kind.PAUSE)
        starts_sentence = breaks | count.just_closed & (is_word | kind(Kind.SPACE))
        word_hash = count.word_hash * self.pieces.factor_V[token] + self.pieces.term_V[token]
        is_dangling = (
            kind(Kind.PAUSE) | _hash_in(word_hash, NEVER_LAST) | abbreviates & count.dangling
        )
        return Count(
            words=count.words + is_word,
            sentence_words=jnp.where(starts_sentence, 0, count.sentence_words) + is_word,
            closed=count.closed + stops + breaks - reopens,
            is_open=(count.is_open & ~breaks | reopens | kind(Kind.LETTER)) & ~stops,
            just_closed=stops | count.just_closed & ~reopens & ~starts_sentence,
            abbreviated=jnp.where(visible, abbreviates, count.abbreviated),
            spaced=spaced & ~is_word,
            dangling=jnp.where(visible, is_dangling, count.dangling),
            after_closing_mark=jnp.where(
                visible, kind(Kind.CLOSING_MARK), count.after_closing_mark
            ),
            in_quote=count.in_quote ^ kind(Kind.QUOTE),
            word_hash=word_hash,
            space_log_p=jnp.where(kind(Kind.SPACE) & ~visible & count.is_open, log_p, 0),
        )

    def end(
        self, count: Count, log_p_V: jax.Array, is_short: jax.Array, is_stuck: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Returns what ending here adds to the beam's log p, and whether it is mid-sentence.

        After the last required sentence, that is the log p that the sentence is over,
        whether or not the model would write another. Otherwise it is the end token's.

        Args:
            count: The beam's counts.
            log_p_V: The model's own log p of the next token.
            is_short: Whether the beam is below the model's minimum length.
            is_stuck: Whether it has no allowed continuation.
        """
        kind = functools.partial(_is, self.pieces.kinds_V)
        is_last = count.closed + count.is_open == self.sentences
        follows = jnp.where(count.is_open, kind(Kind.OPENER) & count.abbreviated, kind(Kind.SPACE))
        follows |= kind(Kind.LINE_BREAK) | ~count.is_open & ~kind(Kind.VISIBLE)
        log_p = jax.nn.logsumexp(log_p_V, where=kind(Kind.END) | is_last & follows)
        log_p -= jnp.where(is_last | count.is_open, self._close_penalty(log_p), 0)
        log_p -= jnp.where(count.is_open, self._unused_penalty(count), 0)

        may_close = ~count.dangling & (count.abbreviated | ~self.pieces.needs_stop)
        # After a closed sentence, a counted word can only be the next one's opening quote.
        at_boundary = jnp.where(
            count.is_open, may_close, count.just_closed | (count.sentence_words == 0)
        )
        # The model's minimum length no longer applies once half of `max_words` is used.
        is_short &= (self.sentences == 0) & (2 * count.words < self.max_words)
        is_met = at_boundary & (is_last | (self.sentences == 0))
        may_end = is_met | self.lenient & (at_boundary | is_stuck)
        cost = _BAD_ENDING_COST * ((is_short | count.in_quote) + 2 * ~is_met + 4 * ~at_boundary)
        return jnp.where(may_end, log_p - cost, -jnp.inf), ~at_boundary

    def reserved(self, counts: Count, totals_KxV: jax.Array, leader: jax.Array) -> tuple[Any, Any]:
        """Returns the beams and the tokens of the continuations for the reserved beams.

        The first starts to close a sentence. The second is ahead of the beam `leader`, or gets
        ahead by the full stop after a bare space. A beam of -1 means that there is none.
        """
        closers_C = self.pieces.closers_C
        shortest = jnp.minimum(
            _MIN_SENTENCE_WORDS, (counts.sentence_words + self._words_left(counts)) // 2
        )
        may_close_K = counts.is_open & ~counts.dangling & (counts.sentence_words >= shortest)
        is_stop_C = _is(self.pieces.kinds_V[closers_C], Kind.STOP)
        closing_KxC = jnp.where(may_close_K[:, None], totals_KxV[:, closers_C], -jnp.inf)
        ahead_K = counts.closed > counts.closed[leader]
        best_K = jnp.argmax(totals_KxV, axis=-1)
        onward_K = jnp.where(ahead_K, totals_KxV[jnp.arange(len(best_K)), best_K], -jnp.inf)

        # Each choice is among the K x (C + 1) closers and best tokens.
        tokens = jnp.column_stack([jnp.broadcast_to(closers_C, closing_KxC.shape), best_K])
        spaced_Kx1 = counts.spaced[:, None]
        first = jnp.where(spaced_Kx1, -jnp.inf, closing_KxC), jnp.full_like(onward_K, -jnp.inf)
        second = jnp.where(spaced_Kx1 & is_stop_C, closing_KxC, -jnp.inf), onward_K
        choices = jnp.stack([jnp.column_stack(each).ravel() for each in (first, second)])
        picks = jnp.argmax(choices, axis=-1)
        beams = jnp.where(choices.max(-1) > -jnp.inf, picks // tokens.shape[1], -1)
        return beams, tokens.ravel()[picks]

    def _words_left(self, count: Count) -> jax.Array:
        """Returns how many more words the sentence that is open, or else the next one, can take."""
        later = jnp.maximum(self.sentences - count.closed - 1, 0)
        share = jnp.maximum(1, _RESERVED_SHARE * self.max_words // jnp.maximum(self.sentences, 1))
        kept = jnp.where(self.lenient, 0, later * jnp.minimum(share, self.sentence_words))
        used = jnp.where(count.just_closed, 0, count.sentence_words)
        return jnp.minimum(self.sentence_words - used, self.max_words - count.words - kept)

    def _close_penalty(self, log_p: jax.Array) -> jax.Array:
        """Returns the extra cost of closing a sentence with this log p."""
        return jnp.where(
            log_p < self.floor,
            jnp.inf,
            _UNLIKELY_CLOSE_WEIGHT * jax.nn.relu(-log_p - _FREE_CLOSE_NLL),
        )

    def _unused_penalty(self, count: Count) -> jax.Array:
        """Returns the cost of the words that the open sentence leaves unused if it closes now."""
        room = jnp.minimum(self._words_left(count), _FULL_SENTENCE_WORDS - count.sentence_words)
        return self.unused_cost * jnp.maximum(room, 0)

    def _ends_in_abbreviation(self, count: Count) -> jax.Array:
        """Returns whether a full stop right after the beam's last word is an abbreviation's."""
        return _hash_in(count.word_hash, abbreviations.ALL.union(string.ascii_lowercase))


def _is(kinds: jax.Array, kind: Kind) -> jax.Array:
    return kinds & int(kind) != 0


def _hash_in(word_hash: jax.Array, words: Iterable[str]) -> jax.Array:
    return jnp.any(word_hash == np.array(sorted(map(_hash, words)), np.uint32))


def _hash(letters: str) -> int:
    return functools.reduce(lambda h, letter: (h * _BASE + ord(letter)) % _MODULUS, letters, 0)


@functools.lru_cache(4)
def _pieces(tokenizer: Tokenizer) -> VocabularyTables:
    """Computes the kinds and the hashes from the text of the tokenizer's pieces."""
    pieces = tokenizer.pieces
    kinds = np.array(list(map(_kind, pieces)), np.int16)
    kinds[tokenizer.eos_id] = Kind.END
    runs = [match[0] for piece in pieces if (match := _LAST_RUN.search(piece.lower()))]
    factors = [
        pow(_BASE, len(run), _MODULUS) * (run == piece.lower())
        for run, piece in zip(runs, pieces, strict=True)
    ]
    needs_stop = not tokenizer.has_styles
    closers = [
        i
        for i, piece in enumerate(pieces)
        if kinds[i] & int(Kind.STOP) or piece == " " or (piece == "\n" and not needs_stop)
    ]
    return VocabularyTables(
        kinds,
        np.array(factors, np.uint32),
        np.array(list(map(_hash, runs)), np.uint32),
        np.array(closers or [tokenizer.eos_id], np.int32),
        np.bool_(needs_stop),
    )


def _kind(piece: str) -> int:
    text = piece.strip()
    tests = {
        Kind.SPACE: piece[:1].isspace(),
        Kind.LINE_BREAK: "\n" in piece,
        Kind.VISIBLE: text,
        Kind.WORD: text and text not in (".", ",", "!", "?"),
        Kind.LETTER: any(map(str.isalnum, text)),
        Kind.STOP: _STOP.fullmatch(piece),
        Kind.PAUSE: text.rstrip('"”').endswith(tuple(",;:([–—-")),
        Kind.QUOTE: len(re.findall('["“”]', text)) % 2,
        Kind.CLOSING_MARK: text.endswith(tuple('"”)')),
        Kind.CAPITAL: piece[:1] == " " and text[:1].isupper(),
        Kind.EXCLAMATION: "!" in text or "?" in text,
        Kind.OPENER: piece[:1] == " " and text in abbreviations.OPENERS,
    }
    return sum(kind.value for kind, holds in tests.items() if holds)
