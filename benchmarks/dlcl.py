"""What may explain our gaps to the DLCL paper.

Its cut and the `f_u` of marking every row are means over two splits. The last table has all ten of rcv1-subset1, with
71 labels observed.
"""

from collections.abc import Iterator
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mlrun
from benchmarks.findings.dlcl import PAPER
from benchmarks.harness import ROOT, header, row
from mlrun.arrays import Array
from mlrun.methods import BR
from mlrun.protocol.folds import make_fold
from mlrun.protocol.labels import make_labels
from mlrun.protocol.settings import Condition, Split


def conventions(name: str, hidden: float) -> Iterator[dict[str, float]]:
    """For each split, the Hamming loss of ridge regression under several cuts, and the `f_u` of marking every row."""
    data = mlrun.load_dataset(name)
    for repeat in range(2):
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
    found = pd.DataFrame({case: pd.DataFrame(conventions(*case)).mean() for case in PAPER.index}).T
    every_row = found.pop("every row")
    header("Cut with the best training", "Hamming loss over the paper's BR: median", "Within 10%")
    for rule, values in found.div(PAPER.hamming_loss, axis=0).items():
        row(rule, f"{values.median():.2f}", f"{(abs(values - 1) <= 0.1).sum()} of {len(values)}")
    header("`f_u` of marking every row: mean", "The paper's DLCL", "Above the paper's")
    row(f"{every_row.mean():.3f}", f"{PAPER.f_u.mean():.3f}", f"{(every_row > PAPER.f_u).sum()} of {len(PAPER)}")

    config = {"extends": str(ROOT / "configs/dlcl.yaml"), "protocol": {"unobserved": 0.29}, "sweep": {}}
    with TemporaryDirectory() as folder:
        rows = mlrun.run(config | {"datasets": ["rcv1-subset1"]}, folder, methods=["llsf", "dlcl"], jobs=1)
    header("Method", "Average precision", "The paper's")
    for method, value in rows.groupby("method").huang_average_precision.mean().items():
        row(method, f"{value:.3f}", f"{PAPER[method]['rcv1-subset1', 0.3]:.3f}")
