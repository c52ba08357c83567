"""Fits the shipped checkers, and measures them against human labels and rule-based edits.

`fit` reads only the validation labels and training articles. A model's scores are kept in --cache.
"""

import argparse
import dataclasses
import json
import pathlib
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats
from sklearn import model_selection

from benchmarks.checking import edits
from benchmarks.datasets import read_rows
from catjax.checking import calibration, discrepancies, features, fitting
from catjax.checking.checker import DEFAULT, DEFAULT_FOLDER, Checker, open_checker
from catjax.evaluation.words import words_of
from catjax.io import paths
from catjax.text.document import Document

_L2_PENALTY, _PRIOR_WEIGHT = 0.3, 1.5  # A rare kind of discrepancy keeps about this weight.
# With a model and without: how much all edits count beside all labelled summaries, and the scale of
# the offset that each set gets during the fit. The offsets keep the weights from learning which set
# a summary is from.
_WITH_MODEL, _WITHOUT = (1.0, 0.3), (0.4, 1.0)
_RECALL = 0.96  # The share of each kind of edit that the threshold must flag.
_MIN_EDITS = 10  # Fewer of a kind say too little about that share.
_MAX_FALSE_ALARMS = 0.135  # The share of faithful summaries that `overlap` may flag.
Rows = list[dict[str, Any]]


