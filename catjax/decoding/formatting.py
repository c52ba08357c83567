"""The Format stage: turns tokens into text in the article's spelling, and completes a `Summary`."""

import dataclasses
from collections.abc import Sequence

from catjax.config import Style
from catjax.data.options import SummaryOptions
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary
from catjax.text.sentences import split_sentences
from catjax.text.spacing import attach_punctuation
from catjax.text.spelling import Speller
from catjax.text.tokenizers.interface import Tokenizer, tidy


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


def finish(summary: Summary, request: Request) -> Summary:
    """Adds the banned forms, and the names and numbers that the article lacks."""
    if summary.error:
        return failed(f"{request.record.where}: {summary.error}", request.options)
    return dataclasses.replace(
        summary,
        unsupported=request.document.unsupported(summary.summary),
        alternatives=tuple(finish(each, request) for each in summary.alternatives),
        banned_forms=request.ban.forms,
    )


def failed(error: str, options: SummaryOptions) -> Summary:
    """Returns the empty summary of a failed record, with the same fields as the job's others."""
    if not options.check:
        return Summary("", error=error)
    from catjax.decoding.verification.support import CheckedSummary

    return CheckedSummary("", error=error)
