"""Frozen settings, loaded from YAML with command-line overrides. docs/configs.md lists the keys."""

import dataclasses
import difflib
import functools
import logging
import pathlib
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, TypeVar

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from catjax import storage
from catjax.config_yaml import parse_yaml
from catjax.errors import CatjaxError

log = logging.getLogger(__name__)

Style = Literal["long", "bullets"]
STYLES: tuple[Style, ...] = typing.get_args(Style)
Control = Literal["length", "source", "entity"]
Stopping = Literal["exact", "early", "heuristic"]

Rate = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Beam = Annotated[int, Field(ge=1, le=256)]
Length = Annotated[int, Field(ge=2, le=16_384)]


#: The keys of the model section that may change while the weights stay.
HOW_TO_COMPUTE = ("dropout", "dtype", "attention", "remat")
_READ_BY_LSTM = (
    "family",
    "width",
    "embedding_width",
    "pointer",
    "coverage",
    "selector_width",
    "extracted_sentences",
)


class _Section:
    __pydantic_config__ = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class DataConfig(_Section):
    """What `prepare` does."""

    vocabulary: Literal["bpe", "words"] = "bpe"
    vocab_size: Annotated[int, Field(ge=300, le=1_000_000)] = 10_000
    max_article_tokens: Length = 400
    max_summary_tokens: Length = 100
    tokenizer_articles: PositiveInt = 50_000
    keyword_articles: PositiveInt = 100_000
    validation_size: PositiveInt = 2_000
    test_size: NonNegativeInt = 2_000
    lowercased_copies: dict[Style, Annotated[float, Field(ge=0, le=1)]] = field(
        default_factory=dict
    )
    controls: tuple[Control, ...] = ()
    sentence_lines: bool = False
    shard_size: PositiveInt = 10_000
    seed: Seed = 0


@dataclass(frozen=True)
class ModelConfig(_Section):
    """The network. The defaults are the paper's Transformer."""

    width: PositiveInt = 512
    heads: PositiveInt = 8
    head_width: PositiveInt | None = None
    encoder_layers: PositiveInt = 5
    decoder_layers: PositiveInt = 5
    mlp_width: PositiveInt = 2048
    activation: Literal["relu", "gelu", "exact_gelu"] = "relu"
    gated_mlp: bool = False
    bias: bool = True
    dropout: Rate = 0.1
    pre_norm: bool = False
    norm: Literal["layer", "rms"] = "layer"
    norm_epsilon: PositiveFloat = 1e-6
    embedding_norm: bool = False
    scale_embeddings: bool = True
    scale_attention: bool = True
    scale_output: bool = False
    rotary: bool = False
    sinusoid_scale: NonNegativeFloat = 1.0
    learned_positions: NonNegativeInt = 0
    relative_buckets: NonNegativeInt = 0
    relative_distance: Length = 128
    encoder_window: NonNegativeInt = 0
    tied_embeddings: bool = True
    tied_output: bool = True
    unit_norm_embeddings: bool = False
    output_bias: bool = False
    copy_attention: bool = False
    copy_taps: NonNegativeInt = 0
    copy_layers: PositiveInt = 1
    family: Literal["transformer", "lstm"] = "transformer"
    embedding_width: PositiveInt = 128
    pointer: Literal["none", "only", "mixed"] = "none"
    coverage: bool = False
    selector_width: NonNegativeInt = 0
    extracted_sentences: Annotated[int, Field(ge=0, le=10)] = 0
    sentence_tokens: Length = 50
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    attention: Literal["auto", "xla", "cudnn"] = "auto"
    remat: bool = False

    def __post_init__(self) -> None:
        if self.coverage and (self.family != "lstm" or self.extracted_sentences):
            raise ValueError("coverage needs family lstm, and no extracted_sentences")
        if self.selector_width and self.pointer != "mixed":
            raise ValueError("selector_width needs pointer mixed")
        if self.family == "lstm":
            return
        if self.width % (2 * self.heads) and not self.head_width:
            raise ValueError(f"width {self.width} must be a multiple of twice heads ({self.heads})")
        if self.width % 2 or self.width_per_head % 2:
            raise ValueError("width and head_width must be even")
        if self.width_per_head * self.heads != self.width and self.copy_attention:
            raise ValueError("copy_attention needs heads times head_width to equal width")
        if self.relative_buckets and not 4 <= self.relative_buckets < 2 * self.relative_distance:
            raise ValueError(
                "relative_buckets must be 4 or more, and under twice relative_distance"
            )
        if self.relative_buckets and self.encoder_window:
            raise ValueError("relative_buckets and encoder_window exclude each other")

    @property
    def width_per_head(self) -> int:
        return self.head_width or self.width // self.heads

    def network(self) -> dict[str, Any]:
        """The settings that decide what given weights compute, without those that are not read."""
        unread = [*HOW_TO_COMPUTE, "sentence_tokens"]
        if self.family == "lstm":
            unread += [key for key in vars(self) if key not in _READ_BY_LSTM]
        elif not self.extracted_sentences:
            unread.append("embedding_width")
        if not self.relative_buckets:
            unread.append("relative_distance")
        if not self.copy_taps:
            unread.append("copy_layers")
        values = vars(self) | {
            "head_width": self.width_per_head,
            "tied_output": self.tied_output and self.tied_embeddings,
            "copy_layers": min(self.copy_layers, self.decoder_layers),
            "extracted_sentences": "1 or more" if self.extracted_sentences else 0,
        }
        return {key: value for key, value in values.items() if key not in unread}


