"""Removes the spaces that T5, and sometimes BART, generates before punctuation.

These models were trained on tokenized summaries, so they generate "on Monday ." for any article.
"""

import re

from catjax.text.sentences import split_sentences

# A mark must end its word, which leaves " .5", " ...", " :)" and the quotation " 'sorry'" alone.
_PERIOD = r"\.(?![\w.])"
_MARKS = [
    _PERIOD,
    *(rf"{re.escape(mark)}(?![\w)])" for mark in ",;:!?"),
    r"%",
    r"\)",
    r"(?:['’](?:s|re|ve|ll|d|m)|n['’]t)(?![\w'’])",
]


def attach_punctuation(summary: str, article: str) -> str:
    """Removes the space before each punctuation mark, unless the article usually has one there.

    A mark that the article lacks is treated like its periods. When periods are attached and
    the article has capitals, the sentences that share a line are capitalized too.
    """
    for mark in _MARKS:
        space = re.compile(rf"(?<=\S) (?={mark})")
        if not space.search(summary):
            continue
        usage = _spaces_before(mark, article) or _spaces_before(_PERIOD, article)
        if not usage or usage.count(" ") < usage.count(""):
            if mark == _PERIOD and article != article.lower():
                summary = "\n".join(map(_capitalize_sentences, summary.split("\n")))
            summary = space.sub("", summary)
    return summary


def _capitalize_sentences(line: str) -> str:
    """Capitalizes the sentences of a line that has several.

    T5 starts sentences in lower case, so without the space before a period nothing would show
    where one ends.
    """
    sentences = split_sentences(line)
    if len(sentences) < 2:
        return line
    for sentence in sentences:
        # A word such as "iPhone" keeps its case.
        if (first := re.match(r"\W*(\w+)", sentence)) and first[1].islower():
            capitalized = sentence.replace(first[1], first[1].capitalize(), 1)
            line = line.replace(sentence, capitalized, 1)
    return line


def _spaces_before(mark: str, article: str) -> list[str]:
    """Returns " " or "" for each use of `mark` after a word, by whether a space precedes it."""
    # After a shorter word a period may be an abbreviation's, which tokenizers leave attached.
    word = r"\w{3}" if mark == _PERIOD else r"\S"
    return re.findall(rf"(?<={word})( ?){mark}", article)
