"""`python -m benchmarks [PART ...]` prints Markdown tables. Parts that miss a dataset say so, and the rest run."""

import subprocess
import sys
from importlib import import_module

from threadpoolctl import threadpool_limits

from mlrun.errors import UnavailableError

SPEED = "mcul", "baselines", "logistic", "partial", "scale", "reading", "beside", "report", "runner"
OTHER_SPEED = "costs", "growth", "many_texts", "stack"
QUALITY = "discovery", "dlcl", "kernel", "starts", "suspects", "tagger", "tags", "thresholds", "tuning"
PARTS = *SPEED, *OTHER_SPEED, *QUALITY


def measure(part: str) -> int:
    module = import_module(f"benchmarks.{part}")
    print(f"\n## {part}\n\n{module.__doc__}", flush=True)
    try:
        with threadpool_limits(1):
            module.main()
    except UnavailableError as error:
        print(f"\nNot measured: {error}")
        return 1
    return 0


def main(parts: list[str]) -> int:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"There is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}.")
    if len(parts) == 1:
        return measure(parts[0])
    # Each part gets a process, so that it inherits no memory, and no time spent by children, from the one before.
    return max(abs(subprocess.call([sys.executable, "-m", "benchmarks", part])) for part in parts or SPEED)


sys.exit(main(sys.argv[1:]))
