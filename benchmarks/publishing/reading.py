"""Writes sheets for a blind reading of default and raw summaries, and counts the verdicts.

Run it with the folder of the sheets to count.
"""

import argparse
import collections
import json
import pathlib
import random
from typing import NamedTuple

VERDICTS = ("sound", "false", "broken", "both")
_PER_SHEET = 25
_INSTRUCTIONS = """\
# Blind reading

Each sheet, `NAME-N.txt`, has up to 25 articles. Each article is followed by one or two summaries in
random order. Do not open `keys/`. Read every summary against its whole article, and judge it alone.

- `false`: it states something that the article contradicts or does not say, gives words or deeds to
  the wrong person, or states as a fact what the article gives only as someone's claim or opinion.
- `broken`: a sentence is garbled, unfinished or a run-on, has an open quotation mark or a pronoun
  with nothing to refer to, is a caption, byline or table row, or quotes what the article does not.
- `both`: it is false and broken.
- `sound`: it is neither. Lower case, spacing and a poor choice of content are not faults here.

For the sheet `NAME-N.txt`, write `verdicts/NAME-N.txt` with one line for each summary: its id, its
verdict and, unless it is sound, the reason.

    7a sound
    7b false gives the mayor's words to the governor

To count the verdicts:

    python -m benchmarks.publishing.reading {folder}
"""


class Row(NamedTuple):
    """Some articles, and one model's summaries of them by mode."""

    articles: list[str]
    summaries: dict[str, list[str]]


def same(first: str, second: str) -> bool:
    """Returns whether two summaries differ at most in white space."""
    return first.split() == second.split()


def write(row: Row, name: str, folder: pathlib.Path) -> None:
    """Writes the sheets, their key and the instructions. A failed record has nothing to read."""
    (folder / "keys").mkdir(parents=True, exist_ok=True)
    (folder / "verdicts").mkdir(exist_ok=True)
    (folder / "README.md").write_text(_INSTRUCTIONS.format(folder=folder))
    sheets, key = collections.defaultdict[int, list[str]](list), {}
    for index, article in enumerate(row.articles):
        own = {mode: texts[index] for mode, texts in row.summaries.items() if texts[index]}
        shown = list({tuple(text.split()): text for text in own.values()}.values())
        random.Random(f"{name} {index}").shuffle(shown)
        parts = [f"======== ARTICLE {index + 1} ========", article]
        for letter, text in zip("ab", shown, strict=False):
            parts.append(f"-------- SUMMARY {index + 1}{letter} --------\n{text}")
            key[f"{index + 1}{letter}"] = [mode for mode in own if same(own[mode], text)]
        sheets[index // _PER_SHEET + 1] += parts
    for number, parts in sheets.items():
        (folder / f"{name}-{number}.txt").write_text("\n\n".join(parts) + "\n")
    (folder / "keys" / f"{name}.json").write_text(json.dumps(key))


def tally(folder: pathlib.Path) -> None:
    """Prints how many summaries of each model and mode are false, and how many are broken."""
    print("| Model | Mode | Summaries | False or misattributed | Broken |\n|---|---|---|---|---|")
    for file in sorted((folder / "keys").glob("*.json")):
        key, sheets = (
            json.loads(file.read_text()),
            (folder / "verdicts").glob(f"{file.stem}-[0-9]*"),
        )
        lines = (line.split() for sheet in sheets for line in sheet.read_text().splitlines())
        verdicts = {words[0]: words[1] for words in lines if words[1:]}
        if lacking := [id_ for id_ in key if verdicts.get(id_) not in VERDICTS]:
            raise SystemExit(f"error: {file.stem}'s summary {lacking[0]} has none of {VERDICTS}")
        for mode in sorted({mode for modes in key.values() for mode in modes}, reverse=True):
            count = collections.Counter(verdicts[id_] for id_ in key if mode in key[id_])
            false, broken = (count[kind] + count["both"] for kind in ("false", "broken"))
            print(f"| {file.stem} | {mode} | {count.total()} | {false} | {broken} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=pathlib.Path)
    tally(parser.parse_args().folder)
