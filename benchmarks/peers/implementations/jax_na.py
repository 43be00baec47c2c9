"""Everything about the NA model in JAX but the loop over steps, which the peers supply."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from implementations import jax_shards
from models import na
from workload import Outputs, Workload

Layers: TypeAlias = list[jax.Array]

Brownian: TypeAlias = Callable[[jax.Array], jax.Array]
"""From a step's number to dW for every path."""

Solver: TypeAlias = Callable[[Layers, jax.Array, Brownian, int], jax.Array]
"""From the layers of b and sigma, l1 and l2 as (2, step), dW and the path count, to an array (step, path)."""


def evaluate_networks(layers: Layers, x: jax.Array) -> jax.Array:
    """Evaluates stacked networks. Paths are the last axis, so that vectors run along them."""

    def network(w0: jax.Array, b0: jax.Array, *rest: jax.Array) -> jax.Array:
        w1, b1, w2, b2 = rest
        return w2[0] @ jnp.tanh(w1 @ jnp.tanh(w0 * x + b0) + b1) + b2[0]

    return jax.vmap(network)(*layers)


def make_sample_workload(levels: Solver, paths: int, steps: int) -> Workload:
    layers = [jnp.asarray(array) for array in na.make_parameters()]
    shards = jax_shards.choose_shard_count(paths)
    shard_path_count = paths // shards

    def simulate_shard(layers: Layers, key: jax.Array) -> jax.Array:
        # Drawn step by step, the normals never leave the cache.
        keys = jax.random.split(key, steps)
        return levels(
            *_split_fields_and_kernel(layers, steps),
            lambda k: _draw_normals(keys[k], shard_path_count) * steps**-0.5,
            shard_path_count,
        )

    @jax.jit
    def simulate(layers: Layers, seed: jax.Array) -> jax.Array:
        return jax_shards.apply_shard_map(simulate_shard, layers, jax_shards.split_keys(seed, shards))

    def inspect(seed: int) -> Outputs:
        keys = [jax.random.split(key, steps) for key in jax_shards.split_keys(seed, shards)]
        return {
            "levels": np.hstack(list(np.asarray(simulate(layers, seed)))),
            "normals": np.hstack(
                [
                    jax.vmap(lambda key: _draw_normals(key, shard_path_count))(shard_keys)
                    for shard_keys in keys
                ]
            ),
        }

    return Workload(lambda seed: simulate(layers, seed).block_until_ready(), inspect)


def make_gradient_workload(
    increments: Solver, map_shards: jax_shards.ShardMapper, paths: int, steps: int
) -> Workload:
    layers = [jnp.asarray(array) for array in na.make_parameters()]
    observed = na.make_observations(steps)
    shards = jax_shards.choose_shard_count(paths)
    shard_path_count = paths // shards

    def simulate_shard(layers: Layers, key: jax.Array) -> jax.Array:
        # Drawn beforehand, the normals are not drawn again in the backward pass.
        dw = _draw_normals(key, steps, shard_path_count) * steps**-0.5
        return increments(*_split_fields_and_kernel(layers, steps), lambda k: dw[k], shard_path_count)

    @jax.jit
    @jax.value_and_grad
    def loss_and_gradient(layers: Layers, seed: jax.Array) -> jax.Array:
        dx = map_shards(simulate_shard, layers, jax_shards.split_keys(seed, shards))
        mean, variance = dx.mean(axis=(0, 2)), dx.var(axis=(0, 2))
        return jnp.mean(0.5 * jnp.log(2 * jnp.pi * variance) + (mean - observed) ** 2 / (2 * variance))

    def inspect(seed: int) -> Outputs:
        loss, gradient = loss_and_gradient(layers, seed)
        return {
            "loss": np.asarray(loss),
            "gradient": na.flatten([np.asarray(array) for array in gradient]),
            "normals": np.hstack(
                [_draw_normals(key, steps, shard_path_count) for key in jax_shards.split_keys(seed, shards)]
            ),
        }

    return Workload(lambda seed: jax.block_until_ready(loss_and_gradient(layers, seed)), inspect)


def _split_fields_and_kernel(layers: Layers, steps: int) -> tuple[Layers, jax.Array]:
    kernel = evaluate_networks([array[na.KERNEL] for array in layers], jnp.arange(steps) / steps)
    return [array[na.FIELDS] for array in layers], kernel


def _draw_normals(key: jax.Array, *shape: int) -> jax.Array:
    return jax.random.normal(key, shape)
