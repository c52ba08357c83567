"""The model section of a pointer-generator's config. docs/configs.md says what each key means."""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from catjax.config import ModelConfig
from catjax.models.transformer.config import TransformerConfig


@dataclass(frozen=True)
class PointerConfig(ModelConfig):
    """The settings of the pointer and the selector, for an LSTM or a Transformer."""

    pointer: Literal["none", "only", "mixed"] = "none"
    selector_width: NonNegativeInt = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selector_width and self.pointer != "mixed":
            raise ValueError("selector_width needs pointer mixed")


@dataclass(frozen=True)
class LstmConfig(PointerConfig):
    """The settings of the LSTM model of See, Liu and Manning (2017)."""

    family: str = "lstm"
    width: PositiveInt = 512
    embedding_width: PositiveInt = 128
    coverage: bool = False

    @property
    def objectives(self) -> tuple[str, str]:
        return "likelihood", "coverage" if self.coverage else "likelihood"


@dataclass(frozen=True)
class PointerTransformerConfig(PointerConfig, TransformerConfig):
    """The settings of a Transformer that points with its last cross-attention's first head."""
