"""The memory of a search. No test here uses much: each says how much is free."""

import json
import pathlib
import types

import jax
import numpy as np
import psutil
import pytest

import catjax
from catjax.decoding.generation import keywords
from catjax.decoding.search import footprint, free_memory, scheduler
from catjax.decoding.search import loop as search
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.program import Program

RELEASE = pathlib.Path(__file__).parents[2] / "release/4df2e10"
CAT, ARTICLES = RELEASE / "models/cat", RELEASE / "articles.jsonl"


@pytest.mark.parametrize("name", ["cat", "pointer-generator"])
def test_the_estimate_covers_what_xla_plans(name):
    model, plan, rows = catjax.load(RELEASE / "models" / name), Plan(1, 64, 100), 32
    query = Query(np.zeros(64, np.int32), np.int32(9), keywords.tabulate([], {}, 128), 0, 0.0)
    replica, queries = model.generator.model, jax.tree.map(lambda x: np.stack([x] * rows), query)
    program = Program.of(replica.module, plan, query)
    memory = program.encode.eval_shape(replica.params, *queries[:2])
    job = replica.params, replica.properties, search.Articles(queries, memory)
    loop = program.start.eval_shape(*job, 64 * 101)
    planned = program.search.lower(*job, loop, 1).compile().memory_analysis()
    planned = planned.argument_size_in_bytes + planned.temp_size_in_bytes
    assert 1 <= footprint.Footprint(replica, program, query).of(rows) / planned < 3


def test_a_batch_that_cannot_fit_is_lowered_with_a_notice(cli, monkeypatch):
    argv = "summarize", "--raw", "--model", CAT, ARTICLES, "--batch-size", 512, "--output", "-"
    roomy, rows, batch = cli(*argv), set(), scheduler.Batch
    monkeypatch.setattr(scheduler, "Batch", lambda *args: rows.add(args[-1]) or batch(*args))
    monkeypatch.setattr(free_memory, "on", lambda device: 6e5)
    tight = cli(*argv)
    assert rows == {1} and tight.err.count("searching 1 at a time") == 1
    assert "memory" not in roomy.err
    before, after = ([json.loads(x)["summary"] for x in d.out.splitlines()] for d in (roomy, tight))
    assert before == after


def test_a_beam_that_cannot_fit_is_refused_before_anything_is_allocated(cli, monkeypatch):
    monkeypatch.setattr(free_memory, "on", lambda device: 1e6)
    monkeypatch.delattr(scheduler, "Batch")
    message = cli("summarize", "--model", CAT, ARTICLES, "--beam", 64, fails=True)
    assert "a beam of 64" in message and "0.9 MB is free. Lower --beam" in message


class Device:
    def __init__(self, platform, **stats):
        self.platform, self.memory_stats = platform, lambda: stats or None


def test_batches_on_a_cpu_share_its_memory_and_accelerators_have_their_own(monkeypatch):
    size = types.SimpleNamespace(of=lambda rows: 100 * rows)
    gpus = [Device("gpu", bytes_limit=9000, bytes_in_use=used) for used in (0, 5000)]
    assert footprint.fit(size, 512, gpus) == (32, 2)
    assert footprint.fit(size, 512, [Device("tpu")]) == (512, 1)
    for free, expected in (4000, (16, 2)), (150, (1, 1)):
        monkeypatch.setattr(free_memory, "on", lambda device, free=free: free)
        assert footprint.fit(size, 512, [Device("cpu"), Device("cpu")]) == expected


@pytest.mark.parametrize(
    ("own", "folder", "file", "line"),
    [
        ("0::/job/step", "job", "memory.max", "anon"),
        (
            "5:cpu:/\n4:memory:/outside/the/container",
            "memory",
            "memory.limit_in_bytes",
            "total_rss",
        ),
    ],
)
def test_a_control_group_limits_what_is_free(tmp_path, monkeypatch, own, folder, file, line):
    (tmp_path / folder / "step").mkdir(parents=True)
    (tmp_path / "own").write_text(own)
    (tmp_path / folder / "step/memory.max").write_text("max\n")
    (tmp_path / folder / file).write_text("5000\n")
    (tmp_path / folder / "memory.stat").write_text(f"file 3000\n{line} 1200\n")
    monkeypatch.setattr(free_memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(free_memory, "_GROUPS", tmp_path)
    assert free_memory.on(Device("cpu")) == 3800


@pytest.mark.skipif(not psutil.LINUX, reason="other systems do not enforce it")
def test_ulimit_limits_what_is_free(monkeypatch):
    monkeypatch.setattr(psutil.Process, "rlimit", lambda *args: (5000, 9000))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda _: types.SimpleNamespace(vms=1200))
    assert free_memory.on(Device("cpu")) == 3800


@pytest.mark.parametrize("zeros", [np.zeros, jax.numpy.zeros])
def test_running_out_all_the_same_names_the_remedy(cli, monkeypatch, zeros):
    """No system has addresses for an exabyte, so the request fails without using any memory."""
    monkeypatch.setattr(
        scheduler.Batch, "advance", lambda *args: zeros(2**60, bool).block_until_ready()
    )
    message = cli("summarize", "--model", CAT, ARTICLES, fails=True)
    assert "ran out of memory. Lower --batch-size" in message
