"""Upgrades, in memory, what earlier releases stored. No other module knows their formats.

The functions work on plain JSON values, so that they do not depend on catjax's current classes.
Releases are named by their commits, since both 4df2e10 and 2af3c40 had the version 0.1.0.
"""

import json
import math
import os
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from catjax.io import paths

Fields = Mapping[str, Any]

_BUDGET = ("steps", "epochs", "minutes", "early_stage", "patience")
# The config keys of 4df2e10, with their defaults. Their order and the section names are part of the
# hashes in partial outputs, so this table never changes.
_FIRST_KEYS: dict[str, Fields] = json.loads("""{
"data": {"vocabulary": "bpe", "vocab_size": 10000, "max_article_tokens": 400,
    "max_summary_tokens": 100, "tokenizer_articles": 50000, "keyword_articles": 100000,
    "validation_size": 2000, "test_size": 2000, "lowercased_copies": {}, "controls": [],
    "sentence_lines": false, "shard_size": 10000, "seed": 0},
"model": {"width": 512, "heads": 8, "head_width": null, "encoder_layers": 5, "decoder_layers": 5,
    "mlp_width": 2048, "activation": "relu", "gated_mlp": false, "bias": true, "dropout": 0.1,
    "pre_norm": false, "norm": "layer", "norm_epsilon": 1e-06, "embedding_norm": false,
    "scale_embeddings": true, "scale_attention": true, "scale_output": false, "rotary": false,
    "sinusoid_scale": 1.0, "learned_positions": 0, "relative_buckets": 0, "relative_distance": 128,
    "encoder_window": 0, "tied_embeddings": true, "tied_output": true,
    "unit_norm_embeddings": false, "output_bias": false, "copy_attention": false, "copy_taps": 0,
    "copy_layers": 1, "family": "transformer", "embedding_width": 128, "pointer": "none",
    "coverage": false, "selector_width": 0, "extracted_sentences": 0, "sentence_tokens": 50,
    "dtype": "auto", "attention": "auto", "remat": false},
"train": {"batch_size": 16, "accumulation": 1, "optimizer": "adamw", "learning_rate": 0.0001,
    "warmup_steps": 0, "decay": "constant", "adam_b2": 0.999, "weight_decay": 0.0, "clip_norm": 0.0,
    "label_smoothing": 0.0, "steps": null, "epochs": null, "minutes": null, "early_stage": 0.0,
    "patience": null, "style_weights": {}, "article_buckets": [200], "summary_buckets": [32, 64],
    "log_every": 50, "validate_every": 2000, "rouge_articles": 64, "save_minutes": 10.0,
    "keep_checkpoints": 2, "shard_parameters": false, "init_from": null, "seed": 0},
"decode": {"beam": 8, "beta": 1.0, "given_beta": null, "alpha": 0.0, "length_offset": 0,
    "coverage_penalty": 0.0, "mask_threshold": 0.0, "summary_words": null, "source": null,
    "entity": null, "num_keywords": 10, "keyword_source": "seen", "min_length": 0,
    "max_length": 100, "no_repeat_ngram": 0, "ngram_unit": "words", "max_copy_words": 0,
    "stopping": "exact", "n_best": 1, "batch_size": 16, "styles": {}}
}""")
# The keys that 2af3c40 added, in the order in which it hashed them.
_SECOND_KEYS = """salience chooser_articles chosen_ratio objective shuffle checker warmup_share
    validations validation_pairs adapter_rank constraints chosen_words splice_cost"""
# The built-in calibration of `overlap` in 2af3c40, which still names it in partial outputs.
_FIRST_OVERLAP = json.loads("""{"checker": "overlap", "kind": "overlap", "bias": 1.89, "weights": {
    "new words": 0.45, "new triples": 0.72, "unaligned": 1.61, "new name": 0.64, "new number": 0.86,
    "name": 2.28, "stray name": 0.34, "number": 1.78, "word": 0.56, "negation": 2.82,
    "speaker": 0.84, "join": 0.94}, "threshold": 0.64, "format_version": 1}""")
_CALIBRATION_KEYS = ("checker", "kind", "bias", "weights", "threshold", "format_version")


def upgrade_manifest(manifest: dict[str, Any], folder: paths.Path) -> None:
    """Adds to a manifest the fields that 4df2e10 did not store."""
    if "keywords_sha256" not in manifest and manifest["kind"] != "transformers":
        file = folder / "keywords.json"
        manifest["keywords_sha256"] = paths.sha256(file.read_bytes()) if file.exists() else ""
    match manifest:
        case {"kind": "run", "config": {"train": dict(train)}} if not train.get("shuffle"):
            train["shuffle"] = "global"  # It had no other method.
            manifest.setdefault("first_budget", {key: train.get(key) for key in _BUDGET})


def kept_on_resume(manifest: Fields) -> Fields:
    """Returns the fields that a run's new manifest must keep for `missing_progress`."""
    return {"first_budget": manifest["first_budget"]} if "first_budget" in manifest else {}


