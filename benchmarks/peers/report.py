"""Compares the times of a case, and formats the results as Markdown or JSON."""

import dataclasses
import json
from dataclasses import dataclass

from machine import Machine
from timing import MeasurementError, Timing

MEMSDE = "memsde"


@dataclass(frozen=True)
class Row:
    case: str
    implementation: str
    seconds: float | None = None
    ratio: float | None = None
    fastest_peer: bool = False
    dtype: str | None = None
    repeats: tuple[float, ...] = ()
    error: str | None = None


def compare(case: str, results: dict[str, Timing | MeasurementError]) -> list[Row]:
    medians = {name: result.median for name, result in results.items() if isinstance(result, Timing)}
    baseline = medians.pop(MEMSDE, None)
    fastest = min(medians, key=medians.__getitem__, default=None)
    return [
        Row(
            case,
            name,
            seconds=result.median,
            ratio=result.median / baseline if baseline else None,
            fastest_peer=name == fastest,
            dtype=result.dtype,
            repeats=tuple(result.repeats),
        )
        if isinstance(result, Timing)
        else Row(case, name, error=str(result))
        for name, result in results.items()
    ]


def to_json(machine: Machine, rows: list[Row]) -> str:
    results = [dataclasses.asdict(row) for row in rows]
    return json.dumps({"machine": dataclasses.asdict(machine), "results": results}, indent=2)


def format_machine(machine: Machine) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in machine.versions.items())
    return f"{machine.cpu}, {machine.cores} cores, {machine.vector_isa}.\n{versions}."


def to_markdown(machine: Machine, rows: list[Row]) -> str:
    lines = [
        format_machine(machine),
        "Median real time of one iteration. A ratio above 1 means that memsde is faster.",
        "",
        "| Case | Implementation | Time (ms) | Ratio to memsde | Note |",
        "| --- | --- | ---: | ---: | --- |",
    ]
    return "\n".join(lines + [_format_table_row(row) for row in rows])


def _format_table_row(row: Row) -> str:
    notes = []
    if row.fastest_peer:
        notes.append("**fastest peer**")
    if row.dtype not in (None, "float32"):
        notes.append(f"ran in {row.dtype}")
    if row.error is not None:
        # The last line of a traceback names the error.
        notes.append(row.error.rpartition("\n")[2].replace("|", r"\|"))
    time = "**FAILED**" if row.seconds is None else _format_three_digits(row.seconds * 1e3)
    ratio = "" if row.ratio is None else f"{_format_three_digits(row.ratio)}x"
    return f"| `{row.case}` | {row.implementation} | {time} | {ratio} | {'; '.join(notes)} |"


def _format_three_digits(value: float) -> str:
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"
