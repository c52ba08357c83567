"""Compares the shortest form that a replacement may take with people's compressions of sentences.

The baseline keeps as many of the sentence's first words. Nothing was fitted to this data.
"""

import argparse
import collections
import statistics

from benchmarks.datasets import read_rows
from catjax.evaluation.metrics.rouge import F1, KINDS, Scorer
from catjax.text.copying import WORD
from catjax.text.sentences.clauses import shortenings


def words(text: str) -> collections.Counter[str]:
    """Counts a text's words, without case and punctuation."""
    return collections.Counter(WORD.findall(text.lower()))


def agreement(sentence: str, shorter: str, references: list[str]) -> float:
    """Returns the share of the deleted words that a reference deletes too, on average."""
    deleted = words(sentence) - words(shorter)
    each = ((deleted & (words(sentence) - words(text))).total() for text in references)
    return statistics.mean(each) / max(1, deleted.total())


def main() -> None:
    """Prints a row for each set of sentences."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    rows = read_rows(parser.parse_args().data, "tasks/compression")
    print(
        "| Set | Shortened | Words kept | Kept by people | Deleted by people too | ROUGE-1 |",
        end="",
    )
    print(" Unchanged | First words |\n" + "|---" * 8 + "|")
    for name in dict.fromkeys(row["set"] for row in rows):
        own = [(" ".join(x["article"].split()), x["references"]) for x in rows if x["set"] == name]
        found = [(text, min(shortenings(text), key=len), refs) for text, refs in own]
        found = [each for each in found if each[0] != each[1]]
        whole, short, references = map(list, zip(*found, strict=True))
        first = [" ".join(a.split()[: len(b.split())]) for a, b, _ in found]
        shares = [
            len(found) / len(own),
            statistics.mean(words(b).total() / words(a).total() for a, b, _ in found),
            statistics.mean(words(refs[0]).total() / words(a).total() for a, _, refs in found),
            statistics.mean(agreement(*each) for each in found),
        ]
        scores = (Scorer().score_all(references, texts) for texts in (short, whole, first))
        cells = [f"{share:.0%}" for share in shares]
        cells += [f"{each[:, KINDS.index('rouge1'), F1].mean():.1f}" for each in scores]
        print(f"| {name} ({len(own):,}) | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
