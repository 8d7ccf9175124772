"""Times tuned cells of whichever `mlrun` is on the path, as a line of JSON each. `harness.timed_cells` calls it."""

import json
import sys
import time
from collections.abc import Iterator
from typing import Any

from threadpoolctl import threadpool_limits

from mlrun import load_dataset
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.protocol import Condition, Split

try:
    from mlrun.experiment.cell import Workbench
except ModuleNotFoundError:  # release 0.1.0
    from mlrun.experiment.cell import Workbench


def run(name: str, methods: dict[str, dict[str, Any]], rates: list[float]) -> Iterator[dict[str, Any]]:
    bench = Workbench(load_dataset(name), Split())
    for rate in rates:
        for label, params in methods.items():
            method = Method(label, label, params=params)
            cell = Cell(name, Split(), Condition(unobserved=0.1, missing_rate=rate), method, Tuning())
            start = time.process_time()
            precision = bench.run(cell).values["average_precision"]
            yield {"dataset": name, "method": label, "seconds": time.process_time() - start, "precision": precision}


if __name__ == "__main__":
    import sklearn.cluster  # noqa: F401  (loads the BLAS and OpenMP libraries that the limit must reach)

    datasets, methods, rates = json.loads(sys.argv[1])
    with threadpool_limits(1):
        list(run("medical", methods, rates[:1]))  # imports and compiled loops are paid for once in a run
        for dataset in datasets:
            for cell in run(dataset, methods, rates):
                print(json.dumps(cell))
