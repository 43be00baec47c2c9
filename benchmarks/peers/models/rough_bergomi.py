"""The price of an at-the-money call on [0, 1] under rough Bergomi, by the hybrid scheme with one exact cell.

The scheme is that of Bennedsen, Lunde and Pakkanen, with Euler's steps for log S. Every peer stores nothing
but each path's payoff, and draws independent paths.
"""

from dataclasses import dataclass

import numpy as np

from workload import Array, CheckError, Workload, require_array, require_close

HURST = 0.07
ETA = 1.9
RHO = -0.9
XI = 0.235**2
STRIKE = 1.0

_PRICE_AT_500_STEPS = 0.0789
_PRICE_ERROR = 0.0002


@dataclass(frozen=True)
class Scheme:
    """For standard normals w and z, the logarithm of a step's standard deviation, sqrt(V dt), is

    log_offset[k] + nearest_cell_scale * z[k - 1] + the sum over i <= k of kernel[k - i] * w[i].
    """

    kernel: Array
    """It is zero at lag 0: a step's variance is known at its start."""

    nearest_cell_scale: float
    log_offset: Array

    def to_matrix(self) -> Array:
        """The convolution as a lower triangle."""
        lags = np.subtract.outer(np.arange(len(self.kernel)), np.arange(len(self.kernel)))
        matrix: Array = self.kernel[np.maximum(lags, 0)]
        return matrix


def make_scheme(steps: int) -> Scheme:
    power = HURST + 0.5
    scale = ETA / 2 * steps**-HURST
    # At the scheme's optimal points, the kernel is its mean over the cell.
    means = np.sqrt(2 * HURST) / power * np.diff(np.arange(steps) ** power, prepend=0)
    log_offset = np.log(XI / steps) / 2 - ETA**2 / 4 * (np.arange(steps) / steps) ** (2 * HURST)
    nearest_cell_scale = float(scale * np.sqrt(1 - means[1] ** 2))
    return Scheme((scale * means).astype(np.float32), nearest_cell_scale, log_offset.astype(np.float32))


def check(workload: Workload, paths: int, steps: int) -> None:
    """Reads `payoffs`, one per path."""
    if steps != 500:
        raise CheckError(f"there is no reference price for {steps} steps")
    runs = [workload.inspect(seed)["payoffs"] for seed in range(1, 5)]
    for payoffs in runs:
        require_array("payoffs", payoffs, (paths,), workload.dtype)
    pooled = np.concatenate(runs).astype(np.float64)
    positive_payoffs = pooled[pooled > 0]
    if len(np.unique(positive_payoffs)) < 0.9 * len(positive_payoffs):
        raise CheckError("some paths are copies of others")
    error = np.hypot(pooled.std() / np.sqrt(pooled.size), _PRICE_ERROR)
    require_close("the price", pooled.mean(), _PRICE_AT_500_STEPS, 4 * error)
