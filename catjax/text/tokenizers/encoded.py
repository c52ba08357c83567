"""An article as a model reads it, which is the same in training and in decoding."""

import itertools
import re

from catjax.config import DataConfig, Style
from catjax.text.sentences import split_sentences, unwrap
from catjax.text.tokenizers.controls import ControlValues, control_ids
from catjax.text.tokenizers.interface import Tokenizer, article_ids, article_room, summary_ids, tidy

_LONGEST_TOKEN = 64  # Characters. It bounds what was read of a text that has no spaces.


class EncodedArticle:
    def __init__(
        self,
        article: str,
        style: Style,
        control_values: ControlValues,
        tokenizer: Tokenizer,
        config: DataConfig,
    ) -> None:
        self._sentence_lines, limit = config.sentence_lines, config.max_article_tokens
        self.text = self._lay_out(unwrap(article))
        #: It also spells this article's unknown words.
        self.tokenizer = tokenizer = tokenizer.for_article(self.text)
        self.whole, controls = tokenizer.encode(self.text), control_ids(tokenizer, control_values)
        self.seen = self.whole[: max(0, article_room(tokenizer, style, limit) - len(controls))]
        #: The encoder's input.
        self.ids = article_ids(tokenizer, controls + self.seen, style, limit)
        self.truncated = len(self.seen) < len(self.whole)

    @property
    def seen_text(self) -> str:
        """The start of `text` that the model reads, up to the end of a word."""
        if not self.truncated:
            return self.text
        start = self.text[: _LONGEST_TOKEN * len(self.seen)]
        count = len(self.tokenizer.decode(self.seen).split())
        words = itertools.islice(re.finditer(r"\S+", start), count)
        return start[: max((word.end() for word in words), default=0)]

    def target(self, summary: str, limit: int | None) -> list[int]:
        return summary_ids(self.tokenizer, self.tokenizer.encode(self._lay_out(summary)), limit)

    def cannot_spell(self, summary: str) -> bool:
        """Whether a pretrained vocabulary and the article both lack one of its characters."""
        tokenizer, own = self.tokenizer, set(summary).difference(self.text)
        return tokenizer.kind == "pretrained" and any(
            tokenizer.unknown_id in tokenizer.encode(character) for character in own
        )

    def _lay_out(self, text: str) -> str:
        return "\n".join(split_sentences(text)) if self._sentence_lines else tidy(text)
