"""One side of `beside`: time a run by whichever `mlrun` is on the path. It uses only names that the manual shows."""

import sys
import time
import warnings
from pathlib import Path

import pandas as pd

# The rows' seconds come from this clock. Processor time does not depend on what else the machine is doing.
time.perf_counter = time.process_time
warnings.filterwarnings("error", message=".*(failed: see|could not be downloaded)")

import mlrun  # noqa: E402

config, rows_file, dataset, *methods = sys.argv[1:]


def run(dataset: str, methods: list[str], folder: str) -> pd.DataFrame:
    out = Path(rows_file).with_name(folder)
    return mlrun.run(config, out, jobs=1, datasets=dataset, methods=methods, repeat=0, fold=0)


# Imports, compiling and parsing are paid for once in a study, so they are done before the clock starts.
run("medical", methods, "warm-up")
run(dataset, ["chance", "supervised"], "timed")
started = time.process_time()
rows = run(dataset, methods, "timed")
rows.assign(run_seconds=time.process_time() - started).to_csv(rows_file, index=False)
