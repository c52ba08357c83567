"""The families of models, and loading a config, whose model section is its family's own class."""

import dataclasses
import typing
from typing import Any

from catjax.config import Config, ModelConfig, files, parse
from catjax.config.registry import Registry
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.models.interface import Model

#: By `model.family`. The type of a model's `config` attribute is the class of its config.
FAMILIES = Registry[Model](
    "model.family",
    {
        "transformer": "catjax.models.transformer.model:Transformer",
        "lstm": "catjax.models.pointer.model:PointerLstm",
        "transformer+pointer": "catjax.models.pointer.model:PointerTransformer",
        "lstm+rewriting": "catjax.models.rewriting.model:RewritingLstm",
        "transformer+rewriting": "catjax.models.rewriting.model:RewritingTransformer",
    },
)
# catjax 0.1.0 had these keys for every family, in this order. Any config may still hold them all.
_SHARED_KEYS = """width heads head_width encoder_layers decoder_layers mlp_width activation
    gated_mlp bias dropout pre_norm norm norm_epsilon embedding_norm scale_embeddings
    scale_attention scale_output rotary sinusoid_scale learned_positions relative_buckets
    relative_distance encoder_window tied_embeddings tied_output unit_norm_embeddings output_bias
    copy_attention copy_taps copy_layers family embedding_width pointer coverage selector_width
    extracted_sentences sentence_tokens dtype attention remat"""


def load_config(config: paths.PathLike | Config, overrides: files.Overrides = ()) -> Config:
    """Reads a YAML file, or a config that ships with catjax, and applies the overrides."""
    if isinstance(config, Config):
        return _with_typed_styles(
            parse_config(files.with_overrides(config.to_dict(), overrides), "config")
        )
    values = files.with_overrides(
        files.read_values(config if isinstance(config, str) else paths.path(config)), overrides
    )
    return _with_typed_styles(parse_config(values, f"config {config}"))


def parse_config(values: Any, where: str) -> Config:
    """Checks the sections of a file or a manifest. `where` starts an error's message."""
    given = values.get("model", {}) if isinstance(values, dict) else None
    if not isinstance(given, dict):
        raise CatjaxError(f"{where}: the model section must hold keys and their values")
    defaults = vars(_config_class("lstm")()) | vars(_config_class("transformer+rewriting")())
    flat = {key: given.get(key, defaults[key]) for key in _SHARED_KEYS.split()}
    kind = _config_class(name := family_name(flat))
    if flat["coverage"] is True and name != "lstm":
        raise CatjaxError(f"{where}: model: coverage needs family lstm, and no extracted_sentences")
    own = {key: value for key, value in given.items() if hasattr(kind, key) or key not in flat}
    model = parse(kind, own, where, "model.")
    return parse(Config, values | {"model": model, "flat_model": flat}, where)


def family_name(keys: dict[str, Any]) -> str:
    """Returns the name in `FAMILIES` for a model section, where some keys extend the family."""

    def is_set(*names: str) -> bool:
        return any(str(keys.get(name, 0)) not in ("0", "none") for name in names)

    name = str(keys["family"])
    if is_set("extracted_sentences"):
        return f"{name}+rewriting"
    return (
        f"{name}+pointer" if name == "transformer" and is_set("pointer", "selector_width") else name
    )


def _config_class(name: str) -> type[ModelConfig]:
    return typing.cast(Any, FAMILIES[name]).__dataclass_fields__["config"].type


def _with_typed_styles(config: Config) -> Config:
    """Makes numbers of the text, such as "60" or 1e-1, that YAML gives under `decode.styles`."""
    decode = config.decode
    styles = {
        style: {
            key: getattr(decode.resolve(style), key) if isinstance(value, str) else value
            for key, value in own.items()
        }
        for style, own in decode.styles.items()
    }
    return dataclasses.replace(config, decode=dataclasses.replace(decode, styles=styles))
