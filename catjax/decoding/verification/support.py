"""Asks the checker whether the unedited article supports each sentence of a candidate."""

import collections
import dataclasses
from collections.abc import Iterator, Sequence

from catjax.checking.checker import Checked, Checker, Sentence
from catjax.decoding.batching import Call, take_all
from catjax.decoding.request import Request
from catjax.decoding.summary import Summary, with_alternatives


@dataclasses.dataclass(frozen=True)
class CheckedSummary(Summary):
    """A summary with the checker's verdict on each of its sentences."""

    #: The support of the weakest sentence, from 0 to 1.
    support: float = 0.0
    sentences: tuple[Sentence, ...] = ()


@dataclasses.dataclass(frozen=True)
class _CheckBatch:
    """The batch function of a checker. A call's item is a document and a list of summaries."""

    checker: Checker = dataclasses.field(compare=False)
    fingerprint: str

    def __call__(self, queue: collections.deque[Call]) -> Iterator[tuple[Call, list[Checked]]]:
        calls = take_all(queue)
        checked = self.checker.check((c.item[0], text) for c in calls for text in c.item[1])
        return ((call, [next(checked) for _ in call.item[1]]) for call in calls)


class Verifier:
    """Checks summaries of one article. Each is checked whole, for its pronouns, and only once."""

    def __init__(self, checker: Checker, request: Request) -> None:
        self._checker, self._request = checker, request
        self._known: dict[str, Checked] = {}

    async def verdicts(self, texts: Sequence[str]) -> list[Checked]:
        """Returns the verdicts on each text."""
        checker, document = self._checker, self._request.document
        new = [text for text in dict.fromkeys(texts) if text not in self._known]
        if new and checker.scorer:
            checked = await Call(_CheckBatch(checker, checker.fingerprint), (document, new))
        else:  # Rules gain nothing from a batch, and waiting for one would hold up the output.
            checked = list(checker.check((document, text) for text in new))
        self._known.update(zip(new, checked, strict=True))
        return [self._known[text] for text in texts]

    async def best_supported(self, summary: Summary, count: int) -> Summary:
        """Returns the best supported of a summary and its alternatives, and keeps `count` in all.

        Alternatives are checked only if the summary is not supported. One that meets fewer
        requirements is never preferred.
        """
        (verdict,) = await self.verdicts([summary.summary])
        others = () if verdict.supported else summary.alternatives
        rivals = [summary, *(each for each in others if _failures(each) <= _failures(summary))]
        supports = [each.support for each in await self.verdicts([x.summary for x in rivals])]
        best = rivals[supports.index(max(supports))]
        rest = [each for each in (summary, *summary.alternatives) if each is not best]
        return with_alternatives([best, *rest][:count])

    async def with_verdicts(self, summary: Summary) -> Summary:
        """Returns the summary, and its alternatives, as `CheckedSummary`."""
        ranked = [summary, *summary.alternatives]
        verdicts = await self.verdicts([each.summary for each in ranked])
        if not all(sentence.supported for sentence in verdicts[0].sentences):
            self._request.notices.add(
                "summaries have a sentence that the checker finds unsupported"
            )
        pairs = zip(ranked, verdicts, strict=True)
        return with_alternatives(
            [CheckedSummary(**vars(x), **vars(verdict)) for x, verdict in pairs]
        )


def _failures(summary: Summary) -> set[str]:
    return {*summary.unmet, *summary.keywords_missing, *["truncated"] * summary.truncated}
