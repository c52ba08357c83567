"""The model section of a Transformer's config. docs/configs.md says what each key means."""

from dataclasses import dataclass
from typing import Any, Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from catjax.config import DataConfig, ModelConfig, TrainConfig
from catjax.config.sections import Length


@dataclass(frozen=True)
class TransformerConfig(ModelConfig):
    """The Transformer's settings. The defaults are the model of the Copy and Transform paper."""

    width: PositiveInt = 512
    heads: PositiveInt = 8
    head_width: PositiveInt | None = None
    encoder_layers: PositiveInt = 5
    decoder_layers: PositiveInt = 5
    mlp_width: PositiveInt = 2048
    activation: Literal["relu", "gelu", "exact_gelu"] = "relu"
    gated_mlp: bool = False
    bias: bool = True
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
    salience: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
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

    @property
    def max_positions(self) -> int:
        return self.learned_positions or super().max_positions

    def check(self, data: DataConfig, train: TrainConfig) -> None:
        super().check(data, train)
        longest = max(data.max_article_tokens, data.max_summary_tokens)
        if 0 < self.learned_positions < longest:
            raise ValueError(
                f"the model has {self.learned_positions} positions, and "
                f"data.max_article_tokens or data.max_summary_tokens is {longest}"
            )

    def network(self) -> dict[str, Any]:
        return super().network() | {
            "head_width": self.width_per_head,
            "tied_output": self.tied_output and self.tied_embeddings,
            "relative_distance": self.relative_distance if self.relative_buckets else None,
            "copy_layers": min(self.copy_layers, self.decoder_layers) if self.copy_taps else None,
        }
