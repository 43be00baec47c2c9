"""Checks and times one peer on one case, and prints the Timing as JSON. launch.py starts it."""

import dataclasses
import importlib
import json
import sys

from catalog import CASES, PEERS
from timing import Timing, time_repeats
from workload import Workload


def main(case_name: str, peer_name: str, repeats: str) -> None:
    case = next(case for case in CASES if case.name == case_name)
    peer = next(peer for peer in PEERS if peer.name == peer_name)
    module = importlib.import_module(f"implementations.{peer.module}")
    workload: Workload = getattr(module, case.family)(*case.sizes)
    workload.run(0)  # Compiles.
    times = time_repeats(workload.run, int(repeats))
    # Last, because the check wakes BLAS threads that would spin through the timing.
    case.check(workload, *case.sizes)
    print(json.dumps(dataclasses.asdict(Timing(times, workload.dtype))))


if __name__ == "__main__":
    main(*sys.argv[1:])
