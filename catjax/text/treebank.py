"""Lower-cases and tokenizes text like the common preprocessed copies of CNN/DailyMail."""

import re

from nltk.tokenize import NLTKWordTokenizer

from catjax.text.sentences import split_sentences

_TOKENIZER = NLTKWordTokenizer()
_TO_ASCII = str.maketrans({"“": '"', "”": '"', "’": "'", "‘": "` ", "–": "--", "—": "--"})
_OPENING_QUOTE = re.compile(r"(?<!\S)'(?=\w)")
_FINISHED = re.compile(r"""[.!?:]['" )]*$""")


def lowercase_and_tokenize(text: str, separator: str) -> str:
    """Returns `text` as lower-case Penn Treebank tokens, with a period on any unfinished line.

    `separator` joins the lines: those copies keep a summary's line breaks but not an article's.
    """
    lines = []
    for line in _OPENING_QUOTE.sub("` ", text).translate(_TO_ASCII).splitlines():
        tokens = " ".join(" ".join(_TOKENIZER.tokenize(part)) for part in split_sentences(line))
        if tokens:
            lines.append(tokens.lower() + ("" if _FINISHED.search(tokens[-8:]) else " ."))
    return separator.join(lines)
