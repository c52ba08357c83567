"""Translates between catjax's Transformer and the summarizers of Hugging Face Transformers.

`hf` is a config.json or the generation settings, in the format of Transformers.
"""

import abc
import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

import tokenizers

from catjax.config import RUNTIME_KEYS
from catjax.models.transformer.config import TransformerConfig

_ACTIVATIONS = {"relu": "relu", "gelu": "exact_gelu", "gelu_new": "gelu"}
_HF_ACTIVATIONS = {value: key for key, value in _ACTIVATIONS.items()}
_SIDES = ("encoder", "decoder")


class Family(abc.ABC):
    """An architecture of Transformers that is a configuration of catjax's Transformer."""

    #: The `model_type` and the entry of `architectures` in its config.json.
    model_type: str
    architecture: str
    #: The names under which a file may hold the one embedding table.
    embeddings: tuple[str, ...]
    #: What the name of each layer's tensors starts with. A model saved without a head lacks it.
    prefix = ""
    #: The instruction for a checkpoint that has no summarization settings, if it needs one.
    instruction: str | None = None
    #: The files from which its tokenizer can be built if there is no tokenizer.json.
    tokenizer_files: tuple[str, ...] = ("spiece.model",)
    #: Special tokens that a SentencePiece model lacks, as (name, score), and the id of the first.
    #: With None they come after all other tokens.
    reserved_tokens: tuple[tuple[str, float], ...] = ()
    reserved_from: int | None = None
    #: The token that its training summaries had in place of a line break, if any.
    line_break: str | None = None

    @property
    def base_architecture(self) -> str:
        """The name of the same network without its output layer, which is then the embedding."""
        return self.architecture.replace("ForConditionalGeneration", "Model")

    def article_limit(self, hf: Mapping[str, Any]) -> int:
        """Returns the size of the model's context window, in tokens."""
        return hf.get("n_positions", 512)

    def start_id(self, hf: Mapping[str, Any], tokenizer: tokenizers.Tokenizer) -> int:
        """Returns the id of the decoder's first input, given the generation settings."""
        return hf["decoder_start_token_id"]

    @abc.abstractmethod
    def from_config_json(self, hf: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the model section for a config.json, except what `tensors.settings` decides."""

    @abc.abstractmethod
    def to_config_json(self, config: TransformerConfig) -> dict[str, Any]:
        """Returns the fields of config.json that describe the network."""

    @abc.abstractmethod
    def modules(self, config: TransformerConfig) -> Iterator[tuple[str, str]]:
        """Yields each module's path in catjax's parameters, with its name in Transformers.

        It may also yield modules that the model lacks, such as cross-attention in the encoder.
        """


class Bart(Family):
    """BART, which has post-norm layers, learned positions and a norm on its embeddings."""

    model_type, architecture = "bart", "BartForConditionalGeneration"
    embeddings = tuple(
        f"model.{name}.weight" for name in ("shared", *(f"{side}.embed_tokens" for side in _SIDES))
    )
    prefix = "model."
    tokenizer_files: tuple[str, ...] = ("vocab.json", "merges.txt")

    def article_limit(self, hf: Mapping[str, Any]) -> int:
        return hf["max_position_embeddings"]

    def from_config_json(self, hf: Mapping[str, Any]) -> dict[str, Any]:
        for key in ("attention_heads", "ffn_dim"):
            if hf[f"encoder_{key}"] != hf[f"decoder_{key}"]:
                raise ValueError(f"encoder_{key} and decoder_{key} differ")
        return {
            "width": hf["d_model"],
            "heads": hf["encoder_attention_heads"],
            "encoder_layers": hf["encoder_layers"],
            "decoder_layers": hf["decoder_layers"],
            "mlp_width": hf["encoder_ffn_dim"],
            "activation": _activation(hf.get("activation_function", "gelu")),
            "norm_epsilon": 1e-5,
            "embedding_norm": True,
            "scale_embeddings": hf.get("scale_embedding", False),
            "sinusoid_scale": 0,
            "learned_positions": hf["max_position_embeddings"],
        }

    def to_config_json(self, config: TransformerConfig) -> dict[str, Any]:
        return {
            "d_model": config.width,
            **{f"{side}_attention_heads": config.heads for side in _SIDES},
            **{f"{side}_ffn_dim": config.mlp_width for side in _SIDES},
            "encoder_layers": config.encoder_layers,
            "decoder_layers": config.decoder_layers,
            "activation_function": _HF_ACTIVATIONS[config.activation],
            "scale_embedding": config.scale_embeddings,
            "max_position_embeddings": config.learned_positions,
            "tie_word_embeddings": config.tied_output,
        }

    def modules(self, config: TransformerConfig) -> Iterator[tuple[str, str]]:
        for side in _SIDES:
            yield f"{side}_entrance", f"model.{side}.embed_positions"
            yield f"{side}_entrance/norm", f"model.{side}.layernorm_embedding"
            yield f"{side}_norm", f"model.{side}.layer_norm"
            for i in range(getattr(config, f"{side}_layers")):
                path, hf_path = f"{side}_{i}", f"model.{side}.layers.{i}"
                for branch, name in (("attention", "self_attn"), ("cross", "encoder_attn")):
                    yield f"{path}/around_{branch}/norm", f"{hf_path}.{name}_layer_norm"
                    yield f"{path}/{branch}/out", f"{hf_path}.{name}.out_proj"
                    for part in ("query", "key", "value"):
                        yield f"{path}/{branch}/{part}", f"{hf_path}.{name}.{part[0]}_proj"
                yield f"{path}/around_mlp/norm", f"{hf_path}.final_layer_norm"
                yield f"{path}/mlp/up", f"{hf_path}.fc1"
                yield f"{path}/mlp/down", f"{hf_path}.fc2"


class MBart(Bart):
    """mBART, which is BART with pre-norm layers."""

    model_type, architecture = "mbart", "MBartForConditionalGeneration"
    tokenizer_files = ()

    def start_id(self, hf: Mapping[str, Any], tokenizer: tokenizers.Tokenizer) -> int:
        """The default is the language token with which the tokenizer ends an article."""
        return hf.get("decoder_start_token_id", tokenizer.encode("").ids[-1])

    def from_config_json(self, hf: Mapping[str, Any]) -> dict[str, Any]:
        return super().from_config_json(hf) | {"pre_norm": True}


class Pegasus(Bart):
    """PEGASUS, which has BART's names, pre-norm layers, sinusoids and no norm on its embeddings."""

    model_type, architecture = "pegasus", "PegasusForConditionalGeneration"
    tokenizer_files, line_break, reserved_from = Family.tokenizer_files, "<n>", 2
    reserved_tokens = tuple(
        (name, -100.0) for name in ("<mask_1>", "<mask_2>", *(f"<unk_{i}>" for i in range(2, 103)))
    )

    def article_limit(self, hf: Mapping[str, Any]) -> int:
        return hf.get("n_positions") or super().article_limit(hf)

    def from_config_json(self, hf: Mapping[str, Any]) -> dict[str, Any]:
        own = {"pre_norm": True, "embedding_norm": False, "sinusoid_scale": 1}
        return super().from_config_json(hf) | own | {"learned_positions": 0}

    def to_config_json(self, config: TransformerConfig) -> dict[str, Any]:
        return super().to_config_json(config) | {"max_position_embeddings": config.max_positions}


class T5(Family):
    """T5, which has pre-norm layers with RMSNorm, relative position biases and no dense biases."""

    model_type, architecture = "t5", "T5ForConditionalGeneration"
    instruction: str | None = "summarize: "
    reserved_tokens = tuple((f"<extra_id_{i}>", 0.0) for i in reversed(range(100)))
    embeddings = tuple(
        f"{name}.weight" for name in ("shared", *(f"{side}.embed_tokens" for side in _SIDES))
    )

    def from_config_json(self, hf: Mapping[str, Any]) -> dict[str, Any]:
        mlp = hf.get("feed_forward_proj", "relu")
        activation = "gelu_new" if mlp == "gated-gelu" else mlp.removeprefix("gated-")
        scaled = hf.get("scale_decoder_outputs", hf.get("tie_word_embeddings", True))
        return {
            "width": hf["d_model"],
            "heads": hf["num_heads"],
            "head_width": hf["d_kv"],
            "encoder_layers": hf["num_layers"],
            "decoder_layers": hf.get("num_decoder_layers") or hf["num_layers"],
            "mlp_width": hf["d_ff"],
            "activation": _activation(activation),
            "gated_mlp": mlp.startswith("gated-"),
            "bias": False,
            "pre_norm": True,
            "norm": "rms",
            "norm_epsilon": hf.get("layer_norm_epsilon", 1e-6),
            "scale_embeddings": False,
            "scale_attention": False,
            "scale_output": scaled,
            "sinusoid_scale": 0,
            "relative_buckets": hf.get("relative_attention_num_buckets", 32),
            "relative_distance": hf.get("relative_attention_max_distance", 128),
        }

    def to_config_json(self, config: TransformerConfig) -> dict[str, Any]:
        mlp = "gated-" * config.gated_mlp + _HF_ACTIVATIONS[config.activation]
        return {
            "d_model": config.width,
            "num_heads": config.heads,
            "d_kv": config.width_per_head,
            "num_layers": config.encoder_layers,
            "num_decoder_layers": config.decoder_layers,
            "d_ff": config.mlp_width,
            "feed_forward_proj": mlp.replace("gated-gelu_new", "gated-gelu"),
            "layer_norm_epsilon": config.norm_epsilon,
            # Transformers scales T5's output exactly when this is true.
            "tie_word_embeddings": config.scale_output,
            "relative_attention_num_buckets": config.relative_buckets,
            "relative_attention_max_distance": config.relative_distance,
        }

    def modules(self, config: TransformerConfig) -> Iterator[tuple[str, str]]:
        for side in _SIDES:
            yield f"{side}_norm", f"{side}.final_layer_norm"
            yield f"{side}_bias", f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias"
            for i in range(getattr(config, f"{side}_layers")):
                path, hf_path = f"{side}_{i}", f"{side}.block.{i}.layer"
                for n, branch, name in ((0, "attention", "Self"), (1, "cross", "EncDec")):
                    yield f"{path}/around_{branch}/norm", f"{hf_path}.{n}.layer_norm"
                    for part in ("query", "key", "value", "out"):
                        yield f"{path}/{branch}/{part}", f"{hf_path}.{n}.{name}Attention.{part[0]}"
                hf_path += ".1" if side == "encoder" else ".2"
                yield f"{path}/around_mlp/norm", f"{hf_path}.layer_norm"
                yield f"{path}/mlp/gate", f"{hf_path}.DenseReluDense.wi_0"
                yield f"{path}/mlp/up", f"{hf_path}.DenseReluDense.wi" + "_1" * config.gated_mlp
                yield f"{path}/mlp/down", f"{hf_path}.DenseReluDense.wo"


class MT5(T5):
    """mT5, which is a T5 with gated layers. Whatever its config says, its output is unscaled."""

    model_type, architecture = "mt5", "MT5ForConditionalGeneration"
    instruction = None  # Its pretraining had no supervised tasks.
    reserved_tokens = ()  # Its SentencePiece model has the sentinel tokens.

    def from_config_json(self, hf: Mapping[str, Any]) -> dict[str, Any]:
        own = {"feed_forward_proj": "gated-gelu", **hf, "scale_decoder_outputs": False}
        return super().from_config_json(own)


#: T5 comes before mT5, so a fine-tuned mT5 is saved as the T5 that computes the same.
FAMILIES: dict[str, Family] = {
    family.model_type: family for family in (Bart(), MBart(), Pegasus(), T5(), MT5())
}


def family_of(config: TransformerConfig) -> Family | None:
    """Returns the family whose config.json can describe this model, or None."""
    for family in FAMILIES.values():
        same = TransformerConfig(**family.from_config_json(family.to_config_json(config)))
        free = (*RUNTIME_KEYS, "tied_output", "output_bias")
        if dataclasses.replace(same, **{key: getattr(config, key) for key in free}) == config:
            return family
    return None


def _activation(name: str) -> str:
    if name not in _ACTIVATIONS:
        raise ValueError(f"the activation '{name}' is not supported")
    return _ACTIVATIONS[name]
