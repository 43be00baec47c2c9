"""A ready Cholesky factor times a batch of normals, in place, by BLAS's triangular product."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.linalg.blas import strmm

from implementations.numpy_normals import fill_normals
from machine import get_core_count
from models.mbm import compute_cholesky_factor
from workload import Array, Workload

_BLOCK_PATHS = 32


def mbm(paths: int, steps: int) -> Workload:
    lower = np.asfortranarray(compute_cholesky_factor(steps))
    pool = ThreadPoolExecutor(get_core_count())

    def run(seed: int) -> Array:
        normals = np.empty((paths, steps), np.float32)

        def fill(first: int) -> None:
            fill_normals([seed, first], *normals[first : first + _BLOCK_PATHS].reshape(2, -1))

        list(pool.map(fill, range(0, paths, _BLOCK_PATHS)))
        increments: Array = strmm(1.0, lower, normals.T, lower=True, overwrite_b=True).T
        return increments

    return Workload(run, lambda seed: {"increments": run(seed)})
