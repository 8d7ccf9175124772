"""BR, LLSF and DLCL on the first two splits of configs/dlcl.yaml, beside the DLCL paper. A cell is ours / the paper's.

The run is kept in results/dlcl, and resumes.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mlrun
from benchmarks.harness import ROOT, header, row
from mlrun.arrays import Array
from mlrun.methods import BR
from mlrun.protocol.folds import make_fold
from mlrun.protocol.labels import make_labels
from mlrun.protocol.settings import Condition, Split

METHODS, REPEATS = ["br", "llsf", "dlcl"], [0, 1]


class Published(NamedTuple):
    """Three average precisions, DLCL's F_novel and BR's Hamming loss."""

    br: float
    llsf: float
    dlcl: float
    f_u: float
    hamming_loss: float


# Huang, Xu, Wang, Feng and Yamanishi, IJCAI 2020, Tables 2 and 4, by the share of labels that is hidden.
PAPER = {
    "arts": {0.1: (0.579, 0.583, 0.600, 0.235, 0.067), 0.3: (0.451, 0.460, 0.476, 0.265, 0.079)},
    "bibtex": {0.1: (0.600, 0.609, 0.622, 0.093, 0.015), 0.3: (0.486, 0.502, 0.525, 0.215, 0.017)},
    "corel16k001": {0.1: (0.323, 0.323, 0.329, 0.266, 0.027), 0.3: (0.305, 0.303, 0.318, 0.251, 0.030)},
    "corel16k002": {0.1: (0.329, 0.330, 0.331, 0.223, 0.029), 0.3: (0.307, 0.302, 0.318, 0.249, 0.029)},
    "corel5k": {0.1: (0.298, 0.293, 0.314, 0.094, 0.018), 0.3: (0.315, 0.315, 0.339, 0.144, 0.021)},
    "education": {0.1: (0.626, 0.622, 0.649, 0.051, 0.052), 0.3: (0.631, 0.627, 0.651, 0.123, 0.063)},
    "medical": {0.1: (0.818, 0.819, 0.821, 0.163, 0.010), 0.3: (0.623, 0.648, 0.647, 0.273, 0.015)},
    "rcv1-subset1": {0.1: (0.427, 0.430, 0.443, 0.182, 0.030), 0.3: (0.442, 0.455, 0.471, 0.203, 0.034)},
    "stackex-chemistry": {0.1: (0.454, 0.461, 0.470, 0.115, 0.017), 0.3: (0.434, 0.464, 0.476, 0.149, 0.019)},
    "stackex-cooking": {0.1: (0.531, 0.538, 0.540, 0.176, 0.011), 0.3: (0.538, 0.527, 0.545, 0.229, 0.011)},
    "stackex-cs": {0.1: (0.508, 0.511, 0.516, 0.146, 0.006), 0.3: (0.484, 0.485, 0.490, 0.203, 0.006)},
    "stackex-philosophy": {0.1: (0.478, 0.511, 0.525, 0.154, 0.013), 0.3: (0.486, 0.518, 0.533, 0.192, 0.014)},
}


def conventions(name: str, hidden: float) -> Iterator[dict[str, float]]:
    """For each split, the Hamming loss of ridge regression under several cuts, and the `f_u` of marking every row."""
    data = mlrun.load_dataset(name)
    for repeat in REPEATS:
        split = Split("holdout", repeat=repeat, scaling="unit-rows", duplicates="independent")
        fold = make_fold(data, split)
        labels = make_labels(data, split, Condition(unobserved=hidden), fold.train, fold.test)
        model = BR().fit(fold.X_train, labels.Y_train)
        cuts = best_cuts(labels.Y_train > 0, model.decision_function(fold.X_train))
        scores, commonest = model.decision_function(fold.X_test), data.Y[fold.test][:, labels.hidden].mean(axis=0).max()
        losses = {rule: float(np.mean((scores >= cut) != labels.Y_test)) for rule, cut in cuts.items()}
        yield losses | {"every row": 2 * commonest / (1 + commonest)}


def best_cuts(Y: Array, scores: Array) -> dict[str, float]:
    """Of 51 cuts from 0 to the top training score, the best one by each measure."""
    cuts = np.linspace(0, scores.max(), 51)
    hits = np.array([np.count_nonzero(Y & (scores >= cut), axis=1) for cut in cuts])
    sizes = np.array([np.count_nonzero(scores >= cut, axis=1) for cut in cuts]) + Y.sum(axis=1)
    measures = {
        "Row Jaccard": hits / np.maximum(sizes - hits, 1),
        "Row F1": 2 * hits / np.maximum(sizes, 1),
        "Hamming loss": 2 * hits - sizes,
    }
    return {rule: cuts[values.mean(axis=1).argmax()] for rule, values in measures.items()}


def main() -> None:
    rows = mlrun.run(ROOT / "configs/dlcl.yaml", "results/dlcl", methods=METHODS, repeat=REPEATS)
    rows = rows[rows["repeat"].isin(REPEATS)]
    means: Any = rows.groupby(["dataset", "unobserved", "method"])[["huang_average_precision", "f_u"]].mean()
    gaps, ratios = [], []
    header("Data", "Hidden", "BR", "LLSF", "DLCL", "DLCL's `f_u`", "`f_u` of every row")
    for name, shares in PAPER.items():
        for hidden, figures in shares.items():
            theirs, found = Published(*figures), pd.DataFrame(conventions(name, hidden)).mean()
            ours = [*means.loc[name, hidden].huang_average_precision[METHODS], means.f_u[name, hidden, "dlcl"]]
            pairs = list(zip(ours, theirs[:4], strict=True))
            row(name, f"{hidden:.0%}", *(f"{a:.3f} / {b:.3f}" for a, b in pairs), f"{found.pop('every row'):.3f}")
            gaps.append([a - b for a, b in pairs])
            ratios.append(found / theirs.hamming_loss)
    row("*Median gap*", "", *(f"{gap:+.3f}" for gap in np.median(gaps, axis=0)), "")
    row("*Median size of the gap*", "", *(f"{gap:.3f}" for gap in np.median(np.abs(gaps), axis=0)), "")

    header("Cut with the best training", "Hamming loss over the paper's BR: median", "Within 10%")
    for rule, values in pd.DataFrame(ratios).items():
        row(rule, f"{values.median():.2f}", f"{(abs(values - 1) <= 0.1).sum()} of {len(values)}")
