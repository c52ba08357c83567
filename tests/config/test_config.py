import functools
import pathlib
import re

import jax
import numpy as np
import pytest

from catjax.config import Config, DecodeConfig, flatten
from catjax.config.files import shipped_configs
from catjax.errors import CatjaxError
from catjax.models.build import build, param_shapes
from catjax.models.families import all_keys, load_config, parse_config
from catjax.models.transformer.config import TransformerConfig
from catjax.text.tokenizers.spec import VocabSpec


@pytest.mark.parametrize("name", shipped_configs())
def test_shipped_configs_have_a_budget_and_the_right_copy_path(name):
    config = load_config(name)
    assert config.train.steps or config.train.epochs or config.train.minutes
    assert bool(getattr(config.model, "copy_taps", 0)) == (
        name in ("cat-builtin", "cat-cpu", "cat-modern", "cat-news", "cat-pretrain", "quickstart")
    )


def test_the_papers_settings_are_the_defaults():
    joint = load_config("cat-joint")
    assert (joint.data, joint.model, joint.decode) == (
        Config().data,
        TransformerConfig(),
        DecodeConfig(),
    )
    search = joint.decode
    assert (search.beam, search.beta, search.alpha, search.num_keywords) == (8, 1.0, 0.0, 10)
    assert joint.train.style_weights == {}


def test_overrides_win_over_a_file_which_wins_over_its_base(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_bytes(b"\xef\xbb\xbfextends: quickstart\r\ntrain: {steps: 5, seed: 3}\r\n")
    config = load_config(str(file), ["train.steps=7", "train.learning_rate=1e-2"])
    assert (config.train.steps, config.train.seed, config.train.learning_rate) == (7, 3, 0.01)
    assert config.model == load_config("quickstart").model


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.stepz=1", "unknown key 'train.stepz' .did you mean 'train.steps'"),
        ("model.heads=7", "multiple of twice heads"),
        ("decode.beta=.nan", "decode.beta"),
        ("decode.styles.long.bem=2", "unknown key 'bem'"),
        ("model.coverage=true", "coverage needs family lstm"),
        ("model.selector_width=8", "needs pointer mixed"),
        ("model.extracted_sentences=3", "data.sentence_lines=true"),
        ("train.early_stage=0.5", "early_stage needs"),
        ("steps", "not an override"),
        ("train.steps=[", "not valid YAML"),
    ],
)
def test_a_bad_setting_is_named(override, message):
    with pytest.raises(CatjaxError, match=message):
        load_config("quickstart", [override])


def written(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return load_config(str(tmp_path / "mine.yaml"))


def test_a_repeated_section_loses_nothing():
    config = load_config(str(pathlib.Path(__file__).parents[1] / "cases" / "repeated-section.yaml"))
    assert config == load_config("quickstart", ["train.steps=5", "train.seed=3"])


@pytest.mark.parametrize(
    ("text", "overrides"),
    [
        ("train:\n  seed: 3\ntrain:\n", "train.seed=3"),
        ("train:\n  seed: 3\n'train':\n  seed: 3\n", "train.seed=3"),
        (
            "decode: {styles: {long: {beam: 2}}}\ndecode: {styles: {long: {alpha: 1}}}",
            "decode.styles.long.beam=2 decode.styles.long.alpha=1",
        ),
        (
            "data: &both {seed: 3}\ntrain: *both\ntrain: {steps: 5}",
            "data.seed=3 train.seed=3 train.steps=5",
        ),
        ("data: &both {seed: 3}\ntrain: {<<: *both, seed: 4}", "data.seed=3 train.seed=4"),
    ],
    ids=["empty heading", "same value", "deep", "alias", "merge key"],
)
def test_repeated_keys_that_agree_are_merged(tmp_path, text, overrides):
    config = written(tmp_path, "extends: quickstart\n" + text)
    assert config == load_config("quickstart", overrides.split())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("train:\n  steps: 5\n  steps: 6\n", "line 3 sets 'steps' again.* line 2"),
        ("train:\n  steps: 5\ntrain:\n  seed: 1\n  steps:\n", "line 5 sets 'steps' again.* line 2"),
        ("extends: quickstart\nextends: cat-cpu\n", "line 2 sets 'extends' again.* line 1"),
        ("train:\n  style_weights: {long: 1}\n  style_weights: {}", "line 3 sets 'style_weights'"),
        ("train:\n  article_buckets: [1]\n  article_buckets: [2]", "line 3 sets 'article_buckets'"),
    ],
)
def test_repeated_keys_that_conflict_are_refused_with_their_lines(tmp_path, text, message):
    with pytest.raises(CatjaxError, match=f"mine.yaml: {message}"):
        written(tmp_path, text)


