"""How far ROUGE-1.5.5, the Perl scorer of papers, is from catjax's scores, one cause at a time.

Both scorers get the same sentence breaks. The last column shows what leaving them out costs.
"""

import argparse
import functools
import pathlib
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence

import numpy as np

import catjax
from benchmarks.datasets import read_rows
from catjax.evaluation.metrics.rouge import Scorer, rouge
from catjax.text.sentences import split_sentences

Pairs = Sequence[tuple[str, str]]  # Each pair is a reference and a summary.


def main() -> None:
    """Prints catjax's scores for each set of summaries, and each variant's difference from them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=pathlib.Path)
    parser.add_argument("--perl", required=True, type=pathlib.Path, help="RELEASE-1.5.5's folder")
    args = parser.parse_args()
    print("| Summaries | Pairs | catjax | No stemming | Porter | Porter and WordNet | Unsplit |")
    print("|---|---:|---|---|---|---|---:|")
    for name, pairs in _sets(args.data):
        pairs = [(_in_lines(reference), _in_lines(summary)) for reference, summary in pairs]
        ours = _ours(pairs, stem=True)
        gaps = [
            _perl(args.perl, pairs, stem=False, wordnet=False) - _ours(pairs, stem=False),
            _perl(args.perl, pairs, stem=True, wordnet=False) - ours,
            _perl(args.perl, pairs, stem=True, wordnet=True) - ours,
            (_ours([(a, b.replace("\n", " ")) for a, b in pairs], stem=True) - ours)[2:],
        ]
        cells = [" / ".join(f"{gap:+z.2f}" for gap in each) for each in gaps]
        scores = " / ".join(f"{score:.2f}" for score in ours)
        print("|", " | ".join([name, f"{len(pairs):,}", scores, *cells]), "|", flush=True)


def _sets(data: pathlib.Path) -> Iterator[tuple[str, Pairs]]:
    """Yields the name and the pairs of each set of summaries to compare the scorers on."""
    read = functools.partial(read_rows, data)
    test = read("cnndm-test/test")
    released = zip(test, read("cnndm-test/pointer-gen-cov"), strict=True)
    yield "`pointer-gen-cov`", [(a["summary"], b["summary"]) for a, b in released][::11]

    references = {_opening(row["article"]): row["summary"] for row in test}
    cliff = read("labels/faithfulness-validation") + read("labels/faithfulness-test")
    for system in ("BART", "Pegasus"):
        own = (r for r in cliff if (r["set"], r["system"]) == ("cliff-cnndm", system))
        found = ((references.get(_opening(row["article"])), row["summary"]) for row in own)
        yield system, [(reference, summary) for reference, summary in found if reference]

    lead, cased = catjax.load("lead-3"), read("cnndm-train/test-cased")
    yield "`lead-3`", [(row["summary"], lead.summarize(row["article"], raw=True)) for row in cased]
    written = (row["references"] for row in read("labels/writers"))
    yield "Writers", [(texts[1], texts[0]) for texts in written if len(texts) > 1]


def _opening(article: str) -> str:
    """Returns an article's first letters, which its lower-cased, tokenized copy has too."""
    return re.sub("[^a-z]", "", article[:400].lower())[:100]


def _in_lines(text: str) -> str:
    return text if "\n" in text else "\n".join(split_sentences(text))


def _ours(pairs: Pairs, stem: bool) -> np.ndarray:
    references, summaries = zip(*pairs, strict=True)
    return np.array(list(rouge(references, summaries, Scorer(stem, split=False)).values()))


def _perl(home: pathlib.Path, pairs: Pairs, stem: bool, wordnet: bool) -> np.ndarray:
    """Returns the Perl scorer's mean F1 for ROUGE-1, ROUGE-2 and ROUGE-L.

    Without `wordnet`, its table of irregular word forms is empty.
    """
    with tempfile.TemporaryDirectory() as name:
        folder, home = pathlib.Path(name), home.resolve()
        shutil.copy(home / "data/smart_common_words.txt", folder)
        ending, table = "exc" if wordnet else "none", f"{folder}/WordNet-2.0.exc.db"
        _run(home / "data/WordNet-2.0-Exceptions", "buildExeptionDB.pl", ".", ending, table)
        for i, (reference, summary) in enumerate(pairs):
            (folder / f"r{i}").write_text(reference + "\n", encoding="utf-8")
            (folder / f"s{i}").write_text(summary + "\n", encoding="utf-8")
        (folder / "list").write_text("".join(f"s{i} r{i}\n" for i in range(len(pairs))))
        options = ["-e", ".", "-n", "2", "-r", "50", "-d", *["-m"] * stem, "-z", "SPL", "list"]
        out = _run(folder, str(home / "ROUGE-1.5.5.pl"), *options)
    each = [re.findall(rf"ROUGE-{kind} Eval .* F:(\S+)", out) for kind in "12L"]
    return 100 * np.array(each, float).mean(1)


def _run(folder: pathlib.Path, *argv: str) -> str:
    return subprocess.check_output(["perl", *argv], cwd=folder, text=True)


if __name__ == "__main__":
    main()
