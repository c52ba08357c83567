"""The `Summary`, which is the result for one article."""

import dataclasses
from typing import Literal

from catjax.text.conflicts import Conflict
from catjax.text.document import Evidence

#: "verified" is the default pipeline, and "raw" the search's own output.
Mode = Literal["verified", "raw"]


@dataclasses.dataclass(frozen=True)
class Rejected:
    """A sentence that the system wrote, and the reasons why it was replaced or dropped."""

    text: str
    reasons: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Summary:
    """One article's summary, with its keywords, its score and any warnings about it."""

    summary: str
    #: The keywords that were asked for, or picked automatically.
    keywords: tuple[str, ...] = ()
    #: The keywords that the summary contains.
    keywords_used: tuple[str, ...] = ()
    #: The user's keywords that it lacks. Under the keyword reward, only the required ones.
    keywords_missing: tuple[str, ...] = ()
    #: The summary's names and numbers that the article lacks.
    unsupported: tuple[str, ...] = ()
    #: The score that the beam search maximized, or None for a system that does not search.
    score: float | None = None
    #: Whether the length limit truncated the summary.
    truncated: bool = False
    #: Whether the model read only the start of the article.
    article_truncated: bool = False
    #: The next best summaries, when `n_best` is more than 1.
    alternatives: tuple["Summary", ...] = ()
    #: Why the summary is empty, if its record failed and the job kept going.
    error: str | None = None
    #: The requirements that were not met, such as "sentences" or "max_words".
    unmet: tuple[str, ...] = ()
    #: The indexes of the sentences that were quoted from the article for a keyword.
    quoted: tuple[int, ...] = ()
    #: The commit of the model, if it was opened by its hub name.
    revision: str | None = None
    #: The words and phrases that were kept out: those that were banned, and their other forms.
    banned_forms: tuple[str, ...] = ()
    #: "verified" if each sentence was verified and repaired, or "raw" with `raw=True`.
    mode: Mode = "raw"
    #: The indexes of the sentences that stand in place of one that failed verification.
    replaced: tuple[int, ...] = ()
    #: The system's sentences that failed verification, each with its `text` and `reasons`.
    rejected: tuple[Rejected, ...] = ()
    #: For each verified sentence, the start and end offsets of its evidence in the article. For a
    #: story, each piece is a `Location`.
    evidence: tuple[tuple[Evidence, ...], ...] = ()
    #: For a story, the things for which its articles give different figures.
    conflicts: tuple[Conflict, ...] = ()


def with_alternatives(ranked: list[Summary]) -> Summary:
    """Returns the first summary, with the others as its alternatives."""
    best, *others = (dataclasses.replace(each, alternatives=()) for each in ranked)
    return dataclasses.replace(best, alternatives=tuple(others))
