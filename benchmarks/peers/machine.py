"""The hardware and software that a figure depends on."""

import os
import platform
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ISOLATED_PACKAGE_DIRECTORY = os.environ.get("MEMSDE_PEERS_ISOLATED", "")

_VECTOR_ISAS_WIDEST_FIRST = {
    "avx512f": "AVX-512",
    "avx2": "AVX2",
    "avx": "AVX",
    "sse2": "SSE2",
    "sve": "SVE",
    "asimd": "NEON",
}


@dataclass(frozen=True)
class Machine:
    cpu: str
    cores: int
    vector_isa: str
    versions: dict[str, str]


def get_core_count() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def describe_machine(packages: Iterable[str]) -> Machine:
    info = _read_cpu_info()
    flags = info.get("flags", info.get("Features", "")).split()
    cpu = info.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in info and "model" in info:
        # Virtual machines often give only the brand.
        cpu += f" (family {info['cpu family']}, model {info['model']})"
    return Machine(
        cpu=cpu,
        cores=get_core_count(),
        vector_isa=next((isa for flag, isa in _VECTOR_ISAS_WIDEST_FIRST.items() if flag in flags), "unknown"),
        versions={"Python": platform.python_version()}
        | {name: _get_version(name) for name in sorted(packages)},
    )


def _read_cpu_info() -> dict[str, str]:
    path = Path("/proc/cpuinfo")
    lines = path.read_text().splitlines() if path.exists() else []
    return {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}


def _get_version(package: str) -> str:
    matches = metadata.distributions(name=package, path=[*sys.path, ISOLATED_PACKAGE_DIRECTORY])
    return next((match.version for match in matches), "not installed")
