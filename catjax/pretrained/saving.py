"""Writes a fine-tuned pretrained model as a folder that Transformers loads."""

import json
import logging
from typing import Any

import safetensors.numpy

from catjax.errors import CatjaxError
from catjax.io import manifests, paths
from catjax.models.trained import TrainedModel
from catjax.models.transformer.config import TransformerConfig
from catjax.pretrained import hub, tensors
from catjax.pretrained.architectures import family_of
from catjax.pretrained.loading import STOPPING
from catjax.text.tokenizers.pretrained import STYLE_TOKENS, PretrainedTokenizer

log = logging.getLogger(__name__)


def save(model: TrainedModel, out: paths.Path) -> None:
    """Writes the weights, config, tokenizer and generation settings to the new folder `out`.

    The style is stored in the task's prefix, and is "bullets" if the model was trained on that.
    Raises `CatjaxError` for a model that did not start as a pretrained one.
    """
    config, tokenizer = model.config, model.vocabulary.tokenizer
    network = config.model
    if not (
        isinstance(tokenizer, PretrainedTokenizer)
        and isinstance(network, TransformerConfig)
        and (family := family_of(network))
    ):
        raise CatjaxError(
            "only a model that started from a pretrained one has Transformers' format"
        )
    layout, style = tokenizer.layout, "bullets" if "bullets" in model.styles else model.styles[0]
    decode, forced = config.decode.resolve(style), layout.first_id is not None
    if decode.chosen_words:
        log.warning(
            "Transformers has no ranker, so there the model reads the start of each article in "
            "place of its chosen sentences. To train for that, set data.chosen_ratio=0"
        )
    prefix = layout.task_prefix if decode.prefix is None else decode.prefix
    ids = {
        "decoder_start_token_id": layout.bos_id,
        "eos_token_id": layout.eos_id,
        "pad_token_id": layout.pad_id,
    }
    search = {
        "num_beams": decode.beam,
        "min_length": decode.min_length + 1 + forced,
        "max_length": decode.max_length + 1 + forced + layout.forces_end,
        "no_repeat_ngram_size": decode.no_repeat_ngram,
        "length_penalty": decode.alpha,
        "early_stopping": {value: key for key, value in STOPPING.items()}[decode.stopping],
        "forced_bos_token_id": layout.first_id,
        "forced_eos_token_id": layout.eos_id if layout.forces_end else None,
    }
    files: dict[str, dict[str, Any]] = {
        hub.CONFIG: {
            "model_type": family.model_type,
            "architectures": [family.architecture],
            "vocab_size": layout.size,
            "n_positions": config.data.max_article_tokens,
            "task_specific_params": {"summarization": {"prefix": prefix + STYLE_TOKENS[style]}},
            **family.to_config_json(network),
            **ids,
        },
        hub.GENERATION: ids | search,
        "tokenizer_config.json": {
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_input_names": ["input_ids", "attention_mask"],
            "model_max_length": config.data.max_article_tokens,
            "eos_token": tokenizer.token(layout.eos_id),
            "pad_token": tokenizer.token(layout.pad_id),
        },
    }
    with manifests.new_folder(out, "transformers") as folder:
        weights = tensors.to_tensors(family, network, model.params)
        safetensors.numpy.save_file(weights, folder / hub.WEIGHTS, {"format": "pt"})
        (folder / hub.TOKENIZER).write_text(tokenizer.definition, "utf-8")
        for name, fields in files.items():
            (folder / name).write_text(json.dumps(fields, indent=2) + "\n")
        manifests.write_manifest(folder, "transformers", {"step": model.step})
