"""The latent SDE in torchsde's Euler solver, differentiated through its steps.

The state is X, the last three residuals of the noise, and the sum of u^2 for the KL divergence.
"""

import torch
from torch import Tensor

from implementations import torchsde_steps
from implementations.framework import Framework
from implementations.latent_objective import Objective, Parameters, Tables
from models import latent
from workload import Outputs, Workload

_TORCH = Framework(torch, torch.lgamma, torch.detach, lambda array: torch.tensor(array, dtype=torch.float32))


def latent_gradient(paths: int, steps: int) -> Workload:
    # The operations are too small for threads to save anything.
    torch.set_num_threads(1)
    p = {
        name: torch.from_numpy(array).requires_grad_()
        for name, array in latent.make_parameters(steps).items()
    }
    objective, rows = Objective(_TORCH, steps), latent.get_normal_row_count(steps)

    def run(seed: int) -> tuple[Tensor, tuple[Tensor, ...]]:
        tables = objective.compute_tables(p)
        x, inducing_term, noise = objective.transform_normals(
            p, tables, torchsde_steps.draw_normals(seed, rows, paths)
        )
        start = torch.cat([x[None], torch.zeros(4, paths)]).T
        sde = _LatentSde(p, tables, inducing_term, objective.dt)
        states = torchsde_steps.solve(sde, start, noise, latent.OBSERVED_EVERY)
        loss = objective.compute_path_loss(
            p, states[1:, :, 0], states[-1, :, -1]
        ) + objective.compute_shared_loss(p)
        return loss, torch.autograd.grad(loss, list(p.values()))

    def inspect(seed: int) -> Outputs:
        loss, gradient = run(seed)
        return {name: array.numpy() for name, array in zip(p, gradient, strict=True)} | {
            "loss": loss.detach().numpy(),
            "normals": torchsde_steps.draw_normals(seed, rows, paths).numpy(),
        }

    return Workload(run, inspect)


class _LatentSde:
    noise_type = "scalar"
    sde_type = "ito"

    def __init__(self, p: Parameters, tables: Tables, inducing_term: Tensor, dt: float) -> None:
        self._p, self._x_weight = p, p["u_w0"][:, 2:]
        # The step is one matrix product of these nine inputs. The last includes the constant drift.
        x, r0, r1, r2, _, u, control_cost, noise, inducing_input = torch.eye(9)
        residual = tables.recent @ torch.stack([r0, r1, r2]) + tables.gain[:, None] * u + noise
        dx = latent.DIFFUSION * (residual - r0) + inducing_input - dt * x
        rows = [dx, residual - r0, r0 - r1, r1 - r2, control_cost]
        maps = torch.stack([row.expand(len(inducing_term), -1) for row in rows], dim=1)
        # Indexing a tensor instead would give every step a gradient as long as the grid.
        self._steps = list(
            zip(tables.bias.unbind(), maps.unbind(), (inducing_term + dt)[:, None].unbind(), strict=True)
        )
        self._zero_drift = torch.zeros(len(rows), inducing_term.shape[1]).T

    def f_and_g_prod(self, t: Tensor, y: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
        p, state, (bias, linear_map, inducing_term) = self._p, y.T, self._steps[int(t)]
        hidden = torch.addcmul(bias, self._x_weight, state[0]).tanh_()
        u = torch.addmm(p["u_b2"], p["u_w2"], torch.addmm(p["u_b1"], p["u_w1"], hidden).tanh_())
        # The solver only adds the two terms up, so one of them can carry the whole step.
        return self._zero_drift, (linear_map @ torch.cat([state, u, u * u, noise.T, inducing_term])).T
