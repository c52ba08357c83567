"""Stores a study's texts, who judges which pair of summaries, and the votes, in one SQLite file.

Every pair of an article's summaries is judged twice, and each of those judgements is a task. An
article's tasks form two seats, each of which has every pair once. A judge takes a whole seat,
because transitivity can be checked only for someone who has seen all of an article's pairs.
"""

import contextlib
import itertools
import json
import os
import pathlib
import random
import secrets
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from catjax.errors import CatjaxError
from catjax.io import atomic, migrations, paths

FORMAT_VERSION = 1
#: A judge prefers summary A, summary B, or neither.
CHOICES = ("a", "b", "n")
SEATS = 2
#: Once a judge has been away for this long, others may take over their unjudged tasks.
HOLD_SECONDS = 30 * 60

_Execute = Callable[[str], sqlite3.Cursor]
_APPLICATION_ID = int.from_bytes(b"CaTj")
_SCHEMA = f"""
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};
CREATE TABLE study (fingerprint TEXT NOT NULL);
CREATE TABLE systems (system INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE articles (article INTEGER PRIMARY KEY, id TEXT NOT NULL, text TEXT NOT NULL);
CREATE TABLE summaries (article INTEGER, system INTEGER, text TEXT, PRIMARY KEY (article, system));
CREATE TABLE tasks (
    token TEXT PRIMARY KEY, article INTEGER, seat INTEGER, a INTEGER, b INTEGER,
    judge TEXT, time REAL, choice TEXT
);
CREATE INDEX by_article ON tasks (article);
"""
# A judge may take a task that is free or abandoned, unless they already have the same pair.
_OPEN = """
choice IS NULL AND (judge IS NULL OR time < :stale) AND NOT EXISTS (
    SELECT 1 FROM tasks AS own WHERE own.article = tasks.article AND own.judge = :judge
    AND (own.a, own.b) IN (VALUES (tasks.a, tasks.b), (tasks.b, tasks.a))
)
"""
# This gives the judge the open tasks of one seat, and prefers a free seat to an abandoned one.
_CLAIM = f"""
UPDATE tasks SET judge = :judge WHERE {_OPEN} AND (article, seat) = (
    SELECT article, seat FROM tasks WHERE {_OPEN} ORDER BY judge IS NOT NULL, rowid LIMIT 1
)
"""
_TASKS = """
SELECT token, articles.text, first.text, second.text, choice FROM tasks
JOIN articles USING (article)
JOIN summaries AS first ON (first.article, first.system) = (tasks.article, a)
JOIN summaries AS second ON (second.article, second.system) = (tasks.article, b)
"""
_NEXT = f"{_TASKS} WHERE judge = :judge AND choice IS NULL ORDER BY tasks.rowid LIMIT 1"
_OWN = "token = :token AND judge = :judge"
_VOTE = f"UPDATE tasks SET choice = :choice, time = :now WHERE {_OWN}"
_OWN_VOTES = """
SELECT token FROM tasks WHERE judge = :judge AND choice IS NOT NULL ORDER BY time, rowid
"""
_VERSION = "SELECT count(*), max(time) FROM tasks WHERE judge = :judge AND choice IS NOT NULL"
# A seat without a vote becomes free. The rest of one that was begun counts as abandoned.
_RELEASE = """
UPDATE tasks SET time = 0, judge = (
    SELECT judge FROM tasks AS own WHERE (own.article, own.seat) = (tasks.article, tasks.seat)
    AND own.judge = :judge AND own.choice IS NOT NULL
) WHERE judge = :judge AND choice IS NULL
"""
_PAIRS_LEFT = """
SELECT count(*) FROM (
    SELECT 1 FROM tasks GROUP BY article, min(a, b), max(a, b)
    HAVING count(choice) < count(*) AND NOT max(judge IS :judge AND choice IS NOT NULL)
)
"""


class Item(NamedTuple):
    """One article of a study, with each system's summary of it by the system's name."""

    id: str
    article: str
    summaries: Mapping[str, str]


class Task(NamedTuple):
    """One pair of summaries to judge. It is sent to the browser, so it names no system."""

    #: The task's random id.
    token: str
    article: str
    a: str
    b: str
    #: The judge's vote, once it is cast.
    choice: str | None = None


class Progress(NamedTuple):
    """How far one judge has come, and how far the whole study has."""

    judged: int
    #: The pairs that lack a vote and that this judge has not judged, whoever holds them now.
    left: int
    #: The token of the task that this judge voted on last.
    last: str | None
    all_votes: int


class Vote(NamedTuple):
    """One judgement. `a` and `b` are the indices of the systems that were shown as A and B."""

    judge: str
    article: int
    a: int
    b: int
    choice: str


