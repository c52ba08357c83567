"""Checks each sentence of a summary against its article, and finds the evidence for it."""

import dataclasses
import itertools
import logging
import os
import pathlib
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from catjax.checking import stories
from catjax.checking.calibration import FILE, MODEL, Calibration, is_finding, model_feature
from catjax.checking.features import Claim, describe
from catjax.errors import CatjaxError
from catjax.io import migrations, paths, turns
from catjax.text.document import Document, Evidence, analyze
from catjax.text.index import Passage, passages
from catjax.text.sentences import sentence_spans

if TYPE_CHECKING:
    from catjax.checking.scorers import Scorer

log = logging.getLogger(__name__)

OVERLAP, DEFAULT = "overlap", "tuned-flan-t5-base"
#: The folder of the default checker, with its model card.
DEFAULT_FOLDER = pathlib.Path(__file__).parents[1] / "assets" / "checker"
_SUMMARIES_PER_BATCH = 64  # A model scores the claims of this many summaries in one call.
#: An article and a summary of it.
Pair = tuple[str | Document, str]


@dataclasses.dataclass(frozen=True)
class Sentence:
    """One sentence of a summary, with its support and evidence."""

    text: str
    #: The estimated probability that the article supports it.
    support: float
    #: Whether `support` reaches the checker's threshold, and no rule has found an error.
    supported: bool
    #: The start and end offsets, in characters, of its evidence in the article. For a story,
    #: each piece is a `Location`.
    evidence: tuple[Evidence, ...]
    #: Why it is not supported, if known, such as a changed name or number.
    reasons: tuple[str, ...] = ()


@dataclasses.dataclass(frozen=True)
class Checked:
    """A summary's sentences, each with its verdict."""

    #: The support of the weakest sentence, or 0 for an empty summary.
    support: float
    sentences: tuple[Sentence, ...]

    @classmethod
    def of(cls, sentences: Iterable[Sentence]) -> "Checked":
        """Returns the verdict on a summary with these sentences."""
        own = tuple(sentences)
        return cls(min((sentence.support for sentence in own), default=0.0), own)

    @property
    def supported(self) -> bool:
        """Whether the summary has sentences, and all of them are supported."""
        return bool(self.sentences) and all(sentence.supported for sentence in self.sentences)


