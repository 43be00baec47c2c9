"""Checks the layout of include/memsde: the order of its layers and the size of its directories.

With --cxx20-headers it prints the headers that must compile as C++20 instead.
"""

import argparse
import re
import sys
from collections import Counter
from pathlib import Path

# A directory may include itself and the directories of earlier rows. "" is the umbrella headers.
LAYERS = (
    ("core",),
    ("simd",),
    ("autodiff", "math"),
    ("random", "exec", "nn"),
    ("recursion",),
    ("noise",),
    ("solve",),
    ("device",),
    ("optimise", "objective"),
    ("stats",),
    ("latent", "generative"),
    ("series",),
    ("fit",),
    ("io",),
    ("",),
    ("compiled",),
)
LAYER_INDEX = {directory: index for index, layer in enumerate(LAYERS) for directory in layer}
FIRST_CXX23_LAYER = LAYER_INDEX["stats"]
CXX20_UMBRELLA = "simulation.hpp"
CXX23_INCLUDE = re.compile(r"#include <(format|print|mdspan|expected)>")
MAX_FILE_COUNT = 25


def get_directory(header: str) -> str:
    """Returns the top-level directory of a path relative to include/memsde."""
    return header.partition("/")[0] if "/" in header else ""


def read_sources(root: Path) -> dict[str, str]:
    """Returns the text of each file below `root`, by its relative path."""
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_text(encoding="utf-8") for path in paths}


def find_includes(text: str) -> list[str]:
    """Returns the library headers that `text` includes, relative to include/memsde."""
    return re.findall(r'^\s*#\s*include ["<]memsde/([^">]+)[">]', text, flags=re.MULTILINE)


def list_cxx20_headers(sources: dict[str, str]) -> list[str]:
    """Returns the headers of the C++20 layers, the C++20 umbrella and the headers that it includes."""
    headers = {name for name in sources if LAYER_INDEX.get(get_directory(name), 0) < FIRST_CXX23_LAYER}
    return sorted(headers | {CXX20_UMBRELLA, *find_includes(sources[CXX20_UMBRELLA])})


def find_violations(sources: dict[str, str]) -> list[str]:
    """Returns one message for each violation of the layout."""
    if unknown := sorted({get_directory(name) for name in sources} - LAYER_INDEX.keys()):
        return [f"{directory}/ is not listed in LAYERS" for directory in unknown]
    cxx20_headers = list_cxx20_headers(sources)
    violations = []
    for name, text in sources.items():
        directory = get_directory(name)
        for header in find_includes(text):
            other = get_directory(header)
            if header not in sources:
                violations.append(f"{name} includes {header}, which does not exist")
            elif other != directory and LAYER_INDEX[other] >= LAYER_INDEX[directory]:
                violations.append(f"{name} includes {header}, which is not in a lower layer")
            elif name in cxx20_headers and header not in cxx20_headers:
                violations.append(f"{name} must be C++20, but includes {header}, which is C++23")
        if name in cxx20_headers and (match := CXX23_INCLUDE.search(text)):
            violations.append(f"{name} must compile under nvcc, whose host compiler has no <{match[1]}>")
        if directory != "simd" and "Eigen::internal" in text:
            violations.append(f"{name} names Eigen::internal, which only simd/ may do")
    for parent, count in Counter(Path(name).parent for name in sources).items():
        if count > MAX_FILE_COUNT:
            violations.append(f"{parent}/ has {count} files, but may have at most {MAX_FILE_COUNT}")
    return violations


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cxx20-headers", action="store_true")
    options = parser.parse_args()
    sources = read_sources(Path(__file__).resolve().parent.parent / "include" / "memsde")
    if options.cxx20_headers:
        print("\n".join(name for name in list_cxx20_headers(sources) if name.endswith(".hpp")))
        return 0
    violations = find_violations(sources)
    for violation in violations:
        print(f"include/memsde: {violation}", file=sys.stderr)
    return 1 if violations else 0


if __name__ == "__main__":
    sys.exit(main())
