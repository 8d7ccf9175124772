"""What `auto` gains over the defaults and gives up against the whole grid, in average precision at 10% missing.

Of a grid with over 300 points, other than MCUL's, 300 are drawn at random.
"""

import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid, ParameterSampler

from benchmarks.harness import PAPER, header, row
from mlrun import load_dataset
from mlrun.experiment.cell import FoldRunner
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.experiment.tuning import Learner
from mlrun.methods.numerics.features import Features
from mlrun.methods.registry import REGISTRY, Point
from mlrun.metrics import average_precision
from mlrun.protocol.folds import kfold, make_fold
from mlrun.protocol.labels import make_labels
from mlrun.protocol.seeds import generator, seed_for
from mlrun.protocol.settings import Condition, Split

SMALL = "emotions", "flags", "birds", "genbase", "cal500", "foodtruck", "medical"
TUNED = [name for name, spec in REGISTRY.items() if spec.grid and not spec.control]


def precisions(name: str, methods: list[str], repeats: int, condition: Condition = PAPER) -> pd.DataFrame:
    """The mean of each method, by search."""
    data, found = load_dataset(name), []
    for split in (Split(repeat=r, fold=f, duplicates="independent") for r in range(repeats) for f in range(5)):
        bench = FoldRunner(data, split)
        for method in methods:
            for search in (Tuning("none"), Tuning("auto")):
                values = bench.run(Cell(name, split, condition, Method(method, method), search)).values
                found.append((method, search.search, values["average_precision"]))
    return pd.DataFrame(found).pivot_table(2, index=0, columns=1, sort=False)


def wide_search(name: str, method: str, number: int) -> float:
    """One fold's test precision at the point with the best mean over all five inner folds."""
    data, split = load_dataset(name), Split(fold=number, duplicates="independent")
    fold = make_fold(data, split)
    labels = make_labels(data, split, PAPER, fold.train, fold.test)
    grid, train, Y = REGISTRY[method].grid, Features(fold.X_train), labels.Y_train
    points: list[Point] = list(ParameterGrid(grid) if method == "mcul" else ParameterSampler(grid, 300, random_state=0))
    seed = seed_for(0, "model", 0, number)
    learner, totals = Learner(Method(method, method), Tuning(), seed, labels.hidden.size), np.zeros(len(points))
    for inner in range(5):
        fit, held_out = kfold(np.arange(train.n), 5, inner, generator(seed, "inner"))
        scores = learner.build({}).path(train.rows(fit), Y[fit], None, train.rows(held_out))
        totals += [average_precision(Y[held_out], scores(point)) for point in points]
    return learner.build(points[totals.argmax()]).fit(train, Y).score(fold.X_test, labels.Y_test)


def against_the_grid() -> None:
    header("Dataset", "Method", "Defaults", "`auto`", "Whole grid")
    for name in ("emotions", "medical"):
        for method, means in precisions(name, ["mcul", "lsml", "glocal"], repeats=1).iterrows():
            wide = np.mean([wide_search(name, str(method), number) for number in range(5)])
            row(name, method, f"{means.none:.4f}", f"{means.auto:.4f}", f"{wide:.4f}")


def on_small_sets(names: tuple[str, ...] = SMALL, methods: list[str] = TUNED) -> None:
    header("Dataset", "Mean gain of `auto`, 15 folds", "Least gains", "PML-CC less BR, three false labels")
    for name in names:
        means = precisions(name, methods, repeats=3)
        gains = (means.auto - means.none).sort_values()
        noisy = precisions(name, ["pml-cc", "br"], 3, Condition(false_labels=3)).auto
        least = ", ".join(f"{method} {gain:+.4f}" for method, gain in gains.head(3).items())
        row(name, f"{gains.mean():+.4f}", least, f"{noisy['pml-cc'] - noisy['br']:+.4f}")


def main() -> None:
    against_the_grid()
    on_small_sets()
