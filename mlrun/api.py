"""`mlrun.run`: the command of that name, for scripts and notebooks."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mlrun.experiment.config.load import load_config
from mlrun.experiment.config.reader import as_list
from mlrun.experiment.interrupts import stoppable
from mlrun.experiment.run import Workers, execute
from mlrun.experiment.store import locked
from mlrun.experiment.study import Study, Subset
from mlrun.report.results import read_results
from mlrun.report.tables.frames import write_tables
from mlrun.result_files import FAILURES
from mlrun.wording import plural


def run(
    config: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    jobs: int | None = None,
    *,
    fresh: bool = False,
    datasets: str | Sequence[str] = (),
    methods: str | Sequence[str] = (),
    repeat: int | Sequence[int] = (),
    fold: int | Sequence[int] = (),
    scheduler: str | None = None,
    time_limit: float | None = None,
    memory: float | None = None,
    pdb: bool = False,
) -> pd.DataFrame:
    """Run or resume an experiment, and return the rows of its folder.

    `config` is the path of a YAML file, or a dict with the same keys. In a dict, a method may be an estimator or
    its class, a metric or a kind of damage may be a function, and a dataset may be a `Dataset`. The other
    arguments are the command's options. Failed cells and skipped datasets give a warning.
    """
    workers, experiment = Workers(jobs, scheduler, time_limit, pdb, memory), load_config(config)
    subset = Subset(*map(as_list, (datasets, methods, repeat, fold)))
    folder = Path(out or experiment.folder)
    with stoppable(), locked(folder):
        study = Study(experiment, folder, fresh, subset)
        failed = execute(study, workers)
        if study.has_rows:
            write_tables(folder)
    if failed:
        warnings.warn(f"{plural(failed, 'cell')} failed: see {folder / FAILURES}", stacklevel=2)
    if study.skipped:
        warnings.warn(f"these datasets could not be downloaded: {', '.join(study.skipped)}", stacklevel=2)
    return read_results(folder) if study.has_rows else pd.DataFrame()
