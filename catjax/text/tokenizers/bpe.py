"""The CaT paper's tokenizer (Section 3.1): SentencePiece BPE, with case and style tokens.

It is lossless: decode(encode(text)) equals text, for any text.
"""

import codecs
import functools
import io
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import sentencepiece

from catjax.config import STYLES, Style
from catjax.errors import CatjaxError
from catjax.text.tokenizers import case
from catjax.text.tokenizers.interface import Tokenizer

# In users' text these are encoded as bytes, since as pieces they mean a case marker or a space.
_RESERVED = re.compile("([↑↓▁])")
_LAST_BREAK = re.compile(r"\n(?!\n)")
# SentencePiece skips long training lines, so it gets shorter runs of whole words.
_TRAINING_LINE = re.compile(r".{1,900}(?= )|.{1,900}")
_SPECIAL_PIECES = 3 + len(STYLES) + len(case.MARKERS) + 256
_CACHED_WORDS = 200_000


class BpeTokenizer(Tokenizer):
    """A `Tokenizer` of BPE pieces, built from a serialized SentencePiece model."""

    FILE = "tokenizer.model"
    kind = "bpe"
    unknown_id = 0

    def __init__(self, proto: bytes) -> None:
        super().__init__(proto)
        self._model = model = sentencepiece.SentencePieceProcessor(model_proto=proto)
        self.bos_id = model.bos_id()
        self.eos_id = model.eos_id()
        self._markers = {model.piece_to_id(marker): marker for marker in case.MARKERS}
        self.marker_ids = list(self._markers)
        frame = [model.unk_id(), self.bos_id, *map(self.style_id, STYLES)]
        others = set(filter(model.is_control, range(len(model)))) - {self.eos_id, *frame}
        self.controls = {model.id_to_piece(i): i for i in sorted(others)}
        self.control_ids = [*frame, *self.controls.values()]
        self._byte_ids = [model.piece_to_id(f"<0x{byte:02X}>") for byte in range(256)]
        self._bytes = [model.id_to_piece(i).replace("▁", " ").encode() for i in range(len(model))]
        for byte, i in enumerate(self._byte_ids):
            self._bytes[i] = bytes([byte])
        for i in (*self.marker_ids, *self.control_ids, self.eos_id):
            self._bytes[i] = b""
        self._pieces = [piece.decode(errors="replace") for piece in self._bytes]
        self._cached_word = functools.lru_cache(_CACHED_WORDS)(self._encode_word)

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        """Pickles the SentencePiece model alone, so that worker processes get no cache."""
        return type(self), (self._stored,)

    @classmethod
    def train(
        cls, texts: Iterable[str], vocab_size: int, controls: Sequence[str] = ()
    ) -> "BpeTokenizer":
        """Learns up to `vocab_size` pieces from `texts`, counting the control tokens."""
        proto = io.BytesIO()
        try:
            sentencepiece.SentencePieceTrainer.train(
                sentence_iterator=_training_lines(texts),
                model_writer=proto,
                model_type="bpe",
                vocab_size=vocab_size,
                hard_vocab_limit=False,
                byte_fallback=True,
                normalization_rule_name="identity",
                add_dummy_prefix=False,
                remove_extra_whitespaces=False,
                # Bytes spell whatever has no piece, so the unknown token's id is free for padding.
                unk_piece="<pad>",
                control_symbols=[*(f"<{style}>" for style in STYLES), *controls],
                user_defined_symbols=list(case.MARKERS),
                minloglevel=2,
            )
        except RuntimeError as error:
            raise CatjaxError(
                f"cannot learn a vocabulary with data.vocab_size={vocab_size}. It must hold "
                f"{_SPECIAL_PIECES} special pieces and the corpus's characters: {error}"
            ) from None
        return cls(proto.getvalue())

    @property
    def pieces(self) -> Sequence[str]:
        return self._pieces

    def style_id(self, style: Style) -> int:
        """Returns the id of the token that asks for a summary in `style`."""
        return self._model.piece_to_id(f"<{style}>")

    def frame(self, style: Style, prefix: str | None = None) -> tuple[list[int], list[int]]:
        return [self.style_id(style)], []

    def spellings(self, text: str) -> list[tuple[int, ...]]:
        return [tuple(i for i in self.encode(text) if i not in self._markers)]

    def encode(self, text: str) -> list[int]:
        # No piece spans a space, so each word is encoded alone, and the frequent ones only once.
        words = _space_line_starts(text).split(" ")[1:] if text else ()
        return list(itertools.chain.from_iterable(map(self._cached_word, words)))

    def _encode_word(self, word: str) -> list[int]:
        ids: list[int] = []
        for index, part in enumerate(_RESERVED.split(" " + word)):
            if index % 2:
                ids += [self._byte_ids[byte] for byte in part.encode()]
            else:
                ids += self._model.encode(case.fold(part))
        return ids

    def decode(self, ids: Sequence[int]) -> str:
        parts, marker = [], case.LOWER
        # A character's bytes belong together, even if the model wrote a marker among them.
        utf8 = codecs.getincrementaldecoder("utf-8")("replace")
        for is_marker, run in itertools.groupby(ids, self._markers.__contains__):
            if is_marker:
                marker = self._markers[list(run)[-1]]
            else:
                text = utf8.decode(b"".join(self._bytes[i] for i in run))
                parts.append(case.restore(marker, text))
        parts.append(utf8.decode(b"", final=True))
        return "".join(parts).removeprefix(" ").replace("\n ", "\n")


def _space_line_starts(text: str) -> str:
    """Puts a space before each line, so that its first word has the same pieces as in mid-line."""
    return " " + _LAST_BREAK.sub("\n ", text)


def _training_lines(texts: Iterable[str]) -> Iterator[str]:
    """Yields the texts with their case folded into markers, in lines short enough to train on."""
    for text in texts:
        yield from _TRAINING_LINE.findall(case.fold(_space_line_starts(_RESERVED.sub("", text))))
