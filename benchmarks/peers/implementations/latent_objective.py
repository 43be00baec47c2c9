"""Everything about the latent SDE but the loop over steps, which the peers supply."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from implementations.framework import Framework, Tensor
from implementations.sparse_gp_plan import Planner
from models import latent

Parameters: TypeAlias = dict[str, Tensor]


class Tables(NamedTuple):
    """What all paths share, one row per step."""

    bias: Tensor
    """The bias of u's first layer, including the contribution of the time inputs."""

    recent: Tensor

    gain: Tensor
    """The coefficient of u in the residual."""

    noise_scale: Tensor
    """The coefficient of the step's normal in the residual."""

    inducing_term: Tensor
    """The coefficients of the inducing variables v in the increment of X."""


class Objective:
    def __init__(self, framework: Framework, steps: int) -> None:
        self.dt = latent.HORIZON / steps
        self._xp, self._steps = framework.xp, steps
        self._planner = Planner(framework, steps, self.dt)
        t = latent.make_times(steps)
        self._time_features = framework.constant(np.stack([np.sin(t), np.cos(t), t]))
        self._observed = framework.constant(latent.make_observations(steps)[:, None])

    def compute_tables(self, p: Parameters) -> Tables:
        xp = self._xp
        logit = p["h_w1"] @ xp.tanh(p["h_w0"] @ self._time_features[:, 1:] + p["h_b0"]) + p["h_b1"]
        loadings, recent, scale = self._planner(1 / (1 + xp.exp(-logit[0])))
        return Tables(
            bias=(p["u_w0"][:, :2] @ self._time_features[:2, :-1] + p["u_b0"]).T[:, :, None],
            recent=recent,
            gain=scale * math.sqrt(self.dt),
            noise_scale=scale * xp.exp(p["rho"]),
            inducing_term=latent.DIFFUSION * xp.concatenate([loadings[:1], loadings[1:] - loadings[:-1]]),
        )

    def transform_normals(
        self, p: Parameters, tables: Tables, normals: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Returns X(0), and for each step the term of v in dX and the term of the normal in the residual."""
        xp, steps = self._xp, self._steps
        lower = xp.tril(p["l"], -1) + xp.diag(xp.exp(xp.diag(p["l"])))
        v = p["m"][:, None] + lower @ normals[steps:-1]
        start = p["m0"] + xp.exp(p["r0"]) * normals[-1]
        return start, tables.inducing_term @ v, tables.noise_scale[:, None] * normals[:steps]

    def compute_path_loss(self, p: Parameters, observed_states: Tensor, control_cost: Tensor) -> Tensor:
        """The terms that are averaged over paths, from X (observation, path) and each path's sum of u^2."""
        error_term = ((observed_states - self._observed) ** 2).mean() * self._xp.exp(-2 * p["log_scale"])
        return 0.5 * (error_term + control_cost.mean() * self.dt / len(self._observed))

    def compute_shared_loss(self, p: Parameters) -> Tensor:
        xp = self._xp
        log_scales = xp.concatenate([p["rho"], xp.diag(p["l"]), p["r0"][None]])
        squares = (p["m"] ** 2).sum() + (xp.tril(p["l"], -1) ** 2).sum() + p["m0"] ** 2
        kl = 0.5 * squares + (0.5 * xp.expm1(2 * log_scales) - log_scales).sum()
        return kl / len(self._observed) + p["log_scale"] + 0.5 * math.log(2 * math.pi)
