"""The typed sections of a config. docs/configs.md lists their keys."""

import dataclasses
import typing
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from catjax.config.parsing import parse, to_dict

#: The form of a summary: one or two long sentences, or bullets with one on each line.
Style = Literal["long", "bullets"]
STYLES: tuple[Style, ...] = typing.get_args(Style)
#: The attributes of a summary that a control token can set.
Control = Literal["length", "source", "entity"]
#: A way to make a pair from an article alone.
PretrainingTask = Literal["gap_sentences", "denoising"]
#: When beam search stops. "early" and "heuristic" are the rules of Hugging Face Transformers.
Stopping = Literal["exact", "early", "heuristic"]

Rate = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**31)]
Beam = Annotated[int, Field(ge=1, le=256)]
Length = Annotated[int, Field(ge=2, le=16_384)]


#: The keys of the model section that can be changed after training.
RUNTIME_KEYS = ("dropout", "dtype", "attention", "remat")


class _Section:
    """The base of all sections, which makes pydantic refuse unknown keys, NaN and infinity."""

    __pydantic_config__ = pydantic.ConfigDict(extra="forbid", allow_inf_nan=False)


@dataclass(frozen=True)
class DataConfig(_Section):
    """The settings of `prepare`: the vocabulary, length limits, splits and shards."""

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
    chooser_articles: Annotated[int, Field(ge=0, le=100_000)] = 0
    chosen_ratio: Annotated[float, Field(ge=0, le=100)] = 0.0
    pretraining: tuple[PretrainingTask, ...] = ()
    candidates: Annotated[int, Field(ge=0, le=64)] = 0

    def __post_init__(self) -> None:
        if self.candidates == 1:
            raise ValueError("candidates must be 0, or at least 2 so that they have an order")
        for key in ("chooser_articles", "chosen_ratio", "candidates"):
            if self.pretraining and getattr(self, key):
                raise ValueError(f"pretraining reads no summaries, so {key} must be 0")


@dataclass(frozen=True)
class ModelConfig(_Section):
    """The keys that every model has. Each family of models adds its own in a subclass."""

    family: str = "transformer"
    dropout: Rate = 0.1
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    attention: Literal["auto", "xla", "cudnn"] = "auto"
    remat: bool = False
    #: "cpu", "gpu" or "tpu", whose kernels the model uses. `build` sets it, and no file stores it.
    platform: Annotated[str, Field(exclude=True)] = "cpu"

    def __post_init__(self) -> None:
        """A subclass raises ValueError here for keys that contradict each other."""

    def check(self, data: DataConfig, train: "TrainConfig") -> None:
        """Raises ValueError if the model is incompatible with these data or training settings."""

    @property
    def objectives(self) -> tuple[str, str]:
        """The names of the training objectives during `train.early_stage`, and after it."""
        return "likelihood", "likelihood"

    @property
    def max_positions(self) -> int:
        """The maximum number of decoder positions."""
        return 4096

    @property
    def width_per_head(self) -> int:
        """The width of a head of dot-product attention, or 0 if the model has none."""
        return 0

    def network(self) -> dict[str, Any]:
        """Returns the settings that define the network: all but those in `RUNTIME_KEYS`."""
        return {key: value for key, value in vars(self).items() if key not in RUNTIME_KEYS}


@dataclass(frozen=True)
class TrainConfig(_Section):
    """The settings of training: the optimizer, the budget, batches, validation and checkpoints.

    The default batch size and learning rate are those of the CaT paper, Appendix A.1.
    """

    batch_size: PositiveInt = 16
    accumulation: PositiveInt = 1
    optimizer: Literal["adamw", "adagrad", "muon"] = "adamw"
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
    objective: str | None = None
    shuffle: Literal["shards", "global"] | None = None
    checker: str | None = None
    warmup_share: Rate = 0.0
    validations: Annotated[int, Field(ge=0, le=1000)] = 0
    validation_pairs: NonNegativeInt = 0
    adapter_rank: Annotated[int, Field(ge=0, le=1024)] = 0
    dropout_generator: Literal["threefry", "rbg"] | None = None
    wandb_project: str | None = None
    contrastive_weight: NonNegativeFloat | None = None
    contrastive_margin: NonNegativeFloat | None = None
    contrastive_alpha: NonNegativeFloat | None = None

    def __post_init__(self) -> None:
        if self.batch_size % self.accumulation:
            raise ValueError(
                f"batch_size {self.batch_size} must be a multiple of "
                f"accumulation ({self.accumulation})"
            )
        if self.adapter_rank and not self.init_from:
            raise ValueError("adapter_rank needs init_from, a model to adapt")


def _key(default: Any, help: str) -> Any:
    """Declares a key that is also an option of `summarize`, with the help text of its flag."""
    return field(default=default, metadata={"help": help})


