"""Works one record's keywords into its summary, from drafts or from the article's own sentences."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from catjax.data.records import Record
from catjax.decoding.summarizer import Summary
from catjax.editing import passages
from catjax.editing.layout import Layout
from catjax.editing.shortening import shortens
from catjax.editing.source import Source
from catjax.editing.verdicts import Verdicts
from catjax.editing.writer import Writer
from catjax.text import prose
from catjax.text.bans import Ban
from catjax.text.document import analyze
from catjax.text.orders import has_stop
from catjax.text.phrases import Phrase, distinct
from catjax.text.sentences import split_sentences
from catjax.text.words import fold

# A draft is one sentence. The reward for its opening is so large that the opening is all but given.
_DRAFT_TOKENS, _MIN_DRAFT_TOKENS, _DRAFT_BETA = 64, 8, 100.0
_DRAFTS = 4  # How many of a search's summaries are looked at.
# What a draft's support and its log-probability count for, beside its worth to the summary.
_SUPPORT_WEIGHT, _SCORE_WEIGHT = 5.0, 0.3


class Commission:
    """One record's keywords, its plain summary, and the drafts for the keywords that this lacks."""

    def __init__(
        self, record: Record, plain: Summary, writer: Writer, options: dict[str, Any]
    ) -> None:
        self.record, self._plain = record, plain
        self._source = source = Source(record.article)
        self._ban, style = Ban(record.banned, analyze(record.article)), writer.style_of(record)
        self._required = _keywords(record.required, source)
        optional = _keywords((*record.required, *(record.keywords or ())), source)
        self._keywords = self._required + optional[len(self._required) :]
        limit = writer.settings(style, options).max_length
        self._is_short = lambda text: writer.count_tokens(text) < (options.get("min_length") or 0)
        self._layout = Layout(
            source,
            style,
            record.lengths,
            self._keywords,
            fits=lambda text: writer.count_tokens(text) <= limit,
            is_strict=options.get("max_length") is not None,
        )
        sentences = _whole_sentences(plain)
        self._room = self._layout.room(sentences)
        self._beside = [] if self._layout.is_single(sentences) else sentences
        texts = [each.summary for each in (plain, *plain.alternatives)]
        #: The keywords that the article lacks.
        self.absent = [k for k in self._keywords if not any(map(k.is_in, source.sentences))]
        present = [
            k for k in self._keywords if k not in self.absent and not self._ban.found_in(k.text)
        ]
        self._wanted = [k for k in present if not all(map(k.is_in, texts))]
        #: For each keyword that can be added, the article's sentences with it, the best first.
        self._ranked = {
            k: passages.ranked(source, k, self._wanted, self._beside, self._ban, self._room)
            for k in present
        }
        #: The sentences that the model wrote and that could be used, each with its quality.
        self.drafts: dict[str, float] = {}

    def requests(self) -> list[Record]:
        """Returns a record for each passage that the model is to write a sentence from.

        Keywords that have the same best sentence share a passage.
        """
        groups: dict[int, list[Phrase]] = {}
        for keyword in self._wanted:
            groups.setdefault(self._ranked[keyword][0], []).append(keyword)
        return [self._request(number, group) for number, group in groups.items()]

    def _request(self, number: int, keywords: list[Phrase]) -> Record:
        texts = passages.passage(self._source, number, keywords)
        own = next(filter(keywords[0].is_in, texts), "")
        return Record(
            " ".join(texts),
            style=self._layout.style,
            keywords=(passages.opening(own, keywords, self._room),),
            source=self.record.source,
            where=self.record.where,
            banned=tuple(self._ban.forbidden.values()),
            sentences=1,
            sentence_words=self._room,
        )

    def usable(self, written: Summary, passage: str) -> Iterator[tuple[str, float]]:
        """Yields the drafts that stand alone, and shorten what the article says of a keyword.

        Each comes with its score, less that of the search's best.
        """
        for summary in (written, *written.alternatives):
            for sentence in _whole_sentences(summary):
                draft = prose.recased(prose.without_link(sentence), passage)
                held = [keyword for keyword in self._ranked if keyword.is_in(draft)]
                if (
                    held
                    and prose.stands_alone(draft)
                    and all(self._keeps_role(k, draft) for k in held)
                ):
                    yield draft, (summary.score or 0) - (written.score or 0)

    def _keeps_role(self, keyword: Phrase, draft: str) -> bool:
        originals = (self._source.sentences[n] for n in self._ranked[keyword])
        return any(shortens(draft, original, keyword, self._source.names) for original in originals)

    def finish(self) -> Summary:
        """Returns the summary and its runners-up, each with as many keywords as could be added."""
        edited: dict[str, Summary] = {}
        for summary in map(self._edit, (self._plain, *self._plain.alternatives)):
            edited.setdefault(summary.summary, summary)
        best, *others = edited.values()
        return dataclasses.replace(best, alternatives=tuple(others))

    def _edit(self, plain: Summary) -> Summary:
        sentences, quoted, edited = _whole_sentences(plain), set[str](), plain
        for keyword in self._ranked:
            if not keyword.is_in(edited.summary) and (added := self._add(keyword, sentences)):
                sentences = added[0]
                quoted.update(fold(f" {each} ") for each in split_sentences("\n".join(added[1])))
                text = self._layout.join(sentences)
                own = (fold(f" {each} ") for each in split_sentences(text))
                edited = dataclasses.replace(
                    plain,
                    summary=text,
                    truncated=False,
                    unmet=self.record.lengths.unmet(text) + ("min_length",) * self._is_short(text),
                    quoted=tuple(n for n, each in enumerate(own) if each in quoted),
                )
        used = [k.text for k in self._keywords if k.is_in(edited.summary)]
        return dataclasses.replace(
            edited,
            keywords=tuple(k.text for k in self._keywords),
            keywords_used=tuple(used),
            keywords_missing=tuple(k.text for k in self._keywords if k.text not in used),
            alternatives=(),
        )

    def _add(self, keyword: Phrase, summary: list[str]) -> tuple[list[str], Sequence[str]] | None:
        """Returns the summary with a sentence on the keyword, and what of that is quoted.

        The opener gives way only if no draft and no quotation has room beside it. After
        that, a required keyword may take the place of one that is not.
        """
        lacking = [k for k in self._ranked if not any(map(k.is_in, summary))]

        def merit(draft: str) -> tuple[int, float]:
            worth = self._source.worth(draft, self._beside)
            return sum(k.is_in(draft) for k in lacking), self.drafts[draft] + worth

        drafts = sorted(filter(keyword.is_in, self.drafts), key=merit, reverse=True)
        if summary and all(map(has_stop, summary)):
            drafts = [draft if has_stop(draft) else f"{draft}." for draft in drafts]
        choices: list[tuple[tuple[str, ...], bool]] = [((draft,), False) for draft in drafts]
        choices += [(run, True) for run in passages.quotations(self._source, self._ranked[keyword])]
        layouts = [self._layout]
        if keyword in self._required:
            layouts.append(dataclasses.replace(self._layout, keywords=self._required))
        openers = (False,) if self._layout.is_single(summary) else (True, False)
        for layout, keep_opener, (new, is_quoted) in itertools.product(layouts, openers, choices):
            result = layout.add(summary, new, keep_opener)
            if result and not self._ban.found_in(" ".join(result)):
                return result, new if is_quoted else ()
        return None


