"""What code that is written once for JAX and PyTorch needs from each."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

from workload import Array

Tensor: TypeAlias = Any
"""An array of either framework."""


@dataclass(frozen=True)
class Framework:
    xp: ModuleType
    """For the functions that both name as NumPy does."""

    lgamma: Callable[[Tensor], Tensor]
    detach: Callable[[Tensor], Tensor]

    constant: Callable[[Array], Tensor]
    """Converts to float32."""
