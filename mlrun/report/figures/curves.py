"""Results against the amount of damage: the mean over datasets (the MCUL paper's Fig. 5), and each dataset's own."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np

from mlrun.arrays import Array
from mlrun.report.figures.sheet import Panel, Plot, grid, panel_titles, round_ticks
from mlrun.report.figures.style import COLUMN, LINE, PAGE, Look, looks
from mlrun.report.render.display import heading, listed, spelt
from mlrun.report.results.run import Run, Setting
from mlrun.report.results.scores import Scores
from mlrun.result_files import DamageRecord

AXES = {
    "missing_rate": ("Missing rate", "{:.3g}%", 100),
    "masked_rate": ("Masked rate", "{:.3g}%", 100),
    "false_labels": ("False labels per row", "{:g}", 1),
}
"""Each with its title, the format of a level and its scale."""


@dataclass(frozen=True)
class Series:
    """Conditions that differ in the level of one kind of damage, and in nothing else."""

    axis: str
    levels: dict[float, str]
    others: str
    """The other damage that they share, in words."""

    @property
    def name(self) -> str:
        return f"{self.axis} {self.others}"

    @property
    def title(self) -> str:
        return AXES[self.axis][0] + f" ({self.others})" * bool(self.others)


def against_damage(scores: Scores) -> list[Plot]:
    """Means over the datasets that have every method at every level, so that the points are comparable."""
    plots = []
    for series in _series(scores.run):
        whole = {name: means for name, means in _means(scores, series).items() if not np.isnan(means).any()}
        if whole:
            sheet = grid(COLUMN, 1.65, below=2 * LINE)
            (panel,) = sheet.panels
            sheet.legend(_draw(panel, scores, series, np.mean(list(whole.values()), axis=0), 7))
            panel.x_title(series.title)
            panel.name_metric(scores.metric)
            caption = f"{scores.metric.title}, mean over {listed(whole, 12)}."
            plots.append(Plot(f"means-{scores.metric.name}-{series.name}", caption, sheet))
    return plots


def for_each_dataset(scores: Scores) -> list[Plot]:
    plots = []
    for series in _series(scores.run) if len(scores.run.datasets) > 1 else ():
        if not (datasets := _means(scores, series)):
            continue
        columns = ceil(len(datasets) / ceil(len(datasets) / 4))
        width = max(COLUMN, PAGE * columns / 4)
        titles, above = panel_titles(list(datasets), width / columns)
        title = textwrap.fill(f"{heading(scores.metric)} against {series.title.lower()}", int(14 * width))
        sheet = grid(width, 1.0, len(datasets), columns, above=above, title=title)
        for panel, name, means in zip(sheet.panels, titles, datasets.values(), strict=True):
            style = _draw(panel, scores, series, means, 4)
            panel.title(name)
        sheet.legend(style)
        caption = f"{scores.metric.title}: mean over folds. Each dataset has its own scale."
        plots.append(Plot(f"curves-{scores.metric.name}-{series.name}", caption, sheet))
    return plots


def _series(run: Run) -> Iterator[Series]:
    present = {setting.condition for setting in run.settings}
    for axis in AXES:
        groups: dict[str, dict[float, str]] = defaultdict(dict)
        # A real candidate set has false labels in no set number, so it is no point on any axis.
        for name in (name for name in run.conditions if name in present and not name.startswith("candidates")):
            damage: Mapping[str, Any] = run.conditions[name]
            level = damage.get(axis, 0)
            for others in _others(damage, axis):
                groups[others][level] = name
        for others, levels in groups.items():
            if len(levels) > 1:
                yield Series(axis, dict(sorted(levels.items())), others)


def _others(damage: Mapping[str, Any], axis: str) -> list[str]:
    """The series that a condition is in. One without false labels starts that of each kind of them."""
    rest = {key: damage.get(key) for key in DamageRecord.__annotations__ if key not in (axis, "false_kind")}
    kinds = [damage.get("false_kind")] + ["plausible"] * (axis == "false_labels" and not damage["false_labels"])
    words = [f"{key}={spelt(value)}" for key, value in rest.items() if value]
    return [", ".join(["plausible"] * (kind == "plausible") + words) for kind in kinds]


def _means(scores: Scores, series: Series) -> dict[str, Array]:
    """Levels x competitors, for each dataset that has results at two levels or more."""
    run, found = scores.run, {}
    known = dict(zip(run.settings, scores.means[:, scores.ranked], strict=True))
    blank = np.full(len(scores.ranked), np.nan)
    for dataset in run.datasets:
        means = np.array([known.get(Setting(dataset, name), blank) for name in series.levels.values()])
        if np.isfinite(means).any(axis=1).sum() > 1:
            found[run.shown(dataset)] = means
    return found


def _draw(panel: Panel, scores: Scores, series: Series, means: Array, ticks: int) -> dict[str, Look]:
    style = looks([entry.label for entry in scores.run.methods if not entry.control])
    labels, levels = [scores.methods[j].label for j in scores.ranked], list(series.levels)
    for label, line in zip(labels, means.T, strict=True):
        panel.plot(levels, line, **style[label])
    _, form, scale = AXES[series.axis]
    panel.x_values(levels, [form.format(level * scale) for level in levels])
    panel.y_numbers(round_ticks(ticks))
    return {label: style[label] for label in labels}
