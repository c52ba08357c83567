"""The compiled training and validation steps, which are data-parallel over all devices.

The code is written for one global batch, in which a row is an article with its summary. Shardings
split the rows among the devices, and XLA adds the communication.
"""

import contextlib
import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from catjax.config import TrainConfig
from catjax.errors import CatjaxError
from catjax.models import adapters
from catjax.models.interface import Batch, Model, Params
from catjax.models.kernels.sharding import AXIS, Sharded
from catjax.training import objectives
from catjax.training.optimizer import make_optimizer

# These parameters are only ever used in the model's compute type.
_IN_COMPUTE_TYPE = ("kernel", "embedding")


class TrainState(NamedTuple):
    """The arrays that a training step reads and replaces."""

    step: jax.Array
    params: Params
    optimizer: optax.OptState


class Trainer:
    """Holds the mesh of devices and the compiled steps of one model.

    `train` takes a step, and the jitted `evaluate(params, batch)` sums a batch's validation losses.
    Both take a batch that `place` has put on the devices.
    """

    def __init__(
        self,
        model: Model,
        shapes: Params,
        config: TrainConfig,
        devices: Sequence[jax.Device],
        compiler_options: Mapping[str, Any] | None = None,
    ) -> None:
        check_batch_size(config, len(devices))
        self._model, self._config = model, config
        self._objective = functools.partial(objectives.for_stage, model.config, config)
        self._objective(False)  # An unknown name is refused before any work.
        self._optimizer = make_optimizer(config)
        #: The number of chips in use. A host's CPU is one, however many devices JAX makes of it.
        self.chips = jax.process_count() if devices[0].platform == "cpu" else len(devices)
        # The devices are in the hosts' order, so that host i holds the i-th part of the batch.
        self._mesh = Mesh(np.array(sorted(devices, key=lambda d: d.process_index)), AXIS)
        self._replicated = replicated = NamedSharding(self._mesh, PartitionSpec())
        self._by_row = by_row = NamedSharding(self._mesh, PartitionSpec(AXIS))
        #: The shape, type and sharding of each array of the state.
        self.state_shapes: TrainState = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=self._sharding(x)),
            jax.eval_shape(self._init, shapes),
        )
        state_sharding = jax.tree.map(lambda x: x.sharding, self.state_shapes)
        options = dict(compiler_options or {})
        if config.dropout_generator == "rbg" and devices[0].platform == "tpu":
            # Without it, each chip draws the masks of the whole batch. MaxText sets it too.
            options["xla_tpu_spmd_rng_bit_generator_unsafe"] = "true"
        self.step = jax.jit(
            self._train,
            in_shardings=(state_sharding, by_row, replicated),
            out_shardings=(state_sharding, replicated),
            static_argnums=3,
            donate_argnums=0,
            compiler_options=options,
        )
        self.evaluate = jax.jit(
            self._evaluate, in_shardings=(state_sharding.params, by_row), out_shardings=replicated
        )
        self._gather = jax.jit(lambda x: x, out_shardings=replicated)
        self._max = jax.jit(functools.partial(jnp.max, axis=0), out_shardings=replicated)
        self._programs: dict[Any, jax.stages.Compiled] = {}

    def init(self, params: Params) -> TrainState:
        """Returns the sharded state at step 0. Every host must pass the same, whole `params`."""
        placed = jax.tree.map(from_host, params, self.state_shapes.params)
        shardings = jax.tree.map(lambda x: x.sharding, self.state_shapes)
        return jax.jit(self._init, out_shardings=shardings, donate_argnums=0)(placed)

    def place(self, batch: Mapping[str, np.ndarray]) -> Batch:
        """Puts this host's rows on its devices, as its part of the global batch."""
        return jax.make_array_from_process_local_data(self._by_row, dict(batch))

    def compile(self, batch: Batch, early: bool = False) -> jax.stages.Compiled:
        """Returns the training step for this batch shape and stage, which it compiles only once."""
        key = early, *sorted((name, x.shape) for name, x in batch.items())
        if key not in self._programs:
            lowered = self.step.lower(self.state_shapes, batch, np.float32(0), early)
            self._programs[key] = lowered.compile()
        return self._programs[key]

    def train(
        self, state: TrainState, batch: Batch, learning_rate: float, early: bool = False
    ) -> tuple[TrainState, dict[str, jax.Array]]:
        """Takes one step, and returns the new state and the step's results for the `Meter`.

        `early` selects the objective of the early stage. The arrays of `state` are donated, and
        cannot be used again.
        """
        return self.compile(batch, early)(state, batch, np.float32(learning_rate))

    def to_host(self, params: Params) -> Params:
        """Returns the whole parameters in NumPy's float32, gathering sharded ones one at a time."""
        return jax.tree.map(
            lambda x: np.array(x if x.is_fully_replicated else self._gather(x), np.float32), params
        )

    def max_over_hosts(self, numbers: Sequence[float]) -> jax.Array:
        """Returns each number's maximum over all hosts, without waiting for the result."""
        rows = np.tile(np.array(numbers, np.float32), (len(self._mesh.local_devices), 1))
        return self._max(self.place({"rows": rows})["rows"])

    def _sharding(self, x: jax.ShapeDtypeStruct | jax.Array) -> NamedSharding:
        """Returns the sharding of an array of the state.

        With `train.shard_parameters`, a matrix is split along its first axis whose size is a
        multiple of the number of devices. Everything else is replicated.
        """
        axes = [axis for axis, size in enumerate(x.shape) if size % self._mesh.size == 0]
        if not (self._config.shard_parameters and axes and x.ndim > 1):
            return self._replicated
        return NamedSharding(self._mesh, PartitionSpec(*[None] * axes[0], AXIS))

    @contextlib.contextmanager
    def _tracing(self) -> Iterator[None]:
        """Sets the precision and the mesh under which the model is traced."""
        with (
            self._model.matmul_precision(),
            jax.sharding.use_abstract_mesh(self._mesh.abstract_mesh),
        ):
            yield

    def _bind(self, params: Params, **rngs: jax.Array) -> Model:
        """Binds the parameters to the model.

        A dense layer gathers its own sharded kernel when it runs. Other sharded parameters are
        gathered here, since XLA might otherwise move the activations to them.
        """

        def prepare(path: Any, x: jax.Array) -> jax.Array | Sharded:
            if (sharding := self._sharding(x)).is_fully_replicated:
                return x
            if path[-1].key == "kernel":
                return Sharded(x, sharding)
            return Sharded(x, sharding).gather(self._compute_type(path)).astype(x.dtype)

        return self._model.bind({"params": jax.tree.map_with_path(prepare, params)}, rngs=rngs)

    def _compute_type(self, path: Any) -> str:
        return self._model.config.dtype if path[-1].key in _IN_COMPUTE_TYPE else "float32"

    def _init(self, params: Params) -> TrainState:
        """Weights that are frozen under adapters take no small updates, so they need no float32."""
        trained = adapters.trained(params)
        rounded = jax.tree.map_with_path(lambda path, x: x.astype(self._compute_type(path)), params)
        params = adapters.replace(rounded, trained)
        return TrainState(jnp.zeros((), jnp.int32), params, self._optimizer.init(trained))

    def _train(
        self, state: TrainState, batch: Batch, learning_rate: jax.Array, early: bool
    ) -> tuple[TrainState, dict[str, jax.Array]]:
        config, objective = self._config, self._objective(early)
        tokens, trained = batch["summary_lengths_B"].sum(), adapters.trained(state.params)

        def loss(trained: Params, microbatch: Batch, key: jax.Array) -> tuple[jax.Array, Any]:
            model = self._bind(adapters.replace(state.params, trained), dropout=key)
            total, nll = objective(model, microbatch, train=True)
            # Dividing by the whole batch's tokens makes the microbatches add up to its mean.
            return total / tokens, nll

        def gradient(microbatch: Batch, key: jax.Array) -> tuple[Params, jax.Array]:
            return jax.grad(loss, has_aux=True)(trained, microbatch, key)

        generator = "unsafe_rbg" if config.dropout_generator == "rbg" else "threefry2x32"
        key = jax.random.fold_in(jax.random.key(config.seed, impl=generator), state.step)
        with self._tracing():
            grads, nll = _accumulate(gradient, batch, key, config.accumulation)
        updates, optimizer = self._optimizer.update(grads, state.optimizer, trained)
        trained = jax.tree.map(lambda p, u: p + learning_rate * u, trained, updates)
        params = adapters.replace(state.params, trained)
        # Frozen parameters have no gradient, but weight decay and momentum would still move them.
        params |= {name: state.params[name] for name in objective.frozen}
        metrics = {
            "nll": nll,
            "summary_tokens": tokens,
            "article_tokens": batch["article_lengths_B"].sum(),
            "gradient_norm": optax.tree.norm(grads),
            "flops": training_flops(self._model, batch, config),
        }
        return TrainState(state.step + 1, params, optimizer), metrics

    def _evaluate(self, params: Params, batch: Batch) -> tuple[jax.Array, ...]:
        """Returns a batch's sums of the last stage's objective, the NLL and the summary tokens."""

        def losses(microbatch: Batch, _: jax.Array) -> tuple[jax.Array, jax.Array]:
            return self._objective(False)(self._bind(params), microbatch, train=False)

        with self._tracing():
            totals = _accumulate(losses, batch, jax.random.key(0), self._config.accumulation)
        return *totals, batch["summary_lengths_B"].sum()


