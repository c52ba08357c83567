"""Tells whether a copied sentence relies on one of the article's that the summary leaves out.

Such a sentence is true where the article has it. After another sentence, its "he", "this plan" or
"The grant" can seem to mean something else.
"""

import dataclasses
import re
from collections.abc import Iterator, Sequence

from catjax.text.anaphora import has_unknown_person, points_back
from catjax.text.document import Document
from catjax.text.keys import content_keys
from catjax.text.names.finder import Name
from catjax.text.sentences import prose
from catjax.text.sentences.quotations import outside

_BARE_SUBJECT = re.compile(r"The ([a-z]+) ([a-z]+)")
_THEY_AFTER_PHRASE = re.compile(r"[^,]{1,40}, they\b")
_OPENING = 2  # So many first sentences can rely on nothing but a headline or a picture.
_NAME_LOOK_BACK = 5  # "He" or "she" refers to a name in one of this many sentences before.


@dataclasses.dataclass(frozen=True)
class Place:
    """A sentence after the summary's `earlier` ones, with the number of its closest `source`.

    `context` has the previous sentence of the summary and its source, and what those depend on.
    """

    sentence: str
    earlier: Sequence[str]
    context: Sequence[str]
    source: int
    document: Document

    def faults(self, is_moved: bool) -> Iterator[str]:
        """Yields its faults. `is_moved` says that the system did not write it in this place."""
        before = self.document.sentences[max(0, self.source - _NAME_LOOK_BACK) : self.source]
        if not set(before[-1:]).isdisjoint(self.context):
            return
        own = outside(self.sentence)
        is_opening = sum(self.document.is_body[: self.source]) < _OPENING
        refers = points_back(own, self.earlier) or (is_moved and self._is_new_subject(own))
        if refers and not is_opening:
            yield "it refers to something that the summary has not mentioned"
        if is_moved and self.earlier and self._has_lost_person(own, before):
            yield "its pronoun may refer to someone else after the sentence that is now before it"

    def _is_new_subject(self, own: str) -> bool:
        """Detects "The plan was" where no plan has been mentioned."""
        subject = _BARE_SUBJECT.match(own)
        if not subject or not prose.has_verb(subject[2]):
            return False
        return not content_keys(subject[1]) <= content_keys(" ".join(self.earlier))

    def _has_lost_person(self, own: str, before: Sequence[str]) -> bool:
        """The previous sentence must name one person, who is the last that the article named."""
        if not has_unknown_person(own, self.document):
            return bool(_THEY_AFTER_PHRASE.match(own))
        nearest_first = map(self._people, [self.document.sentences[self.source], *before[::-1]])
        ours = self._people(self.context[0])
        return not (len(ours) == 1 and ours <= next(filter(None, nearest_first), ours))

    def _people(self, text: str) -> set[str]:
        """Returns the surnames of the people whom a text names."""
        names = self.document.names.find(text)
        return {name.words[-1] for name in names if is_person(name, self.document)}


def is_person(name: Name, document: Document) -> bool:
    """Returns whether the article anywhere shows a name to be a person's."""
    forms = document.names.by_surname.get(name.words[-1], ())
    return not name.is_thing and any(each.is_person for each in forms)
