"""Turns one record into a query for the search, and the search's tokens into a `Summary`."""

import dataclasses
import itertools

import numpy as np

from catjax.config import DataConfig, DecodeConfig, Style
from catjax.data.records import Record
from catjax.decoding import chosen, joints, keywords
from catjax.decoding.order import Order
from catjax.decoding.search.plan import Finished, Query
from catjax.decoding.summarizer import Summary
from catjax.errors import CatjaxError
from catjax.text.orders import count_words
from catjax.text.sentences import split_sentences
from catjax.text.spacing import attach_punctuation
from catjax.text.spelling import Speller
from catjax.text.tokenizers.controls import ControlValues
from catjax.text.tokenizers.encoded import EncodedArticle
from catjax.text.tokenizers.interface import UNKNOWN, pad, tidy
from catjax.text.tokenizers.vocabulary import Vocabulary

# If a summary lacks a required keyword, the search runs again with that keyword's β doubled, within
# these bounds.
_MIN_RETRY_BETA, _MAX_RETRY_BETA = 4.0, 256.0
# The minimum is this share of a requested length, since a summary runs on to its sentence's end.
_SHORTFALL = 0.9
# An article is refused if the model's vocabulary cannot read more than this share of it.
_MAX_UNREADABLE = 0.5


class Request:
    """One record's encoded article and keywords, and its best summary over repeated searches.

    Keywords are picked automatically unless the record has required keywords, or a list of its
    own, even an empty one. With `capped`, the summary has no more words than the article.
    """

    def __init__(
        self,
        record: Record,
        style: Style,
        settings: DecodeConfig,
        vocabulary: Vocabulary,
        data: DataConfig,
        capped: bool = True,
    ) -> None:
        self._where, self.style, self.settings = record.where, style, settings
        control_values = ControlValues.of(settings, record.source)
        choice, text, is_cut = chosen.choose(record, style, settings, vocabulary.choosers)
        self.encoded = encoded = EncodedArticle(
            text or record.article, style, control_values, vocabulary.tokenizer, data
        )
        if (share := encoded.unreadable_share) > _MAX_UNREADABLE:
            raise CatjaxError(
                f"the model's vocabulary cannot read {share:.0%} of the article's text; "
                "use a model that was trained on its language"
            )
        self._tokenizer, self.ids = encoded.tokenizer, encoded.ids
        #: Whether the model or its chooser read only the start of what it was given.
        self.truncated = encoded.truncated or is_cut
        #: Whether each sentence that the model reads is meant to become one bullet.
        self._in_turn = bool(text) and style == "bullets"
        self.order = order = Order(record, vocabulary.tokenizer, encoded.tokenizer, capped)
        #: The text and the user's keywords, from which the summary takes its spelling.
        self._source, self._given = encoded.seen_text, list[str]()
        weights: dict[str, float] = {}
        if record.keywords is None and not record.required:
            ids, count = encoded.seen, settings.num_keywords
            if settings.keyword_source == "whole":
                self._source, ids = encoded.text, encoded.whole
            if choice and settings.keyword_source == "chooser":
                weights = dict(choice.keywords(self._source, count))
                self.keywords = keywords.from_words(weights, self._source, self._tokenizer)
            else:
                picker = vocabulary.keywords
                self.keywords = keywords.automatic(
                    self._source, ids, self._tokenizer, picker, count
                )
            self.keywords = [k for k in self.keywords if not order.ban.found_in(k.text)]
            beta = settings.beta
        else:
            phrases = [*record.required, *(record.keywords or ())]
            self.keywords = [  # One that is also banned earns nothing, and is reported as missing.
                dataclasses.replace(k, spellings=()) if order.ban.found_in(k.text) else k
                for k in keywords.from_phrases(phrases, encoded.text, self._tokenizer)
            ]
            self._given = [keyword.text for keyword in self.keywords]
            beta = settings.beta if settings.given_beta is None else settings.given_beta
        self._betas = [beta * weights.get(keyword.text, 1) for keyword in self.keywords]
        required = {" ".join(phrase.split()).casefold() for phrase in record.required}
        self.required = [k.text for k in self.keywords if k.text.casefold() in required]
        self._best: Summary | None = None
        #: Whether any search has returned a hypothesis with a finite score.
        self._has_hypotheses = False

    def query(self, article_width: int, keyword_width: int, ban_width: int = 0) -> Query:
        """Returns the search's input, with the article and the tables padded to these widths."""
        (article,), (length,) = pad([self.ids], article_width)
        splices = None
        if cost := self.settings.splice_cost:
            seen = self.encoded.seen
            splices = joints.tabulate(seen, self._tokenizer, cost, self._in_turn, article_width)
        return Query(
            article,
            length,
            keywords.tabulate(self.keywords, self._betas, keyword_width),
            np.int32(self._min_length() + (self._tokenizer.first_id is not None)),
            np.float32(self.order.alpha(self.settings.alpha)),
            self.order.ban_table(ban_width),
            self.order.length_order(),
            splices,
        )

    def _min_length(self) -> int:
        """Returns the fewest tokens that the summary may have.

        A length token alone does not keep a beam search from ending early, so a requested number of
        words sets a minimum too. The minimum is lowered to half the article, so that a short one is
        not padded out, unless the caller set it and the article is at least that long.
        """
        settings, asked = self.settings, 0
        if settings.summary_words:
            per_word = len(self.encoded.whole) / max(1, count_words(self.encoded.text))
            asked = min(int(_SHORTFALL * settings.summary_words * per_word), settings.max_length)
        lowered = min(max(settings.min_length, asked), len(self.ids) // 2)
        if settings.explicit_min_length and settings.min_length <= len(self.encoded.whole):
            return max(settings.min_length, lowered)
        return lowered

    def unmet(self, text: str, truncated: bool, tokens: int | None = None) -> tuple[str, ...]:
        """Returns the length requirements that a summary does not meet.

        `tokens` is its length in the search. Without that, the text is tokenized.
        """
        unmet = self.order.lengths.unmet(text, truncated)
        tokens = len(self._tokenizer.encode(text)) if tokens is None else tokens
        is_short = self.settings.explicit_min_length and tokens < self.settings.min_length
        return (*unmet, "min_length") if is_short else unmet

    def answer(self, found: Finished) -> Summary | None:
        """Returns the summary for the search's result, or None to ask for another search.

        It asks again while the order is not met and can be searched for in another way, and then
        while a required keyword is missing and its β can still be raised. The summary is from the
        first of the searches that came closest.
        """
        rows = (Finished(*row) for row in zip(*found, strict=True) if np.isfinite(row[0]))
        first, summaries = itertools.tee(map(self._summary, rows))
        self._has_hypotheses |= bool(np.isfinite(found.score).any())
        with_words = (each for each in summaries if _has_word(each.summary))
        best, counted = self.order.choose(with_words, self.settings.n_best), self.order.counts
        summary = dataclasses.replace(best[0], alternatives=tuple(best[1:])) if best else None
        again = self.order.asks_again(next(first, None), summary)
        if counted != self.order.counts:  # The search passed the article's length.
            return None
        if summary and (not self._best or self._faults(summary) < self._faults(self._best)):
            self._best = summary
        if again:
            return None
        if not summary:
            return self._best or self.nothing()
        before = list(self._betas)
        for i, keyword in enumerate(self.keywords):
            if keyword.text in summary.keywords_missing and keyword.spellings:
                doubled = min(max(2 * before[i], _MIN_RETRY_BETA), _MAX_RETRY_BETA)
                self._betas[i] = max(before[i], doubled)
        return self._best if self._betas == before else None

    def _faults(self, summary: Summary) -> tuple[int, int, bool]:
        runs_on = self.order.counts and self.order.runs_on(summary.summary)
        return self.order.faults(summary), len(summary.keywords_missing), runs_on

    def nothing(self) -> Summary:
        """Returns the empty summary of a record for which no search found one."""
        if self.order.ban:
            unmet = ("banned", *self.unmet("", False))
            return Summary("", keywords_missing=tuple(self.required), unmet=unmet)
        if self._has_hypotheses:
            return Summary("", error=f"{self._where}: the model wrote a summary without a word")
        return Summary("", error=f"{self._where}: no summary has a finite score; check the weights")

    def _text(self, found: Finished) -> str:
        """Returns the text of one finished summary, with words spelled as in the article."""
        tokenizer = self._tokenizer
        text = tidy(tokenizer.decode(found.tokens_T[: found.length].tolist()))
        if tokenizer.kind != "words":  # Whole words are lower-cased and tokenized by design.
            text = Speller(tokenizer, self._source, self._given).restore(text)
        # T5 starts a sentence in lower case, so only the space before a full stop shows its end.
        # Even after fine-tuning, such a model does not always write the line break.
        if self.style == "bullets" and tokenizer.kind == "pretrained":
            text = "\n".join(split_sentences(text))
        if self._in_turn:  # A second full stop, after a closing quotation mark, is no bullet.
            text = "\n".join(s for s in split_sentences(text) if any(map(str.isalnum, s))) or text
        return attach_punctuation(text, self._source) if tokenizer.kind == "pretrained" else text

    def _summary(self, found: Finished) -> Summary:
        text, tokens = self._text(found), int(found.length) - (self._tokenizer.first_id is not None)
        used = tuple(
            keyword.text
            for i, keyword in enumerate(self.keywords)
            if keyword.is_in(text, rewarded=bool(found.used_N[i : i + 1].any()))
        )
        return Summary(
            summary=text,
            keywords=tuple(keyword.text for keyword in self.keywords),
            keywords_used=used,
            keywords_missing=tuple(word for word in self.required if word not in used),
            score=float(found.score),
            truncated=bool(found.truncated),
            article_truncated=self.truncated,
            unmet=self.unmet(text, bool(found.truncated), tokens),
        )


def _has_word(text: str) -> bool:
    """Returns whether the text has a letter or digit outside the placeholders for unknown words."""
    return any(map(str.isalnum, text.replace(UNKNOWN, "")))
