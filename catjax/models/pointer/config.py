"""The keys of the pointer-generator family. docs/configs.md says what each means."""

from dataclasses import dataclass
from typing import Literal

from pydantic import NonNegativeInt, PositiveInt

from catjax.config import ModelConfig
from catjax.models.transformer.config import TransformerConfig


@dataclass(frozen=True)
class PointerConfig(ModelConfig):
    """The keys of the output layer, which sits on either backbone."""

    pointer: Literal["none", "only", "mixed"] = "none"
    selector_width: NonNegativeInt = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.selector_width and self.pointer != "mixed":
            raise ValueError("selector_width needs pointer mixed")


@dataclass(frozen=True)
class LstmConfig(PointerConfig):
    """The LSTM of See, Liu and Manning (2017)."""

    family: str = "lstm"
    width: PositiveInt = 512
    embedding_width: PositiveInt = 128
    coverage: bool = False

    @property
    def objectives(self) -> tuple[str, str]:
        return "likelihood", "coverage" if self.coverage else "likelihood"


@dataclass(frozen=True)
class PointerTransformerConfig(PointerConfig, TransformerConfig):
    """A Transformer that points with the first head of its last cross-attention."""
