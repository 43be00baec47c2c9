"""Circulant embedding in jitted JAX, in blocks that stay in cache, on one device per core."""

import math

import jax
import jax.numpy as jnp
import numpy as np

from implementations import jax_shards
from models.fgn import compute_complex_weights, compute_real_weights
from workload import Workload

_BLOCK_PATHS = 32


def fgn(paths: int, steps: int) -> Workload:
    shards = jax_shards.choose_shard_count(paths)
    block_paths = math.gcd(paths // shards, _BLOCK_PATHS)
    paired = block_paths % 2 == 0
    weights = jnp.asarray(compute_complex_weights(steps) if paired else compute_real_weights(steps))

    def sample_block(weights: jax.Array, key: jax.Array) -> jax.Array:
        rows = block_paths // 2 if paired else block_paths
        real, imaginary = jax.random.normal(key, (2, rows, len(weights))) * weights
        spectrum = jax.lax.complex(real, imaginary)
        if not paired:
            return jnp.fft.irfft(spectrum)[:, :steps]
        transformed = jnp.fft.fft(spectrum)[:, :steps]
        return jnp.concatenate([transformed.real, transformed.imag])

    def sample_shard(weights: jax.Array, key: jax.Array) -> jax.Array:
        keys = jax.random.split(key, paths // shards // block_paths)
        blocks: jax.Array = jax.lax.map(lambda key: sample_block(weights, key), keys)
        return blocks

    @jax.jit
    def sample(weights: jax.Array, seed: jax.Array) -> jax.Array:
        return jax_shards.apply_shard_map(sample_shard, weights, jax_shards.split_keys(seed, shards))

    def run(seed: int) -> jax.Array:
        blocks: jax.Array = sample(weights, seed)
        return blocks.block_until_ready()

    return Workload(run, lambda seed: {"increments": np.asarray(run(seed)).reshape(paths, steps)})
