"""Where the search should start: mean average precision on datasets that the MCUL study does not use.

Each has one 80/20 split with 10% of the positives missing. The registry's `start` is the best point of each table.
"""

from itertools import product

import pandas as pd

from benchmarks.harness import header, paper_fold, row
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import REGISTRY
from mlrun.metrics import average_precision

DATASETS = "arts", "education", "health", "reference", "slashdot", "enron", "delicious"
MOST_ROWS, MOST_LABELS = 5000, 250
GRIDS = {
    "mcul-o": {"lambda4": [0.03, 0.1, 0.3], "lambda3": [0.2, 1.0, 5.0], "lambda2": [10.0, 100.0]},
    "lsml": {"rho": [1.0, 2.0, 4.0, 8.0]},
    "glocal": {"lambda5": [0.125, 0.3, 1.0], "k": [0.6, 1.0]},
    "br": {"alpha": [1.0, 3.0, 10.0]},
    "ecc": {"alpha": [1.0, 3.0, 10.0]},
    "mlknn": {"k": [10, 17, 35, 70]},
    "logistic": {"C": [1.0, 3.0, 10.0, 30.0], "negative_weight": [0.3, 1.0]},
    "llsf": {"gamma": [0.1, 1.0, 10.0], "beta": [0.125, 0.5], "alpha": [2.0**-5, 0.25]},
    "dlcl": {"lambda4": [0.03, 0.1, 0.3], "lambda3": [0.25, 1.0, 4.0]},
}


def main() -> None:
    found = []
    for name in DATASETS:
        fold, labels = paper_fold(name)
        train, test = Features(fold.X_train[:MOST_ROWS]), Features(fold.X_test)
        Y, Y_test = labels.Y_train[:MOST_ROWS, :MOST_LABELS], labels.Y_test[:, :MOST_LABELS]
        for method, grid in GRIDS.items():
            scores = REGISTRY[method].load()().path(train, Y, None, test)
            for values in product(*grid.values()):
                point = dict(zip(grid, values, strict=True))
                found.append((method, str(point), name, average_precision(Y_test, scores(point))))
    table = pd.DataFrame(found).pivot_table(3, index=[0, 1], columns=2, sort=False)
    header("Method", "Point", *table.columns, "Mean")
    for (method, point), values in table.iterrows():
        row(method, point, *(f"{value:.3f}" for value in values), f"{values.mean():.4f}")
