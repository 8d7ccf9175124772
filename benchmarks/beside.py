"""This checkout beside a commit: the paper's study, tuned by default, on the first fold at its three missing rates.

Each side runs its own configs/paper.yaml. A method's seconds include the work that it shares with other methods.
The whole run does that work once.
"""

import argparse
import os
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from benchmarks.harness import ROOT, header, row

COMMIT = "8a81612"
DATASETS = "stackex-cs", "bibtex", "corel5k"
METHODS = "mcul", "mcul-o", "br", "ecc", "mlknn", "lsml", "lsml-u", "glocal", "glocal-u"


def run_study(code: Path, dataset: str, methods: Sequence[str]) -> pd.DataFrame:
    """Return the result rows of the `mlrun` in the folder `code`, each with the `run_seconds` of the whole run."""
    with TemporaryDirectory() as folder:
        rows = Path(folder, "rows.csv")
        script = ROOT / "benchmarks/timed_run.py"
        command = [sys.executable, "-P", script, code / "configs/paper.yaml", rows, dataset, *methods]
        environment = os.environ | {"PYTHONPATH": str(code)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode:
            sys.exit(f"The run of {dataset} by {code} failed:\n{done.stderr}")
        return pd.read_csv(rows)


def summary(rows: pd.DataFrame, methods: Sequence[str]) -> pd.DataFrame:
    """Return each method's seconds, average precision and gap closed, and then those of the whole run."""
    by_method = rows.groupby("method")
    matched = by_method.matched_ap.mean()
    table = pd.DataFrame(
        {
            "seconds": by_method.tune_seconds.sum() + by_method.fit_seconds.sum(),
            "precision": by_method.average_precision.mean(),
            "gap": 100 * (matched - matched["chance"]) / (matched["supervised"] - matched["chance"]),
        }
    ).loc[list(methods)]
    whole = rows.groupby("dataset").run_seconds.first().sum()
    table.loc["whole run"] = pd.Series({"seconds": whole, "precision": table.precision.mean()})
    return table


def compare(title: str, before: pd.DataFrame, now: pd.DataFrame) -> None:
    for method in now.index:
        old, new = before.loc[method], now.loc[method]
        times = f"{old.seconds:.1f}", f"{new.seconds:.1f}", f"{new.seconds / old.seconds:.2f}"
        gaps = "" if pd.isna(new.gap) else f"{old.gap:.1f} → {new.gap:.1f}"
        row(title, method, *times, f"{new.precision - old.precision:+.4f}", gaps)


def main(commit: str = COMMIT, datasets: Sequence[str] = DATASETS, methods: Sequence[str] = METHODS) -> None:
    header("Dataset", "Method", f"Seconds at {commit}", "Now", "Share", "Change in average precision", "Gap closed, %")
    before, now = [], []
    with TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", commit, "mlrun", "configs"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        for dataset in datasets:
            before.append(run_study(Path(folder), dataset, methods))
            now.append(run_study(ROOT, dataset, methods))
            compare(dataset, summary(before[-1], methods), summary(now[-1], methods))
    if len(datasets) > 1:
        compare("all", summary(pd.concat(before), methods), summary(pd.concat(now), methods))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.beside", description=__doc__)
    parser.add_argument("datasets", nargs="*", default=DATASETS, help="datasets of configs/paper.yaml")
    parser.add_argument("--commit", default=COMMIT, help="the commit to compare with (default: %(default)s)")
    parser.add_argument("--methods", nargs="+", default=METHODS, help="methods of configs/paper.yaml")
    main(**vars(parser.parse_args()))
