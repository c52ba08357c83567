import hashlib
import http.server
import io
import json
import re
import tarfile
import threading

import pytest

from catjax.data.sources.reader import Reader
from catjax.data.tensorflow import import_tensorflow
from catjax.errors import CatjaxError


@pytest.fixture(autouse=True)
def tfds(monkeypatch):
    import_tensorflow()
    import tensorflow_datasets as tfds

    monkeypatch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)
    return tfds


def test_newsroom_is_built_by_tfds_from_a_manual_download(tmp_path, cli, corpus):
    argv = ["prepare", "tfds:newsroom", "--tfds-dir", tmp_path, "--config", "quickstart"]
    argv += ["--out", tmp_path / "data", "--workers", 1]
    manual = tmp_path / "downloads" / "manual"
    message = cli(*argv, fails=True)
    assert "must be downloaded by hand" in message
    assert str(manual) in message

    manual.mkdir(parents=True, exist_ok=True)
    texts = ("title", "url", "date", "density_bin", "coverage_bin", "compression_bin")
    rest = dict.fromkeys(texts, "x") | dict.fromkeys(("density", "coverage", "compression"), 1.0)
    for name, split in (("train", "train"), ("dev", "validation"), ("test", "test")):
        rows = [{"text": r.article, "summary": r.summary, **rest} for r in corpus[split][:30]]
        (manual / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    assert "train: 30 pairs" in cli(*argv).out
    test = list(Reader().read(f"{tmp_path}/data/test.jsonl"))
    assert {r.article for r in test} == {r.article for r in corpus["test"][:30]}
    assert {r.style for r in test} == {"long"}


# Google Drive puts a page like this before a file that is too large for its virus scan.
CONFIRMATION = """<html><form action="/confirmed"><input name="id" value="{}">
<input name="confirm" value="t"></form></html>"""


class Downloads(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        is_page = self.path.startswith("/drive/")
        name = re.fullmatch(r"(?:/drive/|/confirmed\?id=|/)(\w+)(?:&confirm=t)?", self.path)[1]
        self.send_response(200)
        if self.path.startswith("/confirmed"):
            self.send_header("Content-Disposition", f'attachment; filename="{name}.tgz"')
        self.end_headers()
        self.wfile.write(CONFIRMATION.format(name).encode() if is_page else self.server.files[name])

    def log_message(self, *args):
        pass


@pytest.fixture
def cnn_dailymail(tfds, corpus, monkeypatch):
    """Serves made-up stories on loopback as the builder's downloads, and yields them by split."""
    from tensorflow_datasets.core.download import checksums, downloader
    from tensorflow_datasets.summarization import cnn_dailymail as builder

    splits = {"train": corpus["train"][:30], "val": corpus["validation"][:4]}
    splits["test"] = corpus["test"][:6]
    files, stories = {}, {"cnn": {}, "dailymail": {}}
    for split, records in splits.items():
        urls = [f"https://news.example/{split}/{n}" for n in range(len(records))]
        files[f"{split}_urls"] = "\n".join(urls).encode()
        for n, (url, record) in enumerate(zip(urls, records, strict=True)):
            story = "\n\n@highlight\n\n".join([record.article, *record.summary.splitlines()])
            stories["cnn" if n % 2 else "dailymail"][hashlib.sha1(url.encode()).hexdigest()] = story
    for name, publisher in ("cnn_stories", "cnn"), ("dm_stories", "dailymail"):
        with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w:gz") as archive:
            for id_, story in stories[publisher].items():
                entry = tarfile.TarInfo(f"{publisher}/stories/{id_}.story")
                entry.size = len(story.encode())
                archive.addfile(entry, io.BytesIO(story.encode()))
        files[name] = packed.getvalue()

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Downloads) as server:
        server.files, top = files, f"http://127.0.0.1:{server.server_port}"
        urls = {name: f"{top}/{'drive/' * name.endswith('stories')}{name}" for name in files}
        infos = {
            urls[name]: checksums.UrlInfo(
                len(content), hashlib.sha256(content).hexdigest(), name + ".tgz" * ("stor" in name)
            )
            for name, content in files.items()
        }
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(builder, "_DL_URLS", urls)
        monkeypatch.setattr(builder.CnnDailymail, "url_infos", infos)
        monkeypatch.setattr(downloader, "_DRIVE_URL", re.compile(re.escape(f"{top}/drive/")))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield splits
        server.shutdown()


def test_cnn_dailymail_is_downloaded_and_built_by_tfds(tmp_path, cli, cnn_dailymail):
    argv = ["prepare", "tfds:cnn_dailymail", "--tfds-dir", tmp_path, "--config", "quickstart"]
    assert "train: 30 pairs" in cli(*argv, "--out", tmp_path / "data", "--workers", 1).out
    for split, name in ("val", "validation"), ("test", "test"):
        found = list(Reader().read(f"{tmp_path}/data/{name}.jsonl"))
        assert {r.style for r in found} == {"bullets"}
        # The builder joins the paragraphs, and ends each highlight with a full stop.
        assert sorted((r.article, r.summary.split("\n")) for r in found) == sorted(
            (r.article.replace("\n", " "), [x.rstrip(".") + "." for x in r.summary.split("\n")])
            for r in cnn_dailymail[split]
        )


def test_a_failed_download_says_what_to_do(tmp_path, tfds, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr(tfds.core.DatasetBuilder, "download_and_prepare", offline)
    with pytest.raises(CatjaxError, match=r"no route.*tfds build cnn_dailymail.*--tfds-dir"):
        list(Reader(tfds_dir=str(tmp_path)).read("tfds:cnn_dailymail"))
