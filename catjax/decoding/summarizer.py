"""The `Summarizer` that `catjax.load` returns for any system, and the `Summary` that it gives."""

import abc
import dataclasses
import itertools
import logging
from collections.abc import Iterable, Iterator
from typing import Any, overload

from catjax.config import DecodeConfig, to_dict
from catjax.data.records import Record, pop_record_options
from catjax.data.sources.columns import Columns
from catjax.data.sources.memory import as_records, with_options
from catjax.errors import CatjaxError
from catjax.io import progress
from catjax.text.bans import Ban
from catjax.text.document import analyze

log = logging.getLogger(__name__)

#: One list for every article, or one list for each. None picks keywords by TF-IDF.
Keywords = str | Iterable[str] | Iterable[Iterable[str] | None] | None
#: One number for every article, or one for each. None leaves a record its own.
Count = int | Iterable[int | None] | None
OPTIONS = tuple(name for name in to_dict(DecodeConfig()) if name != "styles")


@dataclasses.dataclass(frozen=True)
class Summary:
    """One article's summary, with its keywords, its score and any warnings about it."""

    summary: str
    #: The keywords that were asked for, or picked automatically.
    keywords: tuple[str, ...] = ()
    #: The keywords that the summary holds.
    keywords_used: tuple[str, ...] = ()
    #: The keywords that were ordered or required, and that the summary lacks.
    keywords_missing: tuple[str, ...] = ()
    #: The summary's names and numbers that the article lacks.
    unsupported: tuple[str, ...] = ()
    #: The score that the beam search maximized, or None for a system that does not search.
    score: float | None = None
    #: The length limit cut the summary.
    truncated: bool = False
    #: The model read only the start of the article.
    article_truncated: bool = False
    #: The runners-up, best first, when n_best is more than 1.
    alternatives: tuple["Summary", ...] = ()
    #: Why the summary is empty, if its record failed and the job kept going.
    error: str | None = None
    #: The parts of the order that were not met, such as "sentences" or "max_words".
    unmet: tuple[str, ...] = ()
    #: The indexes of the sentences that are quoted from the article.
    quoted: tuple[int, ...] = ()
    #: The words and phrases that were kept out: those that were banned, and their other forms.
    banned_forms: tuple[str, ...] = ()


