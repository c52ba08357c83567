"""Tests run on the CPU, reach no cloud service and leave nothing in the home folder."""

import contextlib
import dataclasses
import functools
import gc
import json
import os
import pathlib
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import types

# Tiny models take longer to compile than to run. XLA's older emitters compile faster, and so does
# a program that is not split between threads.
FAST_COMPILATION = {
    "JAX_DISABLE_MOST_OPTIMIZATIONS": "true",
    "XLA_FLAGS": "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1",
}
# Each run starts with an empty cache, which its workers and their processes inherit.
if "PYTEST_XDIST_WORKER" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="catjax-tests-", ignore_cleanup_errors=True)
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _cache.name
os.environ.update(
    FAST_COMPILATION,
    JAX_PLATFORMS="cpu",
    JAX_ENABLE_COMPILATION_CACHE="true",
    JAX_COMPILATION_CACHE_MAX_SIZE=str(2**40),  # JAX locks only a cache that has a size limit.
    JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.1",
    OMP_NUM_THREADS="1",  # A worker has one core, on which further BLAS threads only spin.
    HF_HUB_OFFLINE="1",
    NO_GCE_CHECK="true",
    TFDS_DISABLE_GCS="1",
)

import jax
import pytest
from hypothesis import settings

from catjax.cli.main import main
from catjax.data import synthetic
from catjax.text.tokenizers.bpe import BpeTokenizer

# Under nohup or in the background these are ignored, also by the processes that tests signal.
signal.signal(signal.SIGINT, signal.default_int_handler)
for number in (signal.SIGHUP, signal.SIGQUIT):
    signal.signal(number, signal.SIG_DFL)
# A worker soon holds millions of objects, and by default the collector walks them again and again.
gc.set_threshold(50_000, 20, 100)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

jax.config.update("jax_num_cpu_devices", 8)
DEVICES = jax.devices()


def show_devices(patch, count):
    for name in ("devices", "local_devices"):
        patch.setattr(jax, name, lambda *args, **options: DEVICES[:count])
    for name in ("device_count", "local_device_count"):
        patch.setattr(jax, name, lambda *args: count)


@pytest.fixture(scope="session", autouse=True)
def single_device():
    """JAX fixes its devices when it starts, so it gets 8, and tests see the first of them."""
    with pytest.MonkeyPatch.context() as patch:
        show_devices(patch, 1)
        yield


@pytest.fixture
def use_devices(monkeypatch):
    """Shows up to 8 devices to the rest of one test. Each further device costs compile time."""
    return functools.partial(show_devices, monkeypatch)


@pytest.fixture(scope="session")
def optimized_python():
    """Runs Python in a new process, with XLA's optimizations. A None in `env` unsets a variable."""

    def run(*argv, env=None, **options):
        env = os.environ | dict.fromkeys(FAST_COMPILATION) | (env or {})
        env = {name: str(value) for name, value in env.items() if value is not None}
        argv = [sys.executable, *map(str, argv)]
        done = subprocess.run(argv, env=env, capture_output=True, text=True, **options)
        assert done.returncode == 0, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def cases():
    """Made-up inputs, as users save them. clean.csv is the clean form of the tables."""
    return pathlib.Path(__file__).parent / "cases"


@pytest.fixture(scope="session")
def corpus():
    return synthetic.corpus()


@pytest.fixture(scope="session")
def tokenizer(corpus):
    return BpeTokenizer.train((record.article for record in corpus["train"][:500]), 600)


@pytest.fixture
def cli(capsys):
    """Runs a command in this process. `fails` expects a clean error, and returns its message."""

    def run(*argv, fails=False):
        capsys.readouterr()
        status = main([str(word) for word in argv])
        out, err = capsys.readouterr()
        assert status == (1 if fails else 0), err
        return err if fails else types.SimpleNamespace(out=out, err=err)

    return run


@pytest.fixture
def jsonl(tmp_path):
    def write(name, rows):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return write


@pytest.fixture(scope="session")
def small_data(tmp_path_factory, corpus):
    """A data folder of 200 synthetic pairs, in several shards."""
    folder = tmp_path_factory.mktemp("small")
    (folder / "in.jsonl").write_text("".join(r.to_json() + "\n" for r in corpus["train"][:200]))
    argv = ["prepare", str(folder / "in.jsonl"), "data.shard_size=64", "--config", "quickstart"]
    assert main([*argv, "--out", str(folder / "data"), "--workers", "1"]) == 0
    return folder / "data"


@pytest.fixture(scope="session")
def serve_app():
    """Serves an app from a thread, on loopback, for the length of a `with` block."""
    from catjax.io import web

    @contextlib.contextmanager
    def serve(app):
        with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
            server, port = web.make_server(app), listener.getsockname()[1]
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            try:
                yield port
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def serving(serve_app):
    """Serves a model in the same way."""
    from catjax.serving.routes import make_app
    from catjax.serving.service import Service

    @contextlib.contextmanager
    def serve(model, token=None, rows=2, queue=16, programs=8, stall_seconds=300):
        with (
            Service(model, "overlap", rows, queue, programs, stall_seconds) as service,
            serve_app(make_app(service, "tiny", token, "127.0.0.1")) as port,
        ):
            yield port

    return serve


@pytest.fixture
def miswriting(monkeypatch):
    """Makes every system write "9 million" for "4 million", which the pipeline must repair."""
    from catjax.decoding import pipeline

    async def generate(request, generator, own=pipeline.generate):
        found = await own(request, generator)
        text = found.summary.summary.replace("4 million", "9 million")
        return found._replace(summary=dataclasses.replace(found.summary, summary=text))

    monkeypatch.setattr(pipeline, "generate", generate)
