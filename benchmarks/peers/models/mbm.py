"""Increments of Riemann-Liouville multifractional Brownian motion on [0, 1], with h(t) = 0.35 + 0.5 t."""

import numpy as np
from scipy.special import gamma, hyp2f1

from workload import Array, Workload, inspect_increments, require_close

_SECTIONS = 8


def compute_cholesky_factor(steps: int) -> Array:
    """The lower-triangular matrix that turns normals into increments."""
    t = np.arange(steps + 1) / steps
    levels = np.zeros((steps + 1, steps + 1))
    for k in range(1, steps + 1):
        levels[k, : k + 1] = levels[: k + 1, k] = _compute_level_covariance(t[: k + 1], t[k])
    return np.linalg.cholesky(np.diff(np.diff(levels, axis=0), axis=1)).astype(np.float32)


def check(workload: Workload, paths: int, steps: int) -> None:
    """Reads `increments`, one row per path."""
    increments = inspect_increments(workload, paths, steps)
    t = np.arange(steps + 1) / steps
    deviation = np.sqrt(_compute_increment_covariance(t, 0))
    standardised = increments / deviation
    for lag in range(3):
        expected = _compute_increment_covariance(t, lag) / (deviation[lag:] * deviation[: steps - lag])
        error = np.mean(standardised[:, lag:] * standardised[:, : steps - lag], axis=0) - expected
        # Section by section, because errors on the two sides of h = 1/2 could cancel.
        max_error = max(abs(section.mean()) for section in np.array_split(error, _SECTIONS))
        # About five standard errors in the last section, where the memory is longest.
        require_close(f"the error of the lag-{lag} correlation", max_error, 0.0, 1 / np.sqrt(paths))

    # The levels sum the covariances at every lag.
    ratios = np.mean(increments.cumsum(axis=1) ** 2, axis=0) / _compute_level_covariance(t[1:], t[1:])
    require_close("the error of a level's variance", np.abs(ratios - 1).max(), 0.0, 8 / np.sqrt(paths))


def _compute_level_covariance(s: Array, t: Array) -> Array:
    """Returns Cov(B(s), B(t)) for s <= t."""
    a, b = 0.35 + 0.5 * s, 0.35 + 0.5 * t
    scale = t ** (b - 0.5) * s ** (a + 0.5) / (gamma(a + 1.5) * gamma(b + 0.5))
    covariance: Array = scale * hyp2f1(0.5 - b, 1, a + 1.5, s / t)
    return covariance


def _compute_increment_covariance(t: Array, lag: int) -> Array:
    def levels(i: Array, j: Array) -> Array:
        # B(0) = 0 is uncorrelated with any level, and a later one avoids 0 / 0.
        return _compute_level_covariance(t[np.minimum(i, j)], t[np.maximum(np.maximum(i, j), 1)])

    late = np.arange(lag, len(t) - 1)
    early = late - lag
    covariance: Array = (
        levels(early + 1, late + 1) - levels(early, late + 1) - levels(early + 1, late) + levels(early, late)
    )
    return covariance
