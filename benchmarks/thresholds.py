"""How far micro-F1 at the fitted cut lies below the best cut on the test truth: untuned, five folds, five damages."""

import numpy as np
import pandas as pd

from benchmarks.harness import header, paper_fold, row
from mlrun.arrays import Array
from mlrun.methods import BR, MCUL, Logistic, Stack
from mlrun.metrics import classification_metrics
from mlrun.protocol.settings import Condition

DATASETS = "emotions", "scene", "yeast", "medical", "enron"
METHODS = {"BR": BR(), "MCUL-O": MCUL(random_state=0), "Logistic": Logistic(), "Stack": Stack()}


def untag_half(Y: Array, random: np.random.RandomState) -> Array:
    return Y & (random.random_sample((len(Y), 1)) < 0.5)


CONDITIONS = {
    "clean": Condition(),
    "one false label": Condition(false_labels=1),
    "three false labels": Condition(false_labels=3),
    "half the positives missing": Condition(missing_rate=0.5),
    "half the rows untagged": Condition(damage=untag_half),
}


def best_f1(Y: Array, scores: Array) -> float:
    hits = Y.ravel()[np.argsort(-scores.ravel())].cumsum()
    return float((2 * hits / (np.arange(1, Y.size + 1) + Y.sum())).max())


def main() -> None:
    found = []
    for name in DATASETS:
        for damage, condition in CONDITIONS.items():
            for number in range(5):
                fold, labels = paper_fold(name, number, condition)
                for method, model in METHODS.items():
                    scores = model.fit(fold.X_train, labels.Y_train).decision_function(fold.X_test)
                    reached = classification_metrics(labels.Y_test, scores > model.threshold_)["micro_f1"]
                    found.append((method, f"{name}, {damage}", best_f1(labels.Y_test, scores) - reached))
    header("Method", "Mean shortfall", "Worst setting", "Worst fold")
    for method, cells in pd.DataFrame(found, columns=["method", "setting", "loss"]).groupby("method", sort=False):
        means = cells.groupby("setting").loss.mean()
        row(method, f"{means.mean():.3f}", f"{means.max():.3f} ({means.idxmax()})", f"{cells.loss.max():.3f}")
