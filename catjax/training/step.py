"""The compiled training and validation steps, which are data-parallel over all devices.

The code is written for one global batch, in which a row is an article with its summary. Shardings
split the rows among the devices, and XLA adds the communication.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from catjax.config import TrainConfig
from catjax.errors import CatjaxError
from catjax.models import adapters
from catjax.models.interface import Batch, Model, Params
from catjax.training import objectives
from catjax.training.optimizer import make_optimizer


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
    ) -> None:
        if config.batch_size % (config.accumulation * len(devices)):
            raise CatjaxError(
                f"train.batch_size {config.batch_size} must be a multiple of {len(devices)} "
                f"devices times train.accumulation ({config.accumulation})"
            )
        self._model, self._config = model, config
        self._objective = functools.partial(objectives.for_stage, model.config, config)
        self._objective(False)  # An unknown name is refused before any work.
        self._optimizer = make_optimizer(config)
        #: The number of chips in use. A host's CPU is one, however many devices JAX makes of it.
        self.chips = jax.process_count() if devices[0].platform == "cpu" else len(devices)
        # The devices are in the hosts' order, so that host i holds the i-th part of the batch.
        self._mesh = Mesh(np.array(sorted(devices, key=lambda d: d.process_index)), "data")
        self._replicated = replicated = NamedSharding(self._mesh, PartitionSpec())
        self._by_row = by_row = NamedSharding(self._mesh, PartitionSpec("data"))
        #: The shape, type and sharding of each array of the state.
        self.state_shapes: TrainState = jax.tree.map(
            lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=self._sharding(x)),
            jax.eval_shape(self._init, shapes),
        )
        state_sharding = jax.tree.map(lambda x: x.sharding, self.state_shapes)
        self.step = jax.jit(
            self._train,
            in_shardings=(state_sharding, by_row, replicated),
            out_shardings=(state_sharding, replicated),
            static_argnums=3,
            donate_argnums=0,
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
        key = early, *(x.shape for x in batch.values())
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
        """Returns the whole parameters as NumPy arrays, gathering sharded ones one at a time."""
        return jax.tree.map(
            lambda x: np.array(x if x.is_fully_replicated else self._gather(x)), params
        )

    def max_over_hosts(self, numbers: Sequence[float]) -> jax.Array:
        """Returns each number's maximum over all hosts, without waiting for the result."""
        rows = np.tile(np.array(numbers, np.float32), (len(self._mesh.local_devices), 1))
        return self._max(self.place({"rows": rows})["rows"])

    def _sharding(self, x: jax.ShapeDtypeStruct) -> NamedSharding:
        """Returns the sharding of an array of the state.

        With `train.shard_parameters`, a matrix is split along its first axis whose size is a
        multiple of the number of devices. Everything else is replicated.
        """
        axes = [axis for axis, size in enumerate(x.shape) if size % self._mesh.size == 0]
        if not (self._config.shard_parameters and axes and x.ndim > 1):
            return self._replicated
        return NamedSharding(self._mesh, PartitionSpec(*[None] * axes[0], "data"))

    def _bind(self, params: Params, **rngs: jax.Array) -> Model:
        """Binds the parameters to the model.

        Sharded parameters are gathered first, since XLA might otherwise move the activations to
        them.
        """
        if self._config.shard_parameters:
            params = jax.lax.with_sharding_constraint(params, self._replicated)
        return self._model.bind({"params": params}, rngs=rngs)

    def _init(self, params: Params) -> TrainState:
        optimizer = self._optimizer.init(adapters.trained(params))
        return TrainState(jnp.zeros((), jnp.int32), params, optimizer)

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

        key = jax.random.fold_in(jax.random.key(config.seed), state.step)
        with self._model.matmul_precision():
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
            # With adapters, the product that gives a kernel's gradient is left out.
            "flops": training_flops(self._model, batch) * (2 / 3 if config.adapter_rank else 1),
        }
        return TrainState(state.step + 1, params, optimizer), metrics

    def _evaluate(self, params: Params, batch: Batch) -> tuple[jax.Array, ...]:
        """Returns a batch's sums of the last stage's objective, the NLL and the summary tokens."""
        model = self._bind(params)

        def losses(microbatch: Batch, _: jax.Array) -> tuple[jax.Array, jax.Array]:
            return self._objective(False)(model, microbatch, train=False)

        with self._model.matmul_precision():
            totals = _accumulate(losses, batch, jax.random.key(0), self._config.accumulation)
        return *totals, batch["summary_lengths_B"].sum()


def from_host(whole: Any, like: jax.ShapeDtypeStruct) -> jax.Array:
    """Copies to each device its own part of an array that every host has, in the type of `like`."""
    whole = np.asarray(whole)
    return jax.make_array_from_callback(
        like.shape, like.sharding, lambda part: np.array(whole[part], like.dtype)
    )


def training_flops(model: Model, batch: Batch) -> jax.Array:
    """Counts the operations of a step's matrix products, without padding or recomputation."""
    lengths = (batch[f"{part}_lengths_B"].astype(jnp.float32) for part in ("article", "summary"))
    # Two operations for each term of a product, and two products backward for each one forward.
    return 6 * jnp.sum(model.multiplications(*lengths))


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
