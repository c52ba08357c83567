"""Lists the families of models, and loads configs, whose model section depends on the family."""

import dataclasses
import functools
import typing
from typing import Any

from catjax.config import Config, ModelConfig, files, parse, to_dict
from catjax.config.registry import Registry
from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.models.interface import Model

#: The model classes, by the name that `family_name` gives. The annotation of each one's `config`
#: attribute names the class of its model section.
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


def load_config(config: paths.PathLike | Config, overrides: files.Overrides = ()) -> Config:
    """Returns a config with the overrides applied.

    `config` is a YAML file, the name of a config that ships with catjax, or a `Config`.
    """
    if isinstance(config, Config):
        values, where = config.to_dict(), "config"
    else:
        values, where = files.read_values(config), f"config {config}"
    return _with_typed_styles(parse_config(files.with_overrides(values, overrides), where))


def parse_config(values: Any, where: str) -> Config:
    """Validates the sections read from a file or a manifest, and returns them as a `Config`.

    `where` names their source in error messages.
    """
    given = values.get("model", {}) if isinstance(values, dict) else None
    if not isinstance(given, dict):
        raise CatjaxError(f"{where}: the model section must hold keys and their values")
    shared = _shared_defaults()
    kind = _config_class(name := family_name(shared | given))
    if given.get("coverage") is True and name != "lstm":
        raise CatjaxError(f"{where}: model: coverage needs family lstm, and no extracted_sentences")
    if given.get("salience") and not hasattr(kind, "salience"):
        raise CatjaxError(f"{where}: model.salience needs family transformer")
    if "platform" in given:
        raise CatjaxError(f"{where}: unknown key 'model.platform'; choose a device with --device")
    own = {key: value for key, value in given.items() if hasattr(kind, key) or key not in shared}
    return parse(Config, values | {"model": parse(kind, own, where, "model.")}, where)


def all_keys(config: Config) -> dict[str, Any]:
    """Returns the config's sections, with defaults for the model keys of the other families."""
    return config.to_dict() | {"model": _shared_defaults() | to_dict(config.model)}


def family_name(keys: dict[str, Any]) -> str:
    """Returns the name in `FAMILIES` for a model section.

    It is the section's `family`, with "+rewriting" if `extracted_sentences` is set, or else with
    "+pointer" for a Transformer that has a pointer or a selector.
    """

    def is_set(*names: str) -> bool:
        return any(str(keys.get(name, 0)) not in ("0", "none") for name in names)

    name = str(keys["family"])
    if is_set("extracted_sentences"):
        return f"{name}+rewriting"
    points = name == "transformer" and is_set("pointer", "selector_width")
    return f"{name}+pointer" if points else name


@functools.cache
def _shared_defaults() -> dict[str, Any]:
    """Returns the model keys that any config may have, even if its own family does not read them.

    They let a config extend one of another family.
    """
    return to_dict(_config_class("transformer+rewriting")()) | {"coverage": False}


def _config_class(name: str) -> type[ModelConfig]:
    return typing.cast(Any, FAMILIES[name]).__dataclass_fields__["config"].type


def _with_typed_styles(config: Config) -> Config:
    """Converts numbers that YAML read as text under `decode.styles`, such as "60" or 1e-1."""
    decode = config.decode
    styles = {
        style: {
            key: getattr(decode.resolve(style), key) if isinstance(value, str) else value
            for key, value in own.items()
        }
        for style, own in decode.styles.items()
    }
    return dataclasses.replace(config, decode=dataclasses.replace(decode, styles=styles))
