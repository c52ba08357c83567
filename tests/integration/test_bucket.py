"""Every job on gs:// paths, against gcp-storage-emulator on loopback.

The clients read their addresses when they are imported, so the one outer test runs this file again
in a process with the right environment. Where Linux allows it, that process has a network of its
own with nothing but loopback. CATJAX_BUCKET_ARGS="-k logs" passes options to the inner pytest.
"""

import gzip
import http.server
import json
import multiprocessing
import os
import pathlib
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.parse
import urllib.request
import warnings

import pytest

import catjax
from catjax.data.tensorflow import import_tensorflow
from catjax.io import journal, manifests, paths

pytestmark = pytest.mark.integration

PORT = os.environ.get("CATJAX_EMULATOR_PORT")
MODELS = pathlib.Path(__file__).parents[1] / "release" / "4df2e10" / "models"
OWN_NETWORK = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && "$@"', "-"]


class TestInOwnNetwork:
    __test__ = not PORT

    def test_the_jobs_on_the_emulator(self, tmp_path):
        with socket.create_server(("127.0.0.1", 0)) as free:
            address = f"127.0.0.1:{(port := free.getsockname()[1])}"
        # Proxies and logins are left behind with the rest of the environment.
        env = {k: os.environ[k] for k in ("PATH", "PYTHONPATH", "TMPDIR") if k in os.environ} | {
            "CATJAX_EMULATOR_PORT": str(port),
            "HOME": str(tmp_path),
            # gcsfs, which serves epath and so Orbax.
            "STORAGE_EMULATOR_HOST": f"http://{address}",
            "FSSPEC_GCS_TOKEN": "anon",
            # TensorStore, which looks for no credentials once it has this token.
            "TENSORSTORE_GCS_HTTP_URL": f"http://{address}",
            "GOOGLE_AUTH_TOKEN_FOR_TESTING": "anonymous",
            # google-auth then finds no credentials, so Orbax asks nobody about the bucket's kind.
            "NO_GCE_CHECK": "true",
            **dict.fromkeys(["GCE_METADATA_HOST", "GCE_METADATA_ROOT", "GCE_METADATA_IP"], address),
        }
        command = [sys.executable, "-m", "pytest", __file__, "-m", "integration", "-q"]
        command += [f"--basetemp={tmp_path / 'inner'}", "-p", "no:cacheprovider"]
        command += os.environ.get("CATJAX_BUCKET_ARGS", "").split()
        if shutil.which("unshare") and subprocess.run([*OWN_NETWORK, "true"]).returncode == 0:
            command = [*OWN_NETWORK, *command]
        else:
            warnings.warn("no network namespace, so only the environment confines it", stacklevel=1)
        assert subprocess.run(command, env=env).returncode == 0


class Bucket:
    """A new bucket, which the tests read and write with plain HTTP and none of catjax's clients."""

    def __init__(self, name, sizes):
        self.name, self.url, self.sizes = name, f"gs://{name}", sizes
        self._call("storage/v1/b", json.dumps({"name": name}).encode(), "application/json")

    def _call(self, path, body=None, kind="application/octet-stream"):
        request = urllib.request.Request(f"http://127.0.0.1:{PORT}/{path}", body)
        request.add_header("Content-Type", kind)
        with urllib.request.urlopen(request) as answer:
            return answer.read()

    def names(self, prefix=""):
        found = json.loads(self._call(f"storage/v1/b/{self.name}/o?prefix={prefix}"))["items"]
        return [item["name"].removeprefix(prefix) for item in found]

    def get(self, name):
        return self._call(f"download/storage/v1/b/{self.name}/o/{urllib.parse.quote(name, '')}")

    def folder(self, prefix):
        return {name: self.get(prefix + name) for name in self.names(prefix)}

    def put(self, name, content):
        body = b"--cut\n\n%s\n--cut\n\n%s\r\n--cut--" % (
            json.dumps({"name": name}).encode(),
            content,
        )
        route = f"upload/storage/v1/b/{self.name}/o?uploadType=multipart"
        self._call(route, body, "multipart/related; boundary=cut")
        return f"{self.url}/{name}"

    def put_folder(self, prefix, folder):
        for name, content in files_of(folder).items():
            self.put(f"{prefix}/{name}", content)
        return f"{self.url}/{prefix}"


