"""Increments of fractional Brownian motion on [0, 1]."""

import numpy as np

from workload import Array, Workload, inspect_increments, require_close

HURST = 0.2


def autocorrelation(lags: int, hurst: float = HURST) -> Array:
    k = np.arange(lags + 1.0)
    power = 2 * hurst
    correlation: Array = 0.5 * ((k + 1) ** power - 2 * k**power + np.abs(k - 1) ** power)
    return correlation


def compute_complex_weights(steps: int, hurst: float = HURST) -> Array:
    """Scales 2 * steps complex normals so that both parts of their FFT begin with a path."""
    covariance = autocorrelation(steps, hurst) * steps ** (-2 * hurst)
    eigenvalues = np.fft.fft(np.concatenate([covariance, covariance[-2:0:-1]])).real
    return np.sqrt(eigenvalues / (2 * steps)).astype(np.float32)


def compute_real_weights(steps: int, hurst: float = HURST) -> Array:
    """Scales steps + 1 complex normals so that their inverse real FFT begins with a path."""
    weights = compute_complex_weights(steps, hurst)[: steps + 1] * np.float32(2 * steps)
    # The transform counts every bin twice but the two at the ends.
    weights[1:-1] *= np.float32(np.sqrt(0.5))
    return weights


def check(workload: Workload, paths: int, steps: int) -> None:
    """Reads `increments`, one row per path."""
    standardised = inspect_increments(workload, paths, steps) * steps**HURST
    tolerance = 8 / np.sqrt(standardised.size)  # About five standard errors of the variance.
    variance = np.mean(standardised**2)
    require_close("the scaled variance", variance, 1.0, tolerance)
    for lag, expected in enumerate(autocorrelation(2)[1:], start=1):
        correlation = np.mean(standardised[:, lag:] * standardised[:, :-lag]) / variance
        require_close(f"the lag-{lag} correlation", correlation, expected, tolerance)
