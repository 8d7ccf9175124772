"""Sections 5.3.3 and 5.3.4 of the MCUL paper: its parameters, and its convergence."""

import numpy as np
import pandas as pd

from benchmarks.findings.reading import CONVENTIONS, FIRST_RATE, Rows, bold, figure, means, percent, published, scored
from mlrun.report.results import Case
from mlrun.report.tables import spelt

HIDDEN = 28  # labels of stackex-cs


def _swept(parameter: str, metric: str, convention: str = "standard", method: str = "mcul") -> pd.Series:
    run = published("paper/sweep")
    values = means(scored(run, metric, convention)).iloc[0]
    points = [entry for entry in run.methods if entry.sweep and entry.sweep["parameter"] == parameter]
    return pd.Series(
        {each.sweep["value"]: values.get(each.label) for each in points if each.sweep["method"] == method}, dtype=float
    )


def parameters() -> Rows:
    yield "Parameter", "Values", "Average precision", "One-error", "Best under `standard`"
    for index, subscript in enumerate("₀₁₂₃₄"):
        precision, plain = (_swept(f"lambda{index}", "average_precision", convention) for convention in CONVENTIONS)
        error = _swept(f"lambda{index}", "one_error", "huang")
        cells = (
            ", ".join(bold(figure(value), value == best) for value in values)
            for values, best in ((precision, precision.max()), (error, error.min()))
        )
        yield f"λ{subscript}", ", ".join(map(spelt, precision.index)), *cells, spelt(plain.idxmax())


def number_sought() -> Rows:
    def swept(*what: str) -> pd.Series:
        return _swept("n_unobserved", *what)

    counts = swept("one_error").index
    yield "r", *counts
    for convention in CONVENTIONS:
        yield f"One-error, `{convention}`", *(figure(value, ".4f") for value in swept("one_error", convention))
    yield "F_U", *map(figure, swept("f_u"))
    yield "F_U at the second cut", *map(figure, swept("prevalence_f_u"))
    for title, method in (("LM_U over r", "mcul"), ("The same for `chance`", "chance")):
        shares = swept("lm_u", "standard", method).reindex(counts) * HIDDEN / counts
        yield title, *(figure(share, ".2f") for share in shares)


def convergence() -> Rows:
    run = published("paper")
    yield "Data", "Rounds", "Fall by round 30", "Change in the last ten rounds", "Last above the lowest"
    for dataset in run.datasets:
        J = np.array(run.artifact(Case(dataset, FIRST_RATE), "mcul")["objective"])
        fall, late, drift = (J[0] - J[:30].min()) / (J[0] - J.min()), J[-1] / J[-11] - 1, J[-1] / J.min() - 1
        yield dataset, len(J), percent(fall), figure(late, "+z.2%"), figure(drift, ".2%")


TABLES = parameters, number_sought, convergence
