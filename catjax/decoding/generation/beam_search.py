"""Turns one request into queries for the beam search, and the search's tokens into candidates."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from catjax.decoding import formatting
from catjax.decoding.batching import Call
from catjax.decoding.generation import clause_boundaries, keywords
from catjax.decoding.generation.generator import Generation, Parts
from catjax.decoding.generation.searcher import SearchBatch, Widths
from catjax.decoding.repair.retry import Retry
from catjax.decoding.request import Request
from catjax.decoding.search.constraints.bans import Automaton
from catjax.decoding.search.lengths import RESERVED_BEAMS, LengthConstraint
from catjax.decoding.search.plan import Finished, Plan, Query, compiled_length
from catjax.decoding.selection import parts
from catjax.decoding.summary import Summary
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.errors import CatjaxError
from catjax.text.lengths import Lengths, count_words
from catjax.text.spelling import Speller
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.words import split_words

if TYPE_CHECKING:
    from catjax.decoding.generation.neural import NeuralGenerator

# An article is refused if the model's vocabulary cannot read more than this share of it.
_MAX_UNREADABLE = 0.5
# The minimum is this share of a requested length, since a summary runs on to its sentence's end.
_MIN_LENGTH_SHARE = 0.9
# To estimate the tokens that required sentences need, each is assumed to have at most this many
# words, of this many times the tokens that the article's words have.
_SENTENCE_WORDS, _TOKEN_MARGIN = 25, 1.2
# A model that must write more sentences than it would can ramble, so the first search limits each
# to this many words unless the user has set a limit.
_LONGEST_SENTENCE = 45
# An alpha above 1 rewards any token, however unlikely. It is kept only up to this many words.
_MAX_WORDS_FOR_ALPHA = 60


class BeamGeneration(Generation):
    """One request's encoded passage and keywords."""

    def __init__(self, generator: "NeuralGenerator", request: Request) -> None:
        self._generator, self.request = generator, request
        self.settings = settings = generator.settings(request)
        selection = generator.selector.select(request, settings)
        passage = request.passage.normalized
        self.encoded = encoded = generator.encode(selection.text or passage, request, settings)
        if (share := encoded.unreadable_share) > _MAX_UNREADABLE:
            raise CatjaxError(
                f"the model's vocabulary cannot read {share:.0%} of the article's text; "
                "use a model that was trained on its language"
            )
        self.n_best = settings.n_best
        self.article_truncated = encoded.truncated or selection.truncated
        self._tokenizer, self._has_hypotheses = encoded.tokenizer, False
        self._forced_tokens = int(encoded.tokenizer.first_id is not None)
        #: Whether each sentence that the model reads is meant to become one bullet.
        self._per_sentence = bool(selection.text) and request.style == "bullets"

        reads_all = request.has_automatic_keywords and settings.keyword_source == "whole"
        #: The text from which automatic keywords and the summary's spelling are taken.
        self._source = encoded.text if reads_all else encoded.seen_text
        self._keywords, rewards = keywords.for_request(
            request, settings, encoded, self._source, selection, generator.vocabulary.keywords
        )
        phrases = [keyword.phrase for keyword in self._keywords]
        self.requirements = OutputRequirements(
            request, phrases, lambda text: len(self._tokenizer.encode(text)), self._passage_words()
        )
        self.retry = Retry(self.requirements, rewards)
        self._automaton: Automaton | None = None
        #: The phrases that `_automaton` forbids.
        self._forbidden: dict[str, str] = {}

    async def divide(self) -> Parts | None:
        requests = parts.consecutive(self.request, self.encoded.seen_text, self.requirements)
        return Parts(requests, self._generator) if requests else None

    async def generate(self) -> Iterable[Summary]:
        generator, settings, ban = self._generator, self.settings, self.request.ban
        forbidden = ban.forbidden | self.retry.misspellings
        if forbidden != self._forbidden:
            self._forbidden, passage = forbidden, self.request.passage
            tokenizers = generator.vocabulary.tokenizer, self._tokenizer
            self._automaton = Automaton(forbidden, passage.normalized, *tokenizers)
        plan = self._plan()
        self._max_length = plan.max_length
        default = self._default_max_length + self._forced_tokens
        plan = dataclasses.replace(plan, max_length=compiled_length(plan.max_length, default))
        tables = bool(ban), self.requirements.enforces_lengths, bool(settings.splice_cost)
        module = generator.model.module.for_search(settings)
        search = SearchBatch(generator.searcher, module, plan, settings.batch_size, tables)
        found: Finished = await Call(search, self)
        rows = [Finished(*row) for row in zip(*found, strict=True) if np.isfinite(row[0])]
        self._has_hypotheses |= bool(rows)
        return map(self._candidate, rows)

    def failure(self) -> Summary:
        if self._has_hypotheses or self.request.ban:
            return super().failure()
        return Summary("", error="no summary has a finite score; check the weights")

    @property
    def widths(self) -> Widths:
        """The smallest padded sizes that fit the next query."""
        article = self._generator.searcher.article_width(len(self.encoded.ids))
        bans = self._automaton.width if self._automaton else 0
        return Widths(article, keywords.table_width(self._keywords), bans)

    def query(self, widths: Widths) -> Query:
        """Returns the next search's input, padded to these sizes."""
        (article,), (length,) = pad([self.encoded.ids], widths.article)
        bans = splices = None
        if self._automaton:
            bans = self._automaton.table(widths.bans, strict=self.retry.ban_retries > 0)
        if cost := self.settings.splice_cost:
            splices = clause_boundaries.tabulate(
                self.encoded.seen, self._tokenizer, cost, self._per_sentence, widths.article
            )
        return Query(
            article,
            length,
            keywords.tabulate(self._keywords, self.retry.rewards, widths.keywords),
            np.int32(self._min_length() + self._forced_tokens),
            np.float32(self._alpha()),
            bans,
            self._length_constraint() if self.requirements.enforces_lengths else None,
            splices,
            np.int32(self._max_length),
        )

    def _passage_words(self) -> int | None:
        """Returns the most words that the summary may have, which is as many as the passage."""
        if not self._generator.limits_length:
            return None
        passage = self.request.passage
        if self._tokenizer.kind == "words":  # Such a model reads and writes "don't" as two words.
            return max(1, count_words(" ".join(split_words(passage.normalized))))
        return max(1, passage.word_count)

    @property
    def _default_max_length(self) -> int:
        decode = self._generator.config.decode
        return int(decode.styles.get(self.request.style, {}).get("max_length", decode.max_length))

    def _plan(self) -> Plan:
        plan, lengths = self._generator.plan(self.settings), self.requirements.lengths
        if self.request.ban or not self.request.options.raw:
            # The decoded text is verified, so keep extra hypotheses to replace any that fail.
            plan = dataclasses.replace(plan, n_extra=plan.beam)
        if not self.requirements.enforces_lengths:
            return plan
        tokens = plan.max_length
        # The model's default maximum grows to fit the sentences. It doubles, so few are compiled.
        if lengths.sentences and self.settings.max_length == self._default_max_length:
            in_article = max(1, len(self.encoded.text.split()))
            each = min(lengths.sentence_words or _SENTENCE_WORDS, _SENTENCE_WORDS)
            words = min(lengths.sentences * each, lengths.max_words or in_article, in_article)
            while tokens < words * _TOKEN_MARGIN * len(self.encoded.whole) / in_article:
                tokens *= 2
            limit = min(2048, self._generator.config.model.max_positions - 1)
            tokens = max(plan.max_length, min(tokens, limit))
        return dataclasses.replace(
            plan,
            beam=plan.beam + RESERVED_BEAMS,
            max_length=tokens,
            # Any beam that has closed a sentence may end, so the number that have says little.
            stopping="heuristic" if plan.stopping == "early" else plan.stopping,
            n_extra=plan.beam + RESERVED_BEAMS,
            draft=self.settings.draft_tokens or 0,
        )

    def _length_constraint(self) -> LengthConstraint:
        lengths, retry = self.requirements.lengths, self.retry
        longest = _LONGEST_SENTENCE if lengths.sentences and not retry.length_retries else None
        caps = Lengths(None, longest, self.requirements.article_words)
        constraint = LengthConstraint.of(
            lengths, self._generator.vocabulary.tokenizer, *retry.length_rule, caps
        )
        return constraint._replace(ban_ambiguous=np.bool_(retry.bans_ambiguous_ends))

    def _alpha(self) -> float:
        """Returns the exponent of the length penalty."""
        sentences, each, most = dataclasses.astuple(self.requirements.limits)
        room = min(most or math.inf, (sentences or math.inf) * (each or math.inf))
        may_ramble = self.requirements.enforces_lengths and room > _MAX_WORDS_FOR_ALPHA
        return min(self.settings.alpha, 1) if may_ramble else self.settings.alpha

    def _min_length(self) -> int:
        """Returns the fewest tokens that the summary may have.

        A length token alone does not keep a beam search from ending early, so a requested number of
        words sets a minimum too. The minimum is lowered to half the article, so that a short one is
        not padded out, unless the caller set it and the article is at least that long.
        """
        settings, encoded, asked = self.settings, self.encoded, 0
        if settings.summary_words:
            per_word = len(encoded.whole) / max(1, count_words(encoded.text))
            asked = min(
                int(_MIN_LENGTH_SHARE * settings.summary_words * per_word), settings.max_length
            )
        lowered = min(max(settings.min_length, asked), len(encoded.ids) // 2)
        typed = self.request.options.search.get("min_length", 0)
        return max(typed, lowered) if typed <= len(encoded.whole) else lowered

    @functools.cached_property
    def _speller(self) -> Speller | None:
        if self._tokenizer.kind == "words":  # Such a model writes lower-case, tokenized text.
            return None
        given = () if self.request.has_automatic_keywords else self._keywords
        return Speller(self._tokenizer, self._source, [keyword.phrase.text for keyword in given])

    def _candidate(self, found: Finished) -> Summary:
        ids, is_pretrained = found.tokens_T[: found.length], self._tokenizer.kind == "pretrained"
        text = formatting.detokenize(ids.tolist(), self._tokenizer, self._speller)
        style = self.request.style
        text = formatting.lay_out(text, self._source, style, is_pretrained, self._per_sentence)
        # A vocabulary piece counts inside a longer word. The reward alone proves nothing, since an
        # unknown token can stand for other characters than the keyword's.
        pieces = [
            k.phrase.text
            for k, used in zip(self._keywords, found.used_N, strict=False)
            if used and not k.whole
        ]
        return self.requirements.assess(
            text,
            truncated=bool(found.truncated),
            tokens=len(ids) - self._forced_tokens,
            rewarded=[piece for piece in pieces if piece.casefold() in text.casefold()],
            score=float(found.score),
            article_truncated=self.article_truncated,
        )
