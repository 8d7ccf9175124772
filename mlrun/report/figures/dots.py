"""Dot plots of each dataset's results: observed labels (the MCUL paper's Fig. 3) and hidden ones (Fig. 6)."""

from math import ceil

import numpy as np
from matplotlib.ticker import MaxNLocator

from mlrun.report.figures.sheet import Plot, grid, panel_titles, room_for, round_ticks, segments
from mlrun.report.figures.style import COLUMN, FAINT, GREY, INK, PAGE, Look, looks
from mlrun.report.render.display import heading
from mlrun.report.results.scores import Scores, control_means

PANEL = 1.2  # the least width of one dataset's panel, in inches
CONTROL_LOOKS: dict[str, Look] = {
    "chance": {"marker": "o", "color": GREY, "markersize": 5.5, "markerfacecolor": "white"},
    "supervised": {"marker": "|", "color": INK, "markersize": 9, "markeredgewidth": 1.4},
}


def per_dataset(scores: Scores) -> Plot:
    """A panel per dataset with its own scale, since datasets differ far more than methods do."""
    run = scores.run
    present = {i: setting for i, setting in enumerate(run.settings) if scores.counts[i].any()}
    datasets = list(dict.fromkeys(setting.dataset for setting in present.values()))
    style = looks([name for name in run.conditions if any(s.condition == name for s in present.values())])
    labels = [entry.label for entry in scores.methods]
    margin = room_for(labels) + 0.15
    rows = ceil(len(datasets) / max(1, int((PAGE - margin) / PANEL)))
    columns = ceil(len(datasets) / rows)
    width = max(COLUMN, min(PAGE, margin + 2.1 * columns), margin + PANEL * columns)
    most = max(sum(s.dataset == name for s in present.values()) for name in datasets)
    step = 0.12 + 0.025 * min(most, 5)
    titles, above = panel_titles([*map(run.shown, datasets)], (width - margin) / columns)
    room = {"left": margin, "between": 0.25, "above": above}
    sheet = grid(width, step * len(labels), len(datasets), columns, title=heading(scores.metric), **room)
    style = {name: look | {"linestyle": "", "markersize": 3} for name, look in style.items()}
    for place, (panel, dataset) in enumerate(zip(sheet.panels, datasets, strict=True)):
        places = [i for i, setting in present.items() if setting.dataset == dataset]
        for i, shift in zip(places, _shifts(len(places)), strict=True):
            look = style[present[i].condition]
            y, mean, spread = np.arange(len(labels)) + shift, scores.means[i], scores.deviations[i]
            bars = segments(mean - spread, mean + spread, y, y)
            panel.plot(*bars, color=look["color"], linewidth=0.6, solid_capstyle="butt")
            panel.plot(mean, y, **look)
        panel.title(titles[place])
        panel.x_numbers(MaxNLocator(2 if columns > 3 else 3, min_n_ticks=2), margin=0.1)
        panel.y_names(labels, shown=place % columns == 0, ruled=True)
    sheet.legend(style)
    caption = f"{scores.metric.title}: mean and sample deviation over folds. Each dataset has its own scale."
    return Plot(f"results-{scores.metric.name}", caption, sheet)


def beside_controls(scores: Scores, condition: str) -> list[Plot]:
    run = scores.run
    places = [i for i, setting in enumerate(run.settings) if setting.condition == condition and scores.counts[i].any()]
    if np.count_nonzero(scores.counts[places]) < 2:  # a lone dot shows nothing
        return []
    names, y = [run.shown(run.settings[i].dataset) for i in places], np.arange(len(places))
    step = 0.14 + 0.03 * len(scores.ranked)
    sheet = grid(max(COLUMN, room_for(names) + 2.3), 0.1 + step * len(places), left=room_for(names) + 0.15)
    (panel,) = sheet.panels
    if (controls := control_means(scores)) is not None:
        for row, chance, supervised in zip(y, *(means[places] for means in controls), strict=True):
            panel.fill([chance, supervised, supervised, chance], row + np.array([-0.4, -0.4, 0.4, 0.4]), color=FAINT)
    style = looks([entry.label for entry in run.methods if not entry.control])
    shifts = dict(zip(scores.ranked, _shifts(len(scores.ranked)), strict=True))
    marks = {}
    for j, entry in enumerate(scores.methods):
        marks[entry.label] = (CONTROL_LOOKS[entry.estimator] if entry.control else style[entry.label]) | {
            "linestyle": ""
        }
        # A control must not hide a method that does no better.
        panel.plot(
            scores.means[places, j], y + shifts.get(j, 0), zorder=2 if entry.control else 3, **marks[entry.label]
        )
    panel.name_metric(scores.metric)
    panel.x_numbers(round_ticks(5))
    panel.y_names(names)
    sheet.legend(marks)
    band = "The band runs from chance to supervised." if controls else "The run lacks a control to set it beside."
    caption = f"{scores.metric.title} on the hidden labels, {condition}. {band}"
    return [Plot(f"hidden-{scores.metric.name}", caption, sheet)]


def _shifts(count: int) -> list[float]:
    """Offsets that keep a row's marks from hiding one another."""
    return [(i - (count - 1) / 2) * 0.72 / count for i in range(count)]
