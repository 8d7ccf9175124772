"""Logistic beside a `LogisticRegression` per label, on a fold of stackex-cs.

The error is the largest in a test probability, against the optimum that scikit-learn finds at a tolerance of 1e-10.
"""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from benchmarks.harness import header, measured, paper_fold, row, seconds
from mlrun.arrays import Array, Matrix
from mlrun.methods.logistic import Logistic

SOLVERS = "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
EVERY = 20  # the solvers are compared on every twentieth label, and the fastest then fits all


def one_by_one(X: Matrix, Y: Array, X_test: Matrix, **params: object) -> Array:
    model = LogisticRegression(C=Logistic().C, random_state=0, **params)
    return np.column_stack([model.fit(X, y).predict_proba(X_test)[:, 1] for y in Y.T])


def main() -> None:
    fold, labels = paper_fold("stackex-cs")
    X, Y, X_test = fold.X_train, labels.Y_train[:, labels.Y_train.any(axis=0)], fold.X_test
    some = partial(one_by_one, X, Y[:, ::EVERY], X_test)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the slow solvers give up
        fastest = min(SOLVERS, key=lambda solver: seconds(partial(some, solver=solver), runs=1))
    optimum = some(solver="newton-cg", tol=1e-10)
    ours = measured(lambda: Logistic().fit(X, Y).predict_proba(X_test))
    peer = seconds(partial(one_by_one, X, Y, X_test, solver=fastest), runs=1)
    header("Solver", "Seconds", "Ratio", "Error")
    row("Logistic", f"{ours.seconds:.2f}", "", f"{abs(ours.result[:, ::EVERY] - optimum).max():.0e}")
    error = abs(some(solver=fastest) - optimum).max()
    row(f"scikit-learn's fastest, `{fastest}`", f"{peer:.2f}", f"{peer / ours.seconds:.1f}×", f"{error:.0e}")