def with_generations(handler, sizes):
    """Adds to an emulator's handler what TensorStore needs of Cloud Storage and the emulator lacks.

    That is an object's generation in the answer, and the conditions on it. It also notes each
    request's size, and makes the bucket "private" ask for a login.
    """

    def handle(request, response, storage):
        sizes.append(int(request.get_header("Content-Length", 0)))
        query = {key: values[0] for key, values in request.query.items()}
        place = request.params or {}
        objects = storage.objects.get(place.get("bucket_name"), {})
        generation = objects.get(place.get("object_id", query.get("name")), {}).get("generation")
        if place.get("bucket_name") == "private":
            response.status = http.HTTPStatus.UNAUTHORIZED
        elif query.get("ifGenerationMatch") not in (None, generation or "0"):
            response.status = http.HTTPStatus.PRECONDITION_FAILED
        elif generation and query.get("ifGenerationNotMatch") == generation:
            response.status = http.HTTPStatus.NOT_MODIFIED
        else:
            response["x-goog-generation"] = generation or "0"
            return handler(request, response, storage)
        return request.data  # Reads the body, without which the client would see a reset.

    return handle


@pytest.fixture(scope="module")
def emulator():
    """Runs the emulator, and yields a list that gets the size of each request's body."""
    from gcp_storage_emulator import server

    sizes = []
    routes = [
        (route, {method: with_generations(each, sizes) for method, each in handlers.items()})
        for route, handlers in server.HANDLERS
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(server, "HANDLERS", routes)
        patch.setattr(http.server.HTTPServer, "request_queue_size", 256)
        # gcsfs hangs up on a request whose answer it no longer needs.
        patch.setattr(http.server.HTTPServer, "handle_error", lambda *args: None)
        # After each write it would save its whole index, which a server in memory never reads.
        patch.setattr(server.Storage, "_write_config_to_file", lambda self: None)
        patch.setattr(server.logger, "disabled", True)
        with server.create_server("127.0.0.1", int(PORT), in_memory=True):
            yield sizes


@pytest.fixture
def bucket(emulator, tmp_path):
    return Bucket(tmp_path.name.replace("_", "-"), emulator)


PROGRAM = """
import functools, os, sys, jax, jaxlib._jax as native, catjax.jobs.follow
from catjax.cli.main import main
os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), 2)
os.dup2(2, 1)
jax.config.update("jax_num_cpu_devices", 1)
jax.config.update("jax_enable_compilation_cache", True)
jax.config.update("jax_compilation_cache_dir", cache)
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
gloo = native.make_gloo_tcp_collectives
native.make_gloo_tcp_collectives = functools.partial(gloo, hostname="127.0.0.1")
catjax.jobs.follow._POLL_SECONDS = 1
try:
    sys.exit(main(argv))
finally:
    jax.distributed.shutdown()  # A forked process runs no exit handlers.
"""


class Job:
    """A command in a process that is forked from one which has done the slow imports."""

    def __init__(self, log, **names):
        forks = multiprocessing.get_context("forkserver")
        forks.set_forkserver_preload(["catjax.jobs.train", "catjax.io.gcs", "tensorflow"])
        log.touch()
        self.log = log
        self.process = forks.Process(target=exec, args=(PROGRAM, names | {"log": str(log)}))
        self.process.start()

    def wait_for(self, condition):
        deadline = time.monotonic() + 300
        while not condition():
            assert self.process.is_alive() and time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.1)

    def end(self, status=0):
        self.process.join(300)
        text = self.log.read_text()
        assert (self.process.exitcode, "Traceback" in text) == (status, False), text
        return text


@pytest.fixture
def start(tmp_path):
    jobs, cache = [], str(tmp_path.parent / "programs")

    def run(*argv):
        jobs.append(Job(tmp_path / f"{len(jobs)}.log", argv=list(map(str, argv)), cache=cache))
        return jobs[-1]

    yield run
    for job in jobs:
        job.process.kill()


def files_of(folder):
    files = (file for file in folder.rglob("*") if file.is_file())
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def rows_of(content):
    return [json.loads(line) for line in content.splitlines()]


def logged(content, name):
    return [(row["step"], row[name]) for row in rows_of(content) if name in row]


