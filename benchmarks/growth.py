"""How the time of each method grows with ten times the rows, features or labels: a fit, and scores of the same rows.

The data is generated, and an iterative method gets five rounds. A fit that takes too long is stopped.
"""

import multiprocessing
import warnings
from collections.abc import Sequence

from sklearn.exceptions import ConvergenceWarning

from benchmarks.harness import header, row, seconds
from benchmarks.scale import generated
from mlrun.methods.registry import REGISTRY

USUAL = 2000, 400, 40
LARGER = (20_000, 400, 40), (2000, 4000, 40), (2000, 400, 400)
TIME_LIMIT = 60  # in elapsed seconds


def fit_seconds(name: str, shape: tuple[int, int, int]) -> float:
    X, Y = generated(*shape)
    spec = REGISTRY[name]
    model = spec.load()()
    wanted = {"max_iter": 5, "n_unobserved": Y.shape[1] // 10, "random_state": 0}
    model.set_params(**{key: value for key, value in wanted.items() if key in model.get_params()} | spec.fixed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return seconds(lambda: model.fit(X, Y).decision_function(X), runs=1)


def growth(name: str, shape: tuple[int, int, int], usual: float) -> str:
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            return f"{pool.apply_async(fit_seconds, (name, shape)).get(TIME_LIMIT) / usual:.1f}×"
        except multiprocessing.TimeoutError:
            return f"over {TIME_LIMIT} s"


def main(names: Sequence[str] = tuple(REGISTRY)) -> None:
    header("Method", "Seconds at {:,} × {} × {}".format(*USUAL), "Rows", "Features", "Labels")
    for name in names:
        fit_seconds(name, USUAL)  # loads the compiled loops
        usual = fit_seconds(name, USUAL)
        row(name, f"{usual:.3f}", *(growth(name, shape, usual) for shape in LARGER))
