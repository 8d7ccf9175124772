"""The papers' methods beside their formulas as printed. Times are processor seconds on one thread."""

from collections.abc import Callable

import numpy as np

from benchmarks.harness import PAPER, comparison, comparison_header, measured, paper_fold
from mlrun.arrays import Array, Matrix, dense
from mlrun.methods import DLCL, LLSF, LSML, PARTICLE, PMLMA, PMLNI, Schirn
from mlrun.methods.numerics.algebra import prime_blas
from mlrun.methods.numerics.features import Features
from mlrun.methods.pml_cc import Group, centres, distance_gap, memberships
from mlrun.protocol.settings import Condition
from tests.methods import printed_baselines
from tests.methods import printed_partial as printed

THREE_FALSE = Condition(false_labels=3)


def training_part(name: str, condition: Condition) -> tuple[Matrix, Array]:
    fold, labels = paper_fold(name, condition=condition)
    return fold.X_train, labels.Y_train


def compare(title: str, ours: Callable[[], Array], as_printed: Callable[[], Array]) -> None:
    fast, slow = measured(ours), measured(as_printed, runs=1)
    comparison(title, fast, slow, abs(fast.result - slow.result).max())


def lsml() -> None:
    X, Y = training_part("stackex-cs", PAPER)
    compare("LSML, stackex-cs", lambda: LSML().fit(X, Y).coef_.T, lambda: printed.lsml(dense(X), Y)[0][:-1])


def pml_ni(title: str, X: Matrix, Y: Array) -> None:
    compare(f"PML-NI, {title}", lambda: PMLNI().fit(X, Y).coef_.T, lambda: printed.pml_ni(dense(X), Y)[0][:-1])


def pml_cc_step() -> None:
    X, Y = training_part("medical", THREE_FALSE)
    U, weight = 0.1 + 0.8 * Y, np.full(Y.shape[1], 1 / len(Y))
    positive = Y & (np.arange(len(Y)) % 2 == 0)[:, None]

    def ours() -> Array:
        features, groups = Features(X), (Group(~Y, weight), Group(positive, weight))
        return memberships(distance_gap(features, *centres(features, U)), U, groups, 1, 1, 1)

    def as_printed() -> Array:
        # Eq. 14's sums as products with n x n masks of pairs: a loop over the pairs would only time Python.
        rows, result = dense(X), np.empty_like(U)
        for label, (u1, first, second) in enumerate(zip(U.T, ~Y.T, positive.T, strict=True)):
            u = np.column_stack([1 - u1, u1])
            D = ((rows[:, None] - u.T @ rows / u.sum(axis=0)[:, None]) ** 2).sum(axis=2)
            same = (np.outer(first, first) | np.outer(second, second)) & ~np.eye(len(u), dtype=bool)
            other = np.outer(first, second) | np.outer(second, first)
            odds = np.exp(-D - weight[label] * (same @ u[:, ::-1] + other @ u))
            result[:, label] = odds[:, 1] / odds.sum(axis=1)
        return result

    compare("One PML-CC step, medical", ours, as_printed)


def llsf(name: str) -> None:
    X, Y = training_part(name, Condition())
    model = LLSF(fit_intercept=False)
    compare(f"LLSF, {name}", lambda: model.fit(X, Y).coef_.T, lambda: printed_baselines.llsf(dense(X), Y)[0])


def dlcl(name: str) -> None:
    X, Y = training_part(name, Condition(unobserved=0.1))
    r = Y.shape[1] // 9
    model = DLCL(n_unobserved=r, fit_intercept=False, random_state=0)
    compare(f"DLCL, {name}", lambda: model.fit(X, Y).coef_.T, lambda: printed_baselines.dlcl(dense(X), Y, r, 0)[0])


def schirn(name: str) -> None:
    X, Y = training_part(name, THREE_FALSE)
    model = Schirn(fit_intercept=False)
    compare(f"Schirn, {name}", lambda: model.fit(X, Y).coef_.T, lambda: printed_baselines.schirn(dense(X), Y)[0])


def pml_ma(name: str) -> None:
    X, Y = training_part(name, THREE_FALSE)
    model = PMLMA(anchors="first")

    def as_printed() -> Array:
        return printed_baselines.pml_ma(dense(X), Y, dense(X[:100]), len(model.dual_coef_.T))[0]

    compare(f"PML-MA, {name}", lambda: model.fit(X, Y).decision_function(X[:100]), as_printed)


def particle(name: str, rule: str) -> None:
    fold, labels = paper_fold(name, condition=THREE_FALSE)
    compare(
        f"PARTICLE-{rule.upper()}, {name}",
        lambda: PARTICLE(rule=rule).fit(fold.X_train, labels.Y_train).decision_function(fold.X_test),
        lambda: printed_baselines.particle(dense(fold.X_train), labels.Y_train, dense(fold.X_test), rule)[0],
    )


def main() -> None:
    prime_blas()
    comparison_header()
    lsml()
    pml_ni("medical", *training_part("medical", THREE_FALSE))
    X, Y = training_part("YeastMF", Condition())
    pml_ni("YeastMF, first 3,000 features", X[:, :3000], Y)  # as printed, all 6,139 take many minutes
    pml_cc_step()
    for name in ("yeast", "medical"):  # small and dense, and then wide and sparse
        llsf(name)
        schirn(name)
        pml_ma(name)
        particle(name, "vls")
        particle(name, "map")
    llsf("stackex-chemistry")
    dlcl("stackex-chemistry")
