"""The eight methods of configs/base.yaml against release 0.1.0: tuned, on the first fold at three missing rates.

MCUL is held to 25 rounds on both sides. The release's code comes from git.
"""

from benchmarks.harness import ROOT, header, release, row, timed_cells

DATASETS = "stackex-cs", "bibtex", "corel5k"
METHODS = {name: {"max_iter": 25} for name in ("mcul", "mcul-o")} | {
    name: {} for name in ("pml-cc", "br", "ecc", "mlknn", "lsml", "glocal")
}
RATES = 0.1, 0.15, 0.2


def main() -> None:
    with release() as folder:
        sides = [timed_cells(code, DATASETS, METHODS, RATES) for code in (folder, ROOT)]
    summary = {"seconds": "sum", "precision": "mean"}
    header("Dataset", "Method", "Release, seconds", "Now", "Share", "Change in average precision")
    for name in DATASETS:
        before, now = (side[side.dataset == name].groupby("method", sort=False).agg(summary) for side in sides)
        before.loc["all"], now.loc["all"] = before.agg(summary), now.agg(summary)
        for method in now.index:
            (old, old_precision), (new, precision) = before.loc[method], now.loc[method]
            row(name, method, f"{old:.1f}", f"{new:.1f}", f"{new / old:.2f}", f"{precision - old_precision:+.4f}")
