"""The NA model in torchsde's Euler solver, differentiated through its steps."""

import torch
from torch import Tensor

from implementations import torchsde_steps
from machine import get_core_count
from models import na
from workload import Outputs, Workload


def na_sample(paths: int, steps: int) -> Workload:
    _set_thread_count(paths)
    layers = [torch.from_numpy(array) for array in na.make_parameters()]

    def run(seed: int) -> Tensor:
        with torch.inference_mode():
            return _simulate_levels(layers, torchsde_steps.draw_normals(seed, steps, paths))

    def inspect(seed: int) -> Outputs:
        return {
            "levels": run(seed)[1:].numpy(),
            "normals": torchsde_steps.draw_normals(seed, steps, paths).numpy(),
        }

    return Workload(run, inspect)


def na_gradient(paths: int, steps: int) -> Workload:
    _set_thread_count(paths)
    layers = [torch.from_numpy(array).requires_grad_() for array in na.make_parameters()]
    observed = torch.from_numpy(na.make_observations(steps))

    def run(seed: int) -> tuple[Tensor, tuple[Tensor, ...]]:
        increments = _simulate_levels(layers, torchsde_steps.draw_normals(seed, steps, paths)).diff(dim=0)
        mean, variance = increments.mean(dim=1), increments.var(dim=1, correction=0)
        loss = torch.mean(0.5 * torch.log(2 * torch.pi * variance) + (observed - mean) ** 2 / (2 * variance))
        return loss, torch.autograd.grad(loss, layers)

    def inspect(seed: int) -> Outputs:
        loss, gradient = run(seed)
        return {
            "loss": loss.detach().numpy(),
            "gradient": na.flatten([array.numpy() for array in gradient]),
            "normals": torchsde_steps.draw_normals(seed, steps, paths).numpy(),
        }

    return Workload(run, inspect)


def _evaluate_networks(layers: list[Tensor], x: Tensor) -> Tensor:
    w0, b0, w1, b1, w2, b2 = layers
    hidden = torch.baddbmm(b1, w1, torch.addcmul(b0, w0, x).tanh_()).tanh_()
    return torch.baddbmm(b2, w2, hidden).squeeze(1)


class _NaSde:
    noise_type = "scalar"
    sde_type = "ito"

    def __init__(self, layers: list[Tensor], steps: int) -> None:
        self._dt = 1 / steps
        self._fields = [array[na.FIELDS] for array in layers]
        l1, l2 = _evaluate_networks([array[na.KERNEL] for array in layers], torch.arange(steps) / steps)
        # Indexing a tensor instead would give every step a gradient as long as the grid.
        self._kernel = list(zip((l1 * self._dt).unbind(), l2.unbind(), strict=True))

    def f_and_g_prod(self, t: Tensor, y: Tensor, dw: Tensor) -> tuple[Tensor, Tensor]:
        (x, memory), (l1_dt, l2), dw = y.unbind(1), self._kernel[int(t)], dw.squeeze(1)
        drift, diffusion = _evaluate_networks(self._fields, x.contiguous()).unbind()
        dx = torch.add(diffusion * torch.addcmul(dw, l1_dt, memory, value=-1), drift, alpha=self._dt)
        # The solver only adds the two terms up, so one of them can carry the whole step.
        return torch.zeros_like(y), torch.stack([dx, l2 * dw], dim=1)


def _set_thread_count(paths: int) -> None:
    # With fewer paths than this each, threads cost more in waiting than they save.
    torch.set_num_threads(max(1, min(get_core_count(), paths // 512)))


def _simulate_levels(layers: list[Tensor], normals: Tensor) -> Tensor:
    steps, paths = normals.shape
    dw = normals.mul_(steps**-0.5)
    return torchsde_steps.solve(_NaSde(layers, steps), torch.zeros(paths, 2), dw)[:, :, 0]
