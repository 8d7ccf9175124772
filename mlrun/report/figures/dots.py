"""Figures that set the methods side by side: dot plots of their results, and diagrams of their average ranks."""

import textwrap
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mlrun.arrays import Array
from mlrun.report import figures
from mlrun.report.figures import COLOURS, COLUMN, FAINT, GREY, INK, PAGE, Look, Plot, looks, width_of
from mlrun.report.scores import Scores
from mlrun.report.stats import Comparison
from mlrun.report.tables import heading

PANEL = 1.2  # the least width of one dataset's panel, in inches
CONTROL_LOOKS: dict[str, Look] = {
    "chance": {"marker": "o", "color": GREY, "markersize": 5.5, "markerfacecolor": "white"},
    "supervised": {"marker": "|", "color": INK, "markersize": 9, "markeredgewidth": 1.4},
}


def per_dataset(scores: Scores) -> Plot:
    """Give each dataset a panel with its own scale, since datasets differ far more than methods do."""
    run, labels = scores.run, [entry.label for entry in scores.methods]
    present = {i: case for i, case in enumerate(run.cases) if scores.counts[i].any()}
    datasets = {case.dataset: [i for i in present if present[i].dataset == case.dataset] for case in present.values()}
    style = _dots([name for name in run.conditions if any(case.condition == name for case in present.values())])
    margin = width_of(labels) + 0.15
    rows = ceil(len(datasets) / max(1, int((PAGE - margin) / PANEL)))
    columns = ceil(len(datasets) / rows)
    width = max(COLUMN, min(PAGE, margin + 2.1 * columns), margin + PANEL * columns)
    step = 0.12 + 0.025 * min(max(map(len, datasets.values())), 5)
    figure, panels = figures.panels(width, 0.45 + step * len(labels), len(datasets), columns, heading(scores.metric))
    for place, (axes, (dataset, cases)) in enumerate(zip(panels, datasets.items(), strict=True)):
        for i, shift in zip(cases, _shifts(len(cases)), strict=True):
            y, look = np.arange(len(labels)) + shift, style[present[i].condition]
            axes.errorbar(scores.means[i], y, xerr=np.nan_to_num(scores.deviations[i]), elinewidth=0.6, **look)
        axes.set_title(textwrap.fill(run.shown(dataset), int(16 * (width - margin) / columns)))
        axes.locator_params("x", nbins=2 if columns > 3 else 3)
        axes.margins(x=0.1)
        _name_rows(axes, labels)
        if place % columns:
            axes.set_yticks([])
    figures.add_legend(figure, style)
    caption = f"{scores.metric.title}: mean and sample deviation over {run.unit}s. Each dataset has its own scale."
    return Plot(f"results-{scores.metric.name}", caption, figure)


def beside_controls(scores: Scores) -> list[Plot]:
    """Show a discovery metric in the first condition that has it, on a band from chance to supervised."""
    run = scores.run
    condition = run.cases[scores.counts.any(axis=1).argmax()].condition
    places = [i for i, case in enumerate(run.cases) if case.condition == condition and scores.counts[i].any()]
    if np.count_nonzero(scores.counts[places]) < 2:  # a lone dot shows nothing
        return []
    names, y = [run.shown(run.cases[i].dataset) for i in places], np.arange(len(places))
    step = 0.14 + 0.03 * len(scores.ranked)
    figure, (axes,) = figures.panels(max(COLUMN, width_of(names) + 2.3), 0.55 + step * len(places))
    if scores.controls:
        chance, supervised = (means[places] for means in scores.controls)
        axes.use_sticky_edges = False
        axes.barh(y, supervised - chance, left=chance, color=FAINT)
    style = looks([entry.label for entry in run.methods if not entry.control])
    shifts = dict(zip(scores.ranked, _shifts(len(scores.ranked)), strict=True))
    marks: dict[str, Look] = {}
    for j, entry in enumerate(scores.methods):
        look = CONTROL_LOOKS[entry.estimator] if entry.control else style[entry.label]
        # A control must not hide a method that does no better.
        marks[entry.label] = look | {"linestyle": "", "zorder": 2 if entry.control else 3}
        axes.plot(scores.means[places, j], y + shifts.get(j, 0), **marks[entry.label])
    figures.name_metric(axes, scores.metric)
    axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    _name_rows(axes, names, ruled=False)
    figures.add_legend(figure, marks)
    band = "The band runs from chance to supervised." if scores.controls else "The run lacks a control."
    caption = f"{scores.metric.title} on the hidden labels, {condition}. {band}"
    return [Plot(f"hidden-{scores.metric.name}", caption, figure)]


def critical_difference(comparison: Comparison) -> Plot:
    """Draw Demšar's diagram, in which a bar joins the methods that Nemenyi's test cannot tell apart."""
    bars = [comparison.average_ranks[[group[0], group[-1]]] for group in comparison.groups if len(group) > 1]
    metric = comparison.scores.metric
    caption = f"Average ranks by {metric.title}."
    if not comparison.rejects:
        caption += " Friedman's test finds no difference, so one bar joins all methods."
    figure = _ranks(comparison, comparison.cd, bars, heading(metric))
    return Plot(f"cd-{metric.name}-{comparison.blocking}-blocks", caption, figure)


