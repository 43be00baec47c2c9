"""The sweep's samplers, plans, likelihoods and files in NumPy and SciPy."""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import scipy.linalg

from implementations import scipy_circulant, scipy_triangular
from implementations.numpy_normals import fill_normals
from machine import get_core_count
from models import fgn, mbm
from models.sweep import Cell
from workload import Array, Workload

_NOT_STATIONARY = ("mbm", "sparse-gp")


def _make_workload(run: Callable[[], Array], dtype: str) -> Workload:
    return Workload(lambda _seed: run(), lambda _seed: {"result": run()}, dtype)


def sample(*sizes: str) -> Workload:
    """Neither general sampler's time depends on the covariance."""
    cell = Cell.from_sizes(sizes)
    if cell.noise == "na":
        return _make_na_noise_workload(cell)
    if cell.noise in _NOT_STATIONARY:
        return scipy_triangular.mbm(cell.paths, cell.steps)
    return scipy_circulant.fgn(cell.paths, cell.steps, cell.dtype)


def _make_na_noise_workload(cell: Cell) -> Workload:
    """Its memory is a running sum of the normals."""
    readout = (-0.5 * (1 + np.arange(1, cell.steps) / cell.steps) / cell.steps).astype(cell.dtype)
    scale = np.asarray(cell.steps**-0.5, cell.dtype)
    pool = ThreadPoolExecutor(get_core_count())

    def fill(seed: int, block: Array) -> None:
        first, second = block.reshape(2, -1)
        fill_normals([seed], first, second, scale)
        block[:, 1:] += readout * block[:, :-1].cumsum(axis=1)

    def run() -> Array:
        increments = np.empty((cell.paths, cell.steps), cell.dtype)
        list(pool.map(fill, range(get_core_count()), np.array_split(increments, get_core_count())))
        return increments

    return _make_workload(run, cell.dtype)


def plan(*sizes: str) -> Workload:
    cell = Cell.from_sizes(sizes)
    make = mbm.compute_cholesky_factor if cell.noise in _NOT_STATIONARY else fgn.compute_complex_weights
    return _make_workload(lambda: make(cell.steps), cell.dtype)


def likelihood(*sizes: str) -> Workload:
    """Levinson's recursion. It leaves out the determinant, which SciPy does not return."""
    cell = Cell.from_sizes(sizes)
    values = np.random.default_rng(0).standard_normal(cell.steps)

    def run() -> Array:
        covariance = fgn.autocorrelation(cell.steps - 1)
        return np.asarray(values @ scipy.linalg.solve_toeplitz(covariance, values, check_finite=False))

    return _make_workload(run, cell.dtype)


def _make_file_workload(cell: Cell, extension: str, make_rows: Callable[[], Array]) -> Workload:
    directory = tempfile.TemporaryDirectory()

    def run() -> Array:
        path, rows = Path(directory.name) / f"rows.{extension}", make_rows()
        if extension == "npy":
            np.save(path, rows)
        else:
            np.savetxt(path, rows, "%.9g", ",")
        path.unlink()
        return rows

    return _make_workload(run, cell.dtype)


def _make_write_only_workload(cell: Cell, extension: str) -> Workload:
    rows = np.random.default_rng(0).standard_normal((cell.paths, cell.steps), np.float32)
    return _make_file_workload(cell, extension, lambda: rows)


def npy(*sizes: str) -> Workload:
    return _make_write_only_workload(Cell.from_sizes(sizes), "npy")


def csv(*sizes: str) -> Workload:
    return _make_write_only_workload(Cell.from_sizes(sizes), "csv")


def command(*sizes: str) -> Workload:
    """The plan, the levels and the file. Only memsde's time includes starting a process."""
    cell = Cell.from_sizes(sizes)

    def sample_levels() -> Array:
        increments = np.asarray(scipy_circulant.fgn(cell.paths, cell.steps, cell.dtype).run(1))
        return np.cumsum(increments, axis=1, out=increments)

    return _make_file_workload(cell, cell.field, sample_levels)
