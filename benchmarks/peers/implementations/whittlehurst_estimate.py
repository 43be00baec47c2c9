"""The Whittle estimator of whittlehurst, with its default spectrum."""

import numpy as np
import whittlehurst

from models.whittle import make_series
from workload import Workload


def whittle(points: int) -> Workload:
    increments = make_series(points)

    def run(seed: int) -> float:
        return float(whittlehurst.whittle(increments))

    return Workload(run, lambda seed: {"hurst": np.asarray(run(seed))}, dtype="float64")
