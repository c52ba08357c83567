"""The generator for a trained model, which writes by beam search."""

import functools
from collections.abc import Sequence
from typing import Any

import jax

from catjax.config import STYLES, Config, DecodeConfig, Style
from catjax.data.options import SummaryOptions
from catjax.decoding.generation import keywords
from catjax.decoding.generation.beam_search import BeamGeneration
from catjax.decoding.generation.generator import Generator
from catjax.decoding.generation.searcher import Searcher
from catjax.decoding.request import Request
from catjax.decoding.search import constraints
from catjax.decoding.search.batch import Replica, padded_length
from catjax.decoding.search.plan import Plan
from catjax.decoding.search.scheduler import worker_devices
from catjax.decoding.search.tokens import TokenProperties
from catjax.decoding.selection.ranked import SentenceSelector
from catjax.errors import CatjaxError
from catjax.models.interface import Model, Params
from catjax.models.load_cache import NO_CACHE, LoadCache
from catjax.text.tokenizers import controls
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.vocabulary import Vocabulary

_DRAFT_TOKENS = 3


class NeuralGenerator(Generator):
    """A model with its parameters, vocabulary and config. `styles` are those it was trained on."""

    uses_model = True
    #: Whether a summary has at most as many words as its passage.
    limits_length = True

    def __init__(
        self,
        module: Model,
        params: Params,
        vocabulary: Vocabulary,
        config: Config,
        styles: Sequence[Style],
        cache: LoadCache = NO_CACHE,
    ) -> None:
        self.vocabulary, self.config, self._styles = vocabulary, config, styles
        self.default_style = "bullets" if "bullets" in styles else styles[0]
        properties = cache.arrays("tokens", lambda: TokenProperties.of(vocabulary.tokenizer))
        self.model = Replica(module, params, TokenProperties(*jax.device_put(properties)), cache)
        self.searcher = Searcher(self.model, config.data.max_article_tokens)
        self.selector = SentenceSelector(vocabulary.rankers)
        self._tokenizer, self._window = vocabulary.tokenizer, config.data.max_article_tokens
        is_slow = module.config.platform == "cpu" and self.model.is_large
        self._greedy_draft = _DRAFT_TOKENS if is_slow else 0

    def validate(self, options: SummaryOptions) -> None:
        by_style = {style: self.config.decode.resolve(style, **options.search) for style in STYLES}
        self.plan(settings := by_style[self.default_style])
        controls.check(self._tokenizer, controls.ControlValues.of(settings), self._window)
        self.model.module.for_search(settings)

    def start(self, request: Request) -> BeamGeneration:
        if request.style not in self._styles:
            notice = (
                f"articles have the style '{request.style}', on which the model was not trained"
            )
            request.notices.add(notice)
        return self.generation(request)

    def generation(self, request: Request) -> BeamGeneration:
        """Encodes the request's passage and keywords."""
        return BeamGeneration(self, request)

    def truncation_notice(self, request: Request) -> str:
        if self.settings(request).chosen_words:
            return "articles were longer than the model or its sentence ranker reads"
        return f"articles were truncated to the model's {self._window} tokens"

    def settings(self, request: Request) -> DecodeConfig:
        return self.config.decode.resolve(request.style, **request.options.search)

    def uses_builtin_ranker(self, request: Request) -> bool:
        return not self.vocabulary.rankers and self.settings(request).uses_ranker

    def concurrency(self, request: Request) -> int:
        return super().concurrency(request) * len(worker_devices())

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def accepts_keywords(self, phrases: str) -> bool:
        # Too many are left to the search, which refuses the record.
        return self.count_tokens(phrases) <= keywords.MAX_POSITIONS

    def overflow(self, request: Request) -> int:
        selection = self.selector.select(request, settings := self.settings(request))
        if selection.text and not selection.truncated:  # The ranker has read all of it.
            return 0
        encoded = self.encode(request.passage.normalized, request, settings)
        beyond = max(0, len(encoded.ids) - (settings.input_tokens or self._window))
        return len(encoded.whole) - len(encoded.seen) + beyond

    def encode(self, text: str, request: Request, settings: DecodeConfig) -> EncodedArticle:
        """Tokenizes a text, with the request's style and control tokens."""
        values = controls.ControlValues.of(settings, request.record.source)
        return EncodedArticle(text, request.style, values, self._tokenizer, self.config.data)

    def plan(self, settings: DecodeConfig) -> Plan:
        """Returns the compiled settings of a search without bans or required lengths."""
        tokenizer = self._tokenizer
        forced = tokenizer.first_id is not None
        self._check_length(settings.max_length + forced + 1, f"max_length {settings.max_length}")
        # Several beams seldom all follow their drafts, which then cost more than they save.
        draft = self._greedy_draft if settings.beam == 1 else 0
        return Plan(
            tokenizer.bos_id,
            settings.beam,
            settings.max_length + forced,
            settings.n_best,
            constraints.enabled(settings),
            settings.stopping,
            tokenizer.first_id,
            tokenizer.forces_end,
            settings.length_offset,
            # Extra hypotheses replace those whose text repeats a better one.
            n_extra=settings.beam if settings.n_best > 1 else 0,
            draft=draft if settings.draft_tokens is None else settings.draft_tokens,
        )

    def score(self, request: Request, summary: str) -> float:
        settings, text = self.settings(request), request.passage.normalized
        if self.config.data.chosen_ratio:  # The model has learned from selected sentences alone.
            text = self.selector.select(request, settings).text or text
        values = controls.ControlValues(prefix=settings.prefix)
        encoded = EncodedArticle(text, request.style, values, self._tokenizer, self.config.data)
        article, target = encoded.ids, encoded.target(summary, None)
        limit = self._check_length(len(target), f"the summary of {request.record.where}")
        batch = {}
        width = padded_length(len(article), self._window)
        batch["article_BxS"], batch["article_lengths_B"] = pad([article], width)
        width = padded_length(len(target), min(limit, max(len(target), 1024)))
        batch["summary_BxT"], batch["summary_lengths_B"] = pad([target], width)
        return -float(_nll(self.model.module, self.model.params, batch))

    def _check_length(self, tokens: int, what: str) -> int:
        """Returns the most tokens that the decoder takes, and raises if `tokens` is more."""
        limit = self.config.model.max_positions
        if tokens > limit:
            raise CatjaxError(f"{what} is too long: the decoder takes {limit} tokens in all")
        return limit


@functools.partial(jax.jit, static_argnames="module")
def _nll(module: Model, params: Params, batch: Any) -> jax.Array:
    with module.matmul_precision():
        found = module.bind({"params": params}).predict(batch)
    return found.nll_BxT.sum(where=found.real_BxT)
