"""Fail if nvcc dropped a call from a kernel.

If device code calls host code through a constexpr function, nvcc gives no diagnostic. It emits an
indirect call through a null pointer, and its optimiser removes the code that depends on the result.
Unoptimised PTX still contains that call, as a `.callprototype` directive.
"""

import re
import sys
from pathlib import Path

# The function in unoptimised.cu whose dropped call the check must detect.
CONTROL = "dropped_on_purpose"
# Substrings of the mangled names of functions that the kernels must share with the CPU code.
REQUIRED_SYMBOLS = (
    "draw_normals",
    "multiply_dense",
    "activation_vjp",
    "4Dual",
    "increment_vjp",
    "RungeKutta",
)


def main(path: str) -> int:
    """Print the errors in the PTX file at `path`, and return the exit status."""
    parts = re.split(r"^(?:\.\w+ )?\.(?:func|entry)", Path(path).read_text(encoding="utf-8"), flags=re.M)
    bodies = {part.partition("\n")[0]: part for part in parts[1:] if "\n{" in part}
    callers = [name for name, body in bodies.items() if ".callprototype" in body]
    errors = [f"A call is dropped in {name}" for name in callers if CONTROL not in name]
    if not any(CONTROL in name for name in callers):
        errors.append(f"The call in {CONTROL} was not detected: update the check for this nvcc version")
    missing = [symbol for symbol in REQUIRED_SYMBOLS if not any(symbol in name for name in bodies)]
    errors += [f"No PTX function has {symbol} in its name" for symbol in missing]
    print("\n".join(errors))
    return 1 if errors else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
