"""Compare two Google Benchmark reports, and fail if a case got slower by more than the noise."""

import argparse
import json
import statistics
import sys
from pathlib import Path

SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def read_times(path: Path) -> dict[str, list[float]]:
    """Return the seconds of each repetition, by case."""
    times: dict[str, list[float]] = {}
    try:
        for run in json.loads(path.read_text(encoding="utf-8"))["benchmarks"]:
            if run["run_type"] == "iteration" and not run.get("error_occurred"):
                seconds = run["real_time"] * SECONDS_PER_UNIT[run["time_unit"]]
                times.setdefault(run["run_name"], []).append(seconds)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise ValueError(f"{path} is not a Google Benchmark report: {error!r}") from error
    return times


def estimate_relative_error(times: list[float]) -> float:
    """Estimate the median's relative standard error, in a way that one slow run does not move."""
    median = statistics.median(times)
    deviation = 1.48 * statistics.median(abs(time - median) for time in times)
    return float(1.25 * deviation / median / len(times) ** 0.5)


def count_regressions(old: dict[str, list[float]], new: dict[str, list[float]], tolerance: float) -> int:
    """Print a row for each case."""
    if not old.keys() & new.keys():
        raise ValueError("the two reports have no case in common")
    count = 0
    for name in sorted(old.keys() | new.keys()):
        if name not in old or name not in new:
            print(f"{name:60} only in the {'baseline' if name in old else 'new report'}")
            continue
        change = statistics.median(new[name]) / statistics.median(old[name]) - 1
        allowed = (
            tolerance
            + 3 * (estimate_relative_error(old[name]) ** 2 + estimate_relative_error(new[name]) ** 2) ** 0.5
        )
        count += change > allowed
        print(f"{name:60} {change:+7.1%}  (allowed {allowed:+.1%}){'  SLOWER' if change > allowed else ''}")
    return count


def main() -> int:
    """Return 1 for a regression, and 2 for a report that cannot be used."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("report", type=Path)
    parser.add_argument("--tolerance", type=float, default=0.15, help="drift between runs (default 0.15)")
    arguments = parser.parse_args()
    try:
        old, new = read_times(arguments.baseline), read_times(arguments.report)
        return 1 if count_regressions(old, new, arguments.tolerance) else 0
    except ValueError as error:
        print(error, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
