"""The NA model in Diffrax's Euler solver, jitted."""

from typing import Any

import diffrax
import jax
import jax.numpy as jnp

from implementations import jax_na, jax_shards
from workload import Workload

Pair = tuple[jax.Array, jax.Array]


def na_sample(paths: int, steps: int) -> Workload:
    return jax_na.make_sample_workload(_simulate_levels, paths, steps)


def na_gradient(paths: int, steps: int) -> Workload:
    return jax_na.make_gradient_workload(_simulate_increments, jax_shards.apply_vmap, paths, steps)


class _NaTerm(diffrax.AbstractTerm[Any, Any]):
    """Drift and diffusion in one term, driven by plain normals: a fixed grid needs no Brownian tree.

    Time counts steps, so that it indexes the tables exactly.
    """

    fields: jax_na.Layers
    kernel: jax.Array
    brownian: jax_na.Brownian

    def vf(self, t: Any, y: Pair, args: Any) -> tuple[jax.Array, ...]:
        x, memory = y
        l1, l2 = self.kernel[:, jnp.astype(t, int)]
        drift, diffusion = jax_na.evaluate_networks(self.fields, x)
        return drift - diffusion * l1 * memory, diffusion, l2

    def contr(self, t0: Any, t1: Any, **kwargs: Any) -> jax.Array:
        return self.brownian(jnp.astype(t0, int))

    def prod(self, vf: tuple[jax.Array, ...], control: jax.Array) -> Pair:
        drift, diffusion, l2 = vf
        return drift / self.kernel.shape[1] + diffusion * control, l2 * control


def _simulate_levels(
    fields: jax_na.Layers, kernel: jax.Array, brownian: jax_na.Brownian, paths: int
) -> jax.Array:
    steps = kernel.shape[1]
    solution = diffrax.diffeqsolve(
        _NaTerm(fields, kernel, brownian),
        diffrax.Euler(),
        t0=0,
        t1=steps,
        dt0=None,
        y0=(jnp.zeros(paths), jnp.zeros(paths)),
        stepsize_controller=diffrax.StepTo(jnp.arange(steps + 1.0)),
        saveat=diffrax.SaveAt(steps=True, fn=lambda t, y, args: y[0]),
        # A checkpoint at every step, so that none is solved twice.
        adjoint=diffrax.RecursiveCheckpointAdjoint(checkpoints=steps),
        max_steps=steps,
        throw=False,
    )
    return jnp.asarray(solution.ys)


def _simulate_increments(
    fields: jax_na.Layers, kernel: jax.Array, brownian: jax_na.Brownian, paths: int
) -> jax.Array:
    return jnp.diff(_simulate_levels(fields, kernel, brownian, paths), axis=0, prepend=0.0)
