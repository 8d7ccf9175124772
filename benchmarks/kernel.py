"""What MCUL's approximate kernel changes, over five folds of stackex-philosophy at 10% missing."""

import pandas as pd

from benchmarks.harness import header, row, run_cells
from mlrun.experiment.spec import Method, Tuning

COLUMNS = ["one_error", "coverage", "ranking_loss", "average_precision", "macro_auc", "matched_ap", "seconds"]


def main() -> None:
    header("Kernel", *COLUMNS)
    for kernel in ("exact", "nystrom"):
        method = Method("mcul", "mcul", params={"kernel": kernel})
        means = pd.DataFrame(run_cells("stackex-philosophy", method, Tuning("none")))[COLUMNS].mean()
        row(kernel, *(f"{mean:.4f}" for mean in means.iloc[:-1]), f"{means.iloc[-1]:.1f}")
