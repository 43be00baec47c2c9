"""The neural SDE with NA-noise, and a double-precision reference that every peer must reproduce.

From X = K = 0, on a uniform grid over [0, 1], with dW = sqrt(dt) eps:

    dZ = dW - l1(t) K dt;    K += l2(t) dW;    X += b(X) dt + sigma(X) dZ

b, sigma, l1 and l2 are 1-20-20-1 tanh networks.
"""

import itertools

import numpy as np

from workload import Array, Workload, require_array, require_close, require_normals

NETWORKS = ("b", "sigma", "l1", "l2")
FIELDS = slice(0, 2)
KERNEL = slice(2, 4)
_WIDTHS = (1, 20, 20, 1)


def make_parameters() -> list[Array]:
    """Each layer's weight (network, out, in) and then its bias (network, out, 1)."""
    random = np.random.default_rng(0)
    arrays: list[Array] = []
    for fan_in, fan_out in itertools.pairwise(_WIDTHS):
        limit = np.sqrt(6 / (fan_in + fan_out))
        arrays.append(random.uniform(-limit, limit, (len(NETWORKS), fan_out, fan_in)))
        arrays.append(np.zeros((len(NETWORKS), fan_out, 1)))
    arrays[-1][NETWORKS.index("sigma")] = 1
    return [array.astype(np.float32) for array in arrays]


def make_observations(steps: int) -> Array:
    increments: Array = np.random.default_rng(1).standard_normal(steps) / np.sqrt(steps)
    return increments.astype(np.float32)


def flatten(arrays: list[Array]) -> Array:
    """Parameters or their gradient, one row per network."""
    return np.concatenate([array.reshape(len(NETWORKS), -1) for array in arrays], axis=1)


def check_sample(workload: Workload, paths: int, steps: int) -> None:
    """Reads `normals` and `levels`, both (step, path); the levels leave out X = 0."""
    outputs = workload.inspect(1)
    require_normals(outputs["normals"], (steps, paths), workload.dtype)
    require_array("levels", outputs["levels"], (steps, paths), workload.dtype)
    checked_paths = slice(None, None, max(1, paths // 64))
    expected = _simulate_increments(make_parameters(), outputs["normals"][:, checked_paths]).cumsum(axis=0)
    error = np.abs(outputs["levels"][:, checked_paths] - expected).max()
    require_close("the largest error of a level", error, 0.0, 1e-4)


def check_gradient(workload: Workload, paths: int, steps: int) -> None:
    """Reads `normals` (step, path), `loss`, and `gradient` as `flatten` gives it."""
    outputs = workload.inspect(1)
    normals, start = outputs["normals"], [array.astype(np.float64) for array in make_parameters()]
    require_normals(normals, (steps, paths), workload.dtype)
    require_array("loss", outputs["loss"], (), workload.dtype)
    require_array("gradient", outputs["gradient"], flatten(start).shape, workload.dtype)
    loss = _compute_loss(start, normals)
    require_close("the loss", float(outputs["loss"]), loss, 1e-5)

    random, step_size = np.random.default_rng(2), 1e-7
    for network, name in enumerate(NETWORKS):
        direction = [np.zeros_like(array) for array in start]
        for array in direction:
            array[network] = random.standard_normal(array[network].shape)
        perturbed = [array + step_size * change for array, change in zip(start, direction, strict=True)]
        gradient = outputs["gradient"][network]
        require_close(
            f"a directional derivative for {name}",
            float(gradient @ flatten(direction)[network]),
            (_compute_loss(perturbed, normals) - loss) / step_size,
            1e-3 * float(np.linalg.norm(gradient)),
        )


def _evaluate_networks(arrays: list[Array], network_slice: slice, x: Array) -> Array:
    w0, b0, w1, b1, w2, b2 = (array[network_slice] for array in arrays)
    values: Array = w2 @ np.tanh(w1 @ np.tanh(w0 * x + b0) + b1) + b2
    return values[:, 0]


def _simulate_increments(arrays: list[Array], normals: Array) -> Array:
    steps, paths = normals.shape
    dt = 1 / steps
    l1, l2 = _evaluate_networks(arrays, KERNEL, np.arange(steps) * dt)
    x, memory = np.zeros(paths), np.zeros(paths)
    increments = np.empty((steps, paths))
    for k, dw in enumerate(normals.astype(np.float64) * np.sqrt(dt)):
        drift, diffusion = _evaluate_networks(arrays, FIELDS, x)
        increments[k] = drift * dt + diffusion * (dw - l1[k] * memory * dt)
        memory += l2[k] * dw
        x += increments[k]
    return increments


def _compute_loss(arrays: list[Array], normals: Array) -> float:
    increments = _simulate_increments(arrays, normals)
    mean, variance = increments.mean(axis=1), increments.var(axis=1)
    error_term = make_observations(len(mean)) - mean
    return float(np.mean(0.5 * np.log(2 * np.pi * variance) + error_term**2 / (2 * variance)))
