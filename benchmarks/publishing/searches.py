"""Keeps the results of beam searches on disk, so that later stages can be measured again cheaply.

A result is found by the search's input, so the default and the raw mode share it where they can.
"""

import collections
import contextlib
import dataclasses
import hashlib
import pathlib
from collections.abc import Iterator
from unittest import mock

import jax
import numpy as np

from catjax.decoding.batching import Call, take_all
from catjax.decoding.generation.searcher import SearchBatch
from catjax.decoding.search.plan import Finished


@contextlib.contextmanager
def cached_searches(folder: pathlib.Path) -> Iterator[None]:
    """Reuses the searches in `folder` meanwhile, and adds new ones. It must be one model's own."""
    folder.mkdir(parents=True, exist_ok=True)
    search = SearchBatch.__call__

    def cached(
        batch: SearchBatch, queue: collections.deque[Call]
    ) -> Iterator[tuple[Call, Finished]]:
        # Extra hypotheses do not change the best ones, so all are kept for whichever mode asks.
        plan = dataclasses.replace(batch.plan, n_extra=batch.plan.beam)
        files = {call: folder / f"{_key(repr(plan), call)}.npz" for call in take_all(queue)}
        new = collections.deque(call for call, file in files.items() if not file.exists())
        while new:
            for call, found in search(dataclasses.replace(batch, plan=plan), new):
                np.savez(partial := folder / f"{files[call].stem}.new.npz", **found._asdict())
                partial.replace(files[call])
        for call, file in files.items():
            with np.load(file) as arrays:
                yield call, Finished(**{k: x[: batch.plan.n_returned] for k, x in arrays.items()})

    with mock.patch.object(SearchBatch, "__call__", cached):
        yield


def _key(plan: str, call: Call) -> str:
    arrays = jax.tree.leaves(call.item.query(call.item.widths))
    return hashlib.sha256(
        plan.encode() + b"".join(np.asarray(x).tobytes() for x in arrays)
    ).hexdigest()