def on_the_board(files, name, tmp_path):
    """Reads event files with TensorFlow, and drops repeated steps as TensorBoard does."""
    tf, found = import_tensorflow(), []
    for file in sorted(files):
        (tmp_path / "events").write_bytes(files[file])
        for record in tf.data.TFRecordDataset(str(tmp_path / "events")).as_numpy_iterator():
            event = tf.compat.v1.Event.FromString(record)
            if event.session_log.status == event.session_log.START:
                found = [(step, value) for step, value in found if step < event.step]
            found += [(event.step, x.simple_value) for x in event.summary.value if x.tag == name]
    return found


def lines_of(records):
    return "".join(record.to_json() + "\n" for record in records).encode()


TINY = b"""
extends: quickstart
data: {shard_size: 16, validation_size: 8, test_size: 8}
model: {width: 8, decoder_layers: 1, dropout: 0.1}
train: {steps: 20, log_every: 1, validate_every: 5, keep_checkpoints: 2, rouge_articles: 0}
decode: {max_length: 8, beam: 2}
"""
PAGE = """<html><head><meta property="og:description" content="Town {n} will mend its old bridge">
</head><body><article>{body}</article></body></html>"""
PARAGRAPH = """<p>The council of town {n} voted on Monday to mend the old bridge over the river, and
work on part {i} will begin in the spring, its leader said.</p>"""


