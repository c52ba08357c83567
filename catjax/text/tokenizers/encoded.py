"""Turns an article into a model's input, in the same way for training and for decoding."""

import functools
import itertools
import re
import unicodedata

from catjax.config import DataConfig, Style
from catjax.text.sentences import split_sentences, unwrap
from catjax.text.tokenizers.controls import ControlValues, control_ids
from catjax.text.tokenizers.interface import Tokenizer, tidy

_LONGEST_TOKEN = 64  # In characters. It bounds `seen_text` for a text that has no spaces.
# Long words are split, so that in a script without spaces a rare character does not spoil a clause.
_WORD = re.compile(r"[^\W\d_]{1,8}")


class EncodedArticle:
    """One article, tokenized, truncated to the context window and given its special tokens."""

    def __init__(
        self,
        article: str,
        style: Style,
        control_values: ControlValues,
        tokenizer: Tokenizer,
        config: DataConfig,
    ) -> None:
        self._sentence_lines, limit = config.sentence_lines, config.max_article_tokens
        #: The article with hard wrapping undone and white space normalized.
        self.text = self._normalize(unwrap(article))
        #: The tokenizer with this article's extended vocabulary, if it has one.
        self.tokenizer = tokenizer = tokenizer.for_article(self.text)
        #: The ids of all of `text`.
        self.whole, controls = tokenizer.encode(self.text), control_ids(tokenizer, control_values)
        before, after = tokenizer.frame(style, control_values.prefix)
        room = max(0, limit - len(before) - len(after))
        #: The start of `whole` that fits in the encoder's input.
        self.seen = self.whole[: max(0, room - len(controls))]
        #: The encoder's input: the control tokens and `seen`, between the special tokens.
        self.ids = [*before, *controls[:room], *self.seen, *after][:limit]
        self.truncated = len(self.seen) < len(self.whole)

    @functools.cached_property
    def seen_text(self) -> str:
        """The start of `text` that the model reads, up to the end of a word."""
        if not self.truncated:
            return self.text
        start = self.text[: _LONGEST_TOKEN * len(self.seen)]
        count = len(self.tokenizer.decode(self.seen).split())
        words = itertools.islice(re.finditer(r"\S+", start), count)
        return start[: max((word.end() for word in words), default=0)]

    @property
    def unreadable_share(self) -> float:
        """The share of the letters in `seen_text` that are in words the vocabulary cannot read.

        A word is unreadable if one of its letters is unknown, both with and without its accent.
        """
        words = _WORD.findall(self.seen_text)
        unknown = {
            letter
            for letter in set("".join(words))
            if not (base := unicodedata.normalize("NFKD", letter)[0]).isascii()
            and not any(map(self.tokenizer.can_read, (letter, base)))
        }
        unreadable = sum(len(word) for word in words if not unknown.isdisjoint(word))
        return unreadable / max(1, sum(map(len, words)))

    def target(self, summary: str, limit: int | None) -> list[int]:
        """Returns the decoder's target: any forced first token, the summary and the end token.

        A target that is truncated to `limit` has no end token, as the summary does not end there.
        """
        tokenizer = self.tokenizer
        first = [] if tokenizer.first_id is None else [tokenizer.first_id]
        return [*first, *tokenizer.encode(self._normalize(summary)), tokenizer.eos_id][:limit]

    def cannot_spell(self, summary: str) -> bool:
        """Returns whether `summary` has a character that neither vocabulary nor article holds.

        It is always False unless the tokenizer is a pretrained one.
        """
        tokenizer, own = self.tokenizer, set(summary).difference(self.text)
        return tokenizer.kind == "pretrained" and not all(map(tokenizer.can_read, own))

    def _normalize(self, text: str) -> str:
        """Normalizes white space, and with `data.sentence_lines` gives each sentence a line."""
        return "\n".join(split_sentences(text)) if self._sentence_lines else tidy(text)
