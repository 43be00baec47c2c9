"""The hybrid scheme as it is usually written: whole arrays, NumPy's normals and one FFT convolution."""

import numpy as np
import scipy.fft
import scipy.signal

from machine import get_core_count
from models.rough_bergomi import RHO, STRIKE, make_scheme
from workload import Array, Workload


def rough_bergomi(paths: int, steps: int) -> Workload:
    plan = make_scheme(steps)

    def run(seed: int) -> Array:
        volatility_normals, cell_normals, price_normals = np.random.default_rng(seed).standard_normal(
            (3, paths, steps), np.float32
        )
        with scipy.fft.set_workers(get_core_count()):
            exponent = (
                scipy.signal.fftconvolve(volatility_normals, plan.kernel[None], axes=1)[:, :steps]
                + plan.log_offset
            )
        exponent[:, 1:] += plan.nearest_cell_scale * cell_normals[:, :-1]
        deviation = np.exp(exponent)
        returns = deviation * (RHO * volatility_normals + (1 - RHO**2) ** 0.5 * price_normals - deviation / 2)
        payoffs: Array = np.maximum(np.exp(returns.sum(axis=1)) - STRIKE, 0)
        return payoffs

    return Workload(run, lambda seed: {"payoffs": run(seed)})
