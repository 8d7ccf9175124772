"""`mlrun report` on the published study, as a whole command."""

import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import ROOT, header, row


def main() -> None:
    with TemporaryDirectory() as out:
        before = os.times()
        command = [sys.executable, "-m", "mlrun", "report", "results/paper", "--out", out]
        subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
        after, figures = os.times(), len(list(Path(out).glob("figures/*.pdf")))
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    header("Task", "Figures", "Processor seconds")
    row("`mlrun report results/paper`", figures, f"{seconds:.1f}")
