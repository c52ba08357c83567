"""Makes the generator for a trained model."""

import dataclasses

import jax

from catjax.config import Config
from catjax.decoding.generation.neural import NeuralGenerator
from catjax.decoding.generation.rewriting import RewritingGenerator
from catjax.errors import CatjaxError
from catjax.models.build import build, pack
from catjax.models.load_cache import NO_CACHE, LoadCache
from catjax.models.rewriting.config import RewritingConfig
from catjax.models.trained import TrainedModel

PRECISIONS = ("auto", "float32", "bfloat16", "int8")


def generator_class(config: Config) -> type[NeuralGenerator]:
    """Returns the class that generates with the model that `config` describes."""
    return RewritingGenerator if isinstance(config.model, RewritingConfig) else NeuralGenerator


def make_generator(
    trained: TrainedModel, precision: str = "auto", cache: LoadCache = NO_CACHE
) -> NeuralGenerator:
    """Returns a generator whose weights are on a device, in one of the `PRECISIONS`."""
    if precision not in PRECISIONS:
        raise CatjaxError(f"unknown precision {precision!r}; use {', '.join(PRECISIONS)}")
    # A CPU has only matrix products in bfloat16, so everything else stays in float32 there.
    dtype = "auto" if precision == "int8" or jax.default_backend() == "cpu" else precision
    model = dataclasses.replace(trained.config.model, dtype=dtype)  # type: ignore[arg-type]
    module = build(model, trained.vocabulary.spec)
    params = pack(module, trained.params, precision, cache)
    kind = generator_class(trained.config)
    generator = kind(module, params, trained.vocabulary, trained.config, trained.styles, cache)
    generator.fingerprint, generator.revision = trained.fingerprint(precision), trained.revision
    return generator
