"""The built-in methods by the names that configs use, with their default grids."""

from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, TypeAlias

Point: TypeAlias = dict[str, Any]
Grid: TypeAlias = dict[str, list[Any]]


@dataclass(frozen=True)
class Spec:
    """What an experiment knows of a method beyond its class."""

    module: str
    class_name: str
    summary: str = ""
    citation: str = ""
    grid: Grid = field(default_factory=dict)
    """`auto` takes the axes in this order, so the one that matters most comes first."""
    fixed: Point = field(default_factory=dict)
    iterative: bool = False
    """Under `auto` an iterative method has a budget of fits, and the others search their whole grid."""
    control: bool = False
    needs_hidden: bool = False

    @property
    def start(self) -> Point:
        """Where a search on large data starts, if not at the defaults."""
        return STARTS.get(self.class_name, {}) if self.module.startswith("mlrun.methods") else {}

    @property
    def target(self) -> str:
        return f"{self.module}:{self.class_name}"

    def load(self) -> type:
        return getattr(import_module(self.module), self.class_name)


def _decades(low: int, high: int) -> list[float]:
    return [float(f"1e{power}") for power in range(low, high + 1)]


def _powers_of_two(low: int, high: int) -> list[float]:
    return [2.0**power for power in range(low, high + 1)]


ALPHAS = [0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0, 100.0, 300.0, 1000.0, 3000.0, 10000.0]
MCUL_GRID = {
    "lambda1": _decades(0, 3),
    "lambda4": [0.01, 0.03, 0.1, 0.3, 1.0, 10.0],
    "lambda3": [0.04, 0.2, 1.0, 5.0, 25.0, 125.0],
    "lambda2": _decades(0, 2),
    "lambda0": _decades(-1, 1),
}
LSML_GRID: Grid = {
    "rho": [0.125, 0.25, 0.5, 1.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0, 128.0, 256.0],
    **{f"lambda{i}": _decades(-5, 3) for i in (2, 4, 1, 3)},
}
GLOCAL_GRID: Grid = {
    "lambda5": [*_decades(-5, -2), 0.125, 0.3, 1.0, 10.0],
    "k": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1.0],  # shares of the labels
    **{f"lambda{i}": [*_decades(-5, -2), 0.125, 1.0, 10.0] for i in (4, 3)},
    **{f"lambda{i}": _decades(-5, 1) for i in (2, 1)},
    "n_groups": [3, 5, 10, 15, 20],
}
PML_CC_GRID: Grid = {"alpha": ALPHAS, "discard": [0.0, 0.25, 0.5, 1.0]}
NLR_GRID: Grid = {
    "gamma": ALPHAS[2:-2],
    "lambda0": [1.0, 1.3, 1.7, 2.1, 2.5, 3.0],
    "fit_intercept": [True, False],
}
LOGISTIC_GRID: Grid = {"C": ALPHAS[2:], "negative_weight": ALPHAS[:5]}
DLCL_GRID: Grid = {
    "lambda4": [0.01, 0.03, 0.1, 0.3, 1.0, 10.0],
    "lambda3": _powers_of_two(-2, 4),
    "alpha": [0.4, 0.5, 0.6],
    "fit_intercept": [True, False],
    "lambda2": _decades(2, 6),
    "lambda1": _decades(2, 6),
}
LLSF_GRID: Grid = {
    "gamma": [0.1, 1.0, 10.0],
    "beta": _powers_of_two(-10, 10),
    "alpha": _powers_of_two(-10, 10),
    "fit_intercept": [True, False],
}
SCHIRN_GRID: Grid = {
    "lambda0": [0.1, 1.0, 3.0, 10.0, 30.0, 100.0, 250.0, 1000.0],
    "alpha": [tenths / 10 for tenths in range(1, 21)],
    "fit_intercept": [True, False],
    "beta": [hundredths / 100 for hundredths in range(1, 11)],
}
PML_MA_GRID: Grid = {
    "gamma": _decades(-2, 2),
    "lambda0": [1.0, 10.0],
    "beta": _decades(-4, -1),
    "alpha": _decades(-4, -1),
}
PARTICLE_GRID: Grid = {"tau": [0.3, 0.5, 0.7, 0.9], "C": [0.3, 1.0, 3.0]}

# The best points, on average, on datasets that the method's study does not use: see benchmarks/starts.py.
STARTS: dict[str, Point] = {
    "MCUL": {"lambda4": 0.1},  # about as precise as the default, and it discovers more
    "DLCL": {"lambda4": 0.3, "lambda3": 1.0},
    "LLSF": {"gamma": 10.0},
    "MLkNN": {"k": 50},
    "NLR": {"gamma": 3.0},
    "Schirn": {"lambda0": 3.0},
    "PARTICLE": {"tau": 0.5},
    "PMLMA": {"alpha": 1e-3, "beta": 1e-3},
    **{name: {"alpha": 3.0} for name in ("BR", "ECC", "PMLCC")},
    **{name: {"rho": 4.0} for name in ("LSML", "LSMLU")},
    **{name: {"lambda5": 1.0} for name in ("Glocal", "GlocalU")},
}