class Summarizer(abc.ABC):
    """A system that summarizes articles: a trained model, a pretrained one or a baseline.

    A subclass implements `_summarize`, and `_score` if it gives summaries a probability.
    """

    #: Tells one model from another, so that a job resumes only with the one that began it.
    fingerprint = ""

    @overload
    def summarize(
        self, articles: str, style: str | None = None, keywords: Keywords = None, **options: Any
    ) -> str: ...

    @overload
    def summarize(
        self,
        articles: Iterable[Any],
        style: str | None = None,
        keywords: Keywords = None,
        **options: Any,
    ) -> list[str]: ...

    def summarize(
        self,
        articles: str | Iterable[Any],
        style: str | None = None,
        keywords: Keywords = None,
        **options: Any,
    ) -> str | list[str]:
        """Returns the summary of each article, or one summary for one string.

        It takes the arguments of `decode`.
        """
        texts = [found.summary for found in self.decode(articles, style, keywords, **options)]
        return texts[0] if isinstance(articles, str) else texts

    def decode(
        self,
        articles: str | Iterable[Any],
        style: str | None = None,
        keywords: Keywords = None,
        *,
        required: Keywords = None,
        banned: Keywords = None,
        sentences: Count = None,
        sentence_words: Count = None,
        max_words: Count = None,
        whole: bool | Iterable[bool | None] | None = None,
        keep_going: bool = False,
        **options: Any,
    ) -> list[Summary]:
        """Returns each article's summary with its score, keywords and runners-up.

        Args:
            articles: A string, a list or Series of strings, or records with an `article` or `text`
                field, as a list of dicts, a DataFrame or a Hugging Face dataset. A record may
                have its own `style`, `keywords`, `required_keywords`, `banned_keywords`,
                `sentences`, `sentence_words`, `max_words` and `whole`.
            style: "bullets" or "long", for every article.
            keywords: Words and phrases to write about: one list for all articles, or a list or
                Series with one list for each. None picks them by TF-IDF, and [] asks for none.
            required: Keywords that the summary must hold, given in the same way. Its other names,
                here and as a field, are `required_keywords` and `require`.
            banned: Words and phrases that it must not hold, given in the same way. They are added
                to a record's own. Its other names are `banned_keywords` and `ban`.
            sentences: Exactly how many sentences it has: one number, or one for each article.
            sentence_words: The most words in each sentence, given in the same way.
            max_words: The most words in all, given in the same way.
            whole: Whether an article past the model's window is summarized from all of it.
            keep_going: Whether a bad row, such as an empty one, gets an empty summary with an
                `error` and a warning. Otherwise it raises `CatjaxError` before any work is done.
            **options: Any key of a config's `decode` section, such as `beam`. With `beta` or
                `given_beta`, keywords earn the paper's reward and are no order. `check=True` picks
                the beam's best supported summary, and gives it `support` and `sentences`.
                `checker` and `threshold` are as for `catjax.check`.
        """
        given = pop_record_options(
            options,
            style=style,
            keywords=keywords,
            required=required,
            banned=banned,
            sentences=sentences,
            sentence_words=sentence_words,
            max_words=max_words,
            whole=whole,
        )
        columns = Columns(("article",), tolerant=True).with_options(given)
        records = with_options(
            list(map(not_empty, as_records(articles, "articles", columns))), given
        )
        if not keep_going:
            _raise_first_error(records)
        found = self.stream(records, **options)
        count = len(records)
        summaries = list(
            progress.bar(found, "summarizing", count, unit=" articles", hidden=count == 1)
        )
        if not keep_going:
            _raise_first_error(summaries)
        elif errors := [summary.error for summary in summaries if summary.error]:
            log.warning(
                "%d of %d articles failed; the first: %s", len(errors), len(records), errors[0]
            )
        return summaries

    def score(
        self,
        articles: str | Iterable[Any],
        summaries: str | Iterable[str],
        style: str | None = None,
    ) -> list[float]:
        """Returns the natural logarithm of each summary's probability, its end token included."""
        columns = Columns(("article",), reads_style=style is None)
        records = list(as_records(articles, "articles", columns))
        texts = list(as_records(summaries, "summaries", Columns(("summary",), reads_style=False)))
        if len(texts) != len(records):
            raise CatjaxError(f"{len(texts)} summaries for {len(records)} articles")
        if empty := [record.error for record in map(not_empty, records) if record.error]:
            raise CatjaxError(empty[0])
        pairs = zip(with_options(records, pop_record_options({}, style=style)), texts, strict=True)
        return [self._score(dataclasses.replace(r, summary=text.summary)) for r, text in pairs]

    def stream(self, records: Iterable[Record], **options: Any) -> Iterator[Summary]:
        """Yields a summary for each record, in order, with only a few batches in memory at a time.

        A bad record gets an empty summary with an `error`. `options` are as in `decode`.
        """
        self.check(**options)
        records, inputs = itertools.tee(map(not_empty, records))
        found = self._summarize((record for record in inputs if not record.error), options)
        for record in records:
            yield (
                Summary("", error=record.error) if record.error else _annotated(next(found), record)
            )
        yield from found  # No summary is left, but the system logs its notices as it finishes.

    def check(self, **options: Any) -> None:
        """Raises `CatjaxError` if the system would refuse these options of `decode`."""
        if unknown := [name for name in options if name not in OPTIONS]:
            raise CatjaxError(f"unknown option '{unknown[0]}'; there are {', '.join(OPTIONS)}")

    def _method(self, record: Record, options: dict[str, Any]) -> str:
        """Returns what else decides a record's summary, beside the model and the search's settings.

        A stopped job reuses a summary only if this is the same.
        """
        return ""

    @abc.abstractmethod
    def _summarize(self, records: Iterator[Record], options: dict[str, Any]) -> Iterator[Summary]:
        """Yields a summary for each record, in order. No record is empty or has an error."""

    def _score(self, record: Record) -> float:
        """Returns the log-probability of the record's summary, given its article."""
        raise CatjaxError("this system gives summaries no probability")


def _annotated(summary: Summary, record: Record) -> Summary:
    """Adds the banned forms, and the names and numbers that the article lacks."""
    document = analyze(record.article)
    forms = Ban(record.banned, document).forms

    def annotated(each: Summary) -> Summary:
        return dataclasses.replace(
            each,
            unsupported=document.unsupported(each.summary),
            alternatives=tuple(map(annotated, each.alternatives)),
            banned_forms=forms,
        )

    return annotated(summary)


def not_empty(record: Record) -> Record:
    """Returns the record, with an error added if its article is empty and it has no other."""
    if record.article or record.error:
        return record
    return dataclasses.replace(record, error=f"{record.where}: the article is empty")


def _raise_first_error(results: Iterable[Record | Summary]) -> None:
    if errors := [result.error for result in results if result.error]:
        raise CatjaxError(
            f"{errors[0]}. Pass keep_going=True to summarize all but the {len(errors)} that failed"
        )
