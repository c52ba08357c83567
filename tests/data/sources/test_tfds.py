import json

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


def test_a_failed_download_says_what_to_do(tmp_path, tfds, monkeypatch):
    def offline(*args, **kwargs):
        raise ConnectionError("no route")

    monkeypatch.setattr(tfds.core.DatasetBuilder, "download_and_prepare", offline)
    with pytest.raises(CatjaxError, match=r"no route.*tfds build cnn_dailymail.*--tfds-dir"):
        list(Reader(tfds_dir=str(tmp_path)).read("tfds:cnn_dailymail"))
