"""Converts between the named tensors of Hugging Face Transformers and catjax's parameters."""

from collections.abc import Mapping

import numpy as np
from flax import traverse_util

from catjax.models.build import param_shapes
from catjax.models.interface import Params
from catjax.models.transformer.config import TransformerConfig
from catjax.pretrained.architectures import Family
from catjax.text.tokenizers.spec import VocabSpec

Tensors = Mapping[str, np.ndarray]

_OUTPUT, _OUTPUT_BIAS = "lm_head.weight", "final_logits_bias"
_UNUSED_POSITIONS = 2  # BART's table of positions starts with two rows that it never reads.
_NOISE = 0.3  # A token that starts near another is this many standard deviations away from it.


def with_prefix(family: Family, tensors: Tensors) -> Tensors:
    """Gives the tensors of a model without a head the names that they have with one."""
    bare = ("shared.", "encoder.", "decoder.")
    return {family.prefix * name.startswith(bare) + name: x for name, x in tensors.items()}


def embedding(family: Family, tensors: Tensors) -> np.ndarray:
    """Returns the embedding table. Raises ValueError if there is none, or if its copies differ."""
    tables = [tensors[name] for name in family.embeddings if name in tensors]
    if not tables:
        raise ValueError(f"there is no tensor {family.embeddings[0]}")
    if not all(np.array_equal(tables[0], table) for table in tables[1:]):
        raise ValueError("the encoder and the decoder have different embeddings")
    return tables[0]


def settings(family: Family, tensors: Tensors) -> dict[str, bool]:
    """Returns the model settings that are read from the tensors, since config.json may be wrong."""
    output = tensors.get(_OUTPUT)
    return {
        "tied_output": output is None or np.array_equal(output, embedding(family, tensors)),
        "output_bias": _OUTPUT_BIAS in tensors,
    }


def to_params(
    family: Family, config: TransformerConfig, tensors: Tensors, encoder_only: bool = False
) -> Params:
    """Returns float32 parameters. Raises ValueError if a tensor is missing or has a wrong shape."""
    table = embedding(family, tensors)
    tensors = {**tensors, family.embeddings[0]: table}
    flat = traverse_util.flatten_dict(param_shapes(config, VocabSpec(len(table))), sep="/")
    if encoder_only:
        flat = {path: x for path, x in flat.items() if path.startswith(("embed/", "encoder_"))}
    for path, name in _names(family, config, flat).items():
        if name not in tensors:
            raise ValueError(f"there is no tensor {name}")
        x = tensors[name].astype(np.float32, copy=False)
        x = x.T if path.endswith("/kernel") else x
        x = x[_UNUSED_POSITIONS:] if path.endswith("/positions") else x
        x = x.ravel() if name == _OUTPUT_BIAS else x
        if x.shape != flat[path].shape:
            raise ValueError(
                f"the shape of {name}, {tensors[name].shape}, does not fit config.json"
            )
        flat[path] = x
    return traverse_util.unflatten_dict(flat, sep="/")


def to_tensors(family: Family, config: TransformerConfig, params: Params) -> dict[str, np.ndarray]:
    """Returns the parameters under the names, and in the shapes, that Transformers loads."""
    flat, tensors = traverse_util.flatten_dict(params, sep="/"), {}
    for path, name in _names(family, config, flat).items():
        x = np.asarray(flat[path])
        x = x.T if path.endswith("/kernel") else x
        x = np.pad(x, ((_UNUSED_POSITIONS, 0), (0, 0))) if path.endswith("/positions") else x
        tensors[name] = np.ascontiguousarray(x[None] if name == _OUTPUT_BIAS else x)
    # With an untied output, Transformers may not tie the encoder's and decoder's tables either.
    if not config.tied_output:
        tensors |= dict.fromkeys(family.embeddings, tensors[family.embeddings[0]])
    return tensors


def _names(family: Family, config: TransformerConfig, flat: Mapping[str, object]) -> dict[str, str]:
    """Returns the tensor's name in Transformers for each parameter path in `flat`."""
    modules = dict(family.modules(config))
    names = {
        "embed/embedding": family.embeddings[0],
        "output_embed/embedding": _OUTPUT,
        "output_bias": _OUTPUT_BIAS,
    }

    def name(path: str) -> str:
        module, _, leaf = path.rpartition("/")
        return names.get(path) or modules[module] + (".bias" if leaf == "bias" else ".weight")

    return {path: name(path) for path in flat}


def with_new_tokens(params: Params, size: int, new: list[int], like: Mapping[int, int]) -> Params:
    """Grows the vocabulary to `size`, and gives the ids in `new` random embeddings.

    Each feature is drawn with the mean and the standard deviation that it has in the old table.
    A new id that is a key of `like` starts near the old id that is its value.
    """
    params, rng = dict(params), np.random.RandomState(0)
    for name in ("embed", "output_embed"):
        if name in params:
            old = params[name]["embedding"]
            table = np.pad(old, ((0, size - len(old)), (0, 0)))
            table[new] = rng.normal(old.mean(0), old.std(0), (len(new), old.shape[1]))
            for token, similar in like.items():
                table[token] = old[similar] + _NOISE * (table[token] - old.mean(0))
            params[name] = {"embedding": table}
    if "output_bias" in params:
        bias = params["output_bias"]
        params["output_bias"] = np.pad(bias, (0, size - len(bias)))
    return params
