"""The NA model as a hand-written, jitted `jax.lax.scan`."""

from functools import partial

import jax
import jax.numpy as jnp

from implementations import jax_na, jax_shards
from workload import Workload

Pair = tuple[jax.Array, jax.Array]


def na_sample(paths: int, steps: int) -> Workload:
    return jax_na.make_sample_workload(partial(_scan, keep_increments=False), paths, steps)


neural_scenarios = na_sample
"""JAX evaluates the networks, where memsde has cubic pieces."""


def na_gradient(paths: int, steps: int) -> Workload:
    return jax_na.make_gradient_workload(
        partial(_scan, keep_increments=True), jax_shards.apply_shard_map, paths, steps
    )


def _scan(
    fields: jax_na.Layers, kernel: jax.Array, brownian: jax_na.Brownian, paths: int, *, keep_increments: bool
) -> jax.Array:
    steps = kernel.shape[1]
    dt = 1 / steps

    def step(state: Pair, inputs: tuple[jax.Array, ...]) -> tuple[Pair, jax.Array]:
        (x, memory), (k, l1, l2) = state, inputs
        dw = brownian(k)
        drift, diffusion = jax_na.evaluate_networks(fields, x)
        dx = drift * dt + diffusion * (dw - l1 * dt * memory)
        return (x + dx, memory + l2 * dw), dx if keep_increments else x + dx

    # Recomputing the activations is cheaper than storing them.
    checkpointed_step = jax.checkpoint(step, prevent_cse=False)
    start, inputs = (jnp.zeros(paths), jnp.zeros(paths)), (jnp.arange(steps), *kernel)
    outputs: jax.Array = jax.lax.scan(checkpointed_step, start, inputs, unroll=2 if keep_increments else 1)[1]
    return outputs
