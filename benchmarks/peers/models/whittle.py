"""The Whittle estimate of H from one series of fractional Gaussian noise, in double precision."""

import numpy as np
from scipy.special import zeta

from models.fgn import compute_real_weights
from workload import Array, Workload, require_array, require_close

HURST = 0.7


def make_series(points: int) -> Array:
    real, imaginary = np.random.default_rng(0).standard_normal((2, points + 1)) * compute_real_weights(
        points, HURST
    )
    return np.fft.irfft(real + 1j * imaginary)[:points]


def check(workload: Workload, points: int) -> None:
    """Reads `hurst`, the estimate for `make_series(points)`."""
    estimate = workload.inspect(1)["hurst"]
    require_array("hurst", estimate, (), workload.dtype)
    hurst = float(estimate)
    require_close("the estimate", hurst, HURST, 3.5 / np.sqrt(points))  # About five standard errors.

    periodogram, step_size = np.abs(np.fft.rfft(make_series(points))[1:]) ** 2, 1e-3
    below, at, above = (
        _compute_objective(periodogram, points, hurst + side * step_size) for side in (-1, 0, 1)
    )
    newton_step = step_size * (below - above) / (2 * (below - 2 * at + above))
    require_close("the estimate", hurst, hurst + newton_step, 1e-4)


def _compute_objective(periodogram: Array, points: int, hurst: float) -> float:
    """Minus the log-likelihood, with the exact spectrum and the scale profiled out."""
    cycles, power = np.arange(1, len(periodogram) + 1) / points, 2 * hurst + 1
    spectrum = np.sin(np.pi * cycles) ** 2 * (zeta(power, cycles) + zeta(power, 1 - cycles))
    return float(np.log(np.mean(periodogram / spectrum)) + np.mean(np.log(spectrum)))
