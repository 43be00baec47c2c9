"""The sweep's equations as a jitted `jax.lax.scan`, with paths on the last axis and one device per core."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

import itertools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from implementations import jax_shards
from models import fgn
from models.sweep import Cell, parse_numeric_suffix
from workload import Workload

Parameters = list[jax.Array]

_TABLEAUX = {
    "brownian": ((0.0,), (1.0,)),
    "fbm-0.7": ((0.0, 1.0), (0.5, 0.5)),
    "fbm-0.3": ((0.0, 0.5, 0.5, 1.0), (1 / 6, 1 / 3, 1 / 3, 1 / 6)),
}


def simulate(*sizes: str) -> Workload:
    return _make_workload(Cell.from_sizes(sizes), lambda simulate_final_state: simulate_final_state)


def gradient(*sizes: str) -> Workload:
    return _make_workload(
        Cell.from_sizes(sizes),
        lambda simulate_final_state: jax.grad(
            lambda *arguments: jnp.mean(simulate_final_state(*arguments) ** 2)
        ),
    )


def _make_parameters(cell: Cell) -> Parameters:
    if cell.field == "lambda":
        return [jnp.asarray(value, cell.dtype) for value in (0.5, 1.0, 0.2)]
    random, width = np.random.default_rng(0), int(parse_numeric_suffix(cell.field))
    return [
        jnp.asarray(random.standard_normal((2, output_count, columns)) / input_count**0.5, cell.dtype)
        for input_count, output_count in itertools.pairwise((cell.dimension, width, width, cell.dimension))
        for columns in (input_count, 1)
    ]


def _evaluate_fields(cell: Cell, parameters: Parameters, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    if cell.field == "lambda":
        rate, level, scale = parameters
        return rate * (level - x), scale * jnp.sqrt(1 + x * x)

    def network(w0: jax.Array, b0: jax.Array, *rest: jax.Array) -> jax.Array:
        w1, b1, w2, b2 = rest
        first = w0 * x if cell.dimension == 1 else w0 @ x
        return w2 @ jnp.tanh(w1 @ jnp.tanh(first + b0) + b1) + b2

    stacked = jax.vmap(network)(*parameters)
    return stacked[0], stacked[1]


def _sample_increments(cell: Cell, key: jax.Array, paths: int) -> jax.Array:
    """Returns the noise increments as (step, component, path). Each FFT gives two paths."""
    if cell.noise == "brownian":
        scaled: jax.Array = (
            jax.random.normal(key, (cell.steps, cell.dimension, paths), cell.dtype) * cell.steps**-0.5
        )
        return scaled
    weights = fgn.compute_complex_weights(cell.steps, parse_numeric_suffix(cell.noise))
    rows = cell.dimension * paths
    real, imaginary = jax.random.normal(key, (2, (rows + 1) // 2, len(weights)), cell.dtype) * weights
    stacked = jnp.fft.fft(jax.lax.complex(real, imaginary))[:, : cell.steps]
    return jnp.concatenate([stacked.real, stacked.imag])[:rows].T.reshape(cell.steps, cell.dimension, paths)


def _make_workload(
    cell: Cell, transform: Callable[[Callable[..., jax.Array]], Callable[..., object]]
) -> Workload:
    jax.config.update("jax_enable_x64", cell.dtype == "float64")
    parameters, shards = _make_parameters(cell), jax_shards.choose_shard_count(cell.paths)
    width = cell.paths // shards

    def simulate_shard(parameters: Parameters, key: jax.Array) -> jax.Array:
        def step(x: jax.Array, dz: jax.Array) -> tuple[jax.Array, None]:
            next_x, slope = x, jnp.zeros_like(x)
            for offset, weight in zip(*_TABLEAUX[cell.noise], strict=True):
                drift, diffusion = _evaluate_fields(cell, parameters, x + offset * slope if offset else x)
                slope = drift / cell.steps + diffusion * dz
                next_x += weight * slope
            return next_x, None

        start = jnp.zeros((cell.dimension, width), cell.dtype)
        # Recomputing the stages in the backward pass is faster than storing them.
        final_state: jax.Array = jax.lax.scan(
            jax.checkpoint(step, prevent_cse=False), start, _sample_increments(cell, key, width)
        )[0]
        return final_state

    def simulate_final_state(parameters: Parameters, seed: jax.Array) -> jax.Array:
        if shards == 1:
            return simulate_shard(parameters, jax.random.key(seed))
        return jax_shards.apply_shard_map(simulate_shard, parameters, jax_shards.split_keys(seed, shards))

    compiled = jax.jit(transform(simulate_final_state))

    def run(seed: int) -> object:
        return jax.block_until_ready(compiled(parameters, seed))

    return Workload(run, lambda seed: {"result": np.asarray(jax.tree.leaves(run(seed))[0])}, cell.dtype)
