"""Sparse-GP multifractional noise on a uniform grid, as a double-precision reference.

With v the whitened inducing levels, step k is  dB = A[k] . v + b[k] . (B[k], B[k-1], B[k-2]) + s[k] eps.
"""

import math

import numpy as np

from workload import Array

CELLS = 4
"""Stieltjes cells in a step."""

STRIDE = 8
"""Steps from one inducing level to the next."""

RECENT = 3
"""Past levels that a step is conditioned on."""


def compute_plan(hurst: Array, dt: float) -> tuple[Array, Array, Array]:
    """Returns A, b and s, given the Hurst exponent at the end of each step."""
    steps = len(hurst)
    covariance = _compute_level_covariance(hurst, dt)
    inducing = np.arange(STRIDE, steps + 1, STRIDE)
    inducing_loadings = np.linalg.solve(
        np.linalg.cholesky(covariance[np.ix_(inducing, inducing)]), covariance[inducing]
    )

    a, b, s = np.empty((steps, len(inducing))), np.zeros((steps, RECENT)), np.zeros(steps)
    for k in range(steps):
        lags = [lag for lag in range(RECENT) if k - lag > 0 and (k - lag) % STRIDE != 0]
        past = [k - lag for lag in lags]
        conditioning_covariance = np.block(
            [
                [np.eye(len(inducing)), inducing_loadings[:, past]],
                [inducing_loadings[:, past].T, covariance[np.ix_(past, past)]],
            ]
        )
        cross = np.diff(np.vstack([inducing_loadings[:, k : k + 2], covariance[past, k : k + 2]]))[:, 0]
        coefficients = np.linalg.solve(conditioning_covariance, cross)
        a[k], b[k, lags] = np.split(coefficients, [len(inducing)])
        if (k + 1) % STRIDE != 0:
            variance = covariance[k + 1, k + 1] - 2 * covariance[k + 1, k] + covariance[k, k]
            s[k] = np.sqrt(variance - coefficients @ cross)
    return a, b, s


def _compute_level_covariance(hurst: Array, dt: float) -> Array:
    """Returns the covariance matrix of the levels, including B(0) = 0."""
    steps, cell = len(hurst), dt / CELLS
    weights, residual_variance = np.zeros((steps + 1, CELLS * steps)), np.zeros(steps + 1)
    for k, h in enumerate(hurst, start=1):
        distances = np.arange(CELLS * k, -1, -1) * cell
        averages = -np.diff(distances ** (h + 0.5)) / (math.gamma(h + 1.5) * cell)
        weights[k, : CELLS * k] = averages * np.sqrt(cell)
        residual_variance[k] = cell ** (2 * h) / (2 * h * math.gamma(h + 0.5) ** 2) - averages[-1] ** 2 * cell
    covariance: Array = weights @ weights.T + np.diag(residual_variance)
    return covariance
