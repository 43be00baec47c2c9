"""The latent SDE as a hand-written, jitted `jax.lax.scan`."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
import scipy.linalg  # noqa: F401 (JAX's LAPACK must be loaded before its threads can be limited.)
from threadpoolctl import threadpool_limits

from implementations import jax_shards
from implementations.framework import Framework
from implementations.latent_objective import Objective, Parameters, Tables
from models import latent
from workload import Outputs, Workload

Arrays: TypeAlias = tuple[jax.Array, ...]

_JAX = Framework(jnp, jax.lax.lgamma, jax.lax.stop_gradient, lambda array: np.asarray(array, np.float32))


def latent_gradient(paths: int, steps: int) -> Workload:
    # The plan's small factorisations would wake threads that then spin beside the paths.
    threadpool_limits(1, "blas")
    p = {name: jnp.asarray(array) for name, array in latent.make_parameters(steps).items()}
    objective, shards = Objective(_JAX, steps), jax_shards.choose_shard_count(paths)
    shape = (latent.get_normal_row_count(steps), paths // shards)

    def compute_shard_loss(shared: tuple[Parameters, Tables], key: jax.Array) -> jax.Array:
        p, tables = shared
        noise_terms = objective.transform_normals(p, tables, jax.random.normal(key, shape))
        loss: jax.Array = objective.compute_path_loss(p, *_scan(p, tables, noise_terms, objective.dt))
        return loss

    @jax.jit
    @jax.value_and_grad
    def loss_and_gradient(p: Parameters, seed: jax.Array) -> jax.Array:
        losses = jax_shards.apply_shard_map(
            compute_shard_loss, (p, objective.compute_tables(p)), jax_shards.split_keys(seed, shards)
        )
        loss: jax.Array = losses.mean() + objective.compute_shared_loss(p)
        return loss

    def inspect(seed: int) -> Outputs:
        loss, gradient = loss_and_gradient(p, seed)
        return {name: np.asarray(array) for name, array in gradient.items()} | {
            "loss": np.asarray(loss),
            "normals": np.hstack(
                [jax.random.normal(key, shape) for key in jax_shards.split_keys(seed, shards)]
            ),
        }

    return Workload(lambda seed: jax.block_until_ready(loss_and_gradient(p, seed)), inspect)


def _scan(p: Parameters, tables: Tables, noise_terms: Arrays, dt: float) -> tuple[jax.Array, jax.Array]:
    """X at the observations, and each path's sum of u^2."""

    def step(state: Arrays, inputs: Arrays) -> tuple[Arrays, jax.Array]:
        (x, r0, r1, r2, control_cost), (bias, recent, gain, inducing_term, noise) = state, inputs
        hidden = jnp.tanh(p["u_w1"] @ jnp.tanh(p["u_w0"][:, 2:] * x + bias) + p["u_b1"])
        u = p["u_w2"][0] @ hidden + p["u_b2"][0]
        residual = recent[0] * r0 + recent[1] * r1 + recent[2] * r2 + gain * u + noise
        x = x + (1 - x) * dt + inducing_term + latent.DIFFUSION * (residual - r0)
        return (x, residual, r0, r1, control_cost + u * u), x

    x, inducing_term, noise = noise_terms
    zero = jnp.zeros_like(x)
    # Recomputing the activations is cheaper than storing them.
    checkpointed_step = jax.checkpoint(step, prevent_cse=False)
    inputs = (tables.bias, tables.recent, tables.gain, inducing_term, noise)
    end, levels = jax.lax.scan(checkpointed_step, (x, zero, zero, zero, zero), inputs)
    return levels[latent.OBSERVED_EVERY - 1 :: latent.OBSERVED_EVERY], end[-1]
