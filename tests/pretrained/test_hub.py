"""Models by their hub name, from a mirror on loopback that has files but no listings."""

import hashlib
import http.server
import json
import pathlib
import shutil
import threading
import time
import urllib.request

import huggingface_hub.constants
import jax
import numpy as np
import pytest
import safetensors.numpy

import catjax
from catjax.errors import CatjaxError
from catjax.pretrained.loading import Pretrained, open_model

MODELS = pathlib.Path(__file__).parents[1] / "release" / "4df2e10" / "models"
NAME = "acme/tiny"
SHARDS = [f"model-0000{n}-of-00002.safetensors" for n in (1, 2)]
INDEX = "model.safetensors.index.json"


class Mirror(http.server.HTTPServer):
    """Serves `folder` as the one model. With `explains`, a 404 has the headers of the real hub."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.explains, self.commit = folder, False, "a" * 40
        self.statuses, self.downloads = {}, []
        #: The commit and the folder of each revision besides the main branch.
        self.revisions = {}
        #: The folder of pull request 3, and the commit that it was made from.
        self.converted, self.converted_from = None, self.commit
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_HEAD(self):
        mirror = self.server
        if mirror.converted and self.path.startswith("/api/"):
            self.answer_about_pull_requests()
            return
        repository, _, rest = self.path.partition("/resolve/")
        revision, _, name = rest.partition("/")
        revisions = mirror.revisions | {"main": (mirror.commit, mirror.folder)}
        revisions["refs%2Fpr%2F3"] = "c" * 40, mirror.converted
        commit, folder = revisions.get(revision, revisions["main"])
        file = folder / name
        known = repository == f"/{NAME}" and revision in revisions
        status = mirror.statuses.get(name, 200 if known and file.is_file() else 404)
        content = file.read_bytes() if status == 200 else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if status == 200 or mirror.explains:
            self.send_header("X-Repo-Commit", commit)
            self.send_header("ETag", hashlib.sha256(content).hexdigest())
        if status == 404 and mirror.explains:
            self.send_header("X-Error-Code", "EntryNotFound" if known else "RepoNotFound")
        self.end_headers()
        if self.command == "GET" and status == 200:
            mirror.downloads.append(name)
            self.wfile.write(content)

    do_GET = do_HEAD

    def answer_about_pull_requests(self):
        date = "2024-01-01T00:00:00.000Z"
        if "/commits/" in self.path:
            about = {"authors": [], "date": date, "title": "", "message": ""}
            answer = [about | {"id": id_} for id_ in ("c" * 40, self.server.converted_from)]
        else:
            assert "author=SFconvertbot" in self.path
            pull = {"num": 3, "isPullRequest": True, "status": "open", "createdAt": date}
            pull |= {"title": "", "repo": {"name": NAME, "type": "model"}}
            answer = {"discussions": [pull], "count": 1, "start": 0}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    server = Mirror(shutil.copytree(MODELS / "t5-transformers", tmp_path / "served"))
    url = f"http://127.0.0.1:{server.server_port}"
    # What HF_ENDPOINT and HF_HUB_CACHE set when the client is imported.
    settings = {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(tmp_path / "cache"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
    }
    for name, value in settings.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("the client waits to retry"))
    yield server
    server.stop()


def shard(folder):
    tensors = safetensors.numpy.load_file(folder / "model.safetensors")
    (folder / "model.safetensors").unlink()
    weight_map = {name: SHARDS[i % 2] for i, name in enumerate(tensors)}
    for file in SHARDS:
        part = {name: x for name, x in tensors.items() if weight_map[name] == file}
        safetensors.numpy.save_file(part, folder / file)
    (folder / INDEX).write_text(json.dumps({"weight_map": weight_map}))


def assert_same(a, b):
    assert a.config == b.config
    assert a.vocabulary.tokenizer.fingerprint == b.vocabulary.tokenizer.fingerprint
    jax.tree.map(np.testing.assert_array_equal, a.params, b.params)


@pytest.mark.parametrize(
    ("sparse", "explains"), [(False, False), (True, False), (True, True)], ids=str
)
def test_a_model_is_downloaded_once_and_then_needs_no_hub(mirror, sparse, explains):
    """A sparse one has shards in place of model.safetensors, and no generation_config.json."""
    mirror.explains = explains
    if sparse:
        (mirror.folder / "generation_config.json").unlink()
    expected = open_model(str(mirror.folder))
    assert expected.config.decode.beam == (1 if sparse else 2)
    if sparse:
        shard(mirror.folder)
    for _ in range(2):
        assert_same(open_model(NAME), expected)
    rest = [INDEX, *SHARDS] if sparse else ["generation_config.json", "model.safetensors"]
    assert sorted(mirror.downloads) == sorted(["config.json", "tokenizer.json", *rest])

    mirror.statuses["config.json"] = 503
    assert_same(open_model(NAME), expected)
    mirror.stop()
    assert_same(open_model(NAME), expected)


def test_shards_that_were_downloaded_without_their_index_open(mirror, tmp_path):
    shard(mirror.folder)
    expected = open_model(NAME)
    mirror.stop()
    next(tmp_path.glob(f"cache/*/snapshots/*/{INDEX}")).unlink()
    assert_same(open_model(NAME), expected)


def test_the_hubs_conversion_is_taken_only_if_it_is_of_the_present_revision(mirror, tmp_path):
    expected = open_model(str(mirror.folder))
    mirror.converted = shutil.copytree(mirror.folder, tmp_path / "pull")
    (mirror.folder / "model.safetensors").rename(mirror.folder / "pytorch_model.bin")
    mirror.converted_from = "0" * 40
    with pytest.raises(CatjaxError, match=f"no pickled weights.* {NAME} converted"):
        open_model(NAME)
    mirror.converted_from = mirror.commit
    assert_same(open_model(NAME), expected)
    assert "pytorch_model.bin" not in mirror.downloads
    mirror.stop()
    assert_same(open_model(NAME), expected)


def test_a_new_revision_is_taken(mirror):
    Pretrained(NAME)
    mirror.commit = "b" * 40
    (mirror.folder / "generation_config.json").write_text('{"num_beams": 7}')
    assert open_model(NAME).config.decode.beam == 7


@pytest.mark.parametrize("revision", ["d" * 40, "v1.0"])
def test_a_pinned_revision_stays_when_the_main_branch_moves(mirror, tmp_path, revision):
    old = shutil.copytree(mirror.folder, tmp_path / "old")
    mirror.revisions[revision] = "d" * 40, old
    (mirror.folder / "generation_config.json").write_text('{"num_beams": 7}')
    assert open_model(str(old)).revision is None
    for _ in ("from the hub", "from the cache"):
        assert open_model(NAME).revision == "a" * 40
        assert open_model(f"{NAME}@{revision}").revision == "d" * 40
        assert_same(open_model(f"{NAME}@{revision}"), open_model(str(old)))
        with pytest.raises(CatjaxError, match=f"{NAME}@v9 does not exist"):
            open_model(f"{NAME}@v9")
        mirror.stop()


def test_outputs_and_the_health_name_the_commit_that_was_used(mirror, serving):
    mirror.revisions["v1.0"] = "d" * 40, mirror.folder
    model = catjax.load(f"{NAME}@v1.0")
    found, failed = model.decode(["The ferry sailed.", ""], max_length=4, keep_going=True)
    assert found.revision == failed.revision == "d" * 40
    with serving(model) as port, urllib.request.urlopen(f"http://127.0.0.1:{port}/health") as reply:
        assert json.load(reply)["revision"] == "d" * 40


@pytest.mark.parametrize("precision", ["int8", "bfloat16"])
def test_a_later_start_reads_the_packed_weights_from_the_cache(mirror, monkeypatch, precision):
    def packed(model):
        replica = catjax.load(model, precision=precision).generator.model
        return replica.cache.folder, (replica.params, replica.properties)

    (no_folder, expected), (folder, _) = packed(mirror.folder), packed(NAME)
    with monkeypatch.context() as patch:
        patch.setattr("catjax.models.build.Packed.of", lambda *_: pytest.fail("packed again"))
        jax.tree.map(np.testing.assert_array_equal, packed(NAME)[1], expected)
    damaged = folder / "output" / "0.npy"
    damaged.unlink()
    damaged.write_bytes(b"")
    jax.tree.map(np.testing.assert_array_equal, packed(NAME)[1], expected)
    assert no_folder is None and damaged.stat().st_size


def test_a_tokenizer_costs_no_weights_which_are_then_named_as_missing(mirror):
    assert Pretrained(NAME).tokenizer.eos_id == 1
    mirror.stop()
    with pytest.raises(CatjaxError, match=r"safetensors is not downloaded yet; cannot reach http"):
        open_model(NAME)


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("config.json", 404, "did not provide it: it has no config.json .* Check the name"),
        ("config.json", 401, "did not provide it: .*401"),
        ("generation_config.json", 403, "403 Forbidden.*generation_config.json"),
        ("tokenizer.json", 404, "has no tokenizer.json"),
        (INDEX, 404, "has no model.safetensors; catjax opens no pickled weights"),
        (SHARDS[1], 404, f"has no {SHARDS[1]}; {INDEX} lists it"),
    ],
)
def test_a_file_that_the_hub_does_not_give_is_named(mirror, name, status, message):
    shard(mirror.folder)
    (mirror.folder / "manifest.json").unlink()
    mirror.statuses[name] = status
    with pytest.raises(CatjaxError, match=message):
        open_model(NAME)


@pytest.mark.parametrize("weight_map", [None, {}, {"shared.weight": "../model.safetensors"}])
def test_a_damaged_index_is_named(mirror, weight_map):
    shard(mirror.folder)
    (mirror.folder / INDEX).write_text(json.dumps({"weight_map": weight_map}))
    with pytest.raises(CatjaxError, match=f"{INDEX} is damaged"):
        open_model(NAME)


def test_an_unknown_name_and_a_hub_that_is_gone_are_told_apart(mirror):
    mirror.explains = True
    with pytest.raises(CatjaxError, match=r"acme/typo does not exist .* Repository Not Found"):
        open_model("acme/typo")
    mirror.stop()
    with pytest.raises(CatjaxError, match=f"cannot reach http://127.0.0.1:{mirror.server_port}"):
        open_model(NAME)


def test_an_export_on_the_hub_is_refused_with_the_way_to_open_it(mirror):
    mirror.folder = MODELS / "cat"
    with pytest.raises(CatjaxError, match=f"hf download {NAME} --local-dir DIR"):
        open_model(NAME)