class Study:
    """A study's SQLite file. Each call is one transaction, so judges can work at the same time.

    `systems` lists the systems' names, and `size` is the number of votes in the complete study.
    """

    def __init__(self, file: pathlib.Path) -> None:
        self._file = file
        if not file.is_file():
            raise CatjaxError(
                f"{file} does not exist; start it with --references and --predictions"
            )
        with self._transaction() as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise CatjaxError(f"{file} is not a study from `catjax judge`")
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) != FORMAT_VERSION:
                raise CatjaxError(
                    f"{file} has format version {version}, and this catjax reads version "
                    f"{FORMAT_VERSION}: upgrade catjax"
                )
            names = db.execute("SELECT name FROM systems ORDER BY rowid")
            self.systems = [name for (name,) in names]
            (self.size,) = db.execute("SELECT count(*) FROM tasks").fetchone()
            (self._fingerprint,) = db.execute("SELECT fingerprint FROM study").fetchone()

    @classmethod
    def of(cls, file: pathlib.Path, items: Sequence[Item]) -> "Study":
        """Starts a study of `items`, or opens the one that was started with them."""
        fingerprint = paths.sha256(json.dumps(items).encode())
        if not file.exists():
            with atomic.scratch_beside(paths.path(file)) as scratch:
                _create(scratch / "new", items, fingerprint)
                os.replace(scratch / "new", file)
        study = cls(file)
        if study._fingerprint != fingerprint:
            raise CatjaxError(
                f"{file} is a study of other texts. To resume it, give no input files; "
                "to start a new study, choose another name"
            )
        return study

    def next_task(self, judge: str) -> Task | None:
        """Returns the judge's first task without a vote, or None if none is open to them.

        A judge who has none left takes a new seat. The call renews their hold on all their tasks.
        """
        with self._as_judge(judge) as execute:
            if not execute(_NEXT).fetchone():
                execute(_CLAIM)
            execute("UPDATE tasks SET time = :now WHERE judge = :judge AND choice IS NULL")
            row = execute(_NEXT).fetchone()
        return Task(*row) if row else None

    def task(self, judge: str, token: str) -> Task | None:
        """Returns the task with this token, judged or not, or None if it is not this judge's."""
        with self._as_judge(judge, token=token) as execute:
            row = execute(f"{_TASKS} WHERE {_OWN}").fetchone()
        return Task(*row) if row else None

    def vote(self, judge: str, token: str, choice: str) -> bool:
        """Casts a vote unless the task has one, and returns whether it now has this choice.

        It returns False, and changes nothing, if the task is not this judge's.
        """
        with self._as_judge(judge, token=token, choice=choice) as execute:
            execute(f"{_VOTE} AND choice IS NULL")
            stored = execute(f"SELECT choice FROM tasks WHERE {_OWN}").fetchone()
        return stored == (choice,)

    def amend(self, judge: str, token: str, choice: str | None, version: str) -> bool:
        """Replaces a vote, or undoes it with None, and returns whether it now has this choice.

        It changes nothing if the task is another's, or the judge has voted since `version`.
        """
        with self._as_judge(judge, token=token, choice=choice) as execute:
            if version == _version(execute):
                execute(_VOTE)
            stored = execute(f"SELECT choice FROM tasks WHERE {_OWN}").fetchone()
        return stored == (choice,)

    def version(self, judge: str) -> str:
        """Returns a text that changes whenever the judge's votes do."""
        with self._as_judge(judge) as execute:
            return _version(execute)

    def release(self, judge: str) -> None:
        """Lets others take the judge's unjudged tasks at once."""
        with self._as_judge(judge) as execute:
            execute(_RELEASE)

    def progress(self, judge: str) -> Progress:
        """Counts this judge's votes, the pairs left for them, and the votes of all judges."""
        with self._as_judge(judge) as execute:
            own = [token for (token,) in execute(_OWN_VOTES)]
            (left,) = execute(_PAIRS_LEFT).fetchone()
            (all_votes,) = execute("SELECT count(choice) FROM tasks").fetchone()
        return Progress(len(own), left, own[-1] if own else None, all_votes)

    def votes(self) -> list[Vote]:
        """Returns all votes that have been cast."""
        query = "SELECT judge, article, a, b, choice FROM tasks WHERE choice IS NOT NULL"
        with self._transaction() as db:
            return [Vote(*row) for row in db.execute(query)]

    @contextlib.contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with _connect(self._file) as db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    @contextlib.contextmanager
    def _as_judge(self, judge: str, **fields: str | None) -> Iterator[_Execute]:
        """Starts a transaction, and yields a function that runs a query with named parameters."""
        with self._transaction() as db:
            rows = db.execute("SELECT DISTINCT judge FROM tasks WHERE judge IS NOT NULL")
            now, judge = time.time(), migrations.judge_name(judge, [name for (name,) in rows])
            values = {"judge": judge, "now": now, "stale": now - HOLD_SECONDS, **fields}
            yield lambda query: db.execute(query, values)


def _version(execute: _Execute) -> str:
    return "{}@{}".format(*execute(_VERSION).fetchone())


@contextlib.contextmanager
def _connect(file: pathlib.Path) -> Iterator[sqlite3.Connection]:
    """Opens the file, commits if the block succeeds, and raises `CatjaxError` if SQLite fails."""
    try:
        with contextlib.closing(sqlite3.connect(file, timeout=30)) as db, db:
            yield db
    except sqlite3.Error as error:
        raise CatjaxError(f"{file}: {error}") from None


def _create(file: pathlib.Path, items: Sequence[Item], fingerprint: str) -> None:
    """Writes a new study. The order of each seat's pairs, and which summary is A, are random."""
    names, rng = list(items[0].summaries), random.Random()
    pairs = list(itertools.combinations(range(len(names)), 2))
    with _connect(file) as db:
        db.executescript(_SCHEMA)
        db.execute("INSERT INTO study VALUES (?)", [fingerprint])
        db.executemany("INSERT INTO systems VALUES (?, ?)", enumerate(names))
        for article, item in enumerate(items):
            db.execute("INSERT INTO articles VALUES (?, ?, ?)", (article, item.id, item.article))
            summaries = [(article, i, item.summaries[name]) for i, name in enumerate(names)]
            db.executemany("INSERT INTO summaries VALUES (?, ?, ?)", summaries)
            tasks = [
                (secrets.token_hex(16), article, seat, *rng.sample(pair, 2))
                for seat in range(SEATS)
                for pair in rng.sample(pairs, len(pairs))
            ]
            db.executemany("INSERT INTO tasks VALUES (?, ?, ?, ?, ?, NULL, NULL, NULL)", tasks)
