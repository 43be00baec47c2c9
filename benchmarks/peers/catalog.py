"""The cases, and the peers that run them.

To add a peer, write a module in implementations/ and list it in PEERS. For each of its families the module
has a function of that name, which takes the case's sizes and returns a Workload.
To add a family, write its check in models/ and list its cases in CASES.
"""

from collections.abc import Callable
from dataclasses import dataclass

from models import fgn, latent, mbm, na, rough_bergomi, score, sweep, whittle


@dataclass(frozen=True)
class Case:
    family: str
    sizes: tuple[int | str, ...]
    """Paths and steps, the length of one series, or the rest of a cell's name."""

    check: Callable[..., None]
    """Takes a Workload and then the sizes."""

    dtype: str = "float32"
    """The precision of memsde's benchmark."""

    in_sweep: bool = False
    """It is a case of the program memsde_sweep, not of memsde_benchmarks."""

    @property
    def name(self) -> str:
        return "/".join([self.family, *map(str, self.sizes)])


@dataclass(frozen=True)
class Peer:
    name: str
    module: str
    families: tuple[str, ...]
    packages: tuple[str, ...]

    is_isolated: bool = False
    """It runs with the packages of requirements-isolated.txt."""


CASES = (
    Case("na_gradient", (100, 1000), na.check_gradient),
    Case("na_gradient", (1024, 1000), na.check_gradient),
    Case("na_sample", (10_000, 1000), na.check_sample),
    Case("neural_scenarios", (10_000, 1000), na.check_sample),
    Case("fgn", (2048, 4096), fgn.check),
    Case("fgn", (1, 65_536), fgn.check),
    Case("latent_gradient", (1024, 400), latent.check),
    Case("score_conv_step", (64, 28), score.check_conv_step),
    Case("score_mlp_step", (256, 64), score.check_mlp_step),
    Case("score_mlp_step", (1024, 256), score.check_mlp_step),
    Case("score_mlp_sample", (100, 64), score.check_sample),
    Case("score_mlp_sample", (10_000, 64), score.check_sample),
    Case("mbm", (2048, 4096), mbm.check),
    Case("rough_bergomi", (65_536, 500), rough_bergomi.check),
    Case("whittle", (1000,), whittle.check, "float64"),
    Case("whittle", (1_000_000,), whittle.check, "float64"),
    *(
        Case(task, tuple(rest), sweep.check, rest[2], in_sweep=True)
        for task, *rest in sweep.read_cell_names()
    ),
)

_NA = ("na_gradient", "na_sample")
_FGN = ("fgn",)
_LATENT = ("latent_gradient",)
_SCORE = ("score_conv_step", "score_mlp_step", "score_mlp_sample")
_SCIPY_SWEEP = ("sample", "plan", "likelihood", "npy", "csv", "command")

PEERS = (
    Peer("jax-scan", "jax_scan", (*_NA, "neural_scenarios"), ("jax", "jaxlib")),
    Peer("diffrax", "diffrax_euler", _NA, ("diffrax", "jax", "jaxlib")),
    Peer("torchsde", "torchsde_euler", _NA, ("torch", "torchsde")),
    Peer("scipy-circulant", "scipy_circulant", _FGN, ("numpy", "scipy")),
    Peer("jax-circulant", "jax_circulant", _FGN, ("jax", "jaxlib")),
    Peer("stochastic-rs", "stochastic_rs_fgn", _FGN, ("stochastic-rs",)),
    Peer("jax-latent", "jax_latent", _LATENT, ("jax", "jaxlib")),
    Peer("torchsde-latent", "torchsde_latent", _LATENT, ("torch", "torchsde")),
    Peer("torch-score", "torch_score", _SCORE, ("torch",)),
    Peer("torch-score-compiled", "torch_score_compiled", _SCORE, ("torch",)),
    Peer("scipy-triangular", "scipy_triangular", ("mbm",), ("numpy", "scipy")),
    Peer("numpy-hybrid", "numpy_hybrid", ("rough_bergomi",), ("numpy", "threadpoolctl")),
    Peer("numpy-plain-hybrid", "numpy_plain_hybrid", ("rough_bergomi",), ("numpy", "scipy")),
    Peer("jax-hybrid", "jax_hybrid", ("rough_bergomi",), ("jax", "jaxlib")),
    Peer("jax-sweep", "jax_sweep", ("simulate", "gradient"), ("jax", "jaxlib")),
    Peer("scipy-sweep", "scipy_sweep", _SCIPY_SWEEP, ("numpy", "scipy")),
    Peer("whittlehurst", "whittlehurst_estimate", ("whittle",), ("numba", "whittlehurst"), is_isolated=True),
)
