"""The record, which is one article with what is known about it."""

import dataclasses
import json
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from catjax.config import Style
from catjax.data.options import OPTIONS, PER_RECORD, SummaryOptions, check_ban_size
from catjax.errors import CatjaxError

if TYPE_CHECKING:
    from catjax.text.document import Document

# These options are fields of the record too, since training and evaluation read them.
_SHARED = ("style", "keywords")


class Origin(NamedTuple):
    """How `summarize` made a prediction, as its output line says."""

    #: "verified" or "raw".
    mode: str
    #: The number of its sentences that are replacements, and of the system's that were rejected.
    replaced: int = 0
    rejected: int = 0


@dataclasses.dataclass(frozen=True)
class Record:
    """An article, a summary or both, from any source."""

    article: str = ""
    summary: str = ""
    id: str | None = None
    style: Style | None = None
    #: Words and phrases to steer towards. None selects automatic ones, and () none.
    keywords: tuple[str, ...] | None = None
    #: Who published the article.
    source: str | None = None
    url: str | None = None
    #: Several reference summaries, for a job that reads them.
    references: tuple[str, ...] = ()
    #: A system's summary, for a job that reads one. None if the source has no column for it.
    prediction: str | None = None
    #: Why the record could not be read, in a job that continues after a bad record.
    error: str | None = None
    #: The file and line, for messages.
    where: str = dataclasses.field(default="", compare=False)
    #: The article as the user gave it, if reading it changed its white space or its accents.
    original: str | None = dataclasses.field(default=None, compare=False)
    #: The options for its summary, other than `style` and `keywords`.
    options: SummaryOptions = SummaryOptions()  # noqa: RUF009 (It is immutable.)
    #: Whether the summary is labelled as faithful to its article, for a job that reads labels.
    faithful: bool | None = None
    #: How its prediction was made, for a job that reads one. None if the source does not say.
    origin: Origin | None = None
    #: For a story, its articles as the user gave them. `article` is then their joined text.
    articles: tuple[str, ...] = ()
    #: Other summaries of the article, the best first, for contrastive training.
    candidates: tuple[str, ...] = ()

    @property
    def article_as_given(self) -> str:
        """The text that offsets in an output, such as those of evidence, refer to."""
        return self.original or self.article

    @property
    def texts(self) -> dict[str, Any]:
        """The `article` as it was given, or a story's `articles`, by the name of that field."""
        return {"articles": self.articles} if self.articles else {"article": self.article_as_given}

    def analyzed(self) -> "Document":
        """Returns the `Document` of the article as it was given, or the `Story` of the articles."""
        # These import the stemmer, which takes a second, and which reading does not need.
        from catjax.text.document import Document
        from catjax.text.story import Story

        return Story(self.articles) if self.articles else Document(self.article_as_given)

    def with_options(self, changes: Mapping[str, Any]) -> "Record":
        """Returns the record with validated options in place of its own. Bans add up."""
        shared = {name: changes[name] for name in _SHARED if name in changes}
        options = self.options.updated({k: x for k, x in changes.items() if k not in shared})
        record = dataclasses.replace(self, **shared, options=options)
        try:
            check_ban_size(options.banned, self.where)
        except CatjaxError as error:
            return dataclasses.replace(record, error=str(error))
        return record

    def failed(self, reason: str) -> "Record":
        """Returns the record with an error that names its place."""
        return dataclasses.replace(self, error=f"{self.where}: {reason}")

    def identity(self, method: str = "") -> str:
        """Returns the text that identifies the record, and its `method`, in a partial output."""
        return f"{self.to_json()}{method}{self.error}"

    def to_json(self) -> str:
        """Returns the record as the line of JSON that a data folder stores.

        Partial outputs store a hash of this text, so it must not change between releases.
        """
        names = ("id", "article", "summary", "style", "keywords", "source", "url")
        fields = {name: value for name in names if (value := getattr(self, name)) is not None}
        fields |= {name: x for name in ("articles", "candidates") if (x := getattr(self, name))}
        for name in PER_RECORD:
            if value := getattr(self.options, name):
                fields[next(iter(OPTIONS[name].aliases), name)] = value
        return json.dumps(fields, ensure_ascii=False)
