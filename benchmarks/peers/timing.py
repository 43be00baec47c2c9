"""The statistic that both sides report: the median of repeats, each the mean of a batch of iterations."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

BATCH_SECONDS = 0.2
_PEER_BUDGET_SECONDS = 5.0
_MIN_REPEAT_COUNT = 3


class MeasurementError(Exception):
    """An implementation gave no usable time."""


@dataclass(frozen=True)
class Timing:
    repeats: list[float]
    """Seconds of real time per iteration, one entry per repeat."""

    dtype: str

    @property
    def median(self) -> float:
        return statistics.median(self.repeats)


def time_repeats(run: Callable[[int], object], repeats: int) -> list[float]:
    """Times `run` with a new seed each iteration. A slow one gets fewer repeats."""
    seeds = itertools.count(1)

    def time_batch() -> float:
        start = time.perf_counter()
        iterations, elapsed = 0, 0.0
        while elapsed < BATCH_SECONDS:
            run(next(seeds))
            iterations += 1
            elapsed = time.perf_counter() - start
        return elapsed / iterations

    time_batch()  # Warms up caches, allocators and thread pools.
    deadline = time.perf_counter() + _PEER_BUDGET_SECONDS
    times: list[float] = []
    while len(times) < repeats and (len(times) < _MIN_REPEAT_COUNT or time.perf_counter() < deadline):
        times.append(time_batch())
    return times
