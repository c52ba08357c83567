"""A synthetic two-style news corpus for the quickstart. Nothing in it is real.

Names are random syllables, and no name is in two splits, so only copying gets one right. Bullets
report one of an article's side facts at random, which leaves that choice for keywords to steer.
"""

import itertools
import random

from catjax.config import STYLES, Style
from catjax.data.records import Record

_SIZES = {"train": 12_000, "validation": 100, "test": 100}
_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_CHOICES = {
    "role": ["mayor", "governor", "engineer", "minister", "architect", "treasurer"],
    "did": ["opened", "closed", "approved", "inspected", "visited", "sold"],
    "thing": ["bridge", "library", "harbour", "school", "stadium", "museum", "clinic", "railway"],
    "day": ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"],
    "sum": [str(n) for n in range(2, 60)],
    "month": ["March", "April", "June", "July", "October"],
}
_OPENINGS = [
    "{person}, the {role} of {town}, {did} the {thing} on {day}.",
    "On {day} the {role} of {town}, {person}, {did} the {thing}.",
]
# Each side fact as the article has it, and as a bullet.
_FACTS = [
    ("The work cost {sum} million, the council said.", "The work cost {sum} million"),
    ("Outside, {critic} led a protest against the plan.", "{critic} led a protest"),
    ("A review by {firm} is due in {month}.", "A review is due in {month}"),
]
_FILLERS = ["Rain fell all morning.", "Traffic was light.", "No questions were taken."]
_HEADLINE = "{person} {did} the {thing} in {town}"
_LONG = "The {thing} in {town} was {did} on {day} by its {role}, {person}."


def corpus() -> dict[str, list[Record]]:
    """Returns the train, validation and test records by split. They are the same on every call."""
    rng = random.Random(0)
    names = ["".join(parts).title() for parts in itertools.product(_SYLLABLES, repeat=3)]
    names = rng.sample(names, 4 * sum(_SIZES.values()))
    return {
        split: [_record(f"synthetic-{split}-{i}", STYLES[i % 2], names, rng) for i in range(size)]
        for split, size in _SIZES.items()
    }


def _record(id_: str, style: Style, names: list[str], rng: random.Random) -> Record:
    """Makes one record, and removes the four names that it uses from `names`."""
    words = {key: rng.choice(options) for key, options in _CHOICES.items()}
    words |= {key: names.pop() for key in ("person", "town", "critic", "firm")}
    rest = [sentence for sentence, _ in _FACTS] + [rng.choice(_FILLERS)]
    article = " ".join([rng.choice(_OPENINGS), *rng.sample(rest, len(rest))])
    summary = _LONG if style == "long" else f"{_HEADLINE}\n{rng.choice(_FACTS)[1]}"
    return Record(article.format(**words), summary.format(**words), id_, style)