@dataclass(frozen=True)
class DecodeConfig(_Section):
    """The settings of beam search: its scores, keywords, length limits and constraints.

    The defaults of `beam`, `beta` and `num_keywords` are those of the CaT paper, Appendix A.1.
    """

    beam: Beam = _key(8, "beams per article")
    beta: NonNegativeFloat = _key(1.0, "the reward for each keyword used; 0 turns keywords off")
    given_beta: NonNegativeFloat | None = _key(
        None, "the reward for each of your own keywords (default: beta)"
    )
    alpha: Annotated[float, Field(ge=0, le=10)] = _key(
        0.0, "scores are divided by length to this power"
    )
    length_offset: NonNegativeInt = _key(
        0, "added to the length in the length penalty; 5 gives that of Wu et al."
    )
    coverage_penalty: NonNegativeFloat = _key(
        0.0, "the cost of attending to a token more than once"
    )
    mask_threshold: Rate = _key(
        0.0, "copy only what the model's content selector scores above this"
    )
    summary_words: PositiveInt | None = _key(None, "the length to ask a controllable model for")
    source: str | None = _key(None, "the publisher whose style a controllable model should use")
    entity: str | None = _key(None, "the name that a controllable model should focus on")
    num_keywords: Annotated[int, Field(ge=0, le=128)] = _key(10, "how many keywords to pick")
    keyword_source: Literal["seen", "whole", "chooser"] = _key(
        "seen",
        "pick keywords by TF-IDF from the part 'seen' or the 'whole' article, or by 'chooser'",
    )
    min_length: NonNegativeInt = _key(0, "the minimum summary length, in tokens")
    max_length: Annotated[int, Field(ge=1, le=2048)] = _key(
        100, "the maximum summary length, in tokens"
    )
    no_repeat_ngram: NonNegativeInt = _key(0, "never repeat this many words in a row")
    ngram_unit: Literal["words", "tokens"] = _key(
        "words", "whether no_repeat_ngram counts 'words' or 'tokens'"
    )
    max_copy_words: NonNegativeInt = _key(0, "copy at most this many words in a row")
    stopping: Stopping = _key("exact", "'exact', or Transformers' rules 'early' and 'heuristic'")
    n_best: Beam = _key(1, "summaries per article; --output lists the alternatives")
    batch_size: Annotated[int, Field(ge=1, le=4096)] = _key(
        16, "articles in a batch; each device runs one, and a CPU two"
    )
    draft_tokens: Annotated[int, Field(ge=0, le=32)] | None = _key(
        None,
        "tokens to guess from the article in each step, which changes only the speed "
        "(default: 3 for a large model with a beam of 1 on a CPU, else 0)",
    )
    styles: dict[Style, dict[str, Any]] = field(default_factory=dict)
    constraints: dict[str, int | float | str] = field(
        default_factory=dict,
        metadata={"help": "switch on a constraint that has no flag of its own"},
    )
    chosen_words: Annotated[int, Field(ge=0, le=10_000)] = _key(
        0, "read only about this many words, in sentences that the ranker selects"
    )
    input_tokens: Annotated[int, Field(ge=0, le=100_000)] = _key(
        0, "select sentences to fill only this many tokens of the context window, which is faster"
    )
    splice_cost: Annotated[float, Field(ge=0, le=1000)] = _key(
        0.0, "the cost of a jump from one of the article's sentences to another"
    )
    prefix: Annotated[str, Field(max_length=10_000)] | None = _key(
        None, "replaces a pretrained model's instruction, such as 'summarize: '"
    )

    def __post_init__(self) -> None:
        if self.n_best > self.beam:
            raise ValueError(f"n_best {self.n_best} is more than beam ({self.beam})")
        if self.min_length > self.max_length:
            raise ValueError(
                f"min_length {self.min_length} is more than max_length ({self.max_length})"
            )
        for style in self.styles:
            self.resolve(style)

    @property
    def uses_ranker(self) -> bool:
        """Whether a ranker picks the keywords, or the sentences that the model reads."""
        return bool(self.chosen_words) or self.keyword_source == "chooser"

    def resolve(self, style: Style, **options: Any) -> "DecodeConfig":
        """Returns the settings for decoding in one style.

        The style's entry in `styles` overrides this section, and each of the caller's `options`
        that is not None overrides both.
        """
        options = {key: value for key, value in options.items() if value is not None}
        values: dict[str, Any] = dataclasses.asdict(self) | self.styles.get(style, {}) | options
        values["styles"] = {}
        if "beta" in options and "given_beta" not in options:  # It applies to all keywords.
            values["given_beta"] = None
        if "summary_words" in options and "min_length" not in options:  # It sets its own minimum.
            values["min_length"] = 0
        # A caller's length limit overrides a configured one that contradicts it.
        lengths = values["min_length"], values["max_length"]
        if all(isinstance(n, int) for n in lengths):
            if "max_length" in options and "min_length" not in options:
                values["min_length"] = max(0, min(lengths))
            elif "min_length" in options and "max_length" not in options:
                values["max_length"] = max(lengths)
        own = parse(DecodeConfig, values, f"decoding options ({style})")
        if "min_length" in options and own.chosen_words and "chosen_words" not in options:
            # The model has to read at least as much as it must write.
            return dataclasses.replace(own, chosen_words=max(own.chosen_words, own.min_length))
        return own


@dataclass(frozen=True)
class Config(_Section):
    """All settings of a run. `catjax.models.families.load_config` makes one."""

    data: DataConfig = field(default_factory=DataConfig)
    model: ModelConfig = field(default_factory=ModelConfig)
    train: TrainConfig = field(default_factory=TrainConfig)
    decode: DecodeConfig = field(default_factory=DecodeConfig)

    def __post_init__(self) -> None:
        if (
            self.train.early_stage
            and len({*self.model.objectives, self.train.objective} - {None}) == 1
        ):
            raise ValueError(
                "train.early_stage needs model.coverage, model.extracted_sentences "
                "or train.objective"
            )
        self.model.check(self.data, self.train)

    def to_dict(self) -> dict[str, Any]:
        """Returns the sections in the form of a YAML file or a manifest."""
        return {name: to_dict(section) for name, section in vars(self).items()}
