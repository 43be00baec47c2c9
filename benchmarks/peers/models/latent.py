"""The latent SDE with sparse-GP noise, and a double-precision reference that every peer must reproduce.

On a uniform grid over [0, 2], with each xi a fresh standard normal:

    X += (1 - X) dt + 0.5 dB;    X(0) = m0 + exp(r0) xi
    eps = sqrt(dt) u(t, X) + exp(rho[k]) xi;    v = m + L xi

sparse_gp.py turns v and eps into dB. h is the sigmoid of a 3-10-1 tanh network of (sin t, cos t, t), and u is
a 3-10-10-1 tanh network of (sin t, cos t, x). X(0), v and every eps have the prior N(0, 1). Every fourth
level of X is observed with Gaussian error. The loss is -ELBO for each observation, averaged over the paths.
"""

import itertools

import numpy as np

from models import sparse_gp
from workload import Array, Workload, require_array, require_close, require_normals

HORIZON = 2.0
DIFFUSION = 0.5
OBSERVED_EVERY = 4
_WIDTHS = {"h": (3, 10, 1), "u": (3, 10, 10, 1)}


def make_parameters(steps: int) -> dict[str, Array]:
    """Weights are (out, in) and biases (out, 1). `l` holds L, with the logarithm of its diagonal."""
    random = np.random.default_rng(0)
    arrays: dict[str, Array] = {}
    for name, widths in _WIDTHS.items():
        for layer, (fan_in, fan_out) in enumerate(itertools.pairwise(widths)):
            limit = np.sqrt(6 / (fan_in + fan_out))
            arrays[f"{name}_w{layer}"] = random.uniform(-limit, limit, (fan_out, fan_in))
            arrays[f"{name}_b{layer}"] = np.zeros((fan_out, 1))
    # Away from the prior, where the KL terms and their gradients would vanish unchecked.
    inducing = steps // sparse_gp.STRIDE
    for name, shape in {"rho": (steps,), "m": (inducing,), "m0": (), "r0": ()}.items():
        arrays[name] = random.normal(0, 0.1, shape)
    arrays["l"] = np.tril(random.normal(0, 0.02, (inducing, inducing)))
    arrays["log_scale"] = np.log(0.1)
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}


def make_times(steps: int) -> Array:
    return np.linspace(0, HORIZON, steps + 1)


def make_observations(steps: int) -> Array:
    values: Array = np.sin(3 * make_times(steps)[OBSERVED_EVERY::OBSERVED_EVERY])
    return values


def get_normal_row_count(steps: int) -> int:
    """A path's normals are those of eps, then those of v, then that of X(0)."""
    return steps + steps // sparse_gp.STRIDE + 1


def check(workload: Workload, paths: int, steps: int) -> None:
    """Reads `normals` (row, path), `loss`, and each parameter's gradient under the parameter's name."""
    outputs = workload.inspect(1)
    start = {name: array.astype(np.float64) for name, array in make_parameters(steps).items()}
    require_normals(outputs["normals"], (get_normal_row_count(steps), paths), workload.dtype)
    require_array("loss", outputs["loss"], (), workload.dtype)
    normals = outputs["normals"].astype(np.float64)
    loss = _compute_loss(start, normals)
    require_close("the loss", float(outputs["loss"]), loss, 1e-5 * loss)

    random, step_size = np.random.default_rng(2), 1e-5
    for name, array in start.items():
        gradient = outputs[name]
        require_array(f"the gradient for {name}", gradient, array.shape, workload.dtype)
        direction = random.standard_normal(array.shape)
        loss_above, loss_below = (
            _compute_loss(start | {name: array + d * direction}, normals) for d in (step_size, -step_size)
        )
        require_close(
            f"a directional derivative for {name}",
            float(np.sum(gradient * direction)),
            (loss_above - loss_below) / (2 * step_size),
            1e-3 * float(np.linalg.norm(gradient)),
        )


def _evaluate_network(p: dict[str, Array], name: str, t: Array, x: Array) -> Array:
    values = np.stack(np.broadcast_arrays(np.sin(t), np.cos(t), x))
    for layer in range(len(_WIDTHS[name]) - 1):
        values = p[f"{name}_w{layer}"] @ (np.tanh(values) if layer else values) + p[f"{name}_b{layer}"]
    return values.ravel()


def _compute_kl(mean: Array, log_scale: Array) -> Array:
    kl: Array = 0.5 * (mean**2 + np.exp(2 * log_scale) - 1) - log_scale
    return kl


def _compute_loss(p: dict[str, Array], normals: Array) -> float:
    steps, paths = len(p["rho"]), normals.shape[1]
    t, dt, y = make_times(steps), HORIZON / steps, make_observations(steps)
    a, b, s = sparse_gp.compute_plan(1 / (1 + np.exp(-_evaluate_network(p, "h", t[1:], t[1:]))), dt)

    lower_triangle, log_diagonal = np.tril(p["l"], -1), np.diag(p["l"])
    v = p["m"][:, None] + (lower_triangle + np.diag(np.exp(log_diagonal))) @ normals[steps:-1]
    x = p["m0"] + np.exp(p["r0"]) * normals[-1]
    kl = (
        _compute_kl(p["m0"], p["r0"])
        + _compute_kl(p["m"], log_diagonal).sum()
        + 0.5 * np.sum(lower_triangle**2)
    )

    recent, levels = np.zeros((sparse_gp.RECENT, paths)), np.empty((steps, paths))
    for k in range(steps):
        mean = np.sqrt(dt) * _evaluate_network(p, "u", t[k], x)
        kl += _compute_kl(mean, p["rho"][k]).mean()
        db = a[k] @ v + b[k] @ recent + s[k] * (mean + np.exp(p["rho"][k]) * normals[k])
        recent = np.vstack([recent[0] + db, recent[:-1]])
        levels[k] = x = x + (1 - x) * dt + DIFFUSION * db

    error_term = (levels[OBSERVED_EVERY - 1 :: OBSERVED_EVERY] - y[:, None]) / np.exp(p["log_scale"])
    return float(np.mean(0.5 * error_term**2 + p["log_scale"] + 0.5 * np.log(2 * np.pi)) + kl / len(y))