MCUL_PAPER = "Huang, Xu, Qian, Wang and Yamanishi, 2021"
LSML_PAPER = "Huang et al., 2019"
GLOCAL_PAPER = "Zhu, Kwok and Zhou, 2018"
PARTICLE_PAPER = "Fang and Zhang, 2019"
OURS = "this project"

# fmt: off
REGISTRY = {
    "mcul": Spec("mlrun.methods.mcul", "MCUL", "Learns missing and completely unobserved labels", MCUL_PAPER,
                 MCUL_GRID, iterative=True),
    "mcul-o": Spec("mlrun.methods.mcul", "MCUL", "MCUL on the observed labels alone", MCUL_PAPER,
                   MCUL_GRID, {"n_unobserved": 0}, iterative=True),
    "pml-cc": Spec("mlrun.methods.pml_cc", "PMLCC", "Cleans candidates by constraint clustering (a reconstruction)",
                   "Kamali Siahroudi and Kudenko, 2023", PML_CC_GRID),
    "br": Spec("mlrun.methods.br", "BR", "A ridge regression per label", "Boutell et al., 2004",
               {"alpha": ALPHAS}),
    "ecc": Spec("mlrun.methods.ecc", "ECC", "An ensemble of ridge chains", "Read et al., 2009",
                {"alpha": ALPHAS}),
    "mlknn": Spec("mlrun.methods.mlknn", "MLkNN", "Bayes' rule on neighbours' label counts",
                  "Zhang and Zhou, 2007", {"k": [*range(7, 18), 25, 35, 50, 70, 100, 150]}),
    "lsml": Spec("mlrun.methods.lsml", "LSML", "Label-specific features with missing labels", LSML_PAPER,
                 LSML_GRID, iterative=True),
    "lsml-u": Spec("mlrun.methods.lsml_u", "LSMLU", "LSML after clustering for unobserved labels", MCUL_PAPER,
                   LSML_GRID, iterative=True),
    "glocal": Spec("mlrun.methods.glocal", "Glocal", "Low rank, with global and local label correlation",
                   GLOCAL_PAPER, GLOCAL_GRID, iterative=True),
    "glocal-u": Spec("mlrun.methods.glocal_u", "GlocalU", "Glocal after clustering for unobserved labels",
                     MCUL_PAPER, GLOCAL_GRID, iterative=True),
    "pml-ni": Spec("mlrun.methods.pml_ni", "PMLNI", "Separates a low-rank classifier from sparse label noise",
                   "Xie and Huang, 2022", {"lambda0": ALPHAS[3:-3]}, iterative=True),
    "stack": Spec("mlrun.methods.stack", "Stack", "Weighs several cheap views by one network shared by all labels",
                  OURS),
    "nlr": Spec("mlrun.methods.nlr", "NLR", "Removes the candidates that a pair of classifiers judges false",
                "Yang, Jia, Liu, Dong and Hou, 2024", NLR_GRID, iterative=True),
    "logistic": Spec("mlrun.methods.logistic", "Logistic", "A logistic regression per label", "Cox, 1958",
                     LOGISTIC_GRID, iterative=True),
    "llsf": Spec("mlrun.methods.llsf", "LLSF", "Label-specific features", "Huang, Li, Huang and Wu, 2015",
                 LLSF_GRID, iterative=True),
    "dlcl": Spec("mlrun.methods.dlcl", "DLCL", "Discovers labels by factorising the features",
                 "Huang, Xu, Wang, Feng and Yamanishi, 2020", DLCL_GRID, iterative=True),
    "schirn": Spec("mlrun.methods.schirn", "Schirn", "Removes few candidates, and keeps the scores' rank high",
                   "Si, Cui, Yang, Yang and Shen, 2026", SCHIRN_GRID, iterative=True),
    "pml-ma": Spec("mlrun.methods.pml_ma", "PMLMA", "Aligns cleaned candidates with kernel features",
                   "Chen et al., 2026", PML_MA_GRID, iterative=True),
    "particle-vls": Spec("mlrun.methods.particle", "PARTICLE", "Pairwise SVMs on credible labels, and a virtual label",
                         PARTICLE_PAPER, PARTICLE_GRID, {"rule": "vls"}, iterative=True),
    "particle-map": Spec("mlrun.methods.particle", "PARTICLE", "Pairwise SVMs on credible labels, then Bayes' rule",
                         PARTICLE_PAPER, PARTICLE_GRID, {"rule": "map"}, iterative=True),
    "discover": Spec("mlrun.methods.discover", "Discover", "Finds labels that the data lacks", OURS),
    "chance": Spec("mlrun.methods.controls", "Chance", "Control: random projections as discovered labels", OURS,
                   control=True, needs_hidden=True),
    "supervised": Spec("mlrun.methods.br", "BR", "Control: ridge trained on the true hidden labels", MCUL_PAPER,
                       {"alpha": ALPHAS}, control=True, needs_hidden=True),
}
# fmt: on
