"""Times `memsde fit` beside statsforecast's AutoARIMA on the first 70% of each series in a directory.

DIRECTORY/index.csv has the columns name, kind and period, which may be empty. DIRECTORY/NAME.csv has a header
line and one value per line. Exit status: 0 if everything ran, 1 if a fit failed, 2 for bad usage or input.
"""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from statsforecast.models import AutoARIMA

from machine import describe_machine
from report import format_machine
from timing import MeasurementError

_TRAINING_FRACTION = 0.7
# AutoARIMA's state grows with the season's length, so longer periods are impractical.
_MAX_SEASON_LENGTH = 24
_WARM_UP_LENGTH = 100


@dataclass(frozen=True)
class Series:
    name: str
    kind: str
    period: float | None
    values: list[float]


def read_series(directory: Path, entry: dict[str, str]) -> Series:
    """Returns the training part of the series that a row of index.csv describes."""
    _, *lines = (directory / f"{entry['name']}.csv").read_text(encoding="utf-8").splitlines()
    values = [float(line) for line in lines[: int(_TRAINING_FRACTION * len(lines))]]
    return Series(entry["name"], entry["kind"], float(entry["period"]) if entry["period"] else None, values)


def time_memsde_fit(program: Path, series: Series) -> float:
    """The seconds include starting the process, reading the CSV file and saving the model."""
    with tempfile.TemporaryDirectory() as directory:
        data_path = Path(directory) / "data.csv"
        data_path.write_text("value\n" + "".join(f"{value!r}\n" for value in series.values))
        command = [str(program.resolve()), "fit", str(data_path), "--kind", series.kind]
        command += ["--period", str(series.period)] if series.period else []
        command += ["--json", "-o", f"{directory}/model.json"]
        start = time.perf_counter()
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        seconds = time.perf_counter() - start
    if process.returncode != 0:
        raise MeasurementError(f"{series.name}: {process.stderr.strip()} (exit status {process.returncode})")
    return seconds


def time_auto_arima(series: Series) -> float:
    """The seconds are those of `AutoARIMA.fit` alone, on values that are already in memory."""
    period = series.period or 1.0
    season_length = int(period) if period.is_integer() and period <= _MAX_SEASON_LENGTH else 1
    values = np.log(series.values) if series.kind == "log-path" else np.array(series.values)
    with warnings.catch_warnings(action="ignore"):
        start = time.perf_counter()
        AutoARIMA(season_length=season_length).fit(values)
        return time.perf_counter() - start


def print_times(program: Path, all_series: list[Series]) -> None:
    warm_up = replace(all_series[0], period=None, values=all_series[0].values[:_WARM_UP_LENGTH])
    time_memsde_fit(program, warm_up)
    time_auto_arima(warm_up)

    print("| Series | Rows | memsde (s) | AutoARIMA (s) | Ratio |\n| --- | ---: | ---: | ---: | ---: |")
    memsde_total = peer_total = 0.0
    for series in all_series:
        # Back to back, so that a machine whose speed drifts treats both sides alike.
        memsde_seconds, peer_seconds = time_memsde_fit(program, series), time_auto_arima(series)
        print_row(series.name, len(series.values), memsde_seconds, peer_seconds)
        memsde_total += memsde_seconds
        peer_total += peer_seconds
    print_row("Total", sum(len(series.values) for series in all_series), memsde_total, peer_total)


def print_row(name: str, row_count: int, memsde_seconds: float, peer_seconds: float) -> None:
    ratio = peer_seconds / memsde_seconds
    print(f"| {name} | {row_count} | {memsde_seconds:.3f} | {peer_seconds:.3f} | {ratio:.2f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the memsde command")
    parser.add_argument("directory", type=Path, help="the directory that contains index.csv")
    options = parser.parse_args()
    if not options.program.is_file():
        parser.error(f"{options.program} is not a file; build the target memsde_cli")
    index_path = options.directory / "index.csv"
    try:
        with index_path.open(encoding="utf-8", newline="") as file:
            all_series = [read_series(options.directory, entry) for entry in csv.DictReader(file)]
    except (OSError, ValueError, KeyError) as error:
        parser.error(f"cannot read the series of {index_path}: {type(error).__name__}: {error}")
    if not all_series:
        parser.error(f"{index_path} lists no series, but must list at least one")

    print(format_machine(describe_machine(["numpy", "scipy", "statsforecast"])), end="\n\n")
    try:
        print_times(options.program, all_series)
    except (MeasurementError, OSError) as error:
        print(f"FAILED: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
