"""The model section of a Sentence Rewriting config. docs/configs.md says what each key means."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from catjax.config import DataConfig, TrainConfig
from catjax.config.sections import Length
from catjax.models.pointer.config import LstmConfig, PointerConfig, PointerTransformerConfig


@dataclass(frozen=True)
class RewritingConfig(PointerConfig):
    """The extractor's settings, on top of those of the abstractor, which is a pointer-generator."""

    width: PositiveInt = 512
    embedding_width: PositiveInt = 128
    extracted_sentences: Annotated[int, Field(ge=0, le=10)] = 0
    sentence_tokens: Length = 50

    @property
    def objectives(self) -> tuple[str, str]:
        return "imitation", "reinforcement"

    def check(self, data: DataConfig, train: TrainConfig) -> None:
        super().check(data, train)
        if data.controls or not data.sentence_lines or not train.early_stage:
            raise ValueError(
                "model.extracted_sentences needs a train.early_stage, and data that was prepared "
                "with data.sentence_lines=true and no data.controls"
            )

    def network(self) -> dict[str, Any]:
        """Leaves out how many sentences are picked and their length, on which no weight depends."""
        return super().network() | {"extracted_sentences": "1 or more", "sentence_tokens": None}


@dataclass(frozen=True)
class RewritingLstmConfig(RewritingConfig, LstmConfig):
    """The settings of Sentence Rewriting with an LSTM abstractor, as in Chen and Bansal."""

    family: str = "lstm"


@dataclass(frozen=True)
class RewritingTransformerConfig(RewritingConfig, PointerTransformerConfig):
    """The settings of Sentence Rewriting with a Transformer abstractor."""
