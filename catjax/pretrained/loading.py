"""Opens a model that Transformers saved."""

import dataclasses
import functools
import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError
from catjax.io import manifests
from catjax.models import exported
from catjax.models.families import load_config, parse_config
from catjax.models.trained import TrainedModel
from catjax.models.transformer.config import TransformerConfig
from catjax.pretrained import classifier, hub, tensors, vocabularies
from catjax.pretrained.architectures import FAMILIES
from catjax.text.tfidf import KeywordPicker
from catjax.text.tokenizers.pretrained import STYLE_TOKENS, Layout, PretrainedTokenizer
from catjax.text.tokenizers.vocabulary import Vocabulary

log = logging.getLogger(__name__)

#: The value of `decode.stopping` for each value of Transformers' `early_stopping`.
STOPPING = {True: "early", False: "heuristic", "never": "exact"}
# The default β for automatic keywords is the paper's. A pretrained model needs a much higher reward
# to generate a user's keywords; that value was tuned on validation articles.
_KEYWORD_REWARDS = {"beta": 1.0, "given_beta": 24.0}
# For a checkpoint that has no settings of its own. These are the ones published with T5.
_DEFAULT_SEARCH = {
    "num_beams": 4,
    "length_penalty": 2.0,
    "min_length": 30,
    "max_length": 200,
    "no_repeat_ngram_size": 3,
    "early_stopping": True,
}
_OLD_T5 = "T5WithLMHeadModel"  # T5's class in early versions of Transformers.
# Generation settings that catjax's search lacks, with the values that switch them off.
_NOT_APPLIED = {
    "do_sample": False,
    "repetition_penalty": 1,
    "encoder_no_repeat_ngram_size": 0,
    "num_beam_groups": 1,
    "bad_words_ids": None,
    "suppress_tokens": None,
}


class Pretrained:
    """A pretrained model in a folder or on the hub.

    The weights are fetched only by `load`, so an unsupported model is refused without them. With
    `or_classifier`, a BART that classifies pairs of texts is accepted too.
    """

    def __init__(self, model: str, or_classifier: bool = False, mapped: bool = False) -> None:
        self._model, self._files = model, hub.Files(model, mapped)
        self._config = manifests.read_json(self._files.config)
        kind = str(self._config.get("model_type"))
        (architecture, *_) = self._config.get("architectures") or [None]
        self.is_classifier = or_classifier and architecture == classifier.ARCHITECTURE
        if not (family := FAMILIES.get(kind)) or not (
            self.is_classifier
            or architecture in (None, family.architecture, family.base_architecture, _OLD_T5)
        ):
            supported = ", ".join(each.architecture for each in FAMILIES.values())
            raise CatjaxError(
                f"{model} has the architecture {architecture or kind}; catjax runs {supported}"
            )
        self._family, self._is_base = family, architecture == family.base_architecture
        generation = self._files.find(hub.GENERATION)
        general = manifests.read_json(generation) if generation else {}
        self._parsed, self._definition = vocabularies.read(self._files, family)
        self._task = (self._config.get("task_specific_params") or {}).get("summarization", {})
        self._settings = {
            key: value
            for source in (self._config, general, self._task)
            for key, value in source.items()
            if value is not None
        }

    @functools.cached_property
    def tokenizer(self) -> PretrainedTokenizer:
        """The model's tokenizer, with its special ids and its prefix for summarization."""
        settings, prefix = self._settings, self._task.get("prefix") or ""
        for token in STYLE_TOKENS.values():
            prefix = prefix.removesuffix(token)
        with self._files.format_errors():
            # Distilled BARTs still have the older name for a forced first token.
            forces_start = settings.get("force_bos_token_to_be_generated") or None
            layout = Layout(
                size=int(settings["vocab_size"]),
                bos_id=int(self._family.start_id(settings, self._parsed)),
                eos_id=np.asarray(settings["eos_token_id"]).item(),
                pad_id=int(settings["pad_token_id"]),
                task_prefix=prefix,
                first_id=settings.get(
                    "forced_bos_token_id", forces_start and settings["bos_token_id"]
                ),
                forces_end="forced_eos_token_id" in settings,
            )
            return PretrainedTokenizer.of(self._definition, layout, self._parsed)

    def load(self) -> TrainedModel:
        """Reads the weights, and returns the model with its generation settings as the defaults."""
        tokenizer, family = self.tokenizer, self._family
        with self._files.format_errors():
            model = family.from_config_json(self._config)
            sections = {
                "data": {
                    "max_article_tokens": family.article_limit(self._config),
                    "max_summary_tokens": 2,
                },
                "decode": _decode_section(self._settings, tokenizer),
            }
            found = tensors.with_prefix(family, self._files.tensors())
            sections["model"] = model | tensors.settings(family, found)
            config = parse_config(sections, self._model)
            assert isinstance(config.model, TransformerConfig)
            params = tensors.to_params(family, config.model, found)
            if len(params["embed"]["embedding"]) != tokenizer.layout.size:
                raise ValueError("the number of its embeddings does not fit config.json")
        if ignored := [
            key for key, off in _NOT_APPLIED.items() if self._settings.get(key, off) != off
        ]:
            log.warning("%s: the search does not apply %s", self._model, ", ".join(ignored))
        if self._is_base:
            log.warning(
                "%s is a bare model, which may only repeat its input until fine-tuned", self._model
            )
        vocabulary = Vocabulary(tokenizer, KeywordPicker.from_ranks(tokenizer))
        styles: Sequence[Style] = STYLES if tokenizer.has_styles else ["bullets"]
        return TrainedModel(config, vocabulary, styles, 0, params, revision=self._files.commit)

    def load_summarizer(self) -> TrainedModel:
        """Works like `load`, but adds defaults if the checkpoint has no summarization settings.

        Without them, it would be decoded greedily, with no instruction and no n-gram blocking.
        """
        model = self.load()
        if self._task or self._settings.keys() & {*_DEFAULT_SEARCH, "max_new_tokens"}:
            return model
        longest = min(_DEFAULT_SEARCH["max_length"], model.config.model.max_positions)
        search = _DEFAULT_SEARCH | {"max_length": longest}
        decode = _decode_section(search, self.tokenizer) | {"prefix": self._family.instruction}
        return dataclasses.replace(model, config=load_config(model.config, {"decode": decode}))

    def head(self) -> tuple[classifier.Head, list[str]]:
        """Reads a classifier's head, and returns it with the names of its classes in lower case."""
        with self._files.format_errors():
            head = classifier.Head.of(self._files.tensors(lambda name: name.startswith("classif")))
            names = self._config["id2label"]
            return head, [str(names[str(i)]).lower() for i in range(len(head.output_C))]


