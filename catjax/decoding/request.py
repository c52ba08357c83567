"""The `Request`, which carries one analyzed article and its options through the pipeline."""

import dataclasses
from typing import Any

from catjax.config import Style
from catjax.data.options import MAX_BAN_CHARACTERS, SummaryOptions
from catjax.data.records import Record
from catjax.errors import CatjaxError
from catjax.text.document import Document
from catjax.text.names.bans import Ban


@dataclasses.dataclass(frozen=True)
class Request:
    """One record on its way to a summary."""

    record: Record
    options: SummaryOptions
    style: Style
    #: The unedited article, against which every summary is verified.
    document: Document
    #: The text to summarize, which is `document` or a selection from it.
    passage: Document
    ban: Ban
    #: What the user should know, each as the end of a sentence that starts with "2 of 9".
    notices: set[str]

    @classmethod
    def of(cls, record: Record, default_style: Style) -> "Request":
        """Returns the request for a record, which has all its options by now."""
        options = dataclasses.replace(record.options, style=record.style, keywords=record.keywords)
        document = record.analyzed()
        try:
            ban = Ban(options.banned, document, MAX_BAN_CHARACTERS)
        except CatjaxError as error:
            record, ban = record.failed(str(error)), Ban((), document)
        return cls(record, options, record.style or default_style, document, document, ban, set())

    @property
    def phrases(self) -> tuple[str, ...]:
        """The user's keywords, with the required ones first."""
        return (*self.options.required, *(self.options.keywords or ()))

    @property
    def has_automatic_keywords(self) -> bool:
        """Whether keywords are picked from the article. An empty list asks for none."""
        return self.options.keywords is None and not self.options.required

    def replace(self, passage: str | None = None, **options: Any) -> "Request":
        """Returns a request for the same article, with another passage or other options."""
        document = self.passage if passage is None else Document(passage)
        return dataclasses.replace(self, passage=document, options=self.options.updated(options))
