"""The options that choose what is shown: experiments, methods, datasets, conditions and metrics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from mlrun.errors import DataError
from mlrun.metrics.catalogue import METRICS, Family, Metric
from mlrun.report.results.loading import find_runs
from mlrun.report.results.run import TIMES, Run
from mlrun.result_files import DamageRecord
from mlrun.wording import find_name, find_names, fold_name

GAP_CLOSED = Metric("gap_closed", "Gap closed", "discovery", True)
KNOWN = {**METRICS, GAP_CLOSED.name: GAP_CLOSED}
RANKING = ["ranking", "own"]
HEADLINE = [*RANKING, "matched_ap", "gap_closed", "cleaning_ap"]


def open_runs(
    path: Path, methods: Sequence[str] = (), datasets: Sequence[str] = (), conditions: Sequence[str] = ()
) -> list[Run]:
    """The experiments at `path` that have results left after the filters. An empty filter keeps all."""
    runs = find_runs(path)
    labels = find_names("method", methods, (entry.label for run in runs for entry in run.methods))
    data = find_names("dataset", datasets, (name for run in runs for name in run.datasets))
    damage = find_names("condition", conditions, (s.condition for run in runs for s in run.settings))
    kept = [run for run in (_narrowed(run, labels, data, damage) for run in runs) if len(run.cells)]
    if not kept:
        filtered = " that match the filters" if labels or data or damage else " yet"
        raise DataError(f"{path} has no finished cells{filtered}")
    return kept


def without_sweeps(run: Run) -> Run:
    """The run less its swept points, which have figures of their own and would crowd the others."""
    settings = [setting for setting in run.settings if not protocol_sweep(run, setting.condition)]
    return run.only(settings, [entry for entry in run.methods if not entry.sweep])


def protocol_sweep(run: Run, condition: str) -> dict[str, Any] | None:
    """The parameter and value that a condition is a point of. Swept damage makes conditions like any other."""
    sweep = run.conditions[condition].get("sweep")
    return sweep if sweep and sweep["parameter"] not in DamageRecord.__annotations__ else None


def choose_metrics(wanted: Sequence[str], convention: str = "standard", runs: Sequence[Run] = ()) -> list[Metric]:
    """Metrics by name, family or `all`, each named after its column under the convention.

    The runs bring their users' metrics, and the columns added to them, which `NAME:lower` or `NAME:higher` directs.
    """
    known = KNOWN | {name: metric for run in runs for name, metric in run.own_metrics.items()}
    named = {metric.huang: _under_huang(metric) for metric in METRICS.values() if metric.huang}
    for column in (*(column for run in runs for column in run.added_columns), *TIMES):
        for way in ("", ":higher", ":lower"):
            higher = way == ":higher" or not (way or column in TIMES)
            named.setdefault(column + way, Metric(column, column, "own", higher))
    names = [*known, *named, *get_args(Family), "all"]
    chosen = []
    for part in (part.strip() for option in wanted for part in ([option] if option in names else option.split(","))):
        same = [name for name in names if _folded(name) == _folded(part)]
        name = (
            part if part in same else same[0] if same else find_name("metric", part, [n for n in names if ":" not in n])
        )
        found = [metric for metric in known.values() if name in (metric.name, metric.family, "all")]
        chosen += found or ([named[name]] if name in named else [])
    return list(dict.fromkeys(_under_huang(m) if convention == "huang" else m for m in chosen))


def _folded(name: str) -> str:
    return fold_name(name.replace("@", "at"))


def _under_huang(metric: Metric) -> Metric:
    if metric.huang is None:
        return metric
    title = "Pooled AUC" if metric.huang == "pooled_auc" else metric.title
    return replace(metric, name=metric.huang, title=f"{title} (huang)", huang=None)


def _narrowed(run: Run, labels: list[str], datasets: list[str], conditions: list[str]) -> Run:
    settings = [
        setting
        for dataset in datasets or run.datasets
        for setting in run.settings
        if setting.dataset == dataset and (not conditions or setting.condition in conditions)
    ]
    methods = run.methods
    if labels:
        methods = [entry for label in labels for entry in run.methods if entry.label == label]
        # Discovery metrics flatter without their controls, so no filter takes those away.
        methods += [entry for entry in run.methods if methods and entry.control and entry not in methods]
    return run.only(settings, methods)
