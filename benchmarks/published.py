"""Compare runs with published ones: `python -m benchmarks.published RUN PUBLISHED [RUN PUBLISHED]...`.

Means are taken per dataset, condition and method over the folds that both hold. Another processor rounds
differently, which can tip a tuning choice or, in MCUL's non-convex problem, lead to other discovered labels.
A published row of an older revision cannot be compared, and that is a failure.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from mlrun import revisions
from mlrun.metrics.catalogue import METRICS

TOLERANCES = {name: 0.002 for name, metric in METRICS.items() if metric.family == "ranking"}
TOLERANCES |= {"matched_ap": 0.02, "hamming_loss": 0.002, "micro_f1": 0.004}
LOOSER = {"stack": 5}  # times the tolerance: training a network magnifies rounding
GROUP, FOLD = ["dataset", "condition", "method"], ["repeat", "fold"]


def read_rows(folder: Path) -> pd.DataFrame:
    """A folder's rows by cell, with `older` true where a row's revisions are not today's."""
    rows = pd.read_csv(folder / "folds.csv", index_col=GROUP + FOLD, dtype={"key": str, "dependencies": str})
    recorded = rows.reindex(columns=revisions.COLUMNS).fillna(1).to_numpy()
    return rows.assign(older=(recorded != [revisions.current(name) for name in rows.estimator]).any(axis=1))


def differences(ours: pd.DataFrame, theirs: pd.DataFrame) -> pd.DataFrame:
    """The absolute difference of each mean that both have; infinite where only one has a value."""
    shared = ours.index.intersection(theirs.index)
    columns = [name for name in TOLERANCES if name in theirs]
    ours, theirs = ours.loc[shared].reindex(columns=columns), theirs.loc[shared, columns]
    return (ours - theirs).mask(ours.isna() != theirs.isna(), np.inf).groupby(GROUP).agg(_mean).abs()


def _mean(values: pd.Series) -> float:
    # Not pandas' grouped mean, whose compensated sum turns infinities into NaN.
    return float(values.mean())


def compare(run: Path, published: Path) -> bool:
    """Whether the folders have cells in common, and all their means agree."""
    if not (run / "folds.csv").exists():
        print(f"{run} holds no results.")
        return False
    ours, theirs = read_rows(run), read_rows(published)
    shared = theirs[theirs.index.isin(ours.index)]
    if len(missed := theirs.index.unique("method").difference(shared.index.unique("method"))):
        print(f"{run} has no cell in common with {published} for {', '.join(missed)}.")
    for method, rows in shared[shared.older].groupby("method", sort=False):
        print(f"{published}: {len(rows):,} rows of {method} are of an older revision; publish them again.")
    found = differences(ours, shared[~shared.older])
    if found.empty:
        print("Nothing was compared, which is a failure.")
        return False
    factors = [LOOSER.get(method, 1) for method in found.index.get_level_values("method")]
    beyond = found[found > np.outer(factors, [TOLERANCES[name] for name in found])].stack().dropna()
    print(f"Compared {found.count().sum()} means of {', '.join(found.index.unique('dataset'))} with {published}.")
    print(f"The largest difference is {found.max().max():.2g}, and {len(beyond)} are beyond the tolerance.")
    if len(beyond):
        print(beyond.to_string())
    return beyond.empty and not shared.older.any()


def main(*folders: Path) -> int:
    agreed = [compare(*pair) for pair in zip(folders[::2], folders[1::2], strict=True)]
    return 0 if agreed and all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
