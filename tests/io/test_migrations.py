"""The keys of partial outputs. The expected hashes were computed by release 2af3c40."""

import json
import pathlib

import pytest

from catjax.io import migrations
from catjax.models.families import load_config
from catjax.pretrained.loading import open_model

MODELS = pathlib.Path(__file__).parents[1] / "release/4df2e10/models"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("bart", "c625333dc0225028"),
        ("controllable", "ef1392b7535f0576"),
        ("rewriting", "92c17100525a439b"),
        ("t5-transformers", "78d6771afb80293e"),
    ],
)
def test_a_model_keeps_its_fingerprint(name, expected):
    assert open_model(str(MODELS / name)).fingerprint("auto")[:16] == expected


def test_the_key_does_not_depend_on_the_order_of_fields_or_on_unset_new_ones():
    config = load_config("cat-news").to_dict()
    changed = {name: dict(reversed(own.items())) | {"new": None} for name, own in config.items()}
    del changed["decode"]["entity"]
    assert migrations.config_key(changed, {}) == migrations.config_key(config, {})


def test_every_setting_changes_the_key():
    changes = [{}, {"decode.prefix": ""}, {"decode.prefix": "a"}, {"model.salience": True}]
    changes += [{"decode.beam": 3}, {"decode.splice_cost": 1}, {"data.controls": ["length"]}]
    configs = [load_config("quickstart", change).to_dict() for change in changes]
    assert len({migrations.config_key(config, {}) for config in configs}) == len(changes)


def test_an_old_verdict_on_a_summary_without_words_is_not_reused(cli, jsonl, tmp_path, monkeypatch):
    def full_disk(*args):
        raise OSError("no space")

    rows = [{"article": "Rain fell.", "summary": text} for text in ("Rain fell.", ". . .")]
    argv = "check", "--articles", jsonl("in.jsonl", rows), "--checker", "overlap"
    out, partial = tmp_path / "out.jsonl", tmp_path / "out.jsonl.partial"
    with monkeypatch.context() as patch:
        patch.setattr("catjax.io.journal.Journal.lines", full_disk)
        cli(*argv, "--output", out, fails=True)
    partial.write_text(partial.read_text().replace('"support": 0.0', '"support": 0.99'))
    assert "resuming after 1 " in cli(*argv, "--output", out).err
    assert json.loads(out.read_text().splitlines()[1])["support"] == 0 and not partial.exists()
