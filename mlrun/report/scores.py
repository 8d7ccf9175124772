"""The metrics that a command asks for, and each one's values over a run."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import get_args

import numpy as np
from scipy.stats import rankdata

from mlrun.arrays import Array
from mlrun.metrics.catalogue import METRICS, Family, Metric
from mlrun.report.results import CONTROLS, TIMES, Run, competes
from mlrun.result_files import MethodRecord
from mlrun.wording import find_name, fold_name

GAP_CLOSED = Metric("gap_closed", "Gap closed", "discovery", True)
RANKING = ["ranking", "own"]
HEADLINE = [*RANKING, "matched_ap", "gap_closed", "cleaning_ap"]
LATER = ("top", "by_label", "own")  # a finished row lacks these families if it is older than they are
DECIMALS = 12  # means that differ only by the order of their sums are ties
KEPT_DIGITS = 5  # the significant digits of a built-in metric in a published run, whose rows other runs reuse


def choose_metrics(wanted: Sequence[str], convention: str = "standard", runs: Sequence[Run] = ()) -> list[Metric]:
    """Find metrics by name, family or `all`. Each is named after its column under the convention.

    The runs bring their users' metrics, and the columns added to them, which `NAME:lower` or `NAME:higher` directs.
    """
    known = {**METRICS, GAP_CLOSED.name: GAP_CLOSED}
    known |= {name: metric for run in runs for name, metric in run.own_metrics.items()}
    named = {metric.huang: _under_huang(metric) for metric in METRICS.values() if metric.huang}
    for column in (*(column for run in runs for column in run.added_columns), *TIMES):
        named[column] = Metric(column, column, "own", column not in TIMES)
        named |= {f"{column}:{way}": Metric(column, column, "own", way == "higher") for way in ("higher", "lower")}
    names = [*known, *named, *get_args(Family), "all"]
    chosen = []
    for part in (part.strip() for option in wanted for part in ([option] if option in names else option.split(","))):
        same = [part] if part in names else [name for name in names if _folded(name) == _folded(part)]
        name = same[0] if same else find_name("metric", part, [name for name in names if ":" not in name])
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


@dataclass(frozen=True, eq=False)
class Scores:
    run: Run
    metric: Metric
    methods: list[MethodRecord]
    values: Array  # cases x methods x splits; within a case, each method has the same splits or none

    @cached_property
    def counts(self) -> Array:
        return (~np.isnan(self.values)).sum(axis=2)

    @cached_property
    def means(self) -> Array:
        return mean_of_known(self.values, axis=2)

    @cached_property
    def deviations(self) -> Array:
        """Sample deviations; NaN for a single fold, and for the gap closed, which is a ratio of means."""
        squares = np.nansum((self.values - self.means[..., None]) ** 2, axis=2)
        defined = (self.counts > 1) & (self.metric != GAP_CLOSED)
        return np.where(defined, np.sqrt(squares / np.maximum(self.counts - 1, 1)), np.nan)

    @cached_property
    def gains(self) -> Array:
        """The means, signed so that more is better. Those that only a published row's rounding parts are made equal."""
        gains = self.means if self.metric.higher_is_better else -self.means
        if self.metric.family == "own" or not gains.size:
            return gains
        largest = np.fmax.reduce(abs(self.values), axis=2, initial=1e-30, keepdims=True)
        error = 10 ** (np.ceil(np.log10(largest)) - KEPT_DIGITS) / 2
        same = abs(gains[:, :, None] - gains[:, None]) <= np.maximum(error, error.swapaxes(1, 2))
        return np.where(np.isnan(gains), gains, np.take_along_axis(gains, same.argmax(axis=2), axis=1))

    @cached_property
    def ranked(self) -> list[int]:
        """The methods that compete: those with some result, but never a control or a swept point."""
        return [j for j, entry in enumerate(self.methods) if competes(entry) and self.counts[:, j].any()]

    @property
    def competitors(self) -> list[str]:
        return [self.methods[j].label for j in self.ranked]

    @cached_property
    def complete(self) -> Array:
        """For each case, whether every competing method has a result in it."""
        return np.count_nonzero(self.counts[:, self.ranked], axis=1) == max(len(self.ranked), 1)

    @cached_property
    def ranks(self) -> Array:
        """Cases x methods, 1 the best. NaN for those that do not compete, and in a case that lacks a method."""
        ranks = np.full(self.means.shape, np.nan)
        block = np.ix_(np.flatnonzero(self.complete), np.array(self.ranked, dtype=int))
        ranks[block] = rank_rows(self.gains[block])
        return ranks

    @cached_property
    def best(self) -> Array:
        """Cases x methods: the best competitor, or those tied for best, if any other is behind."""
        gains = np.full(self.means.shape, np.nan)
        gains[:, self.ranked] = self.gains[:, self.ranked]
        top = np.fmax.reduce(gains, axis=1, keepdims=True, initial=-np.inf)
        behind = gains < top - 1e-12
        return ~np.isnan(gains) & ~behind & behind.any(axis=1, keepdims=True)

    @property
    def uses_predictions(self) -> bool:
        """Whether the metric is one of 0/1 predictions."""
        own = [each["name"] for each in self.run.record.get("metrics", []) if each.get("predictions")]
        return self.metric.family == "classification" or self.metric.name in own

    def by_dataset(self, values: Array) -> Array:
        """Average the rows of cases x methods within each dataset, over the cases that have every method."""
        names = np.array([case.dataset for case in self.run.cases])
        means = [values[self.complete & (names == name)].mean(axis=0) for name in dict.fromkeys(names[self.complete])]
        return np.array(means).reshape(len(means), len(self.methods))

    @cached_property
    def controls(self) -> list[Array]:
        """The means of `chance` and of `supervised` in each case, or nothing if the run lacks one."""
        columns = {entry.estimator: j for j, entry in enumerate(self.methods) if entry.control and not entry.sweep}
        return [self.means[:, columns[name]] for name in CONTROLS] if columns.keys() >= set(CONTROLS) else []


