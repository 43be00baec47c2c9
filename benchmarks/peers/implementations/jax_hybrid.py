"""The hybrid scheme as a jitted matrix product, in blocks that stay in cache, on one device per core."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from implementations import jax_shards
from models.rough_bergomi import RHO, STRIKE, make_scheme
from workload import Workload

_BLOCK_PATHS = 128


def rough_bergomi(paths: int, steps: int) -> Workload:
    plan = make_scheme(steps)
    shards = jax_shards.choose_shard_count(paths)
    block_paths = math.gcd(paths // shards, _BLOCK_PATHS)

    def simulate_block(matrix: jax.Array, key: jax.Array) -> jax.Array:
        volatility_normals, cell_normals, price_normals = (
            jax.random.normal(part, (steps, block_paths)) for part in jax.random.split(key, 3)
        )
        # The first step has no cell before it.
        nearest_cell_scale = jnp.full((steps, 1), plan.nearest_cell_scale).at[0].set(0)
        deviation = jnp.exp(
            matrix @ volatility_normals + nearest_cell_scale * cell_normals + plan.log_offset[:, None]
        )
        returns = deviation * (RHO * volatility_normals + (1 - RHO**2) ** 0.5 * price_normals - deviation / 2)
        return jnp.maximum(jnp.exp(returns.sum(axis=0)) - STRIKE, 0)

    def simulate_shard(matrix: jax.Array, key: jax.Array) -> jax.Array:
        payoffs: jax.Array = jax.lax.map(
            lambda part: simulate_block(matrix, part), jax.random.split(key, paths // shards // block_paths)
        )
        return payoffs

    price = jax.jit(
        lambda matrix, seed: jax_shards.apply_shard_map(
            simulate_shard, matrix, jax_shards.split_keys(seed, shards)
        )
    )
    matrix = jnp.asarray(plan.to_matrix())

    def run(seed: int) -> jax.Array:
        payoffs: jax.Array = price(matrix, seed)
        return payoffs.block_until_ready()

    return Workload(run, lambda seed: {"payoffs": np.asarray(run(seed)).reshape(paths)})
