"""Normals by Box-Muller: it vectorises, and NumPy's ziggurat does not."""

import numpy as np

from workload import Array


def fill_normals(seed: list[int], first: Array, second: Array, scale: Array | None = None) -> None:
    """Fills two arrays of one shape and precision with independent normals."""
    words = np.random.SFC64(seed).random_raw(first.size).view(np.int32)
    radius, angle = words.astype(first.dtype).reshape(2, *first.shape)
    np.abs(radius, out=radius)
    radius += 0.5  # Keeps the logarithm finite.
    radius *= 2.0**-31
    np.log(radius, out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    if scale is not None:
        radius *= scale
    angle *= np.pi * 2.0**-31
    np.multiply(radius, np.cos(angle), out=first)
    np.multiply(radius, np.sin(angle), out=second)
