"""Reads a config's values from YAML files that extend each other, and from overrides."""

import logging
import pathlib
import posixpath
from collections.abc import Mapping, Sequence
from typing import Any

from catjax.config.yaml_reader import parse_yaml
from catjax.errors import CatjaxError
from catjax.io import paths

log = logging.getLogger(__name__)

Overrides = str | Sequence[str] | Mapping[str, Any]


def read_values(name: paths.PathLike) -> dict[str, Any]:
    """Returns the values of a YAML file or a shipped config, merged over those that it extends."""
    text = name if isinstance(name, str) else str(paths.path(name))
    return _read(_find(text, paths.path("."), "config"), ())


def with_overrides(values: dict[str, Any], overrides: Overrides) -> dict[str, Any]:
    """Returns `values` changed by overrides such as ["train.steps=5"] or {"train.steps": 5}."""
    texts = [overrides] if isinstance(overrides, str) else overrides
    for key, value in texts.items() if isinstance(texts, Mapping) else map(_split, texts):
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    return values


def _split(override: str) -> tuple[str, Any]:
    """Splits "train.steps=5" into its key and its value, which is read as YAML."""
    key, equals, text = override.removeprefix("--").partition("=")
    if not equals:
        raise CatjaxError(f"'{override}' is not an override: write it as train.steps=1000")
    return key, parse_yaml(text, f"override '{override}'")


def shipped_configs() -> dict[str, pathlib.Path]:
    """Returns the file of each config that ships with catjax, by the config's name."""
    package = pathlib.Path(__file__).parents[1]
    # The folder is inside the package in a wheel, and beside it in a checkout.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def _find(name: str, folder: paths.Path, where: str) -> paths.Path:
    """Returns the file `name` in `folder`, or else the shipped config of that name."""
    file = paths.path(name) if "://" in name else folder / name
    if not paths.is_local(file):  # A bucket does not resolve "..".
        scheme, _, rest = str(file).partition("://")
        file = paths.path(f"{scheme}://{posixpath.normpath(rest)}")
    if file.exists() and not file.is_dir():
        return file
    shipped = shipped_configs()
    if found := shipped.get(name.removeprefix("configs/").removesuffix(".yaml")):
        return paths.path(found)
    raise CatjaxError(f"{where} {name}: no such file. Shipped configs: {', '.join(shipped)}")


def _read(file: paths.Path, children: tuple[paths.Path, ...]) -> dict[str, Any]:
    """Reads a config and its bases. `children` are the files that extend it, to detect a cycle."""
    if file.resolve() in children:
        raise CatjaxError(f"config {file} extends itself")
    values = parse_yaml(file.read_bytes(), f"config {file}") or {}
    if not isinstance(values, dict):
        raise CatjaxError(f"config {file}: expected the sections data, model, train and decode")
    if "extends" in values and not values["extends"]:
        log.warning("config %s: `extends` names nothing, so it starts from the defaults", file)
    values = {key: value for key, value in values.items() if value is not None}
    if base := values.pop("extends", None):
        found = _find(str(base), file.parent, f"config {file} extends")
        inherited = _read(found, (*children, file.resolve()))
        return _merge(inherited, values) if values else inherited
    return values


def _merge(base: Any, changes: Any) -> Any:
    """Merges mappings key by key. An empty mapping, like any other value, replaces."""
    if isinstance(base, dict) and isinstance(changes, dict) and changes:
        return base | {key: _merge(base.get(key), value) for key, value in changes.items()}
    return changes
