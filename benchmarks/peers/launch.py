"""Times each implementation in a process of its own, so that thread pools do not compete."""

import json
import os
import subprocess
import sys
from pathlib import Path

from catalog import Case, Peer
from machine import ISOLATED_PACKAGE_DIRECTORY
from timing import BATCH_SECONDS, MeasurementError, Timing

_TIMEOUT_SECONDS = 600
_SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}

# These pin OpenBLAS to an older kernel, or a peer to fewer than all cores.
_SLOWDOWN_VARIABLES = (
    "OPENBLAS_CORETYPE",
    "OPENBLAS_L2_SIZE",
    "OPENBLAS_NUM_THREADS",
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "RAYON_NUM_THREADS",
)

# By default glibc returns the peers' temporaries to the kernel, so that each reuse causes page faults.
_MALLOC_RETENTION = {"MALLOC_MMAP_THRESHOLD_": str(16 << 20), "MALLOC_TRIM_THRESHOLD_": str(1 << 30)}

# Otherwise a traceback ends in JAX's note on filtering, not in the error.
_UNFILTERED_TRACEBACKS = {"JAX_TRACEBACK_FILTERING": "off"}


def time_memsde(program: Path, case: Case, repeats: int) -> Timing:
    output = _capture_output(
        [
            str(program.resolve()),
            f"--benchmark_filter=^{case.name}(/|$)",
            "--benchmark_format=json",
            f"--benchmark_repetitions={repeats}",
            # Google Benchmark before 1.8 rejects a unit here.
            f"--benchmark_min_time={BATCH_SECONDS}",
        ],
        dict(os.environ),
    )
    try:
        runs = [run for run in json.loads(output)["benchmarks"] if run["run_type"] == "iteration"]
    except (ValueError, KeyError) as error:
        raise MeasurementError(f"{program.name} reported no benchmark named {case.name}") from error
    names = {run["name"] for run in runs}
    if len(names) != 1:
        raise MeasurementError(f"expected one benchmark named {case.name}, found {sorted(names)}")
    for run in runs:
        if run.get("error_occurred") or run.get("skipped"):
            raise MeasurementError(run.get("error_message") or run.get("skip_message") or "skipped")
    return Timing([run["real_time"] * _SECONDS_PER_UNIT[run["time_unit"]] for run in runs], case.dtype)


def time_peer(peer: Peer, case: Case, repeats: int) -> Timing:
    inherited = {name: value for name, value in os.environ.items() if name not in _SLOWDOWN_VARIABLES}
    if peer.is_isolated:
        inherited["PYTHONPATH"] = ISOLATED_PACKAGE_DIRECTORY
    output = _capture_output(
        [sys.executable, str(Path(__file__).with_name("worker.py")), case.name, peer.name, str(repeats)],
        inherited | _MALLOC_RETENTION | _UNFILTERED_TRACEBACKS,
    )
    try:
        return Timing(**json.loads(output.splitlines()[-1]))
    except (ValueError, IndexError) as error:
        raise MeasurementError("the worker printed no timing") from error


def _capture_output(command: list[str], environment: dict[str, str]) -> str:
    try:
        process = subprocess.run(
            command, env=environment, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise MeasurementError(f"no result within {_TIMEOUT_SECONDS} s") from error
    except OSError as error:
        raise MeasurementError(str(error)) from error
    if process.returncode != 0:
        raise MeasurementError(f"{process.stderr.strip()} (exit status {process.returncode})".lstrip())
    return process.stdout
