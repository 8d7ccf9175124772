"""An MCUL round beside the arithmetic as printed, and its growth with rows."""

import numpy as np
from sklearn.preprocessing import normalize

from benchmarks.harness import (
    comparison,
    comparison_header,
    header,
    measured,
    paper_fold,
    row,
    seconds,
    traced,
)
from mlrun.arrays import Array, Matrix
from mlrun.data import make_synthetic
from mlrun.methods.mcul.estimator import MCUL
from mlrun.methods.mcul.solver import Solver
from mlrun.methods.numerics.features import Features
from mlrun.methods.numerics.kernel import similarity


def started(X: Matrix, Y: Array, hidden: int) -> Solver:
    """A solver two rounds in, when H is no longer mostly zeros. None of its blocks rests."""
    solver = MCUL(n_unobserved=hidden, tol=0, random_state=0)._start(Features(X), Y)
    for _ in range(2):
        solver.round()
    return solver


def whole_round(solver: Solver) -> float:
    solver.round()
    return solver.pace.objective[-1]


def against_printed() -> None:
    fold, labels = paper_fold("stackex-cs")
    solver = started(fold.X_train, labels.Y_train, labels.hidden.size)
    S = similarity(Features(fold.X_train), labels.Y_train, "exact", np.dtype(np.float64), 0).S
    ours = measured(lambda: whole_round(solver), runs=8)
    H = np.hstack([block.H for block in solver.columns], dtype=np.float64)

    def printed() -> float:
        (H @ H.T - S) @ H
        return np.linalg.norm(S - H @ H.T) ** 2

    peer = measured(printed, runs=2)
    HSH = sum(block.HSH for block in solver.columns)
    term = solver.kernel.squared_norm - 2 * HSH + (solver.regression.HH**2).sum()
    comparison_header()
    comparison("A whole MCUL round; the n×n terms as printed", ours, peer, abs(term / peer.result - 1))


def growth() -> None:
    header("Generated rows (635 features, 274 labels)", "Seconds a round", "Ratio", "Peak of a fit")
    first = None
    for rows in (10_000, 100_000):
        data = make_synthetic(rows, 635, 274)
        X, Y = normalize(data.X), data.Y[:, :246] > 0
        solver = started(X, Y, 28)
        time = seconds(lambda solver=solver: whole_round(solver), runs=300_000 // rows // 2 + 1)
        first = first or time
        fit = traced(lambda X=X, Y=Y: MCUL(n_unobserved=28, max_iter=2).fit(X, Y))
        row(f"{rows:,}", f"{time:.2f}", f"{time / first:.1f}×", f"{fit.megabytes:.0f} MB")


def main() -> None:
    against_printed()
    growth()
