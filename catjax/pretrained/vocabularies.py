"""Reads a model's tokenizer.json, or builds one from its SentencePiece or BPE files."""

from typing import Any

import sentencepiece
import tokenizers
from google.protobuf import empty_pb2, unknown_fields
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.pretrained import hub
from catjax.pretrained.architectures import Family

# The numbers of the nested fields of a SentencePiece model that its processor does not show.
_MODEL_TYPE, _CHARACTER_MAP, _UNIGRAM = (2, 3), (3, 2), 1


def read(files: hub.Files, family: Family) -> tuple[tokenizers.Tokenizer, str]:
    """Returns a model's tokenizer, and its text in the format of tokenizer.json."""
    own = files.find(hub.TOKENIZER)
    found = [own] if own else list(filter(None, map(files.find, family.tokenizer_files)))
    if not own and not 0 < len(found) == len(family.tokenizer_files):
        others = " and ".join(family.tokenizer_files)
        names = hub.TOKENIZER + f", nor {others}" * bool(others)
        raise files.missing_error(names, "Transformers' AutoTokenizer saves one")
    try:
        if own:  # The file's text is kept as it is, since its hash identifies the tokenizer.
            tokenizer = tokenizers.Tokenizer.from_str(text := own.read_bytes().decode())
        else:
            tokenizer = _unigram(found[0], family) if len(found) == 1 else _byte_pairs(*found)
            text = tokenizer.to_str()
        if family.line_break and tokenizer.decoder and "Replace" not in repr(tokenizer.decoder):
            steps = [tokenizer.decoder, decoders.Replace(family.line_break, "\n")]
            tokenizer.decoder = decoders.Sequence(steps)
            text = tokenizer.to_str()
        return tokenizer, text
    except OSError:
        raise
    except Exception as error:  # The tokenizers library raises nothing narrower.
        raise CatjaxError(f"{' or '.join(map(str, found))} is damaged: {error}") from None


def _byte_pairs(vocabulary: paths.Path, merges: paths.Path) -> tokenizers.Tokenizer:
    with paths.local_copy(vocabulary) as first, paths.local_copy(merges) as second:
        tokenizer = tokenizers.Tokenizer(models.BPE.from_file(str(first), str(second)))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    ids = tokenizer.get_vocab()
    special = ("<s>", "</s>", "<pad>", "<unk>", "<mask>")
    tokenizer.add_special_tokens([name for name in special if name in ids])
    tokenizer.post_processor = processors.RobertaProcessing(
        ("</s>", ids["</s>"]), ("<s>", ids["<s>"]), add_prefix_space=False
    )
    return tokenizer


def _unigram(file: paths.Path, family: Family) -> tokenizers.Tokenizer:
    proto = file.read_bytes()
    own = sentencepiece.SentencePieceProcessor(model_proto=proto)
    if _field(proto, *_MODEL_TYPE) not in (None, _UNIGRAM):
        raise ValueError("it is not a unigram model")
    pieces = [(own.id_to_piece(i), own.get_score(i)) for i in range(len(own))]
    has_bytes = any(map(own.is_byte, range(len(own))))
    start = family.reserved_from or len(pieces)
    pieces[start:start] = family.reserved_tokens
    names = [name for name, _ in pieces]
    model = models.Unigram(pieces, names.index("<unk>"), has_bytes)
    tokenizer = tokenizers.Tokenizer(model)
    if table := _field(proto, *_CHARACTER_MAP):
        tokenizer.normalizer = normalizers.Precompiled(table)
    words = [pre_tokenizers.WhitespaceSplit(), pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(words)
    tokenizer.decoder = decoders.Metaspace()
    if has_bytes:
        tokenizer.decoder = decoders.Sequence([decoders.ByteFallback(), decoders.Metaspace()])
    tokenizer.add_special_tokens(["<pad>", "</s>", "<unk>", *dict(family.reserved_tokens)])
    end = [("</s>", names.index("</s>"))]
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=end)
    return tokenizer


def _field(message: Any, *numbers: int) -> Any:
    """Returns a nested field of a serialized message, or None.

    SentencePiece's own classes for its messages need a newer protobuf than Apache Beam allows.
    """
    for number in numbers:
        fields = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message or b""))
        message = next((field.data for field in fields if field.field_number == number), None)
    return message