@dataclass(frozen=True)
class TrainConfig(_Section):
    """The optimizer, the budget and the batches. The defaults are the paper's."""

    batch_size: PositiveInt = 16
    accumulation: PositiveInt = 1
    optimizer: Literal["adamw", "adagrad"] = "adamw"
    learning_rate: PositiveFloat = 1e-4
    warmup_steps: NonNegativeInt = 0
    decay: Literal["constant", "linear", "cosine", "rsqrt"] = "constant"
    adam_b2: Rate = 0.999
    weight_decay: NonNegativeFloat = 0.0
    clip_norm: NonNegativeFloat = 0.0
    label_smoothing: Rate = 0.0
    steps: PositiveInt | None = None
    epochs: PositiveFloat | None = None
    minutes: PositiveFloat | None = None
    early_stage: Rate = 0.0
    patience: PositiveInt | None = None
    style_weights: dict[Style, NonNegativeFloat] = field(default_factory=dict)
    article_buckets: tuple[PositiveInt, ...] = (200,)
    summary_buckets: tuple[PositiveInt, ...] = (32, 64)
    log_every: PositiveInt = 50
    validate_every: PositiveInt = 2_000
    rouge_articles: NonNegativeInt = 64
    save_minutes: PositiveFloat = 10.0
    keep_checkpoints: PositiveInt = 2
    shard_parameters: bool = False
    init_from: str | None = None
    seed: Seed = 0

    def __post_init__(self) -> None:
        if self.batch_size % self.accumulation:
            raise ValueError(
                f"batch_size {self.batch_size} must be a multiple of "
                f"accumulation ({self.accumulation})"
            )


