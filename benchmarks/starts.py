"""Where the search should start: mean average precision on datasets that the method's study does not use.

Each has one 80/20 split with 10% of the positives missing or, for the partial-label methods, two false labels a row.
MCUL's defaults and the registry's `STARTS` come from these tables.
"""

from itertools import product
from typing import Any

import pandas as pd

from benchmarks.harness import PAPER, header, paper_fold, row
from mlrun import load_dataset
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import REGISTRY
from mlrun.metrics import average_precision
from mlrun.protocol.settings import Condition, Split

DATASETS = "arts", "education", "health", "reference", "slashdot", "enron", "delicious"
MOST_ROWS, MOST_LABELS = 5000, 250
GRIDS = {
    "mcul-o": {
        "lambda1": [100.0, 1000.0],
        "lambda4": [0.03, 0.1, 0.3],
        "lambda3": [0.2, 1.0, 5.0],
        "lambda2": [10.0, 100.0],
    },
    "lsml": {"rho": [1.0, 2.0, 4.0, 8.0]},
    "glocal": {"lambda5": [0.125, 0.3, 1.0], "k": [0.6, 1.0]},
    "br": {"alpha": [1.0, 3.0, 10.0]},
    "ecc": {"alpha": [1.0, 3.0, 10.0]},
    "mlknn": {"k": [10, 17, 25, 35, 50, 70, 100]},
    "logistic": {"C": [1.0, 3.0, 10.0, 30.0], "negative_weight": [0.3, 1.0]},
    "llsf": {"gamma": [0.1, 1.0, 10.0], "beta": [0.125, 0.5], "alpha": [2.0**-5, 0.25]},
    "dlcl": {"lambda4": [0.03, 0.1, 0.3], "lambda3": [0.25, 1.0, 4.0]},
}

PARTIAL_DATASETS = "birds", "genbase", "foodtruck", "cal500", "slashdot", "arts"
PARTIAL_GRIDS = {
    "nlr": {"gamma": [1.0, 3.0, 10.0]},
    "schirn": {"lambda0": [0.1, 1.0, 3.0, 10.0]},
    "particle-map": {"tau": [0.5, 0.7, 0.9]},
    "pml-ma": {"alpha": [1e-3], "beta": [1e-3, 0.1]},
}


def main() -> None:
    compare(DATASETS, GRIDS, PAPER)
    compare(PARTIAL_DATASETS, PARTIAL_GRIDS, Condition(false_labels=2))
    discovery()


def discovery() -> None:
    """MCUL's gap closed, over four splits that each hide a random fifth of the labels."""
    methods = [Method(name, name) for name in ("chance", "supervised")]
    methods += [Method("mcul", "mcul", params={"lambda4": value}) for value in (0.03, 0.1, 0.3)]
    condition = Condition(unobserved=0.2, hide="random", missing_rate=0.1)
    header("Dataset", "Gap closed at lambda4 = 0.03", "0.1", "0.3")
    for name in (*DATASETS[:-1], "langlog"):
        data, found = load_dataset(name), []
        for split in (Split(repeat=repeat) for repeat in range(4)):
            runner = FoldRunner(data, split)
            cells = (Cell(name, split, condition, method, Tuning("none")) for method in methods)
            found.append([runner.run(cell).values["matched_ap"] for cell in cells])
        chance, supervised, *ours = pd.DataFrame(found).mean()
        row(name, *(f"{(value - chance) / (supervised - chance):.1%}" for value in ours))


def compare(datasets: tuple[str, ...], grids: dict[str, Any], condition: Condition) -> None:
    found = []
    for name in datasets:
        fold, labels = paper_fold(name, condition=condition)
        train, test = Features(fold.X_train[:MOST_ROWS]), Features(fold.X_test)
        Y, Y_test = labels.Y_train[:MOST_ROWS, :MOST_LABELS], labels.Y_test[:, :MOST_LABELS]
        for method, grid in grids.items():
            scores = REGISTRY[method].load()(**REGISTRY[method].fixed).path(train, Y, None, test)
            for values in product(*grid.values()):
                point = dict(zip(grid, values, strict=True))
                found.append((method, str(point), name, average_precision(Y_test, scores(point))))
    table = pd.DataFrame(found).pivot_table(3, index=[0, 1], columns=2, sort=False)
    header("Method", "Point", *table.columns, "Mean")
    for (method, point), values in table.iterrows():
        row(method, point, *(f"{value:.3f}" for value in values), f"{values.mean():.4f}")