def bonferroni_dunn(comparison: Comparison, control: str) -> Plot:
    """Draw the diagram in which one bar reaches a critical difference to each side of the control."""
    rank, cd = comparison.average_ranks[comparison.methods.index(control)], comparison.control_cd
    reach = cd if comparison.rejects else np.inf
    bar, metric = np.clip([rank - reach, rank + reach], 1, comparison.k), comparison.scores.metric
    caption = f"Average ranks by {metric.title}. By Bonferroni-Dunn, methods beyond the bar differ from {control}."
    if not comparison.rejects:
        caption = f"Average ranks by {metric.title}. Friedman's test finds no difference, so the bar joins all methods."
    figure = _ranks(comparison, cd, [bar], f"{heading(metric)}, against {control}")
    return Plot(f"bd-{metric.name}-{comparison.blocking}-blocks", caption, figure)


def run_times(seconds: pd.DataFrame) -> list[Plot]:
    """Plot methods x datasets on a log scale, the quickest method first."""
    seconds = seconds[seconds > 0].dropna(how="all")
    if len(seconds) < 2:
        return []
    seconds, names = seconds.loc[seconds.mean(axis=1).sort_values().index], list(seconds.columns)
    figure, (axes,) = figures.panels(max(COLUMN, width_of(seconds.index) + 2.3), 0.5 + 0.2 * len(seconds))
    style = _dots(names)
    for name, shift in zip(names, _shifts(len(names)), strict=True):
        axes.plot(seconds[name], np.arange(len(seconds)) + shift, **style[name])
    axes.set(xscale="log", xlabel="Seconds to tune and fit one cell")
    axes.set_xlim(seconds.min(axis=None) / 4, seconds.max(axis=None) * 4)  # so that it holds a power of ten
    axes.xaxis.set(major_formatter="{x:g}", minor_formatter="")
    _name_rows(axes, list(seconds.index))
    figures.add_legend(figure, style)
    return [Plot("run-times", "The mean time of a cell on each dataset, on a log scale.", figure)]


def _ranks(comparison: Comparison, cd: float, bars: list[Array], title: str) -> Figure:
    """Draw an axis of ranks with a line to each name. Here x is the average rank, and y is inches below the axis."""
    ranks, k = comparison.average_ranks, comparison.k
    half, first_name = ceil(k / 2), 0.16 + 0.07 * len(bars)
    margin = width_of([f"{label}  {k:.2f}" for label in comparison.methods]) + 0.17
    span, depth = max(COLUMN - 2 * margin, 1.4), first_name + 0.15 * (half - 0.3)
    width, height, inch = span + 2 * margin, depth + 0.66, (k - 1) / span
    figure = Figure(figsize=(width, height))
    figure.suptitle(title, y=1 - 0.05 / height)
    axes = figure.add_axes((margin / width, 0, span / width, depth / height), xlim=(1, k), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.tick_top()
    axes.set_xticks(range(1, k + 1, ceil(0.16 * inch)))
    axes.set_xticks(range(1, k + 1), minor=True)

    # A ruler longer than the axis is drawn to its end, without the closing tick.
    ticks = [0, 1] if 1 + cd < k else [0]
    axes.plot([1, min(1 + cd, k)], [-0.29] * 2, color=GREY, linewidth=0.9, marker="|", markevery=ticks, clip_on=False)
    blocks = "datasets" if comparison.blocking == "dataset" else "dependent blocks"
    axes.text(1, -0.33, f"CD = {cd:.2f}, {comparison.n} {blocks}", va="bottom", size=7)

    for place, j in enumerate(np.argsort(ranks, kind="stable")):
        if place < half:
            y, end = first_name + 0.15 * place, 1 - 0.07 * inch
            axes.text(end - 0.04 * inch, y, f"{comparison.methods[j]}  {ranks[j]:.2f}", ha="right", va="center")
        else:
            y, end = first_name + 0.15 * (k - 1 - place), k + 0.07 * inch
            axes.text(end + 0.04 * inch, y, f"{ranks[j]:.2f}  {comparison.methods[j]}", va="center")
        axes.plot([ranks[j], ranks[j], end], [0, y, y], color=INK, linewidth=0.6, clip_on=False)
    # A bar stops at its ranks, so that it does not seem to reach a neighbour. The dots show a bar between tied ranks.
    look: Look = {"marker": "o", "color": COLOURS[0], "lw": 2.2, "ms": 3, "mew": 0, "solid_capstyle": "butt"}
    for level, ends in enumerate(bars):
        axes.plot(ends, [0.09 + 0.07 * level] * 2, clip_on=False, gid="bar", **look)
    return figure


def _dots(names: list[str]) -> dict[str, Look]:
    return {name: look | {"linestyle": "", "markersize": 3} for name, look in looks(names).items()}


def _name_rows(axes: Axes, names: list[str], ruled: bool = True) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params("y", length=0)
    if ruled:
        axes.hlines(np.arange(1, len(names)) - 0.5, 0, 1, FAINT, linewidth=0.6, transform=axes.get_yaxis_transform())


def _shifts(count: int) -> list[float]:
    """Offset the marks of one row, so that they do not hide one another."""
    return [(i - (count - 1) / 2) * 0.72 / count for i in range(count)]
