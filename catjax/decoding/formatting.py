"""The Format stage: turns tokens into text in the article's spelling, and completes a `Summary`."""

import dataclasses
import itertools
import re
from collections.abc import Sequence

from catjax.config import Style
from catjax.data.options import SummaryOptions
from catjax.decoding.request import Request
from catjax.decoding.summary import Mode, Summary
from catjax.decoding.verification.support import CheckedSummary
from catjax.text.document import Document
from catjax.text.keys import SPEECH, key_of
from catjax.text.lengths import has_end_mark
from catjax.text.sentences import prose, sentence_spans, split_sentences
from catjax.text.sentences.abbreviations import OPENERS
from catjax.text.sentences.quotations import find_quotations
from catjax.text.spacing import attach_punctuation
from catjax.text.spelling import Speller
from catjax.text.tokenizers.interface import Tokenizer, tidy

_OPENERS = OPENERS | {"the", "a", "an", "he", "she", "it", "they", "instead"}  # As T5 writes them.
_NEXT_WORDS = re.compile(r" ?(\w[\w'’.-]*(?: \w[\w'’.-]*){0,3})")
_TAKES_FULL_STOP = re.compile(r"""[A-Za-zÀ-ӿ\d%*]["'”’)\]]*$""")
_SPACED_END = re.compile(r" (?=[.!?]$)")


def detokenize(ids: Sequence[int], tokenizer: Tokenizer, speller: Speller | None) -> str:
    """Returns the text of a summary's tokens, with words spelled as in the article."""
    text = tidy(tokenizer.decode(ids))
    return speller.restore(text) if speller else text


def lay_out(text: str, source: str, style: Style, is_pretrained: bool, per_sentence: bool) -> str:
    """Puts each bullet on a line, and gives a pretrained model's text the spacing of `source`.

    `per_sentence` says that each sentence of the source has become one bullet.
    """
    # T5 starts a sentence in lower case, so only the space before a full stop shows its end.
    # Even after fine-tuning, such a model does not always write the line break.
    if style == "bullets" and is_pretrained:
        text = "\n".join(split_sentences(text))
    if per_sentence:  # A second full stop, after a closing quotation mark, is not a bullet.
        text = "\n".join(s for s in split_sentences(text) if any(map(str.isalnum, s))) or text
    return attach_punctuation(text, source) if is_pretrained else text


def polish(text: str, document: Document) -> list[str]:
    """Splits a summary into sentences, each in the article's case and spelling.

    The sentences of one quotation stay together, so that its marks are on one line.
    """
    text = attach_punctuation(text, document.normalized)
    quotations = find_quotations(text)
    closed = [span for span in quotations.spans if span[0] not in quotations.unpaired]
    closed = [span for span in closed if document.words.quotes(text[slice(*span)])]
    ends = {end for _, end in sentence_spans(text) if not any(a < end < b for a, b in closed)}
    marks = [end for _, end in quotations.spans] + [x.end() for x in re.finditer(r"\)", text)]
    ends |= {end for end in marks if _lacks_full_stop(text, end, document)}
    parts = (" ".join(text[a:b].split()) for a, b in itertools.pairwise([0, *sorted(ends)]))
    worded = [part for part in parts if any(map(str.isalnum, part))]
    worded[:1] = (prose.without_connective(prose.without_dateline(part)) for part in worded[:1])
    return [finished(document.words.restore(part), document) for part in worded]


def finished(sentence: str, document: Document) -> str:
    """Gives a sentence a capital and a full stop, as the article writes them."""
    is_tokenized = 2 * document.text.count(" , ") > document.text.count(", ")
    if not has_end_mark(sentence) and _TAKES_FULL_STOP.search(sentence):
        sentence += " ." if is_tokenized else "."
    elif document.names.has_case and not is_tokenized:
        sentence = _SPACED_END.sub("", sentence)
    return prose.capitalized(sentence) if document.names.has_case else sentence


def is_truncated(summary: Summary) -> bool:
    """Returns whether the length limit ended a summary in the middle of a sentence."""
    return summary.truncated and not has_end_mark(summary.summary)


def _lacks_full_stop(text: str, end: int, document: Document) -> bool:
    """Returns whether a new sentence follows the quotation or bracket that ends at an offset.

    A model that was trained on CNN/DailyMail writes no full stop there.
    """
    if not (following := _NEXT_WORDS.match(text, end)) or text[end - 2] in ",.!?":
        return False
    copies = document.words.align(text)
    before = [copy for copy in copies if copy.word.start() < end]
    if not before or len(before) == len(copies):
        return False
    last, opener = before[-1].position, copies[len(before)].position
    if last is not None and opener == last + 1:
        return document.words.starts_sentence(last + 1)
    words = document.words.restore(following[1]).split()
    if text[end - 1] == ")":
        return following[1].split()[0] in OPENERS
    is_speaker = not SPEECH.isdisjoint(map(key_of, words)) and len(text[end:].split()) <= 6
    return (words[0] in _OPENERS or words[0][0].isupper()) and not is_speaker


def finish(summary: Summary, request: Request) -> Summary:
    """Adds the banned forms, and the names and numbers that the article lacks."""
    if summary.error:
        failure = failed(f"{request.record.where}: {summary.error}", request.options)
        return dataclasses.replace(failure, rejected=summary.rejected)
    return dataclasses.replace(
        summary,
        unsupported=request.document.unsupported(summary.summary),
        alternatives=tuple(finish(each, request) for each in summary.alternatives),
        banned_forms=request.ban.forms,
        mode=_mode(request.options),
    )


def failed(error: str, options: SummaryOptions) -> Summary:
    """Returns the empty summary of a failed record, with the same fields as the job's others."""
    kind = CheckedSummary if options.check else Summary
    return kind("", error=error, mode=_mode(options))


def _mode(options: SummaryOptions) -> Mode:
    return "raw" if options.raw else "verified"
