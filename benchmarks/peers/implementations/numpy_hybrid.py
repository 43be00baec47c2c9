"""The hybrid scheme in NumPy: in place, in blocks that stay in cache, on a pool of threads.

At these lengths a triangular product is faster than the FFT. It runs as strips of a matrix product,
which release the global interpreter lock.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from implementations.numpy_normals import fill_normals
from machine import get_core_count
from models.rough_bergomi import RHO, STRIKE, make_scheme
from workload import Array, Workload

_BLOCK_PATHS = 256
_STRIP_STEPS = 128


def rough_bergomi(paths: int, steps: int) -> Workload:
    plan = make_scheme(steps)
    matrix, log_offset = plan.to_matrix(), plan.log_offset[:, None]
    pool = ThreadPoolExecutor(get_core_count())
    threadpool_limits(1, "blas")

    def simulate_block(seed: list[int]) -> Array:
        volatility_normals, cell_normals, deviation = np.empty((3, steps, _BLOCK_PATHS), np.float32)
        fill_normals(seed, volatility_normals, cell_normals)
        for first in range(0, steps, _STRIP_STEPS):
            end = first + _STRIP_STEPS
            np.matmul(matrix[first:end, :end], volatility_normals[:end], out=deviation[first:end])
        cell_normals *= plan.nearest_cell_scale
        deviation[1:] += cell_normals[:-1]
        deviation += log_offset
        np.exp(deviation, out=deviation)
        # The normals that drive only the price, for half of the steps at a time.
        fill_normals([*seed, 1], cell_normals[: steps // 2], cell_normals[steps // 2 :])
        log_price = RHO * _compute_column_dots(deviation, volatility_normals) + (
            1 - RHO**2
        ) ** 0.5 * _compute_column_dots(deviation, cell_normals)
        payoffs: Array = np.maximum(
            np.exp(log_price - _compute_column_dots(deviation, deviation) / 2) - STRIKE, 0
        )
        return payoffs

    def run(seed: int) -> Array:
        seeds = [[seed, first] for first in range(0, paths, _BLOCK_PATHS)]
        return np.concatenate(list(pool.map(simulate_block, seeds)))[:paths]

    return Workload(run, lambda seed: {"payoffs": run(seed)})


def _compute_column_dots(a: Array, b: Array) -> Array:
    dots: Array = np.einsum("kp,kp->p", a, b)
    return dots
