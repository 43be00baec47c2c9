"""The plan of the sparse-GP noise in whole-array operations, which JAX and PyTorch both differentiate.

Each level is its mean given v plus a residual, so that v leaves the loop over steps as one matrix product:

    B[k] = loadings[k] . v + r[k];    r[k+1] = recent[k] . (r[k], r[k-1], r[k-2]) + scale[k] eps
"""

import math
from typing import NamedTuple

import numpy as np

from implementations.framework import Framework, Tensor
from models.sparse_gp import CELLS, RECENT, STRIDE

_INDUCING = slice(STRIDE - 1, None, STRIDE)
_BLOCK_LEVELS = 40


class Plan(NamedTuple):
    loadings: Tensor
    """(step, inducing level), for the level that ends the step."""

    recent: Tensor
    """(step, lag)"""

    scale: Tensor


class Planner:
    """Holds what depends on the grid alone."""

    def __init__(self, framework: Framework, steps: int, dt: float) -> None:
        self._framework, self._xp, constant = framework, framework.xp, framework.constant
        self._log_cell = math.log(dt / CELLS)
        level = np.arange(1, steps + 1)
        # B(0) and the inducing levels have no residual.
        self._has_residual = [
            constant((level > lag) & ((level - lag) % STRIDE != 0)) for lag in range(RECENT + 1)
        ]
        self._is_inducing = constant(level[:, None] == level[_INDUCING])
        lag = CELLS * level[:, None] - np.arange(CELLS * steps + 1)
        self._log_lag, self._is_past = constant(np.log(np.maximum(lag, 1))), constant(lag > 0)

    def __call__(self, hurst: Tensor) -> Plan:
        xp = self._xp
        with_inducing, band = self._compute_covariances(hurst)
        loadings = with_inducing @ xp.linalg.inv(xp.linalg.cholesky(with_inducing[_INDUCING])).T
        residual = [
            diagonal - (loadings * self._delay(loadings, lag)).sum(1) for lag, diagonal in enumerate(band)
        ]
        return Plan(loadings, *self._condition(residual))

    def _compute_covariances(self, hurst: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Returns each level's covariances with the inducing levels, itself and the preceding levels."""
        power = hurst + 0.5
        nearest = self._xp.exp(hurst * self._log_cell - self._framework.lgamma(power + 1))
        residual_variance = nearest**2 * (power**2 / (2 * hurst) - 1)
        with_inducing, band = self._compute_weight_products(power)
        with_inducing = with_inducing * nearest[:, None] * nearest[_INDUCING]
        band = [diagonal * nearest * self._delay(nearest, lag) for lag, diagonal in enumerate(band)]
        return with_inducing + residual_variance[:, None] * self._is_inducing, [
            band[0] + residual_variance,
            *band[1:],
        ]

    def _compute_weight_products(self, power: Tensor) -> tuple[Tensor, list[Tensor]]:
        """Returns the same covariances for weights that are divided by the nearest cell's weight.

        A level's weights depend on its own power alone. Their derivatives are therefore computed in the
        forward pass and multiplied by a perturbation of value zero, so the backward pass skips the cells.
        """
        xp, steps = self._xp, len(power)
        fixed = self._framework.detach(power)
        change = power - fixed
        inducing = xp.concatenate(self._compute_weights(fixed, _INDUCING, steps))
        count = len(inducing) // 2

        with_inducing, band = [], []
        # Blocks skip the cells in their future, and get the band from a small matrix product.
        for first in range(0, steps, _BLOCK_LEVELS):
            end, overlap = min(steps, first + _BLOCK_LEVELS), min(first, RECENT)
            levels = slice(first - overlap, end)
            weights, derivatives = self._compute_weights(fixed, levels, end)
            level_change, inducing_weights = change[levels, None], inducing[:, : CELLS * end].T
            products = weights @ inducing_weights
            cross = (
                products[:, :count]
                + products[:, count:] * change[_INDUCING]
                + level_change * (derivatives @ inducing_weights[:, :count])
            )
            with_inducing.append(cross[overlap:])

            gram_change = level_change * (derivatives @ weights.T)
            gram = weights @ weights.T + gram_change + gram_change.T
            diagonals = [self._pad(xp.diagonal(gram, lag), lag) for lag in range(RECENT + 1)]
            band.append(xp.stack(diagonals, 1)[overlap:])
        return xp.concatenate(with_inducing), list(xp.concatenate(band).T)

    def _compute_weights(self, power: Tensor, levels: slice, steps: int) -> tuple[Tensor, Tensor]:
        """Returns the weights on the cells of the first `steps` steps, and their derivatives in `power`."""
        edges = (levels, slice(CELLS * steps + 1))
        integral = self._xp.exp(power[levels, None] * self._log_lag[edges]) * self._is_past[edges]
        derivative = integral * self._log_lag[edges]
        return integral[:, :-1] - integral[:, 1:], derivative[:, :-1] - derivative[:, 1:]

    def _condition(self, band: list[Tensor]) -> tuple[Tensor, Tensor]:
        xp, has_residual, lags = self._xp, self._has_residual, range(RECENT + 1)

        def get_entry(i: int, j: int) -> Tensor:
            """Returns the covariance of the residuals at lags i and j. A missing one is a unit normal."""
            masked = self._delay(band[abs(i - j)], min(i, j)) * has_residual[i] * has_residual[j]
            return masked + (1 - has_residual[i]) if i == j else masked

        window = xp.stack([xp.stack([get_entry(i, j) for j in lags], 1) for i in lags], 1)
        recent = xp.linalg.solve(window[:, 1:, 1:], window[:, 1:, :1])[:, :, 0]
        variance = window[:, 0, 0] - (recent * window[:, 1:, 0]).sum(1)
        return recent, xp.sqrt(variance) * has_residual[0]

    def _delay(self, rows: Tensor, lag: int) -> Tensor:
        return self._pad(rows, lag)[: len(rows)]

    def _pad(self, rows: Tensor, count: int) -> Tensor:
        return self._xp.concatenate([self._xp.zeros_like(rows[:count]), rows])
