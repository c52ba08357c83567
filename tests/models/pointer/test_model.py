"""The pointer-generator family against its paper's formulas, in NumPy."""

import dataclasses

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from catjax.config import TrainConfig
from catjax.decoding.search import loop as search
from catjax.models.build import build, count_params, param_shapes
from catjax.models.families import load_config
from catjax.models.interface import History
from catjax.models.pointer.config import LstmConfig, PointerTransformerConfig
from catjax.models.pointer.selector import copied
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.objectives import for_stage

BOS, EOS, UNK, BREAK, FIRST_EXTENDED = 1, 2, 3, 4, 9
VOCAB = VocabSpec(12, BOS, EOS, BREAK, extended=3, unknown_id=UNK)
LSTM = LstmConfig(width=4, embedding_width=3, pointer="mixed", dropout=0.0)
SIZES = {"encoder_layers": 1, "decoder_layers": 1, "mlp_width": 8}
TRANSFORMER = PointerTransformerConfig(width=8, heads=2, **SIZES, pointer="mixed", dropout=0.0)
# A repeated word, two unknown ones, and padding that holds a word of the summary.
ARTICLE, LENGTH = np.array([5, 9, 6, 5, 10, 9, 7, 7]), 6
SUMMARY = np.array([5, 9, 7, 11, 10, EOS])
BATCH = {"article_BxS": ARTICLE[None], "article_lengths_B": np.array([LENGTH])}
BATCH |= {"summary_BxT": np.append(SUMMARY, 6)[None], "summary_lengths_B": np.array([6])}


def make(config):
    rng = np.random.default_rng(0)
    shapes = param_shapes(config, VOCAB)
    params = jax.tree.map(lambda x: rng.normal(0, 0.6, x.shape).astype("f4"), shapes)
    return build(config, VOCAB), params


def loss(module, params, early=False):
    objective = for_stage(module.config, TrainConfig(), early)
    return jax.jit(lambda p: objective(module.bind({"params": p}), BATCH, False))(params)


def distributions(module, params, threshold=0.0):
    """What the search sees before each token of the summary."""
    encode = jax.jit(search.encode, static_argnums=0)
    memory = encode(module, params, BATCH["article_BxS"], BATCH["article_lengths_B"])
    state = jax.jit(lambda: module.bind({"params": params}).init_state(memory, 1, 8))()
    module = module.clone(mask_threshold=threshold)
    step = jax.jit(lambda *args: module.bind({"params": params}).step(memory, *args))
    found, positions = [], np.arange(8)
    for t, token in enumerate([BOS, *SUMMARY[:-1]]):
        history = History(np.array([[t]]), positions[None, None] <= t, positions[None])
        logits, state, _ = step(state, np.array([[token]]), history)
        found.append(np.exp(logits[0, 0]))
    return np.array(found), memory


def in_numpy(params):
    """The vocabulary's distribution, the attention and p_gen at each step."""
    p = params["backbone"]

    def linear(layer, *x):
        return np.concatenate(x) @ layer["kernel"] + layer.get("bias", 0)

    def lstm(layer, cell, hidden, x):
        i, j, f, o = np.split(linear(layer["input"], x) + linear(layer["recurrent"], hidden), 4)
        cell = expit(f + 1) * cell + expit(i) * np.tanh(j)
        return cell, expit(o) * np.tanh(cell)

    def embed(word):
        return p["embed"]["embedding"][word if word < FIRST_EXTENDED else UNK] * 3**0.5

    def read(name, words):
        states = [(np.zeros(4), np.zeros(4))]
        for word in words:
            states.append(lstm(p["encoder"][name], *states[-1], embed(word)))
        return np.array(states[1:])

    ahead, back = read("forward", ARTICLE[:LENGTH]), read("backward", ARTICLE[:LENGTH][::-1])
    h = np.hstack([ahead[:, 1], back[::-1, 1]])
    state = [np.maximum(linear(p[f"reduce_{i}"], ahead[-1, i], back[-1, i]), 0) for i in (0, 1)]
    context, coverage, attention = np.zeros(8), np.zeros(LENGTH), p["attention"]
    for word in [BOS, *SUMMARY[:-1]]:
        x = linear(p["feed"], embed(word), context)
        state = lstm(p["decoder"], *state, x)
        inner = h @ attention["key"]["kernel"] + linear(attention["query"], *state)
        a = softmax(np.tanh(inner + np.outer(coverage, attention["w_coverage"])) @ attention["v"])
        context, coverage = a @ h, coverage + a
        vocabulary = softmax(linear(p["output"], linear(p["narrow"], state[1], context)))
        yield vocabulary, a, expit(linear(params["gate"], state[1], context, state[0], x))


