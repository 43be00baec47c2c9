"""Score models: the networks' sizes, the sampler's schedule, and what a peer's output must satisfy."""

import itertools
import math

import numpy as np

from workload import Array, CheckError, Workload, inspect_increments, require_close

FEATURES = 4
WIDTHS = (16, 32, 64)
CONV_PARAMETERS = 245_088
MIN_NOISE = 2e-3
FINAL_SIGNAL = 1e-3


def get_mlp_sizes(width: int) -> tuple[int, ...]:
    return (2 + FEATURES, width, width, width, 2)


def get_schedule_point(steps: int, step: float) -> tuple[float, float, float]:
    """Returns the flow time, the signal scale and the noise scale at `step` of `steps`."""
    remaining_fraction = 1 - min(max(step / steps, 0), 1)
    first, last = -math.acosh(1 / MIN_NOISE), -math.atanh(FINAL_SIGNAL)
    flow_time = last + (first - last) * remaining_fraction * (1 + remaining_fraction) / 2
    return flow_time, -math.tanh(flow_time), 1 / math.cosh(flow_time)


def make_points() -> Array:
    """Two modes, since standard normal data leave nothing to learn."""
    random = np.random.default_rng(0)
    values = 0.95 * random.choice([-1, 1], (10_000, 2)) + 0.3 * random.standard_normal((10_000, 2))
    return np.asarray(values, dtype=np.float32)


def make_pixels(side: int) -> Array:
    normals = np.random.default_rng(0).standard_normal((2000, 1, side, side))
    return np.asarray((100 * normals).clip(0, 255), dtype=np.uint8)


def check_mlp_step(workload: Workload, _batch: int, width: int) -> None:
    _check_step(
        workload,
        sum(
            (input_count + 1) * output_count
            for input_count, output_count in itertools.pairwise(get_mlp_sizes(width))
        ),
    )


def check_conv_step(workload: Workload, _batch: int, _side: int) -> None:
    _check_step(workload, CONV_PARAMETERS)


def check_sample(workload: Workload, count: int, _steps: int) -> None:
    """Reads `increments`, which are the samples."""
    inspect_increments(workload, count, 2)


def _check_step(workload: Workload, parameters: int) -> None:
    """Reads `parameters`, the weights' average, and `loss`. A network of zeros has a loss of 1."""
    before, after = workload.inspect(1), workload.inspect(2)
    require_close("the number of parameters", after["parameters"].size, parameters, 0)
    if np.mean(before["parameters"] != after["parameters"]) < 0.9:
        raise CheckError("a training step did not change the moving average of the weights")
    loss = np.mean([workload.inspect(seed)["loss"] for seed in range(3, 23)])
    require_close("the loss", float(loss), 0.9, 0.2)