def _keywords(phrases: Sequence[str], source: Source) -> list[Phrase]:
    """Makes keywords of a user's phrases, without blanks and repeats in any case."""
    return [Phrase(phrase, source.names) for phrase in distinct(phrases)]


def _whole_sentences(summary: Summary) -> list[str]:
    """Returns a summary's sentences, without a last one that the length limit cut."""
    sentences = split_sentences(summary.summary)
    is_cut = summary.truncated and sentences and not has_stop(sentences[-1])
    return sentences[:-1] if is_cut else sentences


def write_drafts(
    commissions: Sequence[Commission], writer: Writer, options: dict[str, Any], verdicts: Verdicts
) -> None:
    """Has the model write from the passages of all commissions, and keeps the supported drafts."""
    drafts: list[tuple[Commission, str, float]] = []
    for style in sorted({writer.style_of(each.record) for each in commissions}):
        own = [each for each in commissions if writer.style_of(each.record) == style]
        asked = [(each, request) for each in own for request in each.requests()]
        settings = writer.settings(style, options)
        longest = min(settings.max_length, _DRAFT_TOKENS)
        short = {
            "min_length": min(_MIN_DRAFT_TOKENS, settings.min_length, longest),
            "max_length": longest,
            "n_best": min(settings.beam, _DRAFTS),
            "given_beta": _DRAFT_BETA,
            # The reward makes scores positive, and a divisor would then favour a fragment.
            "alpha": 0.0,
        }
        written = writer.draft([request for _, request in asked], options | short) if asked else []
        for (each, request), summary in zip(asked, written, strict=True):
            drafts += [(each, *draft) for draft in each.usable(summary, request.article)]
    checked = verdicts.of([(each.record, text) for each, text, _ in drafts])
    for (each, text, score), verdict in zip(drafts, checked, strict=True):
        if verdict.supported:
            each.drafts.setdefault(text, _SUPPORT_WEIGHT * verdict.support + _SCORE_WEIGHT * score)
