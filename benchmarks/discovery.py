"""`Discover` on its five development sets: a tenth of the labels hidden, 10% missing.

Times are processor seconds on one thread.
"""

import time
from dataclasses import replace

import numpy as np

from benchmarks.harness import PAPER, header, paper_fold, row
from mlrun import load_dataset
from mlrun.methods.discover.estimator import Discover
from mlrun.metrics.discovery import agreement, match
from mlrun.protocol.settings import Condition

DEVELOPMENT = "medical", "bibtex", "corel5k", "stackex-chess", "stackex-cooking"


def tags_back(name: str, fold: int, count: int | str, condition: Condition = PAPER) -> tuple[int, list[str], float]:
    """How many labels are proposed, the hidden ones back at F1 0.4 with their top features, and the fit's time."""
    data, (rows, labels) = load_dataset(name), paper_fold(name, fold, condition)
    start = time.process_time()
    model = Discover(n_unobserved=count, random_state=0).fit(rows.X_train, labels.Y_train)
    seconds, scores = time.process_time() - start, model.discovered_scores(rows.X_test)
    found = agreement(data.Y[np.ix_(rows.test, labels.hidden)], scores, scores > model.discovered_thresholds_)
    tags, words = labels.hidden[found.hidden], model.discovered_weights().argmax(axis=1)
    back = [
        f"{data.label_names[tags[tag]]} ({rows.feature_names[words[new]]})"
        for new, tag in zip(*match(found.f1), strict=True)
        if found.f1[new, tag] >= 0.4
    ]
    return model.n_unobserved_, back, seconds


def cooking() -> None:
    header("stackex-cooking fold", "Back", "Tags (top feature)")
    for fold in range(5):
        _, back, _ = tags_back("stackex-cooking", fold, 40)
        row(fold, len(back), ", ".join(back))


def counts() -> None:
    header("Data", "Proposed, none hidden", "Proposed, last tenth hidden", "Back", "Fit")
    for name in ("synthetic", *DEVELOPMENT):
        proposed, back, seconds = tags_back(name, 0, "auto")
        row(name, tags_back(name, 0, "auto", replace(PAPER, unobserved=0))[0], proposed, len(back), f"{seconds:.1f} s")


def main() -> None:
    cooking()
    counts()