def main() -> None:
    """Runs one step for one checker, and prints its table."""
    steps = {"fit": fit, "labels": labels, "more": more_labels, "edits": against_edits}
    steps |= {"writers": writers, "cost": cost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("step", choices=steps)
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--checker")
    parser.add_argument("--edits", type=int, default=60, help="of each kind")
    parser.add_argument(
        "--summaries", type=pathlib.Path, help="for `cost`: summaries of the cased test articles"
    )
    parser.add_argument("--every", type=int, default=1, help="take every Nth labelled summary")
    parser.add_argument(
        "--baseline", type=pathlib.Path, help="for `more`: another checker's output on that file"
    )
    parser.add_argument("--cache", type=pathlib.Path, default="runs/checking")
    args = parser.parse_args()
    checker = open_checker(args.checker)
    if checker.scorer and args.step != "cost":
        _cache_scores(checker.scorer, args.cache / f"{checker.scorer.fingerprint[:16]}.jsonl")
    steps[args.step](checker, args)


def fit(checker: Checker, args: argparse.Namespace) -> None:
    """Writes the checker's file in the package, and prints cross-validated scores."""
    rows = read_rows(args.data, "labels/faithfulness-validation")[:: args.every]
    if not checker.scorer:  # It guards summaries that mostly copy.
        rows = [row for row in rows if row["set"].endswith("cnndm")]
    sources = "cnndm-train/train", "long/train-01"
    made = list(edits.edits(_articles(args.data, sources), args.edits))
    # Some data sets are in lower case, so every fourth edit is too.
    made = [edits.Edit(*map(str.lower, e)) if n % 4 == 3 else e for n, e in enumerate(made)]
    pairs = [(row["article"], row["summary"]) for row in rows]
    pairs += [(edit.article, text) for edit in made for text in (edit.true, edit.false)]
    examples = list(checker.features(pairs))
    faithful = np.array([row["faithful"] for row in rows] + [True, False] * len(made))
    sets = np.array([row["set"] for row in rows] + ["edits"] * 2 * len(made))
    # Without a model's score, the feature "changed" would flag nearly all reworded sentences.
    left_out = () if checker.scorer else ("changed", calibration.MODEL)
    names = [name for name in (*features.NAMES, calibration.MODEL) if name not in left_out]
    prior = {name: _PRIOR_WEIGHT * (name in discrepancies.KINDS) for name in names}
    start = dataclasses.replace(checker.calibration, bias=0, weights=prior)
    if args.every > 1:  # So few labels cannot decide all weights, so they start as the default's.
        default = calibration.Calibration.load(paths.path(DEFAULT_FOLDER / calibration.FILE))
        start = dataclasses.replace(start, bias=default.bias, weights=default.weights)

    def fitted(own: np.ndarray) -> calibration.Calibration:
        return _fitted(start, [examples[i] for i in own], faithful[own], sets[own])

    held_out = np.zeros(len(pairs))
    folds = model_selection.GroupKFold(10).split(pairs, groups=[article for article, _ in pairs])
    for train, test in folds:
        held_out[test] = fitting.supports(fitted(train), [examples[i] for i in test])
    flags = np.where(fitting.always_flagged(examples), -1, held_out)
    threshold = _threshold(flags, faithful, sets, made, 1 if checker.scorer else _MAX_FALSE_ALARMS)
    final = dataclasses.replace(fitted(np.arange(len(pairs))), threshold=threshold)
    final.save(paths.path(_file_of(final)))
    print(final)
    _print_sets(rows, "cross-validated", held_out[: len(rows)], flags[: len(rows)] >= threshold)
    if checker.scorer:
        doubts = np.array([max(c.get(calibration.MODEL, 0) for c in each) for each in examples])
        passes = doubts < calibration.model_feature(np.log(0.5))
        _print_sets(rows, "the model alone", -doubts[: len(rows)], passes[: len(rows)])
    _print_edits(made, flags[len(rows) :] < threshold)


def _file_of(fitted: calibration.Calibration) -> pathlib.Path:
    if fitted.checker == DEFAULT:
        return DEFAULT_FOLDER / calibration.FILE
    is_first = calibration.Calibration.shipped(fitted.kind).checker == fitted.checker
    suffix = "" if is_first else f"-{fitted.checker.rpartition('/')[2]}"
    return calibration.SHIPPED / f"{fitted.kind}{suffix}.json"


def _fitted(
    start: calibration.Calibration,
    examples: Sequence[fitting.Example],
    faithful: np.ndarray,
    sets: np.ndarray,
) -> calibration.Calibration:
    """Fits the weights to rank each set's summaries, and then their scale to give probabilities."""
    edits_count, offset = _WITH_MODEL if calibration.MODEL in start.weights else _WITHOUT
    is_edit, labelled = sets == "edits", sorted(set(sets) - {"edits"})
    # Both labels count alike in every set.
    groups = np.unique([*zip(sets, faithful, strict=True)], axis=0, return_inverse=True)[1]
    counts = np.where(is_edit, edits_count, 1 / len(labelled)) / np.bincount(groups)[groups]
    counts *= np.sum(~is_edit) / 2
    offsets = {name: {f"+{name}": offset, f"-{name}": -offset} for name in labelled}
    wider = start.weights | {key: 0 for each in offsets.values() for key in each}
    marked = [[{**c, **offsets.get(s, {})} for c in e] for e, s in zip(examples, sets, strict=True)]
    ranking = fitting.fit_weights(
        dataclasses.replace(start, weights=wider), marked, faithful, counts, _L2_PENALTY
    )
    weights = {name: ranking.weights[name] for name in start.weights}
    sums = [
        [{"sum": sum(weights.get(k, 0) * x for k, x in c.items())} for c in e] for e in examples
    ]
    line = dataclasses.replace(start, weights={"sum": 1})
    line = fitting.fit_weights(line, sums, faithful, np.where(is_edit, counts, 1), pull=0)
    scaled = {name: round(weight * line.weights["sum"], 2) for name, weight in weights.items()}
    return dataclasses.replace(line, weights=scaled)


def _threshold(
    support: np.ndarray,
    faithful: np.ndarray,
    sets: np.ndarray,
    made: Sequence[edits.Edit],
    false_alarms: float,
) -> float:
    """Returns the threshold with the best mean balanced accuracy.

    It flags no more than the share `false_alarms`, and as far as that allows, enough cased edits.
    """
    is_edit = sets == "edits"
    false = support[is_edit & ~faithful]
    kinds = np.array([edit.kind * (edit.true != edit.true.lower()) for edit in made])
    each = (false[kinds == kind] for kind in edits.RULES)
    quantiles = [np.quantile(x, _RECALL, method="nearest") for x in each if len(x) >= _MIN_EDITS]
    least = max(quantiles, default=0)
    most = fitting.fit_threshold(support[~is_edit], faithful[~is_edit], false_alarms)
    members = [sets == name for name in sorted(set(sets) - {"edits"})]

    def errors(threshold: float) -> float:
        return np.sum(
            [fitting.error_rates(support[own] < threshold, faithful[own]) for own in members]
        )

    return min((n / 100 for n in range(101) if least < n / 100 <= most), key=errors, default=most)


def labels(checker: Checker, args: argparse.Namespace) -> None:
    """Scores the test labels, beside the share of trigrams that are in the article."""
    rows = read_rows(args.data, "labels/faithfulness-test")
    support = _score(checker, rows)
    known = read_rows(args.data, "labels/faithfulness-validation")
    threshold = fitting.fit_threshold(_trigrams(known), np.array([r["faithful"] for r in known]))
    _print_sets(rows, "trigrams", _trigrams(rows), _trigrams(rows) >= threshold)
    faithful = np.array([row["faithful"] for row in rows])
    for low in range(0, 10, 2):
        own = faithful[np.minimum(support * 10, 9.9) // 2 * 2 == low]
        print(f"Support from {low / 10}: {len(own)} summaries, {own.mean():.0%} faithful")


def more_labels(checker: Checker, args: argparse.Namespace) -> None:
    """Scores the test labels of RAGTruth and BUMP, with the paired gain over `--baseline`."""
    rows = read_rows(args.data, "labels/more-test")
    support = _score(checker, rows)
    if args.baseline:
        other = np.array(
            [json.loads(x)["support"] for x in args.baseline.read_bytes().splitlines()]
        )
        before = _resampled_auc(rows, other)
        gain = _resampled_auc(rows, support)[-1] - before[-1]
        print("Baseline:", *(_interval(each, 3) for each in before), "Gain:", _interval(gain, 3))


def _score(checker: Checker, rows: Rows) -> np.ndarray:
    """Prints how well the checker agrees with the labels, and returns each summary's support."""
    found = list(checker.check((row["article"], row["summary"]) for row in rows))
    support = np.array([each.support for each in found])
    _print_sets(rows, checker.name, support, np.array([each.supported for each in found]))
    return support


def against_edits(checker: Checker, args: argparse.Namespace) -> None:
    """Edits sentences of test articles, and counts the flags."""
    sources = "cnndm-train/test-cased", "long/test"
    made = list(edits.edits(_articles(args.data, sources), args.edits))
    found = checker.check((e.article, text) for e in made for text in (e.true, e.false))
    _print_edits(made, np.array([not checked.supported for checked in found]))


def writers(checker: Checker, args: argparse.Namespace) -> None:
    """Counts the flags on professional writers' sentences, and prints twenty to be read."""
    rows = read_rows(args.data, "labels/writers")
    pairs = [(row["article"], text) for row in rows for text in row["references"]][:: args.every]
    found = [
        (a, s) for (a, _), c in zip(pairs, checker.check(pairs), strict=True) for s in c.sentences
    ]
    flagged = [(article, sentence) for article, sentence in found if not sentence.supported]
    print(f"{len(flagged)} of {len(found)} sentences are flagged")
    for number in np.linspace(0, len(flagged) - 1, 20).astype(int):
        article, sentence = flagged[number]
        print(f"\n{sentence.support:.2f} {sentence.text} {sentence.reasons}")
        spans = map(Document(article).span_of, sentence.evidence)
        print(*(f"  > {article[start:end]}" for start, end in spans), sep="\n")


def cost(checker: Checker, args: argparse.Namespace) -> None:
    """Times the checker, once warm, on articles of the usual length and of ten times that."""
    articles = [row["article"] for row in read_rows(args.data, "cnndm-train/test-cased")]
    summaries = [json.loads(line)["summary"] for line in args.summaries.read_bytes().splitlines()]
    longer = ["\n\n".join(np.roll(articles, -i)[:10]) for i in range(len(summaries))]
    list(checker.check(zip(articles, summaries, strict=False)))
    for name, texts in ("usual", articles[: len(summaries)]), ("ten times", longer):
        start = time.perf_counter()
        list(checker.check(zip(texts, summaries, strict=True)))
        seconds, words = time.perf_counter() - start, np.mean([len(t.split()) for t in texts])
        print(f"{name}: {words:.0f} words, {1000 * seconds / len(summaries):.1f} ms a summary")


def _articles(data: pathlib.Path, sources: Sequence[str]) -> list[str]:
    return [row["article"] for source in sources for row in read_rows(data, source)[:1000]]


def _cache_scores(scorer: Any, file: pathlib.Path) -> None:
    """Caches the model's scores in a file, so that later runs reuse them."""
    file.parent.mkdir(parents=True, exist_ok=True)
    known = dict(map(json.loads, file.read_text().splitlines())) if file.exists() else {}
    compute = scorer.scores

    def scores(pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        keys = {pair: paths.sha256(json.dumps(pair).encode()) for pair in pairs}
        new = [pair for pair in pairs if keys[pair] not in known]
        found = dict(zip(map(keys.get, new), compute(new).tolist(), strict=True))
        with file.open("a") as out:
            out.writelines(json.dumps(item) + "\n" for item in found.items())
        known.update(found)
        return np.array([known[keys[pair]] for pair in pairs])

    scorer.scores = scores


def _trigrams(rows: Rows) -> np.ndarray:
    """Returns the share of each summary's trigrams that its article has."""

    def trigrams(text: str) -> list[tuple[str, ...]]:
        words = words_of(text)
        return list(zip(words, words[1:], words[2:], strict=False))

    pairs = ((set(trigrams(row["article"])), trigrams(row["summary"])) for row in rows)
    return np.array([np.mean([each in known for each in own]) for known, own in pairs])


def _auc(faithful: np.ndarray, scores: np.ndarray) -> float:
    """Returns how often a faithful summary outranks an unfaithful one. A tie counts half."""
    count = faithful.sum()
    wins = stats.rankdata(scores)[faithful].sum() - count * (count + 1) / 2
    return wins / max(1, count * (len(scores) - count))


def _resampled_auc(rows: Rows, scores: np.ndarray) -> np.ndarray:
    """Returns a row for each set and for their mean: the AUC, and then that of 1,000 resamples."""
    faithful, sets = (np.array([row[key] for row in rows]) for key in ("faithful", "set"))
    members = [np.flatnonzero(sets == name) for name in sorted(set(sets))]
    rng = np.random.default_rng(0)
    samples = [[own, *rng.choice(own, (1000, len(own)))] for own in members]
    table = np.array([[_auc(faithful[i], scores[i]) for i in own] for own in samples])
    return np.vstack([table, table.mean(0)])


def _interval(values: np.ndarray, digits: int) -> str:
    low, high = np.percentile(values[1:], [2.5, 97.5])
    return f"{values[0]:.{digits}f} ({low:.{digits - 1}f}, {high:.{digits - 1}f})"


def _print_sets(rows: Rows, name: str, scores: np.ndarray, passes: np.ndarray) -> None:
    """Prints the AUC, the balanced accuracy and the errors by set."""
    faithful, sets = (np.array([row[key] for row in rows]) for key in ("faithful", "set"))
    names = sorted(set(sets))
    table = {
        "AUC": [_interval(each, 3) for each in _resampled_auc(rows, scores)],
        # Balanced accuracy is the AUC of the verdicts.
        "Balanced accuracy": [_interval(100 * each, 1) for each in _resampled_auc(rows, passes)],
    }
    for heading, label in ("Unfaithful passed", False), ("Faithful flagged", True):
        groups = [*((sets == each) & (faithful == label) for each in names), faithful == label]
        table[heading] = [f"{np.sum(passes[own] != label)}/{own.sum()}" for own in groups]
    print(f"\n| {name} | {' | '.join(names)} | All |\n|---|{'---:|' * (len(names) + 1)}")
    for heading, cells in table.items():
        print(f"| {heading} | {' | '.join(cells)} |")


def _print_edits(made: Sequence[edits.Edit], flagged: np.ndarray) -> None:
    """Prints the share flagged of each kind. `flagged` has each true sentence, then its edit."""
    kinds = np.array([edit.kind for edit in made])
    groups = {kind: flagged[1::2][kinds == kind] for kind in edits.RULES}
    for name, own in (groups | {"untouched": flagged[::2]}).items():
        print(f"{name}: {own.sum()} of {len(own)} flagged ({own.mean():.0%})")


if __name__ == "__main__":
    main()