def dropout_generator(config: TrainConfig, platform: str) -> Literal["threefry", "rbg"] | None:
    """Returns a new run's `train.dropout_generator`. Threefry, the default, is slow on a TPU."""
    return config.dropout_generator or ("rbg" if platform == "tpu" else None)


def check_batch_size(config: TrainConfig, devices: int) -> None:
    """Raises `CatjaxError` unless each device can take an equal part of each microbatch."""
    if config.batch_size % (config.accumulation * devices):
        raise CatjaxError(
            f"train.batch_size {config.batch_size} must be a multiple of {devices} "
            f"devices times train.accumulation ({config.accumulation})"
        )


def from_host(whole: Any, like: jax.ShapeDtypeStruct | jax.Array) -> jax.Array:
    """Copies to each device its own part of an array that every host has, in the type of `like`."""
    whole = np.asarray(whole)
    return jax.make_array_from_callback(
        like.shape, like.sharding, lambda part: np.array(whole[part], like.dtype)
    )


def training_flops(model: Model, batch: Batch, config: TrainConfig | None = None) -> jax.Array:
    """Counts the operations of a step's matrix products, without padding or recomputation."""
    lengths = (batch[f"{part}_lengths_B"].astype(jnp.float32) for part in ("article", "summary"))
    # Two operations for each term of a product, and two products backward for each one forward.
    # With adapters, the product that gives a kernel's gradient is left out.
    return (4 if config and config.adapter_rank else 6) * jnp.sum(model.multiplications(*lengths))


def _accumulate(function: Any, batch: Batch, key: jax.Array, count: int) -> Any:
    """Splits the batch into `count` microbatches, and sums `function(microbatch, key)` in turn."""
    if count == 1:
        return function(batch, key)
    # Microbatch i takes the rows i, i + count, i + 2 count, ..., so that no row changes device.
    split = jax.tree.map(lambda x: x.reshape(-1, count, *x.shape[1:]).swapaxes(0, 1), batch)
    shapes = jax.eval_shape(function, jax.tree.map(lambda x: x[0], split), key)
    total, _ = jax.lax.scan(
        lambda total, args: (optax.tree.add(total, function(*args)), None),
        optax.tree.zeros_like(shapes),
        (split, jax.random.split(key, count)),
    )
    return total
