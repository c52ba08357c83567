"""Pairs a system's summaries with the references, or says why it cannot."""

import logging
import re
from collections.abc import Callable, Sequence

from catjax.data.records import Record
from catjax.errors import CatjaxError

log = logging.getLogger(__name__)

_ROLE = (
    "reference|ref|gold|target|decoded|dec|prediction|pred|candidate|hypothesis|hyp|system|"
    "summary|output|article|source"
)
# This matches the parts in which the file names of one article differ between folders: the folder,
# a role and a suffix. Without them, out/17_decoded.txt and 17_reference.txt are both "17".
_AROUND_NAME = re.compile(
    rf"^.*[/\\]|(?:[._-](?:{_ROLE}))?(?:\.(?:txt|text|md|story))?(?:\.gz)?$", re.IGNORECASE
)


def match(
    references: Sequence[Record],
    others: Sequence[Record],
    name: str,
    what: str = "summaries",
    of: str = "reference",
) -> list[Record]:
    """Returns `others` in the references' order, or raises `CatjaxError` if they do not pair up.

    Records are matched by id, or by position if either side has no ids, unless the ids of `others`
    are row numbers. If no id is on both sides, ids are compared as file names without their folder,
    role and suffix. In an error, `name` is the source of `others`, `what` says what they are, and
    `of` what one of `references` is.
    """
    if any(all(record.id is None for record in file) for file in (references, others)):
        for file in references, others:
            _by_id([record for record in file if record.id])
        if len(others) != len(references):
            raise CatjaxError(f"{name} has {len(others)} {what} for {len(references)} {of}s")
        return _in_input_order(references, list(others), name)
    wanted, found = _by_id(references), _by_id(others)
    if not wanted.keys() & found.keys():
        wanted, found = _by_id(references, _bare_name), _by_id(others, _bare_name)
    if missing := [id_ for id_ in wanted if id_ not in found]:
        raise CatjaxError(
            f"{name} has no {what} for {len(missing)} of the {len(wanted)} {of}s, "
            f"such as id '{missing[0]}'"
        )
    if extra := [record for id_, record in found.items() if id_ not in wanted]:
        raise CatjaxError(
            f"{extra[0].where}: id '{extra[0].id}' has no {of} ({len(extra)} such ids)"
        )
    return [found[id_] for id_ in wanted]


def share_ids(records: Sequence[Record], others: Sequence[Record]) -> bool:
    """Returns whether any id occurs on both sides, if only as a file's bare name."""
    first, second = ({_bare_name(r.id) for r in file if r.id} for file in (records, others))
    return not first.isdisjoint(second)


def _in_input_order(references: Sequence[Record], others: list[Record], name: str) -> list[Record]:
    """Sorts `others` if their ids are the row numbers of references that have no ids.

    `summarize` numbers such rows from 1, and joined shards hold them out of order. A user's own ids
    may be those numbers too, in a file that is aligned by position. The two cases are told apart
    by the words that the paired texts share.
    """
    by_id = {record.id: record for record in others}
    numbered = [by_id[id_] for n in range(1, len(others) + 1) if (id_ := str(n)) in by_id]
    if len(numbered) < len(others) or numbered == others:
        return others
    words = list(map(_words, references))

    def overlap(order: list[Record]) -> float:
        pairs = zip(words, map(_words, order), strict=True)
        return sum(len(a & b) / (min(len(a), len(b)) or 1) for a, b in pairs)

    best = max(numbered, others, key=overlap)
    how = "their ids as row numbers" if best is numbered else "position, and not by id"
    log.info("%s: the rows are matched by %s", name, how)
    return best


def _words(record: Record) -> set[str]:
    texts = (record.article, record.summary, record.prediction or "", *record.references)
    return set(re.findall(r"\w+", " ".join(texts).lower()))


def _bare_name(id_: str) -> str:
    return id_ if "://" in id_ else _AROUND_NAME.sub("", id_)


def _by_id(records: Sequence[Record], key: Callable[[str], str] = str) -> dict[str, Record]:
    """Returns the records by `key(id)`, and raises if two of them have the same one."""
    found: dict[str, Record] = {}
    for number, record in enumerate(records, 1):
        id_ = key(record.id or str(number))  # As `summarize` numbers a record that has no id.
        if id_ in found:
            raise CatjaxError(f"{record.where}: id '{id_}' is also at {found[id_].where}")
        found[id_] = record
    return found
