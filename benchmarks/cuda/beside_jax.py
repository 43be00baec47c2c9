"""Times memsde's GPU benchmarks beside jitted JAX on the same GPU. `run` starts it."""

# Parts of JAX have no annotations.
# mypy: allow-untyped-calls

import argparse
from pathlib import Path
from unittest import mock

import jax
import numpy as np

import machine
import report
from catalog import Case
from implementations import jax_scan, jax_shards
from launch import time_memsde
from models import na
from timing import MeasurementError, Timing, time_repeats
from workload import Workload

SIZES = (100_000, 1000)
CHECKED_SIZES = (1024, 1000)  # the reference in NumPy would take minutes for all paths
CASES = (Case("na_sample", SIZES, na.check_sample), Case("na_gradient", SIZES, na.check_gradient))
REPEATS = 5


def time_jax(case: Case) -> dict[str, Timing]:
    make = getattr(jax_scan, case.family)
    with mock.patch.object(jax_shards, "choose_shard_count", return_value=1):  # one GPU takes all paths
        case.check(make(*CHECKED_SIZES), *CHECKED_SIZES)
        workload: Workload = make(*case.sizes)
    workload.run(0)  # Compiles.
    runs = {"jax-scan": workload.run}
    if case.family == "na_sample":
        runs["jax-scan, copied to the host as memsde's are"] = lambda seed: np.asarray(workload.run(seed))
    return {name: Timing(time_repeats(run, REPEATS), workload.dtype) for name, run in runs.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the memsde_cuda_benchmarks program")
    parser.add_argument("--platform", default="cuda", help="JAX's platform (cuda)")
    options = parser.parse_args()
    # First, because JAX takes most of the GPU's memory when it starts.
    ours = [time_memsde(options.program, case, REPEATS) for case in CASES]
    jax.config.update("jax_platforms", options.platform)  # the peers ask for the CPU
    jax.config.update("jax_default_matmul_precision", "float32")  # not TF32, which has fewer digits
    rows = []
    for case, timing in zip(CASES, ours, strict=True):
        results: dict[str, Timing | MeasurementError] = {report.MEMSDE: timing, **time_jax(case)}
        rows += report.compare(case.name, results)
    print(f"{jax.devices()[0].device_kind}.")
    print(report.to_markdown(machine.describe_machine(("jax", "jaxlib")), rows))


if __name__ == "__main__":
    main()
