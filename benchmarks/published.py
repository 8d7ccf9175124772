"""Compare a run with a published one: `python -m benchmarks.published RUN PUBLISHED`.

Means are taken per dataset, condition and method over the folds that both hold. Another processor rounds
differently, which can tip a tuning choice or, in MCUL's non-convex problem, lead to other discovered labels.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from mlrun.metrics.catalogue import METRICS

TOLERANCES = {name: 0.01 for name, metric in METRICS.items() if metric.family == "ranking"} | {"matched_ap": 0.05}
GROUP, FOLD = ["dataset", "condition", "method"], ["repeat", "fold"]


def differences(run: Path, published: Path) -> pd.DataFrame:
    """The absolute difference of each mean that both folders have; infinite where only one has a value."""
    ours, theirs = (pd.read_csv(folder / "folds.csv", index_col=GROUP + FOLD) for folder in (run, published))
    shared = ours.index.intersection(theirs.index)
    columns = list(TOLERANCES)
    ours, theirs = ours.loc[shared, columns], theirs.loc[shared, columns]
    return (ours - theirs).mask(ours.isna() != theirs.isna(), np.inf).groupby(GROUP).agg(_mean).abs()


def _mean(values: pd.Series) -> float:
    # Not pandas' grouped mean, whose compensated sum turns infinities into NaN.
    return float(values.mean())


def main(run: Path, published: Path) -> int:
    if not (run / "folds.csv").exists():
        print(f"{run} holds no results, so nothing was compared.")
        return 0
    found = differences(run, published)
    if found.empty:
        print(f"{run} and {published} have no cell in common, so nothing was compared.")
        return 0
    beyond = found[found > pd.Series(TOLERANCES)].stack().dropna()
    datasets = ", ".join(found.index.unique("dataset"))
    print(f"Compared {found.count().sum()} means of {datasets} with {published}.")
    print(f"The largest difference is {found.max().max():.2g}, and {len(beyond)} are beyond the tolerance.")
    if len(beyond):
        print(beyond.to_string())
    return int(len(beyond) > 0)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
