"""The cells of sweep_cells.txt. Their peers are checked only for finite results of the right precision."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workload import Workload, require_array


@dataclass(frozen=True)
class Cell:
    noise: str
    field: str
    dtype: str
    dimension: int
    paths: int
    steps: int

    @classmethod
    def from_sizes(cls, sizes: tuple[str, ...]) -> "Cell":
        noise, field, dtype, dimension, paths, steps = sizes
        return cls(noise, field, dtype, int(dimension), int(paths), int(steps))


def read_cell_names() -> list[list[str]]:
    lines = (Path(__file__).parents[2] / "sweep_cells.txt").read_text().splitlines()
    return [line.split("/") for line in lines if not line.startswith("#")]


def parse_numeric_suffix(name: str) -> float:
    return float(name.split("-")[1])


def check(workload: Workload, *_sizes: str) -> None:
    for name, values in workload.inspect(1).items():
        require_array(name, values, np.shape(values), workload.dtype)