class TestOnEmulator:
    __test__ = bool(PORT)

    def test_a_killed_run_ends_as_a_local_one_does(self, bucket, start, cli, corpus, tmp_path):
        (here := tmp_path / "here").mkdir()
        (here / "pairs.jsonl").write_bytes(lines_of(corpus["train"][:112]))
        (here / "base.yaml").write_bytes(TINY)
        there = bucket.put_folder("a", here)
        config = ["--config", bucket.put("a/configs/tiny.yaml", b"extends: ../base.yaml")]

        def on_both(command):
            return [cli(*command.replace("@", str(top)).split()).out for top in (here, there)]

        def train(top):
            return start("train", *config, "--data", f"{top}/data", "--workdir", f"{top}/run")

        def is_past_a_checkpoint():
            if "5/commit_success.txt" not in bucket.names("a/run/checkpoints/"):
                return False
            return rows_of(bucket.get("a/run/metrics.jsonl"))[-1]["step"] > 5

        on_both(f"prepare @/pairs.jsonl {' '.join(config)} --out @/data --workers 1")
        assert bucket.folder("a/data/") == files_of(here / "data")

        follower = start("follow", f"{there}/run", "--data", f"{there}/data", "--articles", 2)
        local = train(here)
        follower.wait_for(lambda: "waiting for" in follower.log.read_text())
        killed = train(there)
        killed.wait_for(is_past_a_checkpoint)
        killed.process.kill()
        killed.end(-signal.SIGKILL)
        follower.wait_for(lambda: "step 5, validation" in follower.log.read_text())
        bucket.put("a/run/checkpoints/17/params/_METADATA", b"{")  # As a killed save leaves it.
        assert "resuming from step" in train(there).end()
        local.end()
        follower.end()

        metrics, board = bucket.get("a/run/metrics.jsonl"), bucket.folder("a/run/tensorboard/")
        board = {name: content for name, content in board.items() if "tfevents" in name}
        for name, every in ("train/loss", 1), ("validation/loss", 5):
            losses = logged((here / "run" / "metrics.jsonl").read_bytes(), name)
            assert [step for step, _ in losses] == list(range(every, 21, every))
            assert logged(metrics, name) == losses
            assert on_the_board(board, name, tmp_path) == [pytest.approx(x) for x in losses]
        kept = {name.partition("/")[0] for name in bucket.names("a/run/checkpoints/")}
        assert kept == set(os.listdir(here / "run" / "checkpoints")) == {"15", "20"}
        followed = logged(bucket.get("a/run/follow/metrics.jsonl"), "validation/rouge1")
        assert (followed[0][0], followed[-1][0]) == (5, 20)
        board = bucket.folder("a/run/follow/tensorboard/")
        assert len(on_the_board(board, "validation/rouge1", tmp_path)) == len(followed)

        on_both("export @/run --out @/model")
        assert bucket.folder("a/model/") == files_of(here / "model")
        on_both("summarize --raw --model @/model @/data/test.jsonl --output @/cat.jsonl")
        assert bucket.get("a/cat.jsonl") == (here / "cat.jsonl").read_bytes()
        printed = on_both(
            "evaluate --references @/data/test.jsonl --predictions @/cat.jsonl lead-1 "
            "--report @/report.html --tables @/tables"
        )
        assert printed[0] == printed[1] and "lead-1" in printed[0]
        assert bucket.get("a/report.html") == (here / "report.html").read_bytes()
        assert bucket.folder("a/tables/") == files_of(here / "tables")
        on_both("sweep @/data/test.jsonl --model @/model --beta 0,1 --out @/sweep")
        assert bucket.folder("a/sweep/") == files_of(here / "sweep")

        # A damaged checkpoint is moved aside, object by object.
        bucket.put("a/run/checkpoints/20/progress/metadata", b"{")
        damaged = bucket.names("a/run/checkpoints/20/")
        assert "resuming from step 15" in train(there).end()
        assert [name.partition("/")[2] for name in bucket.names("a/run/damaged-20-")] == damaged
        assert logged(bucket.get("a/run/metrics.jsonl"), name) == losses

    def test_two_hosts_share_a_run(self, bucket, start, small_data, tmp_path):
        with socket.create_server(("127.0.0.1", 0)) as free:
            coordinator = ["--coordinator", f"127.0.0.1:{free.getsockname()[1]}"]
        train = ["train", "--config", bucket.put("tiny.yaml", TINY), "train.decay=constant"]
        remote = ["--data", bucket.put_folder("data", small_data), "--workdir", f"{bucket.url}/run"]
        two = [*train, "train.steps=6", "train.shard_parameters=true", *remote, *coordinator]
        for host in [start(*two, "--host", f"{i}/2") for i in range(2)]:
            host.end()
        local = start(*train, "train.steps=8", "--data", small_data, "--workdir", tmp_path / "run")
        assert "resuming from step 6" in start(*train, "train.steps=8", *remote).end()
        local.end()
        losses = logged((tmp_path / "run" / "metrics.jsonl").read_bytes(), "train/loss")
        found = logged(bucket.get("run/metrics.jsonl"), "train/loss")
        assert found == [pytest.approx(x, rel=1e-4) for x in losses] and len(found) == 8

    def test_a_transformers_folder_is_opened_and_exported(self, bucket, cli, corpus, tmp_path):
        base, article = bucket.put_folder("base", MODELS / "t5-transformers"), corpus["test"][0]
        pair = article.article, article.summary
        local = catjax.load(MODELS / "t5-transformers").score(*pair)
        assert catjax.load(base).score(*pair) == local

        pairs, at = bucket.put("pairs.jsonl", lines_of(corpus["train"][:40])), bucket.url
        config = ["--config", "fine-tune", "data.max_article_tokens=32"]
        config += ["data.max_summary_tokens=16", "data.validation_size=4", "data.test_size=0"]
        cli("prepare", pairs, *config, "--tokenizer", base, "--out", f"{at}/data", "--workers", 1)
        config += [f"train.init_from={base}", "train.steps=1", "train.rouge_articles=0"]
        config += ["train.article_buckets=[]", "train.summary_buckets=[]", "train.shuffle=global"]
        cli("train", *config, "--data", f"{at}/data", "--workdir", f"{at}/run")
        for out in (tmp_path / "tuned", f"{at}/tuned"):
            cli("export", f"{at}/run", "--format", "transformers", "--out", out)
        assert bucket.folder("tuned/") == files_of(tmp_path / "tuned")

    def test_logs_upload_each_byte_once(self, bucket, tmp_path):
        from catjax.training.logs import MetricsLog

        bucket.sizes.clear()
        with MetricsLog(paths.path(f"{bucket.url}/run"), 0) as log:
            for step in range(1, 41):
                log.write(step, {"loss": step / 2, "samples": ["é" * 5000]}, may_wait=step % 2)
                assert len(rows_of(bucket.get("run/metrics.jsonl"))) == step - step % 2
            log.write(41, {"loss": 20.5}, may_wait=True)
        sent, stored = sum(bucket.sizes), bucket.folder("run/")
        assert len(stored) == 2 and 1 < sent / sum(map(len, stored.values())) < 1.1
        losses = [(step, step / 2) for step in range(1, 42)]
        assert logged(stored.pop("metrics.jsonl"), "loss") == losses
        assert on_the_board(stored, "loss", tmp_path) == losses

    def test_a_repeated_join_doubles_no_line(self, bucket, monkeypatch):
        from catjax.training.logs import MetricsLog

        merge = (client := paths.file_system(bucket.url)).merge
        monkeypatch.setattr(client, "merge", lambda *args: (merge(*args), merge(*args)))
        with MetricsLog(paths.path(f"{bucket.url}/run"), 0) as log:
            log.write(1, {"loss": 2.0})
        assert rows_of(bucket.get("run/metrics.jsonl")) == [{"step": 1, "loss": 2.0}]

    def test_a_job_that_is_taken_over_writes_no_more(self, bucket):
        from catjax.training.lock import claim
        from catjax.training.logs import MetricsLog

        run = paths.path(f"{bucket.url}/run")
        with claim(run) as check:
            older = MetricsLog(run, 0)
            older.write(1, {"loss": 1.0}, may_wait=True)
            check()
            with claim(run), MetricsLog(run, 0) as newer:
                for stop in (check, older.__exit__):
                    with pytest.raises(catjax.CatjaxError, match="another job has taken over"):
                        stop()
                newer.write(1, {"loss": 2.0})
        assert logged(bucket.get("run/metrics.jsonl"), "loss") == [(1, 2.0)]

    def test_a_checkpoint_that_is_deleted_while_it_is_read_is_lost(self, bucket, monkeypatch):
        from catjax.models.build import param_shapes
        from catjax.training.checkpoints import Checkpoints, LostCheckpoint
        from catjax.training.run import Run

        run = Run.load(paths.path(bucket.put_folder("run", MODELS.parent / "run")))
        shapes = param_shapes(run.config.model, run.vocabulary.spec)
        with Checkpoints(run.path) as checkpoints:
            assert checkpoints.params(shapes, 22)[1].step == 22
            (commit := run.path / "checkpoints/22/commit_success.txt").unlink()
            with pytest.raises(LostCheckpoint):
                checkpoints.params(shapes, 22)

        # Without its metadata, Orbax asks for the folder's age, and by then the folder is gone.
        commit.write_text("")
        commit.with_name("_CHECKPOINT_METADATA").unlink()
        stat = type(commit).stat
        monkeypatch.setattr(type(commit), "stat", lambda folder: (folder.rmtree(), stat(folder)))
        with Checkpoints(run.path) as checkpoints:
            assert checkpoints.steps() == []

    def test_a_killed_summarize_resumes(self, bucket, cli, corpus, monkeypatch, tmp_path):
        source = bucket.put("in.jsonl.gz", gzip.compress(lines_of(corpus["test"][:9])))
        argv = ["summarize", source, "--output", f"{bucket.url}/out.csv", "--model"]
        cli("summarize", source, "--output", tmp_path / "out.csv", "--model", "lead-2")
        add = journal.Journal.add

        def die_at_the_fifth(self, line):
            if len(self.pieces) == 4:
                os._exit(0)
            add(self, line)

        def killed():
            journal._UPLOAD_SECONDS, journal.Journal.add = 0, die_at_the_fifth
            cli(*argv, "lead-2")

        (process := multiprocessing.get_context("fork").Process(target=killed)).start()
        process.join()
        assert "out.csv.partial stays, since 4 of its lines" in cli(*argv, "lead-1").err
        assert "resuming after 4 summaries" in cli(*argv, "lead-2").err
        assert bucket.get("out.csv") == (tmp_path / "out.csv").read_bytes()
        assert bucket.names() == ["in.jsonl.gz", "out.csv"]

        for name in ("out.csv.partial/notes", "out.csv.partial"):
            foreign = bucket.put(name, b"mine")
            assert f"{foreign} is in the way" in cli(*argv, "lead-2", fails=True)

    def test_extract_reads_and_resumes(self, bucket, cli, monkeypatch, tmp_path):
        from catjax.data.corpus import extraction

        (tmp_path / "pages" / "more").mkdir(parents=True)
        for n, name in enumerate(["0.html", "more/1.html", ".2.html"]):
            body = "".join(PARAGRAPH.format(n=n, i=i) for i in range(4))
            (tmp_path / "pages" / name).write_text(PAGE.format(n=n, body=body))
        page = b"HTTP/1.1 200 OK\r\n\r\n" + (tmp_path / "pages" / ".2.html").read_bytes()
        head = "WARC/1.0\r\nWARC-Type: response\r\nWARC-Target-URI: https://news.example/2\r\n"
        head += f"Content-Length: {len(page)}\r\n\r\n"
        (tmp_path / "pages" / "z.warc").write_bytes(head.encode() + page + b"\r\n\r\n")
        pages = bucket.put_folder("pages", tmp_path / "pages")
        argv = ["extract", pages, "--workers=1", "--out", f"{bucket.url}/out.jsonl"]
        with monkeypatch.context() as patch:
            patch.setattr(extraction, "sift", sys.exit)
            with pytest.raises(SystemExit):
                cli(*argv)
        assert "resuming after 3 pages" in cli(*argv).err
        found = [row["summary"] for row in rows_of(bucket.get("out.jsonl"))]
        assert found == [f"Town {n} will mend its old bridge" for n in range(3)]
        assert bucket.names("out") == [".jsonl"]

    def test_every_format_is_read_as_from_a_disk(self, bucket, cli, cases, tmp_path):
        import pandas

        from catjax.data.sources.reader import Reader

        for name in ("clean.csv", "book.xlsx", "array.json"):
            shutil.copy(cases / name, tmp_path)
        pandas.read_csv(cases / "clean.csv").to_parquet(tmp_path / "clean.parquet")
        (tmp_path / "stories" / "deep").mkdir(parents=True)
        for name in ("a.story", "deep/b.story"):
            (tmp_path / "stories" / name).write_text(f"Café {name} shut.\n@highlight\nIt shut")
        bucket.put_folder("in", tmp_path)
        bucket.put("in/stories/deep/", b"")  # A folder as the Cloud console stores it.
        for name in os.listdir(tmp_path):
            here, there = (
                [(r.id, r.article, r.summary) for r in Reader().read(f"{top}/{name}")]
                for top in (tmp_path, f"{bucket.url}/in")
            )
            assert here == there != []

    def test_a_stopped_upload_is_refused_and_then_replaced(self, bucket, monkeypatch):
        def write(*names):  # The whole bucket is the folder, and must outlive its replacement.
            with manifests.new_folder(paths.path(bucket.url), "transformers") as folder:
                for name in names:
                    (folder / name).write_text("{}")
                manifests.write_manifest(folder, "transformers", {})

        write("config.json", "old.json")
        with monkeypatch.context() as patch:
            upload = paths.upload
            patch.setattr(paths, "upload", lambda *args: (upload(*args), sys.exit()))
            with pytest.raises(SystemExit):
                write("a.json", "config.json")
        with pytest.raises(catjax.CatjaxError, match="only partly uploaded"):
            catjax.load(bucket.url)
        write("config.json", "new.json")
        assert bucket.names() == ["config.json", "manifest.json", "new.json"]
        bucket.put("notes.txt", b"mine")
        with pytest.raises(catjax.CatjaxError, match=r"notes\.txt exists and is not an earlier"):
            write("config.json")

    def test_doctor_tries_a_run_folder_and_leaves_nothing(self, bucket):
        from catjax.training import hosts

        assert hosts.is_shared(paths.path(f"{bucket.url}/run"))
        assert not bucket.names()

    def test_an_empty_folder_from_the_console_takes_an_output(self, bucket):
        bucket.put("made/", b"")
        with manifests.new_folder(paths.path(f"{bucket.url}/made"), "model") as folder:
            manifests.write_manifest(folder, "model", {})
        assert bucket.names() == ["made/", "made/manifest.json"]

    @pytest.mark.parametrize(
        ("command", "message"),
        [
            ("summarize gs://private/a.txt --model lead-1", "application-default login"),
            ("summarize @/none.txt --model lead-1", "none.txt: no such file"),
            ("summarize @/a.jsonl --model lead-1 --output @/a.jsonl", "would replace the input"),
            ("prepare @/a.jsonl --config quickstart --out gs://typo/d", "gs://typo does not exist"),
            ("export @/run --out @/model", "run does not exist"),
            ("evaluate --references @/a.jsonl --predictions lead-1 --tables @/a.jsonl", "a file"),
        ],
    )
    def test_a_mistake_is_named(self, bucket, cli, corpus, command, message):
        bucket.put("a.jsonl", lines_of(corpus["test"][:2]))
        assert message in cli(*command.replace("@", bucket.url).split(), fails=True)
