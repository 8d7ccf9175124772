"""`python -m benchmarks [PART ...]` prints Markdown tables. Parts that miss a dataset say so, and the rest run."""

import sys
from importlib import import_module

from threadpoolctl import threadpool_limits

from mlrun.errors import UnavailableError

SPEED = "mcul", "baselines", "logistic", "stack", "partial", "scale", "reading", "release", "report", "runner"
PARTS = *SPEED, "costs", "discovery", "kernel", "many_texts", "tags", "tuning"


def main(parts: list[str]) -> int:
    if unknown := [part for part in parts if part not in PARTS]:
        sys.exit(f"There is no part {', '.join(unknown)}; choose from {', '.join(PARTS)}.")
    status = 0
    for part in parts or SPEED:
        module = import_module(f"benchmarks.{part}")
        print(f"\n## {part}\n\n{module.__doc__}")
        try:
            with threadpool_limits(1):
                module.main()
        except UnavailableError as error:
            print(f"\nNot measured: {error}")
            status = 1
    return status


sys.exit(main(sys.argv[1:]))
