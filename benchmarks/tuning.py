"""MCUL with its defaults, with `auto` and with the full grid, over five folds at 10% missing."""

import pandas as pd

from benchmarks.harness import header, row, run_cells
from mlrun.experiment.spec import Method, Tuning


def main() -> None:
    header("Dataset", "Search", "Average precision", "Seconds a cell")
    for name in ("emotions", "medical"):
        for search in ("none", "auto", "grid"):
            cells = pd.DataFrame(run_cells(name, Method("mcul", "mcul"), Tuning(search)))
            row(name, search, f"{cells.average_precision.mean():.3f}", f"{cells.seconds.mean():.2f}")
