"""Builds the labels on which the default checker is tuned: public ones, and edits made by rule.

Each row is one sentence, except for BUMP's. Every kind of false sentence comes with true ones of
the same style, so that rewording alone never tells the label.
"""

import argparse
import calendar
import json
import pathlib
import random
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from benchmarks.checking import edits, word_pairs
from benchmarks.datasets import read_rows
from catjax.text.document import Document
from catjax.text.keys import content_keys
from catjax.text.words import fold

# How many true and false rows of each public set are taken. A false row of RAGTruth is rare, so it
# is taken twice.
_SHARES = {"wice": (672, 600), "cg2c-doc": (900, 900), "xsumfaith": (162, 480)}
_RAGTRUTH_TRUE, _RAGTRUTH_EDITED, _HIGHLIGHTS = 1250, 350, 950
_EDITS_OF_A_KIND, _MORE_JOINS = 70, 200
_MIN_COVERAGE = 0.65  # A highlight counts as true if three sentences have so many of its words.
_LOWER_CASE = 0.15  # The share of rows in lower case, as some systems write.
_MONTHS = [name for name in calendar.month_name[1:] if name not in ("March", "May")]  # Verbs too.
_CALENDAR = list(calendar.day_name), _MONTHS
_GENDERS = {"he": "she", "she": "he", "his": "her", "him": "her", "He": "She", "She": "He"}
_ADDITION = re.compile(
    r",? (?:after|because|despite|following|during|while|in an?) [^,.\"]{12,60}(?=\.?$)"
)


class Label(NamedTuple):
    """A row for `calibrate`."""

    article: str
    summary: str
    faithful: bool


def main() -> None:
    """Prints the labels as JSON lines."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True, type=pathlib.Path)
    print(*map(json.dumps, build(parser.parse_args().data)), sep="\n")


def build(data: pathlib.Path) -> list[dict[str, Any]]:
    """Returns the rows. No article of theirs is in a validation or test file of labels."""
    rng = random.Random(0)
    names = "faithfulness-validation", "faithfulness-test", "more-test", "writers"
    held_out = {_key(row["article"]) for name in names for row in read_rows(data, f"labels/{name}")}

    def training(name: str) -> list[dict[str, Any]]:
        rows = [row for row in read_rows(data, name) if _key(row["article"]) not in held_out]
        return rng.sample(rows, len(rows))

    public, stories = training("labels/more-train"), training("cnndm-train/train")
    articles = [row["article"] for row in stories[-2000:] + training("long/train-00")[:2000]]
    labels = [*_public(public, rng), *_highlights(stories, rng), *_copies(articles, rng)]
    # BUMP's rows of one article are compared with each other, so the case goes by article.
    return [
        label._asdict() | {"article": label.article.lower(), "summary": label.summary.lower()}
        if random.Random(label.article).random() < _LOWER_CASE
        else label._asdict()
        for label in labels
    ]


def _key(article: str) -> str:
    return " ".join(fold(article).split()[5:25])


def _public(rows: list[dict[str, Any]], rng: random.Random) -> Iterator[Label]:
    for name, counts in _SHARES.items():
        own = [Label(r["article"], r["summary"], r["faithful"]) for r in rows if r["set"] == name]
        for faithful, count in zip((True, False), counts, strict=True):
            yield from [label for label in own if label.faithful == faithful][:count]
    for row in (row for row in rows if row["set"] == "bump"):
        yield Label(row["article"], row["summary"].replace(" . ", ".\n"), row["faithful"])
    sentences = [
        Label(row["article"], sentence["text"], sentence["supported"])
        for row in rows
        for sentence in row.get("sentences", ())
        if len(sentence["text"].split()) > 5
    ]
    true = [label for label in sentences if label.faithful][:_RAGTRUTH_TRUE]
    yield from true + 2 * [label for label in sentences if not label.faithful]
    for label in true[:_RAGTRUTH_EDITED]:
        yield from _falsified(label, rng.choice(true).article, rng)


def _highlights(stories: list[dict[str, Any]], rng: random.Random) -> Iterator[Label]:
    """Yields highlights that their articles seem to support, each with a false form."""
    count = 0
    for story in stories:
        document, text = Document(story["article"]), rng.choice(story["summary"].split("\n"))
        text, words = text.removeprefix("NEW: ").rstrip(". ") + ".", content_keys(text)
        shared = sorted((content_keys(each) & words for each in document.sentences), key=len)
        is_covered = len(set().union(*shared[-3:])) >= _MIN_COVERAGE * len(words)
        if len(words) >= 5 and is_covered and not document.unsupported(text):
            yield (label := Label(story["article"], text, True))
            yield from _falsified(label, rng.choice(stories)["article"], rng)
            if (count := count + 1) == _HIGHLIGHTS:
                return


def _falsified(label: Label, other_article: str, rng: random.Random) -> Iterator[Label]:
    """Yields a reworded sentence with one error, unless no rule applies to it."""
    story, text = edits.Story(label.article, rng, for_tuning=True), label.summary
    own, other = Document(label.article), Document(other_article)
    kinds = "people", "number", "negation", "attribution", "hedge", "quantity", "word"
    days = {day: rng.choice(sorted({*group} - {day})) for group in _CALENDAR for day in group}
    additions = _ADDITION.findall(rng.choice(other.sentences) + "\n") or [None]
    options = [
        *(edits.RULES[kind](story, text) for kind in kinds),
        _other_name(text, own, rng.choice([own, own, other]), rng),
        *(
            edits.replaced(word, changes[word[0]])
            for changes in (days, _GENDERS)
            if (word := re.search(rf"\b(?:{'|'.join(changes)})\b", text))
        ),
        additions[0] and f"{text.rstrip('.')}{additions[0]}.",
    ]
    if made := [option for option in options if option and option != text]:
        yield Label(label.article, rng.choice(made), False)


def _other_name(text: str, own: Document, source: Document, rng: random.Random) -> str | None:
    """Replaces a name by one of the same sort from `source`."""
    if not (names := [n for n in own.names.find(text) if n.words[-1] in own.names.capitalized]):
        return None
    old = rng.choice(names)
    related = {word for name in own.names.by_surname.get(old.words[-1], ()) for word in name.words}
    options = [
        source.unwrapped[name.start : name.end]
        for name in source.names.mentions
        if (name.is_person, name.is_thing) == (old.is_person, old.is_thing)
        and name.words[0] in source.names.capitalized
        and not any(word in text or word in related or word.endswith("day") for word in name.words)
    ]
    return text[: old.start] + rng.choice(options) + text[old.end :] if options else None


def _copies(articles: list[str], rng: random.Random) -> Iterator[Label]:
    """Yields edits of article sentences, each with the sentence shortened or with a synonym."""
    synonyms, counts = word_pairs.synonyms(for_tuning=True), dict.fromkeys(edits.RULES, 0)
    limits = dict.fromkeys(edits.RULES, _EDITS_OF_A_KIND) | {"context": 0, "unrelated": 0}
    limits |= {"join": _EDITS_OF_A_KIND + _MORE_JOINS, "word": 2 * _EDITS_OF_A_KIND}
    for edit in edits.edits(articles, max(limits.values()), for_tuning=True):
        counts[edit.kind] += 1
        if counts[edit.kind] <= limits[edit.kind]:
            story = edits.Story(edit.article, rng, for_tuning=True)
            true = edits.change_word(story, edit.true, synonyms) or edits.shortened(edit.true)
            yield Label(edit.article, true or edit.true, True)
            yield Label(edit.article, edit.false, False)


if __name__ == "__main__":
    main()
