"""The keys of Sentence Rewriting. docs/configs.md says what each means."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, PositiveInt

from catjax.config import DataConfig, TrainConfig
from catjax.config.sections import Length
from catjax.models.pointer.config import LstmConfig, PointerConfig, PointerTransformerConfig


@dataclass(frozen=True)
class RewritingConfig(PointerConfig):
    """The extractor's keys. The abstractor has those of the pointer-generator that it is."""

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
        """No weight depends on how many sentences are picked, or on how long they are."""
        return super().network() | {"extracted_sentences": "1 or more", "sentence_tokens": None}


@dataclass(frozen=True)
class RewritingLstmConfig(RewritingConfig, LstmConfig):
    """With an LSTM for the abstractor, as in the paper."""

    family: str = "lstm"


@dataclass(frozen=True)
class RewritingTransformerConfig(RewritingConfig, PointerTransformerConfig):
    """With a Transformer for the abstractor."""