def score(run: Run, metric: Metric) -> Scores:
    if metric == GAP_CLOSED:
        return _gap_closed(score(run, METRICS["matched_ap"]))
    metric = run.own_metrics.get(metric.name, metric)
    values = run.cube(metric.name)
    known = np.isfinite(values)
    # A method without a value keeps its row, empty, where it should have one or has yet to finish a cell.
    expected: Array = np.full(len(run.methods), metric.family in LATER)
    if metric.family in ("ranking", "classification"):
        expected = np.count_nonzero(run.finished, axis=(0, 2)) == 0
    columns = [j for j, entry in enumerate(run.methods) if known[:, j].any() or (expected[j] and not entry.control)]
    columns.sort(key=lambda j: (run.methods[j].control, not competes(run.methods[j])))
    values, known = values[:, columns], known[:, columns]
    # A method with nothing in a case is a hole there, and does not empty the case for the others.
    shared = (known | ~known.any(axis=2, keepdims=True)).all(axis=1, keepdims=True)
    values = np.where(shared & known, values, np.nan)
    if values.shape[2] > run.splits:  # each given fold gets the mean of its repeats
        values = mean_of_known(values.reshape(*values.shape[:2], run.record["repeats"], run.splits), axis=2)
    return Scores(run, metric, [run.methods[j] for j in columns], values)


def score_all(run: Run, metrics: list[Metric]) -> list[Scores]:
    """Score the metrics for which the run has values."""
    return [scores for scores in (score(run, metric) for metric in metrics) if scores.counts.any()]


def rank_rows(gains: Array) -> Array:
    """Give rank 1 to each row's largest value. Ties share the mean of their ranks."""
    return rankdata(-gains.round(DECIMALS), axis=1)


def mean_of_known(values: Array, axis: int) -> Array:
    """`np.nanmean` without its warning where nothing is known."""
    counts = (~np.isnan(values)).sum(axis=axis)
    return np.where(counts > 0, np.nansum(values, axis=axis) / np.maximum(counts, 1), np.nan)


def _gap_closed(matched: Scores) -> Scores:
    """(method − chance)/(supervised − chance), undefined where supervised does not beat chance."""
    chance, supervised = matched.controls or np.full((2, len(matched.values)), np.nan)
    gap = np.where(supervised > chance, supervised - chance, np.nan)
    columns = [j for j, entry in enumerate(matched.methods) if not entry.control]
    closed = (matched.values[:, columns] - chance[:, None, None]) / gap[:, None, None]
    return Scores(matched.run, GAP_CLOSED, [matched.methods[j] for j in columns], closed)