class Checker:
    """Scores sentences by their alignment with the article and, if given, by a `scorer` model."""

    def __init__(self, calibration: Calibration, scorer: "Scorer | None" = None) -> None:
        self.calibration, self.scorer = calibration, scorer
        key = migrations.calibration_key(vars(calibration), vars(Calibration.shipped(OVERLAP)))
        #: Identifies the checker, so that a job resumes only with the same one.
        self.fingerprint = paths.sha256(f"{key}{scorer and scorer.fingerprint}".encode())

    def with_threshold(self, threshold: float | None) -> "Checker":
        """Returns a checker with the same model and a new threshold. None keeps the threshold."""
        if threshold is None:
            return self
        _validate_threshold(threshold)
        return Checker(dataclasses.replace(self.calibration, threshold=threshold), self.scorer)

    def check(self, pairs: Iterable[Pair]) -> Iterator[Checked]:
        """Yields the verdicts for each pair of an article and a summary, in order."""

        def check_articles(each: Iterable[Pair]) -> Iterator[list[Sentence]]:
            return (list(itertools.starmap(self._verdict, x)) for x in self._claims(each))

        return map(Checked.of, stories.check(check_articles, pairs))

    def features(self, pairs: Iterable[Pair]) -> Iterator[list[dict[str, float]]]:
        """Yields the features of each summary's claims, for fitting.

        A summary yields none if one of its sentences has no words, since its support is always 0.
        """
        for summary in self._claims(pairs):
            has_words = all(parts for _, parts in summary)
            yield [claim.features for _, parts in summary for claim in parts] if has_words else []

    def _claims(self, pairs: Iterable[Pair]) -> Iterator[list[tuple[str, list[Claim]]]]:
        """Yields, for each summary, a list of (sentence, claims) with all features computed.

        A sentence is one claim. A very long sentence is several, and one without words is none.
        """
        pairs = iter(pairs)
        while batch := list(itertools.islice(pairs, _SUMMARIES_PER_BATCH if self.scorer else 1)):
            summaries = [self.describe(*pair) for pair in batch]
            self.score([claim for each in summaries for _, parts in each for claim in parts])
            yield from summaries

    @property
    def name(self) -> str:
        """The name by which it was opened, or that of the model that it was calibrated for."""
        return self.calibration.checker

    def describe(self, article: str | Document, summary: str) -> list[tuple[str, list[Claim]]]:
        """Returns each sentence with its claims, whose features lack the model's score."""
        document, found = analyze(article) if isinstance(article, str) else article, []
        earlier: list[Passage] = []
        for span in sentence_spans(summary):
            parts = list(passages(summary, span))
            has_words = any(word[0].isalnum() for part in parts for word in part.words)
            claims = [describe(document, part, earlier) for part in parts if has_words]
            found.append((summary[slice(*span)], claims))
            earlier += parts
        return found

    def support(self, claim: Claim) -> float:
        """Returns the probability that a claim is supported."""
        return self.calibration.support(claim.features)

    def score(self, claims: Sequence[Claim]) -> None:
        """Adds the model's score to the features of each claim that needs one."""
        if self.scorer:
            claims = [claim for claim in claims if claim.premise]
            inputs = list(dict.fromkeys((claim.premise, claim.text) for claim in claims))
            with turns.waiting():
                scores = dict(zip(inputs, self.scorer.scores(inputs), strict=True))
            for claim in claims:
                claim.features[MODEL] = model_feature(scores[claim.premise, claim.text])

    def _verdict(self, text: str, parts: list[Claim]) -> Sentence:
        if not parts:
            return Sentence(text, 0.0, False, (), ("it has no words",))
        support = min(self.calibration.support(part.features) for part in parts)
        found = [
            (is_finding(each.kind, each.strength, part.features), each.strength, each.message)
            for part in parts
            for each in part.discrepancies
        ]
        findings = [each for each in found if each[0]]
        supported = support >= self.calibration.threshold and not findings
        # Without a finding, the less certain discrepancies may explain a low score.
        ranked = sorted(findings or found, key=lambda each: -each[1])
        reasons = () if supported else tuple(dict.fromkeys(message for *_, message in ranked))
        evidence = tuple(sorted({span for part in parts for span in part.evidence}))
        return Sentence(text, support, supported, evidence, reasons)


def open_checker(checker: paths.PathLike | None = None, threshold: float | None = None) -> Checker:
    """Opens a checker.

    Args:
        checker: "overlap", a model's folder or hub name, or a file or folder that `calibrate`
            wrote. None is the default model.
        threshold: Overrides the checker's default threshold.
    """
    _validate_threshold(threshold or 0)  # Fail before a model is downloaded.
    name, calibration = os.fspath(checker or DEFAULT), None
    if name.lower().endswith(".json"):
        calibration = Calibration.load(paths.path(name))
        name = calibration.checker
    source = os.fspath(DEFAULT_FOLDER) if name == DEFAULT else name
    scorer = None if name.lower() == OVERLAP else _open_scorer(source)
    kind = scorer.kind if scorer else OVERLAP
    if calibration is None and scorer and scorer.is_tuned:
        calibration = Calibration.load(paths.path(source) / FILE)
    elif calibration is None:
        calibration = Calibration.shipped(kind, model := name.partition("@")[0])
        if scorer and calibration.checker != model:
            log.warning(
                "--checker %s uses the weights that were fitted for %s. For a different model, "
                "fit new weights with `catjax calibrate`",
                *(name, calibration.checker),
            )
    if calibration.kind != kind:
        raise CatjaxError(f"{checker} is for a checker of the kind {calibration.kind}, not {kind}")
    return Checker(dataclasses.replace(calibration, checker=name), scorer).with_threshold(threshold)


def _validate_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise CatjaxError(f"--threshold must be from 0 to 1, not {threshold}")


def _open_scorer(name: str) -> "Scorer":
    from catjax.checking.scorers import open_scorer  # `overlap` needs no JAX.

    try:
        return open_scorer(name)
    except CatjaxError as error:
        raise CatjaxError(f"{error}. `--checker overlap` needs no model") from None
