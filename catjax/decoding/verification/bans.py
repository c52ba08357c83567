"""Tells whether a sentence could give a banned person's words or deeds to someone else."""

import re
from collections.abc import Sequence

from catjax.decoding.request import Request
from catjax.decoding.verification.antecedents import is_person
from catjax.text.anaphora import has_unnamed_person
from catjax.text.document import Document
from catjax.text.keys import PRONOUNS, content_keys
from catjax.text.sentences import prose
from catjax.text.sentences.quotations import outside

_AGE = re.compile(r"\bthe [\w-]+-year-old\b", re.IGNORECASE)
_LOOK_BACK = 5  # How many sentences after a banned name a pronoun may still stand for it.


def misattributes(sentence: str, source: int, earlier: Sequence[str], request: Request) -> bool:
    """Returns whether a sentence about a banned name says, or suggests, that it is about another.

    `source` is the number of the article's closest sentence, and `earlier` has the summary's
    sentences before this one. A search that may not write a name writes another, or a description
    that fits another, so the sentence may add no word to its source but a pronoun or an age.
    """
    document = request.document
    if not is_about_banned(source, request):
        return False
    added = content_keys(_AGE.sub("", sentence)) - content_keys(document.sentences[source])
    if added - PRONOUNS.keys():
        return True
    names = (name for text in earlier for name in document.names.find(text))
    has_other = any(is_person(name, document) for name in names)
    return _refers(sentence, document) and (has_other or not document.names.has_case)


def is_about_banned(number: int, request: Request) -> bool:
    """Returns whether an article's sentence has a banned name, or continues one that has."""
    if not request.ban.has_names:
        return False
    for sentence in reversed(request.document.sentences[max(0, number - _LOOK_BACK) : number + 1]):
        if not request.ban.allows(sentence):
            return True
        if not _refers(sentence, request.document):
            break
    return False


def _refers(sentence: str, document: Document) -> bool:
    own = outside(sentence)
    return prose.continues(sentence) or bool(_AGE.search(own)) or has_unnamed_person(own, document)
