"""Computes a claim's features from its alignment, and selects the premise for a scorer."""

import dataclasses
import math

from catjax.checking import discrepancies
from catjax.checking.alignment import Alignment
from catjax.text.index import Passage, SentenceIndex, Span
from catjax.text.keys import content
from catjax.text.words import one_line

#: The features, each of which is 0 for a copied sentence and grows as a claim is less supported.
NAMES = ("changed", "new words", "new triples", "unaligned", *discrepancies.KINDS)
# A model reads this many words of the article, or the smaller number if the claim is nearly copied.
_PREMISE_WORDS, _SHORT_PREMISE_WORDS = 210, 80


@dataclasses.dataclass(frozen=True)
class Claim:
    """A summary's sentence, with its features, evidence and discrepancies."""

    text: str
    features: dict[str, float]
    evidence: tuple[Span, ...]
    discrepancies: list[discrepancies.Discrepancy]
    #: The sentences of the article for a model to read, or "" if the claim is one of them.
    premise: str


def describe(article: SentenceIndex, passage: Passage) -> Claim:
    """Aligns a claim with the article, and computes its features."""
    text = one_line(passage.text)
    alignment, plain = Alignment(article, passage), passage.plain
    sentences = [article.sentences[number] for number in alignment.evidence]
    evidence = tuple(sorted(sentence.span for sentence in sentences))
    if not plain or any(
        _surface_forms(sentence) == _surface_forms(passage) for sentence in sentences
    ):
        return Claim(text, dict.fromkeys(NAMES, 0.0), evidence, [], "")

    words = content(passage.keys) or set(plain)
    aligned = [sum(r.size for r in runs if r.size > 1) for runs in alignment.runs.values()]
    features = {
        "changed": float(not article.has(plain)),
        "new words": math.log1p(len(words.difference(article.index))),
        "new triples": _new_share(article, plain, 3),
        "unaligned": 1 - max(aligned, default=0) / max(1, len(alignment.terms)),
    }
    found = discrepancies.find(alignment)
    for kind in discrepancies.KINDS:
        features[kind] = max((each.strength for each in found if each.kind == kind), default=0)
    is_covered = not words.difference(*(sentence.keys for sentence in sentences))
    is_close = is_covered and _new_share(article, plain, 2) < 0.25
    premise = _premise(alignment, _SHORT_PREMISE_WORDS if is_close else _PREMISE_WORDS)
    return Claim(text, features, evidence, found, premise)


def _surface_forms(passage: Passage) -> list[str]:
    """Returns a sentence's words without case and punctuation, but with their endings."""
    return [word.lower().replace("’", "'") for word in passage.words if word not in ',;:"“”']


def _new_share(article: SentenceIndex, keys: list[str], size: int) -> float:
    """Returns the share of a claim's runs of `size` words that the article lacks."""
    runs = [keys[i : i + size] for i in range(max(1, len(keys) - size + 1))]
    return sum(not article.has(run) for run in runs) / len(runs)


def _premise(alignment: Alignment, budget: int) -> str:
    """Returns the evidence with as many other sentences as fit in `budget` words, in their order.

    First come sentences with words of the claim that are still missing, and the sentence before
    the closest, which may have its antecedents. Then come the next closest, and the opening.
    """
    article, chosen = alignment.article, list[int]()
    before = [number - 1 for number in alignment.evidence[:1] if number]
    opening = range(min(8, len(article.sentences)))
    covering = article.covering(alignment.claim, alignment.evidence)
    order = [*alignment.evidence, *covering[:3], *before, *alignment.closest, *opening]
    for number in dict.fromkeys(order):
        size = len(article.sentences[number].plain)
        if size <= budget or number in alignment.evidence or not chosen:
            chosen.append(number)
            budget -= size
    return one_line(" ".join(article.sentences[number].text for number in sorted(chosen)))
