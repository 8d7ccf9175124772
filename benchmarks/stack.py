"""Stack on the study's ten datasets, on three files of real texts, and on 8,311 tags beside napkinXC.

The files are those of `$MLRUN_TEST_FILES`. Each line is measured in a process of its own, on one thread. If
`$MLRUN_OTHER_CHECKOUT` is the folder of another commit, it is measured too.
"""

import json
import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from benchmarks.harness import ROOT, header, row
from benchmarks.stack_side import FILES
from mlrun.errors import UnavailableError

LARGE = "seconds", "peak GB", "model MB", "P@1", "P@3", "P@5"


def measure(checkout: Path, *task: str) -> dict[str, Any]:
    command = [sys.executable, "-P", str(ROOT / "benchmarks/stack_side.py"), *task]
    return dict(json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)})))


def compare(checkouts: dict[str, Path], task: str, names: list[str], *titles: str) -> None:
    header("Data", "Checkout", *titles)
    for side, checkout in checkouts.items():
        found = measure(checkout, task, *names)
        lines = {name: found[name] for name in names} | {"*Mean*": np.mean([found[name] for name in names], axis=0)}
        for name, values in lines.items():
            row(name, side, *(f"{value:.4f}" for value in values))


def main() -> None:
    checkouts = {"this": ROOT}
    if other := os.environ.get("MLRUN_OTHER_CHECKOUT"):
        checkouts["other"] = Path(other).absolute()
    texts = sorted(path.name for path in FILES.glob("text/*.csv"))
    if not texts or not (FILES / "large").is_dir():
        raise UnavailableError("$MLRUN_TEST_FILES lacks text/ or large/")
    study = yaml.safe_load((ROOT / "configs/paper.yaml").read_text())["datasets"]
    compare(checkouts, "study", study, "Average precision", "Macro AUC", "Seconds")
    compare(checkouts, "texts", texts, "Average precision", "mAP of tags on under ten rows")

    header("8,311 tags", *LARGE)
    tasks = {f"Stack, {side}": (checkout, "large", "stack") for side, checkout in checkouts.items()}
    if find_spec("napkinxc"):
        tasks["napkinXC"] = ROOT, "large", "napkinxc"
    tasks |= {f"`train`, {side}": (checkout, "large_csv") for side, checkout in checkouts.items()}
    for title, task in tasks.items():
        found = measure(*task)
        row(title, *(f"{found[name]:.1f}" if name in found else "" for name in LARGE))
