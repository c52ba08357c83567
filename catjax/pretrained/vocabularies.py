"""Reads a model's tokenizer.json, or builds one from the older files that it has in its place."""

from typing import Any

import sentencepiece
import tokenizers
from google.protobuf import empty_pb2, unknown_fields
from tokenizers import decoders, models, normalizers, pre_tokenizers, processors

from catjax.errors import CatjaxError
from catjax.io import paths
from catjax.pretrained import hub

_REMEDY = "Transformers' AutoTokenizer saves one"
#: For each `model_type`, the files from which its tokenizer can be built.
_OLDER_FILES = {
    **dict.fromkeys(("t5", "mt5", "pegasus"), ("spiece.model",)),
    **dict.fromkeys(("bart", "roberta"), ("vocab.json", "merges.txt")),
}
_T5_SENTINELS = 100  # T5 has this many ids after its pieces. mT5 has them among its pieces.
_PEGASUS_RESERVED = 103  # PEGASUS has this many between its first two pieces and the others.
# The numbers of the nested fields of a SentencePiece model that its processor does not show.
_MODEL_TYPE, _CHARACTER_MAP, _UNIGRAM = (2, 3), (3, 2), 1


def definition(files: hub.Files, kind: str) -> str:
    """Returns the text of a tokenizer.json for a model whose `model_type` is `kind`."""
    if own := files.find(hub.TOKENIZER):
        found = [own]
    else:
        older = [files.find(name) for name in _OLDER_FILES.get(kind, ())]
        found = list(filter(None, older))
        if not found or len(found) < len(older):
            others = " and ".join(_OLDER_FILES.get(kind, ()))
            raise files.lacks(hub.TOKENIZER + f", nor {others}" * bool(others), _REMEDY)
    try:
        if own:
            tokenizer = tokenizers.Tokenizer.from_str(text := own.read_bytes().decode())
        else:
            tokenizer = _unigram(found[0], kind) if len(found) == 1 else _byte_pairs(*found)
            text = tokenizer.to_str()
        if kind == "pegasus" and tokenizer.decoder and "Replace" not in repr(tokenizer.decoder):
            # It learned from summaries that have this mark in place of a line break.
            steps = [tokenizer.decoder, decoders.Replace("<n>", "\n")]
            tokenizer.decoder = decoders.Sequence(steps)
            return tokenizer.to_str()
        return text  # The file's own text, since its hash identifies the tokenizer.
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


def _unigram(file: paths.Path, kind: str) -> tokenizers.Tokenizer:
    proto, added = file.read_bytes(), []
    own = sentencepiece.SentencePieceProcessor(model_proto=proto)
    if _field(proto, *_MODEL_TYPE) not in (None, _UNIGRAM):
        raise ValueError("it is no unigram model")
    pieces = [(own.id_to_piece(i), own.get_score(i)) for i in range(len(own))]
    has_bytes = any(map(own.is_byte, range(len(own))))
    if kind == "t5":
        added = [f"<extra_id_{i}>" for i in reversed(range(_T5_SENTINELS))]
        pieces += [(name, 0.0) for name in added]
    elif kind == "pegasus":
        added = ["<mask_1>", "<mask_2>", *(f"<unk_{i}>" for i in range(2, _PEGASUS_RESERVED))]
        pieces[2:2] = [(name, -100.0) for name in added]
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
    tokenizer.add_special_tokens(["<pad>", "</s>", "<unk>", *added])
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