def mixed(vocabulary, attention, p_gen):
    p = np.append(p_gen * vocabulary, np.zeros(3))
    for word, weight in zip(ARTICLE[:LENGTH], attention, strict=True):
        p[word] += (1 - p_gen[0]) * weight
    return p


def test_the_papers_parameter_counts():
    names = "seq2seq", "pointer-generator", "pointer-generator-coverage"
    vocab = VocabSpec(50_400, extended=400)
    counts = [count_params(param_shapes(load_config(name).model, vocab)) for name in names]
    assert np.diff([0, *counts]).tolist() == [21_499_600, 1_153, 512]


def test_the_mixture_the_mask_and_the_losses_follow_the_formulas():
    module, params = make(dataclasses.replace(LSTM, coverage=True, selector_width=2))
    steps = list(in_numpy(params))
    expected = np.array([mixed(*step) for step in steps])
    found, memory = distributions(module, params)
    np.testing.assert_allclose(found, expected, atol=1e-6)
    np.testing.assert_allclose(found.sum(-1), 1, atol=1e-6)

    q = np.array(memory.selected_BxS[0, :LENGTH])
    masked = [mixed(v, 2 * a * (q > np.median(q)), p_gen) for v, a, p_gen in steps]
    np.testing.assert_allclose(distributions(module, params, np.median(q))[0], masked, atol=1e-6)

    # The article lacks word 11, which therefore counts as the unknown word.
    nll = -np.log(expected[range(6), np.where(SUMMARY == 11, UNK, SUMMARY)]).sum()
    a = np.array([step[1] for step in steps])
    repeats = sum(np.minimum(a[t], a[:t].sum(0)).sum() for t in range(6))
    tagging = -np.log(np.where([1, 1, 0, 1, 1, 1], q, 1 - q)).mean()
    np.testing.assert_allclose(loss(module, params), [nll + repeats + 6 * tagging, nll], rtol=1e-5)


def test_before_coverage_is_switched_on_the_model_is_a_pointer_generator():
    module, params = make(dataclasses.replace(LSTM, coverage=True))
    early = loss(module, params, early=True)
    del params["backbone"]["attention"]["w_coverage"]
    np.testing.assert_allclose(early, loss(build(LSTM, VOCAB), params), rtol=1e-6)


@pytest.mark.parametrize(
    ("config", "pointer", "possible"),
    [
        (LSTM, "none", range(9)),
        (LSTM, "only", [EOS, BREAK, 5, 6, 9, 10]),
        (TRANSFORMER, "mixed", range(11)),
    ],
)
def test_what_each_model_can_write_is_what_it_is_trained_on(config, pointer, possible):
    module, params = make(dataclasses.replace(config, pointer=pointer))
    found, _ = distributions(module, params)
    assert all(np.flatnonzero(row).tolist() == list(possible) for row in found)
    np.testing.assert_allclose(found.sum(-1), 1, atol=1e-6)
    p = found[range(6), np.where(np.isin(SUMMARY, possible), SUMMARY, UNK)]
    nll = -np.log(np.where(p > 0, p, np.exp(-20))).sum()
    assert loss(module, params)[1] == pytest.approx(nll, rel=1e-5)


def test_the_loss_and_its_gradient_stay_finite_when_p_gen_saturates():
    module, params = make(LSTM)
    both = jax.jit(jax.value_and_grad(lambda p: loss(module, p)[0]))
    for bias in (-1000, 1000):
        params["gate"]["bias"][:] = bias
        value, gradient = both(params)
        assert 1000 < value < 10_000 and gradient["gate"]["bias"] * bias > 0
        assert all(np.isfinite(x).all() for x in jax.tree.leaves(gradient))


@settings(max_examples=150)
@given(st.text("abcx", min_size=12, max_size=12), st.text("abc", min_size=6, max_size=6))
def test_the_selectors_labels_are_the_first_longest_shared_runs(article, summary):
    expected, seen = [], set()
    while len(expected) < len(article):
        rest = article[len(expected) :]
        run = max((rest[:n] for n in range(len(rest) + 1) if rest[:n] in summary), key=len)
        expected += [run not in seen] * len(run) or [False]
        seen.add(run)
    assert labels(np.array([[a == b for b in summary] for a in article])).tolist() == expected


labels = jax.jit(copied)
