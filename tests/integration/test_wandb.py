"""Weights & Biases in offline mode, read back from the files that `wandb sync` would send."""

import html
import json

import pytest

import catjax

pytestmark = pytest.mark.integration

TINY = ["model.width=8", "model.decoder_layers=1", "train.shuffle=global", "train.log_every=1"]
TINY += ["train.rouge_articles=1", "decode.max_length=4", "train.wandb_project=news"]


def records(file):
    from wandb.proto.wandb_internal_pb2 import Record

    # The file has a header of 7 bytes, and so has each record. This one is under a block of 32 KiB.
    data, start = file.read_bytes(), 7
    assert len(data) < 2**15
    while start < len(data):
        end = start + 7 + int.from_bytes(data[start + 4 : start + 6], "little")
        yield Record.FromString(data[start + 7 : end])
        start = end


def values(items):
    return {x.key or ".".join(x.nested_key): json.loads(x.value_json) for x in items}


def test_a_resumed_run_sends_its_config_metrics_and_samples(small_data, tmp_path, monkeypatch):
    settings = {"MODE": "offline", "ERROR_REPORTING": "false", "SILENT": "true"}
    settings |= {f"X_DISABLE_{name}": "true" for name in ("STATS", "META", "MACHINE_INFO")}
    settings |= {f"{name}_DIR": str(tmp_path / name) for name in ("CACHE", "CONFIG", "DATA")}
    for name, value in settings.items():
        monkeypatch.setenv(f"WANDB_{name}", value)
    import wandb

    run = tmp_path / "run"
    try:
        for steps in 2, 3:
            overrides = [*TINY, f"train.steps={steps}"]
            catjax.train("quickstart", data=small_data, workdir=run, overrides=overrides)
    finally:
        wandb.teardown()

    sent = [each for file in sorted(run.glob("wandb/offline-*/*.wandb")) for each in records(file)]
    starts = [each.run for each in sent if each.HasField("run")]
    assert [(s.project, s.run_id) for s in starts] == [("news", starts[0].run_id)] * 2
    assert values(starts[0].config.update)["model"]["width"] == 8
    history = [values(each.history.item) for each in sent if each.HasField("history")]
    logged = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    numbers = [{k: x for k, x in row.items() if k != "validation/samples"} for row in logged]
    assert [{k: row[k] for k in own} for row, own in zip(history, numbers, strict=True)] == numbers
    pages = [file.read_text() for file in run.glob("wandb/offline-*/files/media/html/**/*.html")]
    assert any(html.escape(logged[-1]["validation/samples"][0]) in page for page in pages)