def _decode_section(settings: Mapping[str, Any], tokenizer: PretrainedTokenizer) -> dict[str, Any]:
    """Returns a config's decode section for Transformers' generation settings.

    The lengths in Transformers count the start token and any forced ones, and catjax's do not.
    """
    forced = tokenizer.first_id is not None
    longest = settings.get("max_new_tokens", settings.get("max_length", 129) - 1)
    shortest = settings.get("min_new_tokens", settings.get("min_length", 0) - 1)
    longest -= forced + tokenizer.forces_end
    return _KEYWORD_REWARDS | {
        "beam": settings.get("num_beams", 1),
        "alpha": settings.get("length_penalty", 1),
        "min_length": min(max(shortest - forced, 0), longest),
        "max_length": longest,
        "no_repeat_ngram": settings.get("no_repeat_ngram_size", 0),
        "ngram_unit": "tokens",
        "stopping": STOPPING.get(settings.get("early_stopping", False)),
    }


def for_training(model: TrainedModel) -> TrainedModel:
    """Adds to a pretrained model the tokens that training needs, such as those of the styles.

    A model that has them already, or that is not pretrained, is returned as it is.
    """
    old = model.vocabulary.tokenizer
    if not isinstance(old, PretrainedTokenizer) or old.has_styles:
        return model
    new = old.for_training()
    added = [i for i in range(new.layout.size) if new.token(i) != old.token(i)]
    # The embedding of a new line break is initialized from PEGASUS's own token for one, or else
    # from the full stop, so that even a short run learns to end its bullets.
    similar = old.pieces.index("\n") if "\n" in old.pieces else old.encode("a.")[-1]
    like = {i: similar for i in added if new.token(i) == "\n"}
    return dataclasses.replace(
        model,
        vocabulary=Vocabulary(new, KeywordPicker.from_ranks(new)),
        styles=[],
        params=tensors.with_new_tokens(model.params, new.layout.size, added, like),
    )


def open_model(model: str, mapped: bool = False) -> TrainedModel:
    """Opens an exported model's folder, or a pretrained model by its folder or hub name.

    With `mapped`, a hub model's weights are read from disk only when they are used.
    """
    if hub.is_pretrained(model):
        return Pretrained(model, mapped=mapped).load_summarizer()
    return exported.load(exported.folder_of(model))
