"""Training, fine-tuning and the search, compiled by XLA for GPUs that are not here.

CATJAX_CUDA_COMPILER names the folder of JAX's CUDA plugin, which `make integration` installs. It is
kept out of the environment, so each test compiles in a process of its own.
"""

import importlib.util
import json
import mmap
import os
import pathlib
import re

import pytest

from catjax.training.planning.targets import CHIPS

COMPILER = os.environ.get("CATJAX_CUDA_COMPILER")
pytestmark = [
    pytest.mark.integration,
    pytest.mark.skipif(not COMPILER, reason="needs CATJAX_CUDA_COMPILER"),
]
GIB = 2**30
PRELUDE = """
import dataclasses, functools, json, jax, numpy as np
from catjax.models.build import build, count_params, pack, param_shapes
from catjax.models.families import load_config
from catjax.text.tokenizers.spec import VocabSpec
from catjax.training.planning.compiled import collective_bytes, compile_step
from catjax.training.planning.targets import Target
"""


@pytest.fixture
def python(optimized_python):
    path = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), COMPILER]))
    env = {"PYTHONPATH": path, "JAX_ENABLE_COMPILATION_CACHE": "false"}
    return lambda *argv: optimized_python(*argv, env=env).stdout


@pytest.fixture
def compiled(python):
    """Runs code that sets `found`, and returns that."""
    return lambda code: json.loads(python("-c", f"{PRELUDE}{code}\nprint(json.dumps(found))"))


def test_a_billion_sharded_parameters_take_a_quarter_of_the_memory(compiled):
    """The model has few and wide layers, which compile fastest and are the hardest case."""
    count, (whole, reduced), (sharded, sent) = compiled("""
sizes = {"width": 4096, "heads": 32, "mlp_width": 16384, "encoder_layers": 2, "decoder_layers": 2}
config = load_config("cat-modern", {"model": sizes, "train.batch_size": 8})
vocab = VocabSpec(config.data.vocab_size)
found = [count_params(param_shapes(config.model, vocab))]
for shard in False, True:
    own = load_config(config, {"train.shard_parameters": shard})
    step = compile_step(own, vocab, Target.named("h100x8"))
    found.append([step.memory_bytes, step.collective_bytes()])
""")
    assert 0.98e9 < count < 1.02e9 and whole > 12 * count
    assert sharded < whole / 4
    assert list(reduced) == ["all-reduce"] and 2 * count < reduced["all-reduce"] < 3 * count
    # Each kernel is gathered twice and reduce-scattered once, at two bytes a number.
    kernels = count - 16_000 * 4096
    assert sent["all-gather"] == pytest.approx(2 * kernels + 2 * count, rel=0.05)
    assert sent["reduce-scatter"] == pytest.approx(2 * kernels, rel=0.05)
    assert sent["all-reduce"] < count


def test_the_command_prints_a_plan_whose_largest_batch_is_near_the_limit(python, compiled):
    small = ["model.encoder_layers=1", "model.decoder_layers=1"]
    out = python("-m", "catjax", "train", "--config=cat-joint", *small, "--dry-run", "--target=l4")
    assert re.search(r"collectives +none\nreplaced +cuDNN's attention by XLA's", out)
    largest = int(re.search(r"yes, 14.85 GiB .* about ([\d,]+)", out)[1].replace(",", ""))
    memory = compiled(f"""
config = load_config("cat-joint", {[*small, f"train.batch_size={largest}"]})
found = compile_step(config, VocabSpec(10_000), Target.named("l4")).memory_bytes
""")
    assert memory == pytest.approx(14.85 * GIB, rel=0.05)


