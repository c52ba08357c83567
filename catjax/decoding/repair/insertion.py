"""Inserts the user's keywords into a summary that lacks them.

For each missing keyword, the model drafts one sentence from the keyword's own passage. The best
draft that only shortens the article's sentence and is supported is added, or else that sentence.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence

from catjax.decoding import formatting
from catjax.decoding.generation.generator import Generator
from catjax.decoding.repair import passages
from catjax.decoding.repair.layout import Layout
from catjax.decoding.repair.shortening import shortens
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary, with_alternatives
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.decoding.verification.support import Verifier
from catjax.text.lengths import has_end_mark
from catjax.text.names.phrases import Phrase
from catjax.text.sentences import prose, split_sentences
from catjax.text.words import fold

# A draft is one sentence. The reward for its opening is so large that the opening is all but given.
_MAX_DRAFT_TOKENS, _MIN_DRAFT_TOKENS, _DRAFT_BETA = 64, 8, 100.0
_DRAFTS_PER_SEARCH = 4
# The weights of a draft's support and log-probability, beside what it adds to the summary.
_SUPPORT_WEIGHT, _SCORE_WEIGHT = 5.0, 0.3


class KeywordInserter:
    """One request's keywords, and its `plain` summary, which was written without them."""

    def __init__(self, request: Request, plain: Summary, generator: Generator) -> None:
        self._request, self._plain, self._document = request, plain, request.document
        self._settings = generator.settings(request)
        self.requirements = OutputRequirements(request, count_tokens=generator.count_tokens)
        keywords = self.requirements.keywords
        self._required = keywords[: len(self.requirements.required)]
        self.requirements.required = [keyword.text for keyword in keywords]  # All are reported.
        self._layout = Layout.of(request, generator)
        sentences = _whole_sentences(plain)
        self._room = self._layout.room(sentences)
        self._beside = [] if self._layout.is_single(sentences) else sentences
        present = [k for k in keywords if any(map(k.is_in, self._document.index.texts))]
        if len(present) < len(keywords):
            request.notices.add("articles do not mention a keyword, so it was not inserted")
        allowed = [keyword for keyword in present if request.ban.allows(keyword.text)]
        texts = [each.summary for each in (plain, *plain.alternatives)]
        missing = [keyword for keyword in allowed if not all(map(keyword.is_in, texts))]
        #: For each keyword that can be added, the article's sentences with it, the best first.
        self._ranked = {
            k: passages.ranked(request, k, missing, self._beside, self._room) for k in allowed
        }
        groups: dict[int, list[Phrase]] = {}
        for keyword in missing:  # Keywords that have the same best sentence share a draft.
            groups.setdefault(self._ranked[keyword][0], []).append(keyword)
        #: A request for each passage from which the model is to draft a sentence.
        self.draft_requests = list(itertools.starmap(self._draft_request, groups.items()))
        #: The drafts that may be used, each with its quality.
        self._drafts: dict[str, float] = {}

    async def insert(self, written: Sequence[Summary], verifier: Verifier) -> Summary:
        """Returns the summary and its alternatives, each with as many keywords as could be added.

        `written` has the result of each of `draft_requests`.
        """
        pairs = zip(written, self.draft_requests, strict=True)
        drafts = [draft for pair in pairs for draft in self._usable(*pair)]
        verdicts = await verifier.verdicts([text for text, _ in drafts])
        for (text, score), verdict in zip(drafts, verdicts, strict=True):
            if verdict.supported:
                quality = _SUPPORT_WEIGHT * verdict.support + _SCORE_WEIGHT * score
                self._drafts.setdefault(text, quality)
        edited: dict[str, Summary] = {}
        for summary in map(self._edit, (self._plain, *self._plain.alternatives)):
            edited.setdefault(summary.summary, summary)
        if (best := with_alternatives(list(edited.values()))).quoted:
            self._request.notices.add("summaries quote their article for a keyword")
        return best

    def _draft_request(self, number: int, keywords: list[Phrase]) -> Request:
        texts, settings = passages.passage(self._document, number, keywords), self._settings
        own = next(filter(keywords[0].is_in, texts), "")
        longest = min(settings.max_length, _MAX_DRAFT_TOKENS)
        return self._request.replace(
            " ".join(texts),
            keywords=(passages.opening(own, keywords, self._room),),
            required=(),
            sentences=1,
            sentence_words=self._room,
            max_words=None,
            min_length=min(_MIN_DRAFT_TOKENS, settings.min_length, longest),
            max_length=longest,
            n_best=min(settings.beam, _DRAFTS_PER_SEARCH),
            given_beta=_DRAFT_BETA,
            alpha=0.0,  # The reward makes scores positive, and a divisor would favour a fragment.
        )

    def _usable(self, written: Summary, request: Request) -> Iterator[tuple[str, float]]:
        """Yields the drafts that stand alone, and shorten what the article says of a keyword.

        Each comes with its score, less that of the search's best.
        """
        for summary in (written, *written.alternatives):
            for sentence in _whole_sentences(summary):
                draft = prose.restore_case(prose.without_connective(sentence), request.passage.text)
                held = [keyword for keyword in self._ranked if keyword.is_in(draft)]
                is_faithful = all(self._only_shortens(draft, keyword) for keyword in held)
                if held and is_faithful and prose.is_self_contained(draft):
                    yield draft, (summary.score or 0) - (written.score or 0)

    def _only_shortens(self, draft: str, keyword: Phrase) -> bool:
        originals = (self._document.index.texts[n] for n in self._ranked[keyword])
        return any(shortens(draft, each, keyword, self._document.names) for each in originals)

    def _edit(self, plain: Summary) -> Summary:
        sentences, quoted, text = _whole_sentences(plain), set[str](), plain.summary
        for keyword in self._ranked:
            if not keyword.is_in(text) and (added := self._add(keyword, sentences)):
                sentences, text = added[0], self._layout.join(added[0])
                quoted.update(fold(f" {each} ") for each in split_sentences("\n".join(added[1])))
        own = (fold(f" {each} ") for each in split_sentences(text))
        edited = self.requirements.assess(
            text,
            score=plain.score,
            article_truncated=plain.article_truncated,
            quoted=tuple(n for n, each in enumerate(own) if each in quoted),
        )
        if text != plain.summary:
            return edited
        return dataclasses.replace(edited, truncated=plain.truncated, unmet=plain.unmet)

    def _add(self, keyword: Phrase, summary: list[str]) -> tuple[list[str], Sequence[str]] | None:
        """Returns the summary with a sentence on the keyword, and what of that is quoted.

        The first sentence is dropped only if no draft and no quotation fits beside it. After that,
        a required keyword may replace one that is not required.
        """
        lacking = [k for k in self._ranked if not any(map(k.is_in, summary))]

        def merit(draft: str) -> tuple[int, float]:
            value = passages.added_value(self._document, draft, self._beside)
            return sum(k.is_in(draft) for k in lacking), self._drafts[draft] + value

        drafts = sorted(filter(keyword.is_in, self._drafts), key=merit, reverse=True)
        if summary and all(map(has_end_mark, summary)):
            drafts = [draft if has_end_mark(draft) else f"{draft}." for draft in drafts]
        choices: list[tuple[tuple[str, ...], bool]] = [((draft,), False) for draft in drafts]
        choices += [(x, True) for x in passages.quotations(self._document, self._ranked[keyword])]
        layouts = [self._layout]
        if keyword in self._required:
            layouts.append(dataclasses.replace(self._layout, keywords=self._required))
        keeps = (False,) if self._layout.is_single(summary) else (True, False)
        for layout, keep_first, (new, is_quoted) in itertools.product(layouts, keeps, choices):
            result = layout.add(summary, new, keep_first)
            if result and self._request.ban.allows(" ".join(result)):
                return result, new if is_quoted else ()
        return None


def _whole_sentences(summary: Summary) -> list[str]:
    """Returns a summary's sentences, without a last one that the length limit truncated."""
    sentences = split_sentences(summary.summary)
    return sentences[:-1] if formatting.is_truncated(summary) else sentences
