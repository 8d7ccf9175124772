"""Results against a quantity: the amount of damage or of training rows, a swept parameter, or a solver's round."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping
from math import ceil, inf

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mlrun.report import figures
from mlrun.report.figures import COLUMN, GREY, PAGE, Look, Plot, looks
from mlrun.report.results import Case, Run
from mlrun.report.scores import Scores
from mlrun.report.tables import heading, listed
from mlrun.report.tables.means import PAIR, other_damage, swept_points

AXES = {
    "missing_rate": "Missing rate",
    "masked_rate": "Masked rate",
    "false_labels": "False labels per row",
    "candidates": "Candidates per row",
    "flip_rate": "Flip rate",
    "train_share": "Share of the training rows",
}
CHANCE: Look = {"color": GREY, "linestyle": ":"}


def against_damage(scores: Scores) -> list[Plot]:
    """Plot means over the datasets that have every method at every level, so that the points are comparable."""
    plots = []
    for (axis, others), (title, datasets) in _curves(scores).items():
        levels = max(map(len, datasets.values()))
        whole = {name: means for name, means in datasets.items() if len(means.dropna()) == levels}
        if whole and len(mean := pd.concat(whole.values()).groupby(level=0).mean()) == levels:
            figure, (axes,) = figures.panels(COLUMN, 2.25)
            figures.add_legend(figure, _draw_curves(axes, scores.run, axis, mean, COLUMN))
            axes.set_xlabel(title)
            figures.name_metric(axes, scores.metric)
            caption = f"{scores.metric.title}, mean over {listed(whole, 12)}."
            plots.append(Plot(f"means-{scores.metric.name}-{axis} {others}", caption, figure))
    return plots


def for_each_dataset(scores: Scores) -> list[Plot]:
    plots = []
    for (axis, others), (title, datasets) in _curves(scores).items() if len(scores.run.datasets) > 1 else ():
        columns = ceil(len(datasets) / ceil(len(datasets) / 4))
        width, title = max(COLUMN, PAGE * columns / 4), f"{heading(scores.metric)} against {title.lower()}"
        figure, panels = figures.panels(width, 1.45, len(datasets), columns, title)
        for axes, (name, means) in zip(panels, datasets.items(), strict=True):
            style = _draw_curves(axes, scores.run, axis, means, width / columns)
            axes.set_title(textwrap.fill(name, int(13 * width / columns)))
        figures.add_legend(figure, style)
        caption = f"{scores.metric.title}: mean over {scores.run.unit}s. Each dataset has its own scale."
        plots.append(Plot(f"curves-{scores.metric.name}-{axis} {others}", caption, figure))
    return plots


def _curves(scores: Scores) -> dict[tuple[str, str], tuple[str, dict[str, pd.DataFrame]]]:
    """Find the conditions that differ in the level of one kind of damage, and in nothing else.

    The key is that kind and the other damage. The value is a title, and each dataset's levels x methods.
    """
    run, labels = scores.run, [scores.methods[j].label for j in scores.ranked]
    points: dict[tuple[str, str], dict[str, dict]] = defaultdict(lambda: defaultdict(dict))
    for (dataset, condition), means in zip(run.cases, scores.means[:, scores.ranked], strict=True):
        damage: Mapping = {"train_share": 1, **run.conditions[condition]}
        for axis in AXES if np.isfinite(means).any() else ():
            if axis == "candidates" and not damage.get(axis):  # clean rows have no set number of them
                continue
            kinds = [damage.get("false_kind")]
            if axis == "false_labels" and not damage[axis]:
                kinds.append("plausible")  # no false labels is the start of both kinds of curve
            for kind in kinds:
                others = other_damage({**damage, "false_kind": kind}, axis)
                points[axis, others][run.shown(dataset)][damage.get(axis, 0)] = means
    found = {}
    for (axis, others), datasets in points.items():
        frames = {name: pd.DataFrame(each, labels).T.sort_index() for name, each in datasets.items() if len(each) > 1}
        if frames:
            found[axis, others] = f"{AXES[axis]} ({others})" if others else AXES[axis], frames
    return found


def _draw_curves(axes: Axes, run: Run, axis: str, means: pd.DataFrame, width: float) -> dict[str, Look]:
    style = looks([entry.label for entry in run.methods if not entry.control])
    for label, line in means.items():
        axes.plot(line, **style[label])
    percent = axis.endswith(("rate", "share"))
    _set_scales(axes, {f"{100 * x:.3g}%" if percent else f"{x:g}": x for x in means.index}, width)
    return {label: style[label] for label in means}


def sweeps(metrics: list[Scores]) -> list[Plot]:
    """Make a figure for each swept parameter and dataset, with a panel for each metric."""
    found: dict[tuple[str, str], dict[Scores, pd.DataFrame]] = defaultdict(dict)
    for scores in metrics:
        for key, points in swept_points(scores).groupby(["dataset", "parameter"], sort=False):
            found[key][scores] = points
    lines = [_sweep(*key, by_metric) for key, by_metric in found.items() if PAIR not in key[1]]
    return lines + [_heat_map(*key, by_metric) for key, by_metric in found.items() if PAIR in key[1]]


def _heat_map(dataset: str, parameters: str, by_metric: dict[Scores, pd.DataFrame]) -> Plot:
    """Show a sweep over two parameters, with a panel for each metric, method and condition. Darker is better."""
    maps = [(scores, each) for scores, points in by_metric.items() for each in points.groupby(["condition", "method"])]
    name, columns = maps[0][0].run.shown(dataset), min(len(maps), 2)
    figure, panels = figures.panels(COLUMN * columns, 2.3, len(maps), columns, name)
    for axes, (scores, (line, points)) in zip(panels, maps, strict=True):
        pairs = points["value"].str.split(PAIR)
        y, x = (list(_positions(list(pairs.str[side]))[0]) for side in (0, 1))
        means = points.pivot_table("mean", pairs.str[0], pairs.str[1]).reindex(index=y, columns=x)
        colours = "Blues" if scores.metric.higher_is_better else "Blues_r"
        figure.colorbar(axes.pcolormesh(range(len(x)), range(len(y)), means, cmap=colours))
        axes.set_xticks(range(len(x)), x, rotation=45 if len(x) > 5 else 0)
        axes.set_yticks(range(len(y)), y)
        axes.set(ylabel=parameters.split(PAIR)[0], xlabel=f"{parameters.split(PAIR)[1]} ({line[1]}, {line[0]})")
        figures.name_metric(axes, scores.metric)
    return Plot(f"sweep-{parameters}-{dataset}", f"The effect of {parameters} on {name}. Darker is better.", figure)


def _sweep(dataset: str, parameter: str, by_metric: dict[Scores, pd.DataFrame]) -> Plot:
    run, every = next(iter(by_metric)).run, pd.concat(by_metric.values())
    place, logarithmic = _positions(list(every["value"]))
    conditions = list(every["condition"].unique())
    key = ["method", "condition"] if len(conditions) > 1 else ["method"]
    style = looks([", ".join(filter(None, line)) for line, _ in every.groupby(key, sort=False)])
    figure, panels = figures.panels(COLUMN, 1.25, len(by_metric), title=run.shown(dataset))
    for axes, (scores, points) in zip(panels, by_metric.items(), strict=True):
        for line, rows in points.assign(x=points["value"].map(place)).sort_values("x").groupby(key, sort=False):
            look, (x, mean, spread) = style[", ".join(filter(None, line))], rows[["x", "mean", "std"]].to_numpy().T
            axes.fill_between(x, mean - spread, mean + spread, color=look["color"], alpha=0.13, linewidth=0)
            axes.plot(x, mean, **look)
        # Where a sweep stays in one case, chance is one level to hold it against.
        for j, entry in enumerate(scores.methods if len(conditions) == 1 else ()):
            case = Case(dataset, conditions[0])
            if entry.estimator == "chance" and case in run.cases and not (entry.sweep or points["control"].any()):
                axes.axhline(scores.means[run.cases.index(case), j], **CHANCE)
                style[entry.label] = CHANCE
        figures.name_metric(axes, scores.metric)
        _set_scales(axes, place, COLUMN)
    panels[-1].set_xlabel(f"{parameter} (log scale)" if logarithmic else parameter)
    figures.add_legend(figure, style)
    caption = f"The effect of {parameter} on {run.shown(dataset)}: mean and sample deviation over {run.unit}s."
    if parameter == "n_unobserved":
        caption += " The hidden labels stay the same."
    return Plot(f"sweep-{parameter}-{dataset}", caption, figure)


def _positions(values: list[str]) -> tuple[dict[str, float], bool]:
    """Say where each value lies, in order, and whether the scale is logarithmic. Words are evenly spaced."""
    try:
        numbers = {value: float(value) for value in sorted(values, key=float)}
    except ValueError:
        return {value: float(i) for i, value in enumerate(dict.fromkeys(values))}, False
    positive = [number for number in numbers.values() if number > 0]
    if not positive or min(numbers.values()) < 0 or positive[-1] < 50 * positive[0]:
        return numbers, False
    # Zero, which switches a term off, stands one decade below the smallest value.
    return {value: float(np.log10(number or positive[0] / 10)) for value, number in numbers.items()}, True


def _set_scales(axes: Axes, places: dict[str, float], width: float) -> None:
    """Put a tick at every place, and label it where the label clears the one before."""
    x, labels, free = list(places.values()), [], -inf
    inch = (x[-1] - x[0]) / (0.9 * (width - 0.55))
    for label, place in places.items():
        reach = (figures.width_of([label]) / 2 + 0.01) * inch
        labels.append(label if place - reach >= free else "")
        if labels[-1]:
            free = place + reach
    axes.set_xticks(x, labels)
    axes.locator_params("y", steps=[1, 2, 5, 10])
    axes.grid(axis="y")


def convergence(run: Run) -> list[Plot]:
    """For each method that kept its objective, draw a line per dataset from the first condition that has one."""
    plots, style = [], looks(run.datasets)
    for entry in run.methods:
        curves = {}
        for case in run.cases:
            objective = np.array(run.artifact(case, entry.label).get("objective", []), dtype=float)
            if case.dataset not in curves and len(objective) > 1 and objective[0] > 0:
                curves[case.dataset] = objective / objective[0]
        if entry.sweep or not curves:
            continue
        figure, (axes,) = figures.panels(COLUMN, 2.05)
        for i, (dataset, curve) in enumerate(curves.items()):
            every = ceil(len(curve) / 5)
            axes.plot(np.arange(len(curve)) + 1, curve, markevery=(i % every, every), markersize=3, **style[dataset])
        axes.set(title=textwrap.fill(entry.label, 40), xlabel="Round", ylabel="Objective / its first value")
        axes.locator_params("x", integer=True, steps=[1, 2, 5, 10])
        axes.grid(axis="y")
        figures.add_legend(figure, {run.shown(dataset): style[dataset] for dataset in curves})
        caption = f"The objective of {entry.label} on each dataset's first fold and first condition."
        plots.append(Plot(f"convergence-{entry.label}", caption, figure))
    return plots