def missing_progress(progress: Fields, run: paths.Path, steps_per_epoch: float) -> Fields:
    """Returns the progress fields that a checkpoint of 4df2e10 lacks, and none for a later one.

    That release did not weight validation by style, and did not store whether the early stage was
    over. The stage follows from the budget that the run had at the time.
    """
    if "past_early" in progress:
        return {}
    budget = json.loads((run / "manifest.json").read_bytes()).get("first_budget", {})
    steps, epochs, minutes, early_stage, patience = map(budget.get, _BUDGET)
    stopped_early = progress["validations_since_best"] >= (patience or math.inf)
    steps = min(steps or math.inf, math.ceil(epochs * steps_per_epoch) if epochs else math.inf)
    spent = max(progress["step"] / steps, progress["seconds"] / (60 * (minutes or math.inf)))
    # The budget on record may be empty, if a start was refused for having none.
    past_early = (progress["finished"] and not stopped_early) or (0 < spent >= early_stage)
    return {"past_early": past_early, "weighs_styles": False}


def upgrade_summary(row: Fields, defaults: Fields) -> dict[str, Any]:
    """Gives a summary from a partial output, and its alternatives, the fields that it lacks."""
    lacking = {name: value for name, value in defaults.items() if name not in row}
    alternatives = [upgrade_summary(each, defaults) for each in row["alternatives"]]
    return {**row, **lacking, "alternatives": alternatives}


def is_same_base(earlier: str, name: str) -> bool:
    """Compares base models by name, for a work folder of 2af3c40, which stored no hash of its base.

    `earlier` may be relative to another folder.
    """
    old, new = paths.path(earlier), paths.absolute(paths.path(name))
    if old.exists():
        return paths.absolute(old) == new
    return earlier == name or os.fspath(new).endswith(f"/{old}")


def judge_name(judge: str, stored: Sequence[str]) -> str:
    """Returns a judge's name as a study has `stored` it, since "ë" may be one code point or two.

    New names are stored in NFC. Older studies hold names as they were typed, even in both forms.
    """
    if judge in stored:
        return judge
    composed = unicodedata.normalize("NFC", judge)
    return next((n for n in stored if unicodedata.normalize("NFC", n) == composed), composed)


def is_outdated(line: bytes) -> bool:
    """Returns whether a partial output's line must be redone, since 0.1.0 got its kind wrong.

    That version accepted a summary without a word, and found such a sentence supported.
    """
    try:
        row = json.loads(line)
        texts = [row["summary"], *(sentence["text"] for sentence in row.get("sentences", ()))]
    except (ValueError, KeyError, TypeError):  # It is another job's line, without a summary.
        return False
    return any(text and not any(map(str.isalnum, text.replace("[UNK]", ""))) for text in texts)


def config_key(config: Fields, stored: Fields) -> str:
    """Returns the text that identifies a config in partial outputs, the same in every release.

    A key that was added after 4df2e10 counts only if it is set, so its default must be 0, false,
    null or empty for earlier partial outputs to resume.

    Args:
        config: The config's sections.
        stored: The sections as the model's manifest has them, if it has one. They supply any keys
            that were hashed but are not in `config`, such as those of another model family.
    """
    sections, appended = {}, []
    for name, first in _FIRST_KEYS.items():
        values = {**first, **stored.get(name, {}), **config[name]}
        keys = dict.fromkeys([*_SECOND_KEYS.split(), *sorted(values)])
        later = {key: values[key] for key in keys if key not in first and _is_set(values.get(key))}
        own = {key: values[key] for key in first} | (later if name == "model" else {})
        sections[name] = _call(f"{name.title()}Config", own)
        appended += [json.dumps({key: value}) for key, value in later.items() if key not in own]
    return f"Config({', '.join(f'{k}={text}' for k, text in sections.items())}){''.join(appended)}"


def calibration_key(calibration: Fields, overlap: Fields) -> str:
    """Returns the text that identifies a checker's calibration in partial outputs.

    That of the built-in calibration of `overlap` stays the same when its weights are fitted again.
    """
    if all(calibration[key] == overlap[key] for key in ("checker", "bias", "weights")):
        is_default = calibration["threshold"] == overlap["threshold"]
        calibration = _FIRST_OVERLAP | (
            {} if is_default else {"threshold": calibration["threshold"]}
        )
    return _call("Calibration", {key: calibration[key] for key in _CALIBRATION_KEYS})


def _is_set(value: Any) -> bool:
    return bool(value) or value == ""  # An empty prefix differs from none.


def _call(name: str, fields: Fields) -> str:
    """Formats fields as NAME(key=value, ...), with each list as a tuple."""
    values = (tuple(value) if isinstance(value, list) else value for value in fields.values())
    return f"{name}({', '.join(f'{k}={v!r}' for k, v in zip(fields, values, strict=True))})"