@pytest.mark.parametrize(("target", "layers"), [("l4", 12), ("a100x8", 1)])
def test_fine_tuning_fits_with_its_defaults(compiled, target, layers):
    """With 12 layers, the base has the sizes of bart-large-cnn. It needs no weights."""
    tiny = pathlib.Path(__file__).parents[1] / "release/4df2e10/models/bart"
    count, state, memory, sent, rows = compiled(f"""
from catjax.jobs.finetune import recipe
from catjax.pretrained.loading import open_model
from catjax.training.planning.fitting import fit
base, vocab, target = open_model("{tiny}"), VocabSpec(50_267), Target.named("{target}")
sizes = dict(width=1024, heads=16, head_width=None, mlp_width=4096, learned_positions=1024)
sizes |= dict(encoder_layers={layers}, decoder_layers={layers})
config = load_config(base.config, dict(model=sizes, data=dict(max_article_tokens=1024)))
base = dataclasses.replace(base, config=config, step=0, params=param_shapes(config.model, vocab))
rank = None if {layers} == 12 else 16
config = recipe.for_model(base, "base", recipe.Limits(60, 3, None), rank, (), target)
step = fit(config, vocab, 0.9 * target.memory_bytes, target.count, (), target)
found = [count_params(base.params), step.state_bytes, step.memory_bytes, step.collective_bytes()]
found.append(step.config.train.batch_size)
""")
    assert state < 2.4 * count  # The frozen weights are in bfloat16.
    if target == "l4":
        assert (round(count / 1e6), sent, rows) == (406, {}, 16) and memory < 0.75 * 22 * GIB
    else:  # Only the adapters' gradients are sent.
        assert (list(sent), rows) == (["all-reduce"], 128) and sent["all-reduce"] < count / 10


def test_the_search_on_one_of_eight_gpus_needs_its_cache_once_and_no_collective(compiled):
    """Each GPU searches its own batch, so this is the program for one GPU too."""
    sent, arguments, aliased, scratch = compiled("""
from catjax.decoding.generation import keywords
from catjax.decoding.search import loop
from catjax.decoding.search.constraints.runs import NoRepeat
from catjax.decoding.search.plan import Plan, Query
from catjax.decoding.search.tokens import TokenProperties
from catjax.text.tokenizers.words import WordTokenizer
target, vocab = Target.named("h100x8"), VocabSpec(1000)
device = target.devices()[7]
model = load_config("cat-joint", ["model.decoder_layers=2", "model.attention=xla"]).model
module = build(model, vocab, device)
plan = Plan(1, beam=8, max_length=100, constraints=(NoRepeat(3),))
tokens = TokenProperties.of(WordTokenizer.train([" ".join(f"w{n}" for n in range(993))], 1000, 0))
one = Query(np.zeros(400, np.int32), 400, keywords.tabulate([], {}, 128), 0, 0.0)

def start(params, queries):
    memory = loop.encode(module, params, queries.article_S, queries.article_length)
    job = params, jax.tree.map(jax.numpy.asarray, tokens), loop.Articles(queries, memory)
    return *job, loop.start(module, plan, *job, 808)

params = jax.eval_shape(functools.partial(pack, module), param_shapes(model, vocab))
shapes = jax.eval_shape(start, params, jax.tree.map(lambda x: np.stack([x] * 16), one))
here = jax.sharding.SingleDeviceSharding(device)
search = functools.partial(loop.beam_search, module, plan)
search = jax.jit(search, in_shardings=here, donate_argnums=3)
program = search.lower(*shapes, 16).compile(dict(target.compiler_options))
memory = program.memory_analysis()
found = [collective_bytes(program.as_text(), 1), memory.argument_size_in_bytes]
found += [memory.alias_size_in_bytes, memory.temp_size_in_bytes]
""")
    cache = 2 * 2 * 16 * 808 * 512 * 2  # Layers, keys and values, articles, slots, width, bytes.
    assert sent == {} and cache < aliased < arguments < 3 * cache
    assert scratch < cache + 2**25  # cuBLAS has a workspace of 32 MiB.


@pytest.mark.parametrize("name", ["a100", "a100-40gb", "h100"])
def test_a_cards_figures_are_those_of_xlas_own_description(name):
    """TensorFlow's library holds XLA's descriptions as text."""
    folder = pathlib.Path(importlib.util.find_spec("tensorflow").origin).parent
    with (folder / "libtensorflow_cc.so.2").open("rb") as file:
        library = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    end = library.find(f'device_description_str: "{CHIPS[name].kind}"'.encode())
    theirs = library[library.rfind(b"gpu_device_info {", 0, end) : end].decode()
    ours = set(re.findall(r"\w+: [\d.]+", CHIPS[name].target_config())) - {"minor: 0"}
    assert len(ours) > 15 and ours <= set(re.findall(r"\w+: [\d.]+", theirs))
