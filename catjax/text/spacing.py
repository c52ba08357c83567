"""Closes the space that T5, and at times BART, writes before punctuation.

They learned it from tokenized summaries, and write "on Monday ." whatever the article does.
"""

import re

from catjax.text.sentences import split_sentences

# A mark must end its word, which leaves " .5", " ...", " :)" and the quotation " 'sorry'" alone.
_FULL_STOP = r"\.(?![\w.])"
_MARKS = [
    _FULL_STOP,
    *(rf"{re.escape(mark)}(?![\w)])" for mark in ",;:!?"),
    r"%",
    r"\)",
    r"(?:['’](?:s|re|ve|ll|d|m)|n['’]t)(?![\w'’])",
]


def attach_punctuation(summary: str, article: str) -> str:
    """Removes the space before each punctuation mark, unless the article usually has one there.

    A mark that the article lacks is treated like its full stops. When full stops are attached and
    the article has capitals, the sentences that share a line are capitalized too.
    """
    for mark in _MARKS:
        space = re.compile(rf"(?<=\S) (?={mark})")
        if not space.search(summary):
            continue
        usage = _spaces_before(mark, article) or _spaces_before(_FULL_STOP, article)
        if not usage or usage.count(" ") < usage.count(""):
            if mark == _FULL_STOP and article != article.lower():
                summary = "\n".join(map(_with_capitals, summary.split("\n")))
            summary = space.sub("", summary)
    return summary


def _with_capitals(line: str) -> str:
    """Capitalizes the sentences of a line that holds several.

    T5 starts sentences in lower case, so without the space before a full stop nothing would show
    where one ends.
    """
    sentences = split_sentences(line)
    if len(sentences) < 2:
        return line
    for sentence in sentences:
        # A word such as "iPhone" keeps its case.
        if (first := re.match(r"\W*(\w+)", sentence)) and first[1].islower():
            raised = sentence.replace(first[1], first[1].capitalize(), 1)
            line = line.replace(sentence, raised, 1)
    return line


def _spaces_before(mark: str, article: str) -> list[str]:
    """Returns " " or "" for each use of `mark` after a word, by whether a space precedes it."""
    # After a shorter word a full stop may be an abbreviation's, which tokenizers leave attached.
    word = r"\w{3}" if mark == _FULL_STOP else r"\S"
    return re.findall(rf"(?<={word})( ?){mark}", article)
