"""torchsde's Euler solver on a fixed grid, for any model.

Time counts steps, so that it indexes the tables exactly and rounding adds no step.
"""

import torch
import torchsde
from torch import Tensor


def draw_normals(seed: int, rows: int, paths: int) -> Tensor:
    return torch.randn(rows, paths, generator=torch.Generator().manual_seed(seed))


def solve(sde: object, start: Tensor, dw: Tensor, keep_every: int = 1) -> Tensor:
    """From a start (path, component) and dW (step, path), to states (time, path, component)."""
    times = torch.arange(0.0, len(dw) + 1, keep_every)
    states: Tensor = torchsde.sdeint(sde, start, times, bm=_TabulatedBrownian(dw), method="euler", dt=1.0)
    return states


class _TabulatedBrownian:
    """Increments drawn in one call, which BrownianInterval would draw through a tree."""

    levy_area_approximation = "none"

    def __init__(self, dw: Tensor) -> None:
        self._rows = dw.unsqueeze(2).unbind()
        self.shape = self._rows[0].shape

    def __call__(self, start: Tensor, end: Tensor) -> Tensor:
        return self._rows[int(start)]
