"""Line plots: sweeps (the MCUL paper's Fig. 7) and convergence (Fig. 8)."""

import textwrap
from collections import defaultdict
from math import ceil

import numpy as np

from mlrun.arrays import Array
from mlrun.report.figures.sheet import Plot, grid, panel_titles, round_ticks
from mlrun.report.figures.style import COLUMN, GREY, LINE, Look, looks
from mlrun.report.render.display import spelt
from mlrun.report.results.run import Run, read_artifact
from mlrun.report.results.scores import Scores
from mlrun.result_files import DamageRecord

CHANCE: Look = {"color": GREY, "linestyle": ":"}

Series = dict[str, dict[str, tuple[int, str]]]
"""For each line and each swept value, the setting and the method that hold the point."""


def sweeps(metrics: list[Scores]) -> list[Plot]:
    """A figure for each swept parameter and dataset, with a panel for each metric."""
    plots = []
    for (dataset, parameter), series in _swept(metrics[0].run).items() if metrics else ():
        points = {scores: _points(scores, series) for scores in metrics}
        if panels := {scores: lines for scores, lines in points.items() if lines}:
            plots.append(_sweep(dataset, parameter, series, panels))
    return plots


def convergence(run: Run) -> list[Plot]:
    """For each method that kept its objective, a line per dataset from the first condition that has one."""
    plots = []
    for entry in run.methods:
        curves: dict[str, Array] = {}
        for setting in run.settings if not entry.sweep else ():
            if setting.dataset not in curves:
                objective = np.array(read_artifact(run, setting, entry.label).get("objective", []), dtype=float)
                if len(objective) > 1 and objective[0] > 0:
                    curves[setting.dataset] = objective / objective[0]
        if not curves:
            continue
        (title,), above = panel_titles([entry.label], 2.5)
        sheet, style = grid(COLUMN, 1.45, left=0.62, above=above, below=2 * LINE), looks(run.datasets)
        (panel,) = sheet.panels
        for i, (dataset, curve) in enumerate(curves.items()):
            every = ceil(len(curve) / 5)
            panel.plot(np.arange(len(curve)) + 1, curve, markevery=(i % every, every), markersize=3, **style[dataset])
        panel.title(title)
        panel.x_numbers(round_ticks(6, integer=True))
        panel.y_numbers(round_ticks(5))
        panel.x_title("Round")
        panel.y_title("Objective / its first value")
        sheet.legend({run.shown(dataset): style[dataset] for dataset in curves})
        caption = f"The objective of {entry.label} on each dataset's first fold and first condition."
        plots.append(Plot(f"convergence-{entry.label}", caption, sheet))
    return plots


def _swept(run: Run) -> dict[tuple[str, str], Series]:
    found: dict[tuple[str, str], Series] = defaultdict(lambda: defaultdict(dict))
    several = len({setting.condition for setting in run.settings}) > 1
    for i, (dataset, condition) in enumerate(run.settings):
        protocol = run.conditions[condition]["sweep"]
        for entry in run.methods:
            if sweep := entry.sweep:
                line = f"{sweep['method']}, {condition}" if several else sweep["method"]
                found[dataset, sweep["parameter"]][line][spelt(sweep["value"])] = (i, entry.label)
            if protocol:
                line = f"{entry.label}{_unswept(run, condition, protocol['parameter'])}"
                found[dataset, protocol["parameter"]][line][spelt(protocol["value"])] = (i, entry.label)
    return found


def _unswept(run: Run, condition: str, parameter: str) -> str:
    """What tells a swept condition's line from the others', if the sweep repeats at several levels of damage."""
    bases = {name.partition(",")[0] for name, each in run.conditions.items() if each["sweep"]}
    return (
        f", {condition.partition(',')[0]}" if len(bases) > 1 and parameter not in DamageRecord.__annotations__ else ""
    )


def _points(scores: Scores, series: Series) -> dict[str, dict[str, tuple[float, float]]]:
    """Mean and deviation for each line and value that has a result."""
    column = {entry.label: j for j, entry in enumerate(scores.methods)}
    lines = {
        line: {
            value: (scores.means[i, column[label]], scores.deviations[i, column[label]])
            for value, (i, label) in places.items()
            if label in column and scores.counts[i, column[label]]
        }
        for line, places in series.items()
    }
    return {line: points for line, points in lines.items() if points}


def _sweep(
    dataset: str, parameter: str, series: Series, panels: dict[Scores, dict[str, dict[str, tuple[float, float]]]]
) -> Plot:
    run = next(iter(panels)).run
    place, logarithmic = _positions([value for places in series.values() for value in places])
    sheet = grid(COLUMN, 0.8, len(panels), below=2 * LINE, title=textwrap.fill(run.shown(dataset), 40))
    style, drawn = looks(list(series)), {}
    for panel, (scores, lines) in zip(sheet.panels, panels.items(), strict=True):
        for line, points in lines.items():
            x, mean, spread = np.array(sorted((place[value], *point) for value, point in points.items())).T
            band = [*(mean - spread), *(mean + spread)[::-1]]
            panel.fill([*x, *x[::-1]], band, color=style[line]["color"], alpha=0.13)
            panel.plot(x, mean, **style[line])
            drawn[line] = style[line]
        for label, level in _chance_level(scores, series).items():
            panel.plot([min(place.values()), max(place.values())], [level] * 2, **CHANCE)
            drawn[label] = CHANCE
        panel.name_metric(scores.metric)
        panel.x_values(list(place.values()), list(place))
        panel.y_numbers(round_ticks(4))
    sheet.panels[-1].x_title(parameter + " (log scale)" * logarithmic)
    sheet.legend(drawn)
    caption = f"The effect of {parameter} on {run.shown(dataset)}: mean and sample deviation over folds."
    if parameter == "n_unobserved":
        caption += " The hidden labels stay the same" + (
            ", and chance always has their true number." if "chance" in map(str.lower, drawn) else "."
        )
    return Plot(f"sweep-{parameter}-{dataset}", caption, sheet)


def _chance_level(scores: Scores, series: Series) -> dict[str, float]:
    """Where a sweep stays in one setting, chance is one level to hold it against."""
    settings = {i for places in series.values() for i, _ in places.values()}
    for j, entry in enumerate(scores.methods):
        if entry.estimator == "chance" and not entry.sweep and len(settings) == 1 and entry.label not in series:
            return {entry.label: scores.means[settings.pop(), j]}
    return {}


def _positions(values: list[str]) -> tuple[dict[str, float], bool]:
    """Where each value lies, in order, and whether on a log scale. Words are evenly spaced."""
    try:
        numbers = dict(sorted(((value, float(value)) for value in values), key=lambda pair: pair[1]))
    except ValueError:
        return {value: float(i) for i, value in enumerate(dict.fromkeys(values))}, False
    positive = [number for number in numbers.values() if number > 0]
    if not positive or min(numbers.values()) < 0 or positive[-1] < 50 * positive[0]:
        return numbers, False
    # Zero, which switches a term off, stands one decade below the smallest value.
    return {value: float(np.log10(number or positive[0] / 10)) for value, number in numbers.items()}, True
