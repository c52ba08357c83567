"""Runs the first layers of a RoBERTa, or of a BART's or T5's encoder, to embed a text's tokens.

RoBERTa is BART's encoder under other names, so it is renamed and then opened as a BART.
Shapes: B texts, L tokens, D width.
"""

import collections
import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import tokenizers

from catjax.errors import CatjaxError
from catjax.io import manifests
from catjax.models import devices
from catjax.models.build import build
from catjax.models.interface import Model, Params
from catjax.models.transformer.config import TransformerConfig
from catjax.pretrained import hub, tensors, vocabularies
from catjax.pretrained.architectures import FAMILIES, Family
from catjax.text.tokenizers.interface import pad
from catjax.text.tokenizers.spec import VocabSpec

#: Each part of a name in RoBERTa with the same in BART. They are replaced in this order.
_AS_IN_BART = {
    r"^(?:model|roberta)\.": "",
    r"^encoder\.layer\.": "encoder.layers.",
    r"^embeddings\.word_embeddings": "shared",
    r"^embeddings\.position_embeddings": "encoder.embed_positions",
    r"^embeddings\.LayerNorm": "encoder.layernorm_embedding",
    r"attention\.self\.([qkv])\w+": r"self_attn.\1_proj",
    r"attention\.output\.dense": "self_attn.out_proj",
    r"attention\.output\.LayerNorm": "self_attn_layer_norm",
    r"intermediate\.dense": "fc1",
    r"output\.dense": "fc2",
    r"output\.LayerNorm": "final_layer_norm",
}
_DECODER_LAYER = re.compile(r"(?:model\.)?decoder\.(?:layers|block)")
# Texts are padded to one of these lengths or to the model's limit, each of which is compiled once.
_LENGTHS = (48, 72, 96, 144, 256, 512)
_ROWS, _ROWS_ON_ACCELERATORS = 4, 64


class Embedded(NamedTuple):
    """A text's tokens as vectors of unit length."""

    vectors_LxD: np.ndarray
    #: Marks the special tokens, for a model that has one at each end of a text.
    is_marker_L: np.ndarray
    is_empty: bool
    #: Whether the text had more tokens than the context window.
    truncated: bool


class Encoder:
    """The first `layers` layers of a model in a folder or on the hub. It computes in float32."""

    def __init__(self, model: str, layers: int) -> None:
        devices.use_persistent_cache()
        files = hub.Files(model)
        hf = manifests.read_json(files.config)
        self._kind = kind = str(hf.get("model_type"))
        if kind not in ("roberta", "bart", "t5"):
            raise CatjaxError(f"{model} is a {kind} model, and not a RoBERTa, a BART or a T5")
        family = FAMILIES.get(kind, FAMILIES["bart"])
        self._tokenizer, _ = vocabularies.read(files, family)
        self._tokenizer.no_padding()
        with files.format_errors():
            section = _roberta_config(hf) if kind == "roberta" else family.from_config_json(hf)
            config = TransformerConfig(**section, dtype="float32")
            if not 1 <= layers <= config.encoder_layers:
                raise ValueError(f"it has the layers 1 to {config.encoder_layers}, not {layers}")
            config = dataclasses.replace(config, encoder_layers=layers, decoder_layers=1)
            found = _tensors(files, family, kind == "roberta")
            params = tensors.to_params(family, config, found, encoder_only=True)
            vocab = VocabSpec(len(params["embed"]["embedding"]))
            if self._tokenizer.get_vocab_size() > vocab.size:
                raise ValueError("its tokenizer has more tokens than it has embeddings")
        self._module, self._params = build(config, vocab), jax.device_put(params)
        #: The size of the context window, including special tokens.
        self.limit: int = config.learned_positions or hf.get("n_positions", 512)
        self._tokenizer.enable_truncation(self.limit)

    def embed(self, texts: Sequence[str]) -> list[Embedded]:
        """Runs the texts in batches of one padded length, which depends on no other text."""
        # With a space before it, RoBERTa's first word has the token that it has in a sentence.
        space = " " * (self._kind == "roberta")
        encodings = self._tokenizer.encode_batch([t.strip() and space + t.strip() for t in texts])
        groups, found = collections.defaultdict(list), {}
        for number, encoding in enumerate(encodings):
            fitting = (length for length in _LENGTHS if length >= len(encoding))
            groups[min([self.limit, *fitting])].append(number)
        rows = _ROWS if self._module.config.platform == "cpu" else _ROWS_ON_ACCELERATORS
        for length, numbers in groups.items():
            for start in range(0, len(numbers), rows):
                own = np.resize(numbers[start : start + rows], rows)  # A short batch repeats.
                batch = pad([encodings[number].ids for number in own], length)
                vectors_BxLxD = np.asarray(_apply(self._module, self._params, *batch))
                for number, vectors_LxD in zip(own, vectors_BxLxD, strict=True):
                    found[number] = self._embedded(encodings[number], vectors_LxD)
        return [found[number] for number in range(len(texts))]

    def _embedded(self, encoding: tokenizers.Encoding, padded_LxD: np.ndarray) -> Embedded:
        vectors_LxD = padded_LxD[: len(encoding)]
        if not np.isfinite(vectors_LxD).all():
            raise CatjaxError("the encoder gives no finite vectors; check its weights")
        is_added_L = np.array(encoding.special_tokens_mask, bool)
        return Embedded(
            vectors_LxD / np.linalg.norm(vectors_LxD, axis=-1, keepdims=True),
            is_added_L & (self._kind != "t5"),
            bool(is_added_L.all()),
            bool(encoding.overflowing),
        )


@functools.partial(jax.jit, static_argnames="module")
def _apply(module: Model, params: Params, ids_BxL: jax.Array, lengths_B: jax.Array) -> Any:
    with module.matmul_precision():
        return module.apply({"params": params}, ids_BxL, lengths_B, False, method="run_encoder")


def _roberta_config(hf: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the model section for a RoBERTa's config.json."""
    sizes = {
        "layers": hf["num_hidden_layers"],
        "attention_heads": hf["num_attention_heads"],
        "ffn_dim": hf["intermediate_size"],
    }
    bart = {f"{side}_{key}": n for side in ("encoder", "decoder") for key, n in sizes.items()}
    bart["d_model"], bart["activation_function"] = hf["hidden_size"], hf["hidden_act"]
    # Both tables of positions start with two unused rows, which only RoBERTa's config counts.
    bart["max_position_embeddings"] = hf["max_position_embeddings"] - 2
    return FAMILIES["bart"].from_config_json(bart) | {"norm_epsilon": hf["layer_norm_eps"]}


def _tensors(files: hub.Files, family: Family, is_roberta: bool) -> tensors.Tensors:
    """Reads all tensors but the decoder's layers, under the names that `family` gives them."""
    found = files.tensors(lambda name: not _DECODER_LAYER.match(name))
    if is_roberta:
        for pattern, new in _AS_IN_BART.items():
            found = {re.sub(pattern, new, name): x for name, x in found.items()}
        # Each token of a single text also gets the first segment's embedding.
        positions = "encoder.embed_positions.weight"
        segment_D = found["embeddings.token_type_embeddings.weight"][0]
        found[positions] = found[positions].astype(np.float32) + segment_D
    return tensors.with_prefix(family, found)
