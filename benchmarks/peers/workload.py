"""The contract between a peer and the worker that times it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Outputs: TypeAlias = dict[str, Array]


@dataclass(frozen=True)
class Workload:
    """One case, prepared by one peer."""

    run: Callable[[int], object]
    """One timed iteration, from a seed. It returns only when the work is done."""

    inspect: Callable[[int], Outputs]
    """The same iteration, untimed, with its results in the form that the case's check reads."""

    dtype: str = "float32"


class CheckError(Exception):
    """A peer's output is not what the case asks for."""


def require_array(name: str, array: Array, shape: tuple[int, ...], dtype: str) -> None:
    if array.shape != shape:
        raise CheckError(f"{name} has shape {array.shape}, expected {shape}")
    if array.dtype != dtype:
        raise CheckError(f"{name} has dtype {array.dtype}, expected {dtype}")
    if not np.isfinite(array).all():
        raise CheckError(f"{name} is not finite")


def require_close(name: str, actual: float, expected: float, tolerance: float) -> None:
    if not abs(actual - expected) <= tolerance:
        raise CheckError(f"{name} is {actual:.6g}, expected {expected:.6g} within {tolerance:.2g}")


def require_normals(normals: Array, shape: tuple[int, int], dtype: str) -> None:
    """Checks that `normals`, with one column per path, have unit variance and distinct columns."""
    require_array("normals", normals, shape, dtype)
    require_close("the normals' variance", normals.var(dtype=np.float64), 1.0, 8 / np.sqrt(normals.size))
    _require_distinct(normals.T)


def inspect_increments(workload: Workload, paths: int, steps: int) -> Array:
    """Returns a sampler's `increments` in double, one row per path. They must change with the seed."""
    increments = workload.inspect(1)["increments"]
    require_array("increments", increments, (paths, steps), workload.dtype)
    if np.array_equal(increments, workload.inspect(2)["increments"]):
        raise CheckError("two iterations gave the same paths")
    _require_distinct(increments)
    return increments.astype(np.float64)


def _require_distinct(paths: Array) -> None:
    if len(np.unique(paths[:, :8], axis=0)) != len(paths):
        raise CheckError("some paths are copies of others")
