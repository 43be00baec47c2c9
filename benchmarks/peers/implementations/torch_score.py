"""memsde's score networks in PyTorch: channels last, fused Adam, and batched updates of the average."""

import itertools
import math
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn
from torch.nn import functional

from models import score
from workload import Outputs, Workload

Compiler: TypeAlias = Callable[[Any], Any]


def _eager(function: Any) -> Any:
    return function


def _make_perceptron(sizes: tuple[int, ...]) -> nn.Sequential:
    layers = [part for pair in itertools.pairwise(sizes) for part in (nn.Linear(*pair), nn.Tanh())]
    return nn.Sequential(*layers[:-1])


def _compute_features(signal: Tensor, noise: Tensor) -> Tensor:
    log = noise.log()
    return torch.stack([0.5 * log + 1, 2 * signal - 1, (1.5 * log).sin(), (1.5 * log).cos()], dim=-1)


class _Mlp(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = _make_perceptron(score.get_mlp_sizes(width))

    def forward(self, features: Tensor, y: Tensor) -> Tensor:
        velocity: Tensor = self.layers(torch.cat([features.expand(len(y), -1), y], dim=1))
        return velocity


class _UNet(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        first, second, third = score.WIDTHS
        self.channels = [width for width in (first, second, third, third, second, first) for _ in range(2)]
        self.stem = nn.Conv2d(1, first, 3, padding=1, bias=False)
        self.convolutions = nn.ModuleList(nn.Conv2d(c, c, 3, padding=1, bias=False) for c in self.channels)
        self.convolutions.append(nn.Conv2d(first, 1, 3, padding=1, bias=False))
        self.channels.append(first)
        pairs = list(itertools.pairwise(score.WIDTHS))
        self.downs = nn.ModuleList(nn.Conv2d(a, b, 2, stride=2, bias=False) for a, b in pairs)
        self.ups = nn.ModuleList(nn.ConvTranspose2d(b, a, 2, stride=2, bias=False) for a, b in pairs)
        self.modulator = _make_perceptron((score.FEATURES, 2 * first, 2 * sum(self.channels)))

    def forward(self, features: Tensor, y: Tensor) -> Tensor:
        parts = self.modulator(features)[:, :, None, None].split(
            [c for c in self.channels for _ in range(2)], 1
        )

        def layer(i: int, x: Tensor) -> Tensor:
            x = functional.rms_norm(x.permute(0, 2, 3, 1), [x.shape[1]], eps=1.0).permute(0, 3, 1, 2)
            out: Tensor = self.convolutions[i](
                functional.silu(torch.addcmul(parts[2 * i + 1], x, 1 + parts[2 * i]))
            )
            return out

        def block(i: int, x: Tensor) -> Tensor:
            return x + layer(2 * i + 1, layer(2 * i, x))

        full = block(0, self.stem(y).contiguous(memory_format=torch.channels_last))
        half = block(1, self.downs[0](full))
        side = half.shape[2] // 2
        quarter = block(3, block(2, functional.pad(self.downs[1](half), (0, side % 2, 0, side % 2))))
        half = block(4, half + self.ups[1](quarter[:, :, :side, :side]))
        return layer(12, block(5, full + self.ups[0](half)))


def _make_training_workload(
    network: nn.Module, data: Tensor, encode: Callable[[Tensor], Tensor], batch: int, compiler: Compiler
) -> Workload:
    weights = list(network.parameters())
    average = [weight.detach().clone() for weight in weights]
    optimiser = torch.optim.Adam(weights, lr=1e-3, fused=True)

    @compiler
    def compute_loss(rows: Tensor, times: Tensor, normals: Tensor) -> Tensor:
        decay = score.MIN_NOISE**2 - 2 * math.log(score.FINAL_SIGNAL) * times * (0.01 + times) / 1.01
        signal, noise = (-0.5 * decay).exp(), (-(-decay).expm1()).sqrt()
        a, b = (level.reshape(-1, *[1] * (rows.dim() - 1)) for level in (signal, noise))
        return functional.mse_loss(
            network(_compute_features(signal, noise), a * rows + b * normals), a * normals - b * rows
        )

    def run(_seed: int) -> Tensor:
        rows = encode(data[torch.randint(len(data), (batch,))])
        loss: Tensor = compute_loss(
            rows, (torch.arange(batch) + torch.rand(batch)) / batch, torch.randn_like(rows)
        )
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(weights, 1.0, foreach=True)
        optimiser.step()
        with torch.no_grad():
            torch._foreach_lerp_(average, list[Tensor](weights), 0.001)
        return loss.detach()

    def inspect(seed: int) -> Outputs:
        return {
            "loss": run(seed).numpy(),
            "parameters": torch.cat([part.flatten() for part in average]).numpy(),
        }

    return Workload(run, inspect)


def score_mlp_step(batch: int, width: int, compiler: Compiler = _eager) -> Workload:
    return _make_training_workload(
        _Mlp(width), torch.from_numpy(score.make_points()), lambda rows: rows, batch, compiler
    )


def score_conv_step(batch: int, side: int, compiler: Compiler = _eager) -> Workload:
    def logits(rows: Tensor) -> Tensor:
        return torch.logit((rows + torch.rand(rows.shape)) / 256, eps=1e-6)

    data = torch.from_numpy(score.make_pixels(side))
    scale, centre = torch.std_mean(logits(data))
    network = _UNet().to(memory_format=torch.channels_last)
    return _make_training_workload(
        network, data, lambda rows: (logits(rows) - centre) / scale, batch, compiler
    )


def score_mlp_sample(count: int, steps: int, compiler: Compiler = _eager) -> Workload:
    network = _Mlp(64).requires_grad_(False)
    flow_times, signal, noise = torch.tensor([score.get_schedule_point(steps, k) for k in range(steps + 1)]).T
    features, step_sizes = _compute_features(signal, noise), 2 * (flow_times[:-1] - flow_times[1:])
    midpoint_signals = torch.tensor([score.get_schedule_point(steps, k - 0.5)[1] for k in range(steps + 2)])
    signal_ratios = midpoint_signals[1:] / midpoint_signals[:-1]
    rows = torch.stack(
        [
            signal_ratios[1:],
            (1 - signal_ratios[1:] ** 2).sqrt(),
            step_sizes * noise[1:],
            step_sizes * noise[:-1],
        ],
        dim=1,
    )

    @compiler
    def step_heun(y: Tensor, normals: Tensor, row: Tensor, start: Tensor, end: Tensor) -> Tensor:
        y = row[0] * y + row[1] * normals
        first = row[2] * network(start, y)
        next_y: Tensor = y + 0.5 * (first + row[3] * network(end, y + first))
        return next_y

    def run(seed: int) -> Tensor:
        normals = torch.randn(steps + 2, count, 2, generator=torch.Generator().manual_seed(seed))
        y = normals[-1]
        for k in range(steps, 0, -1):
            y = step_heun(y, normals[k], rows[k - 1], features[k], features[k - 1])
        return signal_ratios[0] * y + (1 - signal_ratios[0] ** 2).sqrt() * normals[0]

    return Workload(run, lambda seed: {"increments": run(seed).numpy()})
