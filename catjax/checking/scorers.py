"""The models that score how well a claim follows from a premise taken from the article.

A score is higher for a better supported claim, and 0 at best. The checker turns it into a
probability. Shapes: B pairs of a premise and a claim, S encoder tokens, T decoder tokens.
"""

import abc
import collections
import dataclasses
import functools
import logging
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from catjax.checking.tuned import Tuned
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.models import devices
from catjax.models.build import build, pack
from catjax.models.interface import Batch, Model, Params
from catjax.models.trained import TrainedModel
from catjax.pretrained import hub
from catjax.pretrained.loading import Pretrained, open_model
from catjax.text.tokenizers.controls import ControlValues
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import pad

log = logging.getLogger(__name__)

Pair = tuple[str, str]
_Tokens = tuple[list[int], list[int]]

#: Inputs are padded to one of these lengths, each of which is compiled once.
LENGTHS = (96, 128, 160, 192, 256, 288, 320, 352, 416, 512)
_ANSWERS = "Yes", "No"
_ROWS, _ROWS_ON_ACCELERATORS = 2, 64


class Scorer(abc.ABC):
    """A model on a device. A subclass lays a pair out as tokens, and reads the model's output."""

    #: The name under which the checker keeps its weights for such a model.
    kind: str
    #: Whether it comes from a folder that `calibrate --tune` wrote.
    is_tuned = False

    def __init__(self, trained: TrainedModel) -> None:
        config = dataclasses.replace(trained.config.model, dtype="auto")
        self._module = build(config, trained.vocabulary.spec)
        self._params = pack(self._module, trained.params, devices.fastest_dtype())
        self._tokenizer, self._data = trained.vocabulary.tokenizer, trained.config.data
        self.limit = min(LENGTHS[-1], config.max_positions)
        self.fingerprint = trained.fingerprint("auto")
        #: What `_read` needs besides the model's parameters.
        self._extra: Any = None

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Returns a score for each pair of a premise and a claim."""
        return self._run(self._read, pairs)

    @abc.abstractmethod
    def _tokens(self, premise: str, claim: str) -> _Tokens:
        """Returns the encoder's input and the decoder's target."""

    @staticmethod
    @abc.abstractmethod
    def _read(model: Any, batch: Batch, extra: Any) -> jax.Array:
        """Runs the bound model on a batch, and returns a score for each row."""

    def _run(self, read: Callable[..., jax.Array], pairs: Sequence[Pair]) -> np.ndarray:
        """Runs the pairs in batches of one padded length, which depends on no other pair."""
        tokens = [self._tokens(*pair) for pair in pairs]
        groups = collections.defaultdict(list)
        for number, (source, target) in enumerate(tokens):
            groups[self._widths(len(source), len(target))].append(number)
        rows = _ROWS if self._module.config.platform == "cpu" else _ROWS_ON_ACCELERATORS
        scores = np.zeros(len(pairs))
        for widths, numbers in groups.items():
            for start in range(0, len(numbers), rows):
                own = np.resize(numbers[start : start + rows], rows)  # A short batch repeats.
                sources, targets = zip(*(tokens[number] for number in own), strict=True)
                batch = {}
                batch["article_BxS"], batch["article_lengths_B"] = pad(sources, widths[0])
                batch["summary_BxT"], batch["summary_lengths_B"] = pad(targets, widths[1])
                scores[own] = _apply(self._module, read, self._params, batch, self._extra)
        if not np.isfinite(scores).all():
            raise CatjaxError("the checker's model gives no finite score; check its weights")
        return scores

    def _widths(self, source: int, target: int) -> tuple[int, int]:
        width = min(self.limit, next(n for n in LENGTHS if n >= source))
        return width, target

    def _truncated(self, premise: list[int], rest: list[int]) -> list[int]:
        """Returns the premise's tokens and then the rest, truncated to the context window."""
        if len(premise) + len(rest) <= self.limit:
            return premise + rest
        _warn_of_truncation(self.limit)
        rest = rest[-(self.limit // 2) :]
        return premise[: self.limit - len(rest)] + rest


class QuestionScorer(Scorer):
    """Takes log p("Yes"), against "No", from an instruction-tuned model such as Flan-T5."""

    kind = "question"

    def __init__(self, trained: TrainedModel, source: Tuned) -> None:
        super().__init__(trained)
        #: The base model and the adapters that `trained` was made from.
        self.source, self.is_tuned = source, bool(source.adapters)
        self._extra = np.array([self._tokenizer.encode(word)[0] for word in _ANSWERS])

    def answers(self) -> bool:
        """Returns whether the model answers with "Yes" or "No" at all, as a summarizer does not."""
        return bool(self._run(_answer_mass, [("The shop opened.", "The shop is open.")])[0] > 0.3)

    def with_answer(self, premise: str, claim: str, supported: bool) -> _Tokens:
        """Returns the tokens of the question and of its right answer, for tuning."""
        return self._tokens(premise, claim)[0], [self._extra[0 if supported else 1]]

    def _tokens(self, premise: str, claim: str) -> _Tokens:
        encode, end = self._tokenizer.encode, self._tokenizer.eos_id
        question = encode(f'Question: Does this imply that "{claim}"? Yes or No?')
        return self._truncated(encode(premise), [*question, end]), [end]

    @staticmethod
    def _read(model: Any, batch: Batch, answers: jax.Array) -> jax.Array:
        return jax.nn.log_softmax(model.read(batch, False).logits[:, 0, answers])[:, 0]


class EntailmentScorer(Scorer):
    """Takes log p(entailment) from a BART that was tuned on natural language inference."""

    kind = "entailment"

    def __init__(self, pretrained: Pretrained, name: str) -> None:
        head, classes = pretrained.head()
        if "entailment" not in classes:
            raise CatjaxError(f"--checker {name} has the classes {classes}, and no 'entailment'")
        super().__init__(pretrained.load())
        self._extra = head, classes.index("entailment")

    def _tokens(self, premise: str, claim: str) -> _Tokens:
        tokenizer, end = self._tokenizer, self._tokenizer.eos_id
        first = [*tokenizer.marker_ids, *tokenizer.encode(premise)]
        ids = self._truncated(first, [end, end, *tokenizer.encode(claim), end])
        return ids, ids  # The decoder reads the same pair as the encoder.

    def _widths(self, source: int, target: int) -> tuple[int, int]:
        width, _ = super()._widths(source, target)
        return width, width

    @staticmethod
    def _read(model: Any, batch: Batch, extra: Any) -> jax.Array:
        head, entailment = extra
        x_BxTxD, last_B = model.read(batch, False).features, batch["summary_lengths_B"] - 1
        logits = head.logits(x_BxTxD[jnp.arange(len(last_B)), last_B])
        return jax.nn.log_softmax(logits)[:, entailment]


class LikelihoodScorer(Scorer):
    """Takes a summarizer's mean log-probability of the claim's tokens, given the premise."""

    kind = "likelihood"

    def _tokens(self, premise: str, claim: str) -> _Tokens:
        encoded = EncodedArticle(premise, "bullets", ControlValues(), self._tokenizer, self._data)
        if encoded.truncated:
            _warn_of_truncation(self._data.max_article_tokens)
        # The end token is left out, since a summary may continue after any of its sentences.
        target = encoded.target(claim, None)[:-1] or [self._tokenizer.eos_id]
        return self._truncated(encoded.ids[:-1], encoded.ids[-1:]), self._truncated(target, [])

    def _widths(self, source: int, target: int) -> tuple[int, int]:
        width, _ = super()._widths(source, target)
        return width, min(self.limit, 40 if target <= 40 else -(-target // 128) * 128)

    @staticmethod
    def _read(model: Any, batch: Batch, extra: None) -> jax.Array:
        found = model.predict(batch)
        return -found.nll_BxT.mean(-1, where=found.real_BxT)


def open_scorer(name: str) -> Scorer:
    """Opens a model by its folder or hub name, as the kind of scorer that suits it."""
    devices.use_persistent_cache()
    if Tuned.is_in(paths.path(name)):
        return QuestionScorer((tuned := Tuned.load(paths.path(name))).load_merged(), tuned)
    if not hub.is_pretrained(name):
        return LikelihoodScorer(open_model(name))
    pretrained = Pretrained(name, or_classifier=True)
    if pretrained.is_classifier:
        return EntailmentScorer(pretrained, name)
    trained = pretrained.load()
    # Its files do not distinguish Flan-T5 from a T5 that summarizes, so test it with a question.
    if (
        not trained.vocabulary.tokenizer.marker_ids
        and (scorer := QuestionScorer(trained, Tuned(_pinned(name, trained.revision)))).answers()
    ):
        return scorer
    return LikelihoodScorer(trained)


def _pinned(name: str, commit: str | None) -> str:
    """Returns a name that gives the same model later, and from any working folder."""
    if commit:
        return f"{name.partition('@')[0]}@{commit}"
    return str(paths.absolute(paths.path(name)))


@functools.partial(jax.jit, static_argnames=("module", "read"))
def _apply(module: Model, read: Any, params: Params, batch: Batch, extra: Any) -> jax.Array:
    with module.matmul_precision():
        return read(module.bind({"params": params}), batch, extra)


def _answer_mass(model: Any, batch: Batch, answers: jax.Array) -> jax.Array:
    return jax.nn.softmax(model.read(batch, False).logits[:, 0])[:, answers].sum(-1)


@functools.cache
def _warn_of_truncation(limit: int) -> None:
    log.warning("the checker's model read only %d tokens of a sentence and its evidence", limit)
