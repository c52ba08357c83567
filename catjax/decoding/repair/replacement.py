"""Replaces or drops the sentences of a summary that fail verification, one at a time.

The place of a sentence that fails goes to another candidate's version of it, or else to the
article's own sentence that is its evidence, shortened if need be, or else to the ranker's best. If
none passes, or is worth its length, the sentence is dropped.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable, Iterable, Iterator

from catjax.decoding import formatting
from catjax.decoding.repair.layout import Layout
from catjax.decoding.summary import Rejected, Summary
from catjax.decoding.verification.requirements import OutputRequirements
from catjax.decoding.verification.sentences import Checkers, Failure, SentenceVerifier
from catjax.text.keys import content_keys
from catjax.text.names.phrases import Phrase
from catjax.text.sentences import prose, split_sentences

# The most sentences that are tried in one place: of other candidates, and of the ranker's best.
_MAX_VERSIONS, _MAX_RANKED = 3, 20
_MAX_SHORTENINGS = 2  # Of one sentence.
# A place that may stay empty takes a sentence of at least this merit, from this many of the best.
_MIN_MERIT, _MAX_OPTIONAL = -1.0, 5
# Two sentences say the same if one has this share of the other's words.
_SAME = 0.55
# The article's sentence stands for a failed one if it has this share of its words.
_RELATED = 0.4
# In choosing a shortening, a word of the failed sentence is worth this many of a reference's.
_KEPT_WORD = 0.1


@dataclasses.dataclass(frozen=True)
class _Place:
    """One sentence of the summary under repair."""

    text: str
    is_quoted: bool = False
    #: What to try next if it fails too. It is None for a sentence that the system wrote.
    options: Iterator[str] | None = None


class Repair:
    """One summary's sentences, while those that fail are replaced.

    `candidates` returns all the summaries that the search found.
    """

    def __init__(
        self,
        summary: Summary,
        candidates: Callable[[], list[Summary]],
        requirements: OutputRequirements,
        layout: Layout,
        checkers: Checkers,
    ) -> None:
        self._summary, self._requirements, self._layout = summary, requirements, layout
        self._request = request = layout.request
        self._document, self._candidates = request.document, candidates
        self._wrote = wrote = formatting.polish(summary.summary, request.document)
        self._truncated = wrote[-1] if formatting.is_truncated(summary) else ""
        quoted = [content_keys(split_sentences(summary.summary)[n]) for n in summary.quoted]
        self._places = [_Place(text, content_keys(text) in quoted) for text in wrote]
        is_list = request.style == "bullets" or "\n" in summary.summary
        self._verifier = SentenceVerifier(request, checkers, wrote, "\n" if is_list else " ")
        self._rejected: list[Rejected] = []

    @property
    def _sentences(self) -> list[str]:
        return [place.text for place in self._places]

    async def verify(self) -> Failure | None:
        """Returns the first sentence that fails, or else one that is beyond the required number."""
        sentences, wanted = self._sentences, self._request.options.sentences
        if not sentences:
            return None
        if failure := await self._verifier.first_failure(sentences, self._truncated):
            return failure
        if wanted and wanted < len(sentences) > len(split_sentences(self._summary.summary)):
            # A run-on was split.
            return Failure(self._layout.least_useful(sentences), ("it is one too many",), [])
        return None

    def replace(self, failure: Failure) -> None:
        """Puts the next option in the failed sentence's place, or drops it if there is none."""
        place = self._places[index := failure.index]
        if not (options := place.options):
            self._rejected.append(Rejected(place.text, failure.reasons))
            options = self._options(place.text, failure)
        text = next(options, None)
        self._places[index : index + 1] = [_Place(text, options=options)] if text else []

    async def reorder(self) -> None:
        """Puts a repaired summary's sentences in the article's order, if they pass in it too.

        Otherwise the article's opening could follow a sentence that relies on it.
        """
        if not any(place.options for place in self._places):
            return
        sources = {text: self._verifier.source(text) for text in self._sentences}
        if None not in sources.values():
            places = sorted(self._places, key=lambda place: sources[place.text] or 0)
            texts = [place.text for place in places]
            is_new = places != self._places and self._request.ban.allows(" ".join(texts))
            if is_new and not await self._verifier.first_failure(texts):
                self._places = places

    async def result(self) -> Summary:
        """Returns the repaired summary, which has an `error` if no sentence is left."""
        old, places, rejected = self._summary, self._places, tuple(self._rejected)
        if not places:
            why = f"no sentence of the summary passed verification: {rejected[0].reasons[0]}"
            return Summary(
                "", error=f"{why}. --raw gives the unverified summary", rejected=rejected
            )
        text = self._verifier.separator.join(self._sentences)
        owners = [[places[i] for i in each] for each in self._verifier.owners(self._sentences)]
        checked = await self._verifier.checked(self._sentences)
        summary = self._requirements.assess(
            text,
            rewarded=[word for word in old.keywords_used if word.casefold() in text.casefold()],
            score=old.score,
            article_truncated=old.article_truncated,
            quoted=tuple(n for n, own in enumerate(owners) if any(x.is_quoted for x in own)),
            replaced=tuple(n for n, own in enumerate(owners) if any(x.options for x in own)),
            rejected=rejected,
            evidence=tuple(each.evidence for each in checked.sentences),
        )
        return summary if rejected else dataclasses.replace(summary, unmet=self._unmet(summary))

    def _unmet(self, summary: Summary) -> tuple[str, ...]:
        """Keeps the search's own count of tokens for a summary whose words are unchanged."""
        own = (name for name in summary.unmet if name != "min_length")
        return (*own, *(name for name in self._summary.unmet if name == "min_length"))

    def _options(self, failed: str, failure: Failure) -> Iterator[str]:
        """Yields the sentences that may take a failed one's place, the best first.

        Those that keep the user's keywords come first. A summary that would be empty takes one that
        is too long as a last resort.
        """
        index, tried = failure.index, {failed}
        others = [text for n, text in enumerate(self._sentences) if n != index]
        keywords = self._layout.keywords
        lost = [k for k in keywords if k.is_in(failed) and not any(map(k.is_in, others))]
        rounds = [(lost, True)] * bool(lost) + [([], True)] + [([], False)] * (not others)
        for wanted, must_fit in rounds if failure.sources else ():
            for group in self._groups(failed, failure, others, wanted):
                usable = (
                    text
                    for text in group
                    if text not in tried
                    and all(keyword.is_in(text) for keyword in wanted)
                    and self._is_allowed(text, index, must_fit)
                )
                for text in itertools.islice(usable, _MAX_SHORTENINGS):
                    tried.add(text)
                    yield text

    def _groups(
        self, failed: str, failure: Failure, others: list[str], wanted: list[Phrase]
    ) -> Iterator[list[str]]:
        """Yields the forms of each sentence to try: other candidates', and then the article's.

        Unless the place must be filled, the ranker must find a sentence worth its length.
        """
        index, article, request = failure.index, self._document.sentences, self._request
        is_needed = bool(index == 0 or wanted or request.options.sentences or request.ban)
        least, count = (-math.inf, _MAX_RANKED) if is_needed else (_MIN_MERIT, _MAX_OPTIONAL)
        yield from ([version] for version in self._versions(failed, others))
        for number in failure.sources:
            if _share(failed, article[number]) >= _RELATED:
                merits = self._shortenings(number, index, others, failed)
                yield [text for text, merit in merits if merit >= least]
        opening = [self._document.is_body.index(True)] if index == 0 and others else []
        ranked = itertools.chain(opening, self._layout.importance.best_first())
        holding = (n for n in ranked if all(keyword.is_in(article[n]) for keyword in wanted))
        for number in itertools.islice(holding, count):
            if is_needed or prose.has_verb(article[number]):  # Unlike a heading.
                merits = self._shortenings(number, index, others)
                yield [text for text, merit in merits if merit >= least]

    def _versions(self, failed: str, others: list[str]) -> Iterator[str]:
        """Yields the other candidates' sentences that stand for the failed one.

        Of many near misses, one is bound to pass the checker. So if the system copies, a version
        must be one of the article's sentences, at most with words deleted.
        """
        whole = (each for each in self._candidates() if not formatting.is_truncated(each))
        found = (x for each in whole for x in formatting.polish(each.summary, self._document))
        new = (text for text in dict.fromkeys(found) if text not in self._wrote)
        similar = (x for x in new if not others or _repeats(x, [failed]) or _repeats(failed, [x]))
        safe = (x for x in similar if not self._verifier.copies or self._verifier.is_excerpt(x))
        return itertools.islice((x for x in safe if not _repeats(x, others)), _MAX_VERSIONS)

    def _shortenings(
        self, number: int, index: int, others: list[str], failed: str = ""
    ) -> list[tuple[str, float]]:
        """Returns the forms of an article's sentence that can stand here, with their merits.

        The first keeps most of what the ranker values, and of what the `failed` sentence said.
        """
        wanted, value = content_keys(failed), self._layout.importance.added_value
        found = [formatting.finished(x, self._document) for x in self._verifier.shortenings(number)]
        if not self._can_stand(found[0], number, index):
            return []
        merits = [
            (text, value(text, others) + _KEPT_WORD * len(wanted & content_keys(text)))
            for text in found
            if not _repeats(text, others)
        ]
        return sorted(merits, key=lambda each: -each[1])

    def _can_stand(self, text: str, number: int, index: int) -> bool:
        """Returns whether the article's sentence needs no other than the summary's previous one."""
        if not self._document.is_body[number] or prose.is_headline(text):
            return False
        if not prose.continues(text) or number == self._document.is_body.index(True):
            return True
        previous = self._sentences[index - 1 : index] if index and number else []
        return any(
            _repeats(each, self._document.sentences[number - 1 : number]) for each in previous
        )

    def _is_allowed(self, text: str, index: int, must_fit: bool) -> bool:
        before = self._sentences
        after = [*before[:index], text, *before[index + 1 :]]
        ban, joined = self._request.ban, self._verifier.separator.join(after)
        is_banned = not ban.allows(joined) or ban.misspellings(text)
        return not is_banned and (not must_fit or self._layout.is_allowed(after, before))


def _share(sentence: str, other: str) -> float:
    """Returns the share of a sentence's content words that the other has."""
    own = content_keys(sentence)
    return len(own & content_keys(other)) / max(1, len(own))


def _repeats(sentence: str, others: Iterable[str]) -> bool:
    """Returns whether one of `others` has most of a sentence's words, or it has most of theirs."""
    own = content_keys(sentence)
    pairs = ((own & theirs, min(len(own), len(theirs))) for theirs in map(content_keys, others))
    return any(len(shared) >= _SAME * size > 0 for shared, size in pairs)
