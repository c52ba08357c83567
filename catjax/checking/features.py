"""Computes a claim's features from its alignment, and selects the premise for a scorer."""

import dataclasses
import math
import unicodedata
from collections.abc import Iterator, Sequence

from catjax.checking import discrepancies
from catjax.checking.alignment import Alignment, Discrepancy
from catjax.text.document import Document
from catjax.text.index import Passage, SentenceIndex, Span
from catjax.text.keys import content, key_of, words_of
from catjax.text.novelty import find_novelties
from catjax.text.quantities import Quantity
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
    discrepancies: list[Discrepancy]
    #: The sentences of the article for a model to read, or "" if the claim is one of them.
    premise: str


def describe(document: Document, passage: Passage, earlier: Sequence[Passage]) -> Claim:
    """Aligns a claim, which follows the `earlier` sentences, and computes its features."""
    article, written = document.index, one_line(passage.text)
    passage = _with_article_numbers(article, passage)
    alignment, plain, text = Alignment(article, passage), passage.plain, one_line(passage.text)
    sentences = [article.sentences[number] for number in alignment.evidence]
    evidence = tuple(sorted(sentence.span for sentence in sentences))
    is_copy = not plain or any(_is_copy(passage, sentence) for sentence in sentences)
    found = [] if is_copy else list(_novelties(document, written))
    found += discrepancies.find(alignment, earlier, is_copy)
    features = dict.fromkeys(NAMES, 0.0)
    for each in found:
        features[each.kind] = max(features[each.kind], each.strength)
    if is_copy:
        return Claim(text, features, evidence, found, "")

    words = content(passage.keys) or set(plain)
    aligned = [sum(r.size for r in runs if r.size > 1) for runs in alignment.runs.values()]
    features |= {
        "changed": float(not article.has(plain)),
        "new words": math.log1p(len(words.difference(article.index))),
        "new triples": _new_share(article, plain, 3),
        "unaligned": 1 - max(aligned, default=0) / max(1, len(alignment.terms)),
    }
    is_covered = not words.difference(*(sentence.keys for sentence in sentences))
    is_close = is_covered and _new_share(article, plain, 2) < 0.25
    premise = _premise(alignment, _SHORT_PREMISE_WORDS if is_close else _PREMISE_WORDS)
    return Claim(text, features, evidence, found, premise)


def _novelties(document: Document, text: str) -> Iterator[Discrepancy]:
    for start, end, kind in find_novelties(document, text):
        yield Discrepancy(f"new {kind}", 1.0, f'"{text[start:end]}" is not in the article')


def _with_article_numbers(article: SentenceIndex, claim: Passage) -> Passage:
    """Returns the claim with "£4.5 million" for "£4,500,000", if the article writes it that way."""
    text = unicodedata.normalize("NFC", claim.text)
    own = [each for each in claim.quantities.values() if not article.has(_keys(text, each))]
    closest = [article.sentences[number] for number in article.closest(claim)] if own else []
    limit = len(text)
    for ours in reversed(own):
        pairs = ((s, q) for s in closest for q in s.quantities.values() if ours.follows_from(q))
        sentence, theirs = next(pairs, (claim, ours))
        if sentence is claim or ours.outer_end > limit or ours.is_measure != theirs.is_measure:
            continue
        end, other = (q.outer_end if ours.is_measure else q.end for q in (ours, theirs))
        form = unicodedata.normalize("NFC", sentence.text)[theirs.outer_start : other]
        text, limit = text[: ours.outer_start] + form + text[end:], ours.outer_start
    words = words_of(text)
    return Passage(claim.span, text, words, list(map(key_of, words))) if own else claim


def _keys(text: str, quantity: Quantity) -> list[str]:
    return list(map(key_of, words_of(text[quantity.start : quantity.outer_end])))


def _is_copy(claim: Passage, sentence: Passage) -> bool:
    """Returns whether two sentences differ only in case and punctuation."""
    ours, theirs = (
        [word.lower().replace("’", "'") for word in each.words if word not in ',;:"“”']
        for each in (claim, sentence)
    )
    if ours != theirs:
        return False
    pairs = zip(claim.quantities.values(), sentence.quantities.values(), strict=False)
    return all(a.follows_from(b) for a, b in pairs)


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
