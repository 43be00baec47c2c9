"""Circulant embedding with SciPy's FFT, in blocks that stay in cache, on a pool of threads."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.fft

from implementations.numpy_normals import fill_normals
from machine import get_core_count
from models.fgn import compute_complex_weights, compute_real_weights
from workload import Array, Workload

_BLOCK_PATHS = 32


def fgn(paths: int, steps: int, dtype: str = "float32") -> Workload:
    return (
        _make_single_path_workload(steps, dtype) if paths == 1 else _make_batch_workload(paths, steps, dtype)
    )


def _make_single_path_workload(steps: int, dtype: str) -> Workload:
    weights = compute_real_weights(steps).astype(dtype)

    def run(seed: int) -> Array:
        increments: Array = scipy.fft.irfft(_draw_scaled_normals([seed], 1, weights), overwrite_x=True)
        return increments[:, :steps]

    return Workload(run, lambda seed: {"increments": run(seed)}, dtype)


def _make_batch_workload(paths: int, steps: int, dtype: str) -> Workload:
    weights = compute_complex_weights(steps).astype(dtype)
    pool = ThreadPoolExecutor(get_core_count())

    def run(seed: int) -> Array:
        increments = np.empty((paths, steps), dtype)

        def fill(first: int) -> None:
            block = increments[first : first + _BLOCK_PATHS]
            pairs = (len(block) + 1) // 2
            transformed = scipy.fft.fft(
                _draw_scaled_normals([seed, first], pairs, weights), overwrite_x=True
            )[:, :steps]
            block[:pairs] = transformed.real
            block[pairs:] = transformed.imag[: len(block) - pairs]

        list(pool.map(fill, range(0, paths, _BLOCK_PATHS)))
        return increments

    return Workload(run, lambda seed: {"increments": run(seed)}, dtype)


def _draw_scaled_normals(seed: list[int], rows: int, weights: Array) -> Array:
    normals = np.empty((rows, len(weights)), np.result_type(weights, np.complex64))
    fill_normals(seed, normals.real, normals.imag, weights)
    return normals
