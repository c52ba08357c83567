"""A pretrained model's tokenizer, and the tokens that the model expects around a text."""

import dataclasses
import functools
import json
from collections.abc import Sequence

import tokenizers

from catjax.config import STYLES, Style
from catjax.text.tokenizers.interface import GAP, Tokenizer

STYLE_TOKENS = {style: f"<{style}>" for style in STYLES}


@dataclasses.dataclass(frozen=True)
class Layout:
    """What a pretrained model's config adds to its tokenizer: its size, special ids and prefix."""

    #: The model's number of embeddings, which need not be the tokenizer's number of tokens.
    size: int
    bos_id: int  # The decoder's first input.
    eos_id: int
    pad_id: int
    #: The text before every article, such as T5's "summarize: ".
    task_prefix: str
    #: This and `forces_end` mean the same as in `Tokenizer`.
    first_id: int | None
    forces_end: bool


class PretrainedTokenizer(Tokenizer):
    """A `Tokenizer` that wraps a Hugging Face tokenizer.

    It is built from `stored`, a JSON object that holds a `Layout` and the text of a tokenizer.json.
    A caller that has parsed that text can pass the result as `parsed`, which is then modified.
    """

    FILE = "pretrained-tokenizer.json"
    kind = "pretrained"
    keeps_case = True

    def __init__(self, stored: bytes, parsed: tokenizers.Tokenizer | None = None) -> None:
        super().__init__(stored)
        fields, self.controls = json.loads(stored), {}
        self.layout = layout = Layout(**fields["layout"])
        self.definition: str = fields["tokenizer"]
        self._model = model = parsed or tokenizers.Tokenizer.from_str(self.definition)
        model.no_padding()
        model.no_truncation()
        self.bos_id, self.eos_id = layout.bos_id, layout.eos_id
        self.first_id, self.forces_end = layout.first_id, layout.forces_end

        ids = {style: model.token_to_id(token) for style, token in STYLE_TOKENS.items()}
        self._style_ids = {style: [i] for style, i in ids.items() if i is not None}
        self.has_styles = bool(self._style_ids)
        # BART has a token at either end of a text, T5 one after it, and mBART a second after it.
        around = model.encode("").ids
        end = around.index(layout.eos_id) if layout.eos_id in around else max(0, len(around) - 1)
        self.marker_ids = around[:end]
        self._prefix = model.encode(layout.task_prefix.strip(), add_special_tokens=False).ids
        self._after = around[end:]
        spare = range(model.get_vocab_size(), layout.size)
        control = {layout.bos_id, layout.pad_id, *spare, *(i for (i,) in self._style_ids.values())}
        self.control_ids = sorted(control - {layout.eos_id})

        # A user's "</s>" is text. T5's vocabulary matches it even so; it then counts as unknown.
        model.encode_special_tokens = True
        added = model.get_added_tokens_decoder()
        self._special = {i for i, token in added.items() if token.special}
        unknown = model.token_to_id("<unk>")
        self.unknown_id = layout.pad_id if unknown is None else unknown

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self._stored,)

    @classmethod
    def of(
        cls, definition: str, layout: Layout, parsed: tokenizers.Tokenizer | None = None
    ) -> "PretrainedTokenizer":
        """Builds a tokenizer from the text of a tokenizer.json and the model's layout."""
        fields = {"layout": dataclasses.asdict(layout), "tokenizer": definition}
        return cls(json.dumps(fields).encode(), parsed)

    @functools.cached_property
    def pieces(self) -> Sequence[str]:
        # Decoded after another token, a piece keeps its leading space.
        anchor = self.encode("a")
        texts = self._model.decode_batch([[*anchor, i] for i in range(self.layout.size)])
        start = len(self.decode(anchor))
        return [GAP if i == self.unknown_id else text[start:] for i, text in enumerate(texts)]

    def for_training(self) -> "PretrainedTokenizer":
        """Returns this tokenizer with style tokens added, and a line break if it has none."""
        if self.has_styles:
            return self
        model = tokenizers.Tokenizer.from_str(self.definition)
        model.add_special_tokens(list(STYLE_TOKENS.values()))
        if "\n" not in model.decode(model.encode("a\na").ids):
            model.add_tokens([tokenizers.AddedToken("\n", normalized=False)])
        size = max(self.layout.size, model.get_vocab_size())
        return self.of(model.to_str(), dataclasses.replace(self.layout, size=size))

    def token(self, i: int) -> str | None:
        """Returns the token with id `i` as tokenizer.json writes it, or None if there is none."""
        return self._model.id_to_token(i)

    def can_read(self, character: str) -> bool:
        return self.unknown_id not in self.encode(character)

    def frame(self, style: Style, prefix: str | None = None) -> tuple[list[int], list[int]]:
        instruction = self._prefix if prefix is None else self.encode(prefix.strip())
        return [*self.marker_ids, *instruction, *self._style_ids.get(style, [])], self._after

    def encode(self, text: str) -> list[int]:
        if not self.has_styles:  # These models were trained on articles without line breaks.
            text = text.replace("\n", " ")
        (encoding,) = self._model.encode_batch_fast([text], add_special_tokens=False)
        return [self.unknown_id if i in self._special else i for i in encoding.ids]

    def decode(self, ids: Sequence[int]) -> str:
        """Returns the text of `ids`, with `GAP` for each unknown token.

        The library's own `decode` would drop an unknown token along with the other special ones.
        """
        shown = (i for i in ids if i == self.unknown_id or i not in self._special)
        tokens = list(filter(None, (GAP if i == self.unknown_id else self.token(i) for i in shown)))
        return self._model.decoder.decode(tokens) if self._model.decoder else " ".join(tokens)

    def spellings(self, text: str) -> list[tuple[int, ...]]:
        return [tuple(self.encode(form)) for form in (" " + text, text)]