@dataclass(frozen=True)
class DecodeConfig(_Section):
    """The search. The defaults are the paper's."""

    beam: Beam = 8
    beta: NonNegativeFloat = 1.0
    given_beta: NonNegativeFloat | None = None
    alpha: Annotated[float, Field(ge=0, le=10)] = 0.0
    length_offset: NonNegativeInt = 0
    coverage_penalty: NonNegativeFloat = 0.0
    mask_threshold: Rate = 0.0
    summary_words: PositiveInt | None = None
    source: str | None = None
    entity: str | None = None
    num_keywords: Annotated[int, Field(ge=0, le=128)] = 10
    keyword_source: Literal["seen", "whole"] = "seen"
    min_length: NonNegativeInt = 0
    max_length: Annotated[int, Field(ge=1, le=2048)] = 100
    no_repeat_ngram: NonNegativeInt = 0
    ngram_unit: Literal["words", "tokens"] = "words"
    max_copy_words: NonNegativeInt = 0
    stopping: Stopping = "exact"
    n_best: Beam = 1
    batch_size: Annotated[int, Field(ge=1, le=4096)] = 16
    styles: dict[Style, dict[str, Any]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.n_best > self.beam:
            raise ValueError(f"n_best {self.n_best} is more than beam ({self.beam})")
        if self.min_length > self.max_length:
            raise ValueError(
                f"min_length {self.min_length} is more than max_length ({self.max_length})"
            )
        for style in self.styles:
            self.resolve(style)

    def resolve(self, style: Style, **options: Any) -> "DecodeConfig":
        """These settings, under the style's own, under `options` that are not None."""
        options = {key: value for key, value in options.items() if value is not None}
        values: dict[str, Any] = dataclasses.asdict(self) | self.styles.get(style, {}) | options
        values["styles"] = {}
        if "beta" in options and "given_beta" not in options:  # A caller's beta is for any keyword.
            values["given_beta"] = None
        # A caller's bound on the length wins over a configured one that contradicts it.
        lengths = values["min_length"], values["max_length"]
        if all(isinstance(n, int) for n in lengths):
            if "max_length" in options and "min_length" not in options:
                values["min_length"] = max(0, min(lengths))
            elif "min_length" in options and "max_length" not in options:
                values["max_length"] = max(lengths)
        return parse(DecodeConfig, values, f"decoding options ({style})")


@dataclass(frozen=True)
class Config(_Section):
    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    decode: DecodeConfig = field(default_factory=DecodeConfig)

    def __post_init__(self) -> None:
        model, data = self.model, self.data
        if self.train.early_stage and not (model.coverage or model.extracted_sentences):
            raise ValueError("train.early_stage needs model.coverage or model.extracted_sentences")
        if model.extracted_sentences and (
            data.controls or not data.sentence_lines or not self.train.early_stage
        ):
            raise ValueError(
                "model.extracted_sentences needs a train.early_stage, and data that was prepared "
                "with data.sentence_lines=true and no data.controls"
            )
        longest = max(self.data.max_article_tokens, self.data.max_summary_tokens)
        if 0 < self.model.learned_positions < longest:
            raise ValueError(
                f"the model has {self.model.learned_positions} positions, and "
                f"data.max_article_tokens or data.max_summary_tokens is {longest}"
            )


T = TypeVar("T")
_adapter: Any = functools.cache(pydantic.TypeAdapter)


def parse(kind: type[T], values: Any, where: str) -> T:
    """Checks plain values against a config class. `where` starts the error message."""
    try:
        return _adapter(kind).validate_python(values)
    except pydantic.ValidationError as error:
        problems = "; ".join(_explain(kind, problem) for problem in error.errors())
        raise CatjaxError(f"{where}: {problems}") from None


def _explain(kind: type, problem: Mapping[str, Any]) -> str:
    key = ".".join(str(part) for part in problem["loc"])
    if problem["type"] == "unexpected_keyword_argument":
        close = difflib.get_close_matches(key, flatten(to_dict(kind())), n=1)
        return f"unknown key '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
    if problem["type"] == "value_error":
        return f"{key}: {problem['ctx']['error']}".removeprefix(": ")
    return f"{key}: {problem['msg'].lower()}, not {problem['input']!r}"


def to_dict(config: Any) -> dict[str, Any]:
    """A config as JSON's types."""
    return _adapter(type(config)).dump_python(config, mode="json")


def flatten(sections: Mapping[str, Any]) -> dict[str, Any]:
    """{"train": {"seed": 0}} as {"train.seed": 0}."""
    flat: dict[str, Any] = {}
    for name, section in sections.items():
        if isinstance(section, Mapping) and section:
            flat |= {f"{name}.{key}": value for key, value in section.items()}
        else:
            flat[name] = section
    return flat


def load_config(name: str, overrides: Sequence[str] = ()) -> Config:
    """Reads a YAML file, or a config that ships with catjax, then applies `section.key=value`s."""
    values = _read(_find(name, storage.path("."), "config"), ())
    return apply_overrides(values, overrides, f"config {name}")


def apply_overrides(values: dict[str, Any], overrides: Sequence[str], where: str) -> Config:
    for override in overrides:
        key, equals, text = override.removeprefix("--").partition("=")
        if not equals:
            raise CatjaxError(f"'{override}' is not an override: write it as train.steps=1000")
        value = parse_yaml(text, f"override '{override}'")
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    return _with_typed_styles(parse(Config, values, where))


def _with_typed_styles(config: Config) -> Config:
    """With numbers for the text, such as "60" or 1e-1, that YAML gives under `decode.styles`."""
    decode = config.decode
    styles = {
        style: {
            key: getattr(decode.resolve(style), key) if isinstance(value, str) else value
            for key, value in own.items()
        }
        for style, own in decode.styles.items()
    }
    return dataclasses.replace(config, decode=dataclasses.replace(decode, styles=styles))


def shipped_configs() -> dict[str, pathlib.Path]:
    package = pathlib.Path(__file__).parent
    # A wheel holds the folder inside the package; a checkout holds it beside it.
    folder = package / "configs" if (package / "configs").is_dir() else package.parent / "configs"
    return {file.stem: file for file in sorted(folder.glob("*.yaml"))}


def _find(name: str, folder: storage.Path, where: str) -> storage.Path:
    file = storage.path(name) if "://" in name else folder / name
    if file.exists() and not file.is_dir():
        return file
    shipped = shipped_configs()
    if found := shipped.get(name.removeprefix("configs/").removesuffix(".yaml")):
        return storage.path(found)
    raise CatjaxError(f"{where} {name}: no such file. Shipped configs: {', '.join(shipped)}")


def _read(file: storage.Path, children: tuple[storage.Path, ...]) -> dict[str, Any]:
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
        return _merge(_read(found, (*children, file.resolve())), values)
    return values


def _merge(base: Any, changes: Any) -> Any:
    """Merges mappings key by key. An empty mapping, like any other value, replaces."""
    if isinstance(base, dict) and isinstance(changes, dict) and changes:
        return base | {key: _merge(base.get(key), value) for key, value in changes.items()}
    return changes
