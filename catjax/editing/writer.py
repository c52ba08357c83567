"""What the editor needs from a summarizer beyond its summaries."""

from collections.abc import Sequence
from typing import Any, Protocol, runtime_checkable

from catjax.config import DecodeConfig, Style
from catjax.data.records import Record
from catjax.decoding.summarizer import Summary


@runtime_checkable
class Writer(Protocol):
    """A summarizer that writes with a model, and so can be given other passages to write from.

    `options` are keys of the config's `decode` section.
    """

    def style_of(self, record: Record) -> Style:
        """Returns the record's style, or else the model's default one."""

    def settings(self, style: Style, options: dict[str, Any]) -> DecodeConfig:
        """Returns the settings of the search."""

    def count_tokens(self, text: str) -> int:
        """Returns the length of a text in the model's tokens."""

    def takes_keywords(self, phrases: str) -> bool:
        """Returns whether an article's keywords, joined by spaces, are within the limit."""

    def overflow(self, record: Record, options: dict[str, Any]) -> int:
        """Returns how many of the article's tokens lie past the model's window."""

    def draft(self, records: Sequence[Record], options: dict[str, Any]) -> list[Summary]:
        """Summarizes a few records together, and logs no notice about them."""
