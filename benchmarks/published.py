"""Compare runs with published ones: `python -m benchmarks.published RUN PUBLISHED [RUN PUBLISHED]...`.

Means are taken per dataset, condition and method over the folds that both hold. Another processor rounds
differently, which can tip a tuning choice or, in MCUL's non-convex problem, lead to other discovered labels.
Rows of an older revision are listed and not compared, since today's code is meant to give other numbers.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

from mlrun import revisions
from mlrun.metrics.catalogue import METRICS

TOLERANCES = {name: 0.002 for name, metric in METRICS.items() if metric.family == "ranking"} | {"matched_ap": 0.02}
LOOSER = {"stack": 5}  # times the tolerance: training a network magnifies rounding
GROUP, FOLD = ["dataset", "condition", "method"], ["repeat", "fold"]


def read_rows(folder: Path) -> pd.DataFrame:
    """A folder's rows by cell, with `older` true where a row's revisions are not today's."""
    rows = pd.read_csv(folder / "folds.csv", index_col=GROUP + FOLD, dtype={"key": str})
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


def compare(run: Path, published: Path) -> tuple[int, int]:
    """How many cells the two folders share, and how many of their means are beyond the tolerance."""
    if not (run / "folds.csv").exists():
        print(f"{run} holds no results.")
        return 0, 0
    ours, theirs = read_rows(run), read_rows(published)
    shared = theirs[theirs.index.isin(ours.index)]
    if len(missed := theirs.index.unique("method").difference(shared.index.unique("method"))):
        print(f"{run} has no cell in common with {published} for {', '.join(missed)}.")
    for method, rows in shared[shared.older].groupby("method", sort=False):
        print(f"{published}: {len(rows):,} rows of {method} are of an older revision, and were not compared.")
    found = differences(ours, shared[~shared.older])
    if found.empty:
        return len(shared), 0
    factors = [LOOSER.get(method, 1) for method in found.index.get_level_values("method")]
    beyond = found[found > np.outer(factors, [TOLERANCES[name] for name in found])].stack().dropna()
    print(f"Compared {found.count().sum()} means of {', '.join(found.index.unique('dataset'))} with {published}.")
    print(f"The largest difference is {found.max().max():.2g}, and {len(beyond)} are beyond the tolerance.")
    if len(beyond):
        print(beyond.to_string())
    return len(shared), len(beyond)


def main(*folders: Path) -> int:
    shared, beyond = np.sum([compare(*pair) for pair in zip(folders[::2], folders[1::2], strict=True)], axis=0)
    if not shared:
        print("Nothing was compared, which is a failure.")
    return int(beyond > 0 or not shared)


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