def test_a_number_means_what_it_looks_like(tmp_path):
    text = (
        "train: {steps: 010, init_from: 2025-01-31}\ndecode: {styles: {long: {max_length: '60'}}}"
    )
    config = written(tmp_path, text)
    assert (config.train.steps, config.train.init_from) == (10, "2025-01-31")
    assert config.decode.resolve("long", min_length=70).max_length == 70
    with pytest.raises(CatjaxError, match=r"train\.minutes: .* number.*'1:30'"):
        load_config("quickstart", ["train.minutes=1:30"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"train:\n\tsteps: 5\n", "Line 2 has a tab: indent with spaces"),
        (b"extends:\xc2\xa0quickstart\ntrain:\n  steps: 5\n", "Line 1 has a no-break space"),
        (b"extends: Quickstart\n", "mine.yaml extends Quickstart: no such file.* quickstart"),
        (b"```yaml\ntrain: {}\n```\n", "Line 1 has a code fence"),
        (b"# caf\xe9\ntrain: {}\n", "byte 5: save the file as plain text in UTF-8"),
    ],
)
def test_a_slip_of_copying_is_named_with_its_remedy(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_bytes(content)
    with pytest.raises(CatjaxError, match=message):
        load_config(str(tmp_path / "mine.yaml"))


def test_a_config_that_only_extends_another_is_that_one(tmp_path):
    (tmp_path / "mine.yaml").write_text("extends: quickstart\n")
    assert load_config(tmp_path / "mine.yaml") == load_config("quickstart")


def test_an_empty_extends_gets_a_notice(cli, tmp_path):
    (tmp_path / "mine.yaml").write_text("extends:\n")
    assert "names nothing" in cli("train", "--config", tmp_path / "mine.yaml", "--dry-run").err


def test_the_last_of_a_repeated_override_wins():
    assert load_config("quickstart", ["train.steps=5", "train.steps=6"]).train.steps == 6


def test_a_config_cannot_extend_itself(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: a.yaml")
    with pytest.raises(CatjaxError, match="extends itself"):
        load_config(str(tmp_path / "a.yaml"))


def test_a_callers_options_win_over_the_styles():
    config = DecodeConfig(beam=2, styles={"long": {"beam": 3, "min_length": 30}})
    assert (config.resolve("bullets").beam, config.resolve("long").beam) == (2, 3)
    assert config.resolve("long", beam=4).beam == 4
    assert config.resolve("long", max_length=10).min_length == 10


def test_the_manual_lists_every_key():
    manual = (pathlib.Path(__file__).parents[2] / "docs" / "configs.md").read_text()
    keys = [key.partition(".")[2] for key in flatten(all_keys(load_config("cat-joint")))]
    assert [key for key in keys if f"`{key}`" not in manual] == []


@functools.cache
def program(model):
    """What the model computes from its weights, in the second stage if it has two."""
    vocab = VocabSpec(20)
    batch = {"article_BxS": np.ones((1, 8), int), "article_lengths_B": np.ones(1, int)}
    batch |= {"summary_BxT": np.ones((1, 4), int), "summary_lengths_B": np.ones(1, int)}
    loss = functools.partial(build(model, vocab).apply, method="predict")
    traced = jax.make_jaxpr(loss)({"params": param_shapes(model, vocab)}, batch)
    return re.sub("0x[0-9a-f]+", "", str(traced))


SMALL = {"width": 8, "heads": 2, "encoder_layers": 1, "decoder_layers": 1, "mlp_width": 8}


@pytest.mark.parametrize(
    ("base", "changes"),
    [
        ({}, {"heads": 1}),
        ({}, {"rotary": True}),
        ({}, {"activation": "gelu"}),
        ({}, {"norm_epsilon": 0.1}),
        ({}, {"sinusoid_scale": 0.3}),
        ({}, {"encoder_window": 4}),
        ({}, {"head_width": 4, "relative_distance": 9, "copy_layers": 2, "embedding_width": 4}),
        ({}, {"dropout": 0.5, "sentence_tokens": 9}),
        ({"relative_buckets": 4}, {"relative_distance": 9}),
        ({"tied_embeddings": False}, {"tied_output": False}),
        ({"family": "lstm"}, {"heads": 1, "rotary": True, "encoder_layers": 3}),
    ],
    ids=str,
)
def test_two_model_sections_are_one_network_if_they_trace_to_one_program(base, changes):
    a, b = (parse_config({"model": SMALL | base | own}, "").model for own in ({}, changes))
    assert (a.network() == b.network()) == (program(a) == program(b))


def test_a_resolved_config_can_change_its_family(cli, tmp_path):
    (file := tmp_path / "all.yaml").write_text(
        cli("train", "--config", "quickstart", "--dry-run").out
    )
    assert load_config(file, ["model.family=lstm"]).model.family == "lstm"
    with pytest.raises(CatjaxError, match="salience needs family transformer"):
        load_config(file, ["model.family=lstm", "model.salience=true"])
