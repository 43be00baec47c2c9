"""The circulant sampler of stochastic-rs, through its Python package."""

import stochastic_rs

from models.fgn import HURST
from workload import Array, Workload


def fgn(paths: int, steps: int) -> Workload:
    sampler = stochastic_rs.PyFgn(HURST, steps, t=1.0, seed=1)

    def run(seed: int) -> Array:
        # The sampler takes its seed once, and moves on to new normals with each call.
        increments: Array = sampler.sample()[None] if paths == 1 else sampler.sample_par(paths)
        return increments

    # The package has no single-precision sampler for fGn.
    return Workload(run, lambda seed: {"increments": run(seed)}, dtype="float64")
