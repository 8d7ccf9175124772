"""The command as a whole: start-up, two workers against one, and rerunning a finished experiment."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.harness import header, row

CONFIG = """
name: workers
datasets: [stackex-chess]
protocol: {repeats: 2, folds: 5, unobserved: 0.1, missing_rates: [0.1]}
methods: [mcul, br, ecc, mlknn]
"""


def wall_seconds(*arguments: object) -> float:
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "mlrun", *map(str, arguments)], check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    header("Command", "Wall seconds", "Ratio")
    row("`mlrun --help`", f"{min(wall_seconds('--help') for _ in range(5)):.2f}", "")
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "workers.yaml")
        config.write_text(CONFIG)
        one, two, again = (wall_seconds("run", config, "--out", Path(folder, str(n)), "--jobs", n) for n in (1, 2, 2))
    row("40 tuned cells of stackex-chess, one worker", f"{one:.1f}", "")
    row("Two workers", f"{two:.1f}", f"{one / two:.2f}×")
    row("The finished experiment again", f"{again:.1f}", "")
