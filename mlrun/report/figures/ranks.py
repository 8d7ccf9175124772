"""Critical-difference diagrams (Demšar 2006; the MCUL paper's Fig. 4)."""

from math import ceil

import numpy as np

from mlrun.report.figures.sheet import SMALL, Panel, Plot, Sheet, room_for, segments
from mlrun.report.figures.style import COLOURS, COLUMN, GREY, INK
from mlrun.report.render.display import heading
from mlrun.report.stats.comparison import Comparison
from mlrun.report.tables.caveats import synthetic_note
from mlrun.report.tables.significance import BLOCKS

BAR_STEP, NAME_STEP, HEAD = 0.07, 0.15, 0.62  # inches


def critical_difference(comparison: Comparison) -> Plot:
    """In its panel, x is the average rank and y is inches below the axis. Each bar's gid is "clique"."""
    ranks, k = comparison.average_ranks, comparison.k
    order = np.argsort(ranks, kind="stable").tolist()
    bars = [group for group in comparison.groups if len(group) > 1]
    labels = [f"{label}  {rank:.2f}" for label, rank in zip(comparison.methods, ranks, strict=True)]
    half, first_name = ceil(k / 2), 0.16 + BAR_STEP * len(bars)
    margin = room_for(labels) + 0.17
    span = max(COLUMN - 2 * margin, 1.4)
    width, depth = span + 2 * margin, first_name + NAME_STEP * (half - 0.3)

    sheet, inch = Sheet(width, HEAD + depth), (k - 1) / span
    panel = Panel(sheet, margin, HEAD, span, depth)
    panel.view.intervalx, panel.view.intervaly = (1, k), (depth, 0)
    sheet.text(width / 2, 0.05, heading(comparison.scores.metric), ha="center", va="top", size=8.5)
    panel.plot([1, k], [0, 0], color=INK, linewidth=0.8)
    panel.plot(*segments(range(1, k + 1), range(1, k + 1), -0.04, 0), color=INK, linewidth=0.8)
    for rank in range(1, k + 1, ceil(0.16 * inch)):
        sheet.text(margin + (rank - 1) / inch, HEAD - 0.06, str(rank), ha="center", va="bottom", size=SMALL)

    # A ruler longer than the axis is drawn to its end, without the closing tick.
    end = min(1 + comparison.cd, k)
    closed = [1, end] if end < k else [1]
    panel.plot([1, end], [-0.26] * 2, color=GREY, linewidth=0.9)
    panel.plot(*segments(closed, closed, -0.285, -0.235), color=GREY, linewidth=0.9)
    blocks = "datasets" if comparison.blocking == "dataset" else "dependent blocks"
    sheet.text(margin, HEAD - 0.3, f"CD = {comparison.cd:.2f}, {comparison.n} {blocks}", va="bottom", size=SMALL)

    for place, j in enumerate(order):
        left = place < half
        y = first_name + NAME_STEP * (place if left else k - 1 - place)
        end = 1 - 0.07 * inch if left else k + 0.07 * inch
        panel.plot([ranks[j], ranks[j], end], [0, y, y], color=INK, linewidth=0.6)
        if left:
            sheet.text(margin - 0.11, HEAD + y, labels[j], ha="right", va="center")
        else:
            sheet.text(margin + span + 0.11, HEAD + y, f"{ranks[j]:.2f}  {comparison.methods[j]}", va="center")
    for level, group in enumerate(bars):
        ends, y = ranks[[group[0], group[-1]]], 0.09 + BAR_STEP * level
        # The bar stops at its ranks, lest it seem to reach a neighbour; the dots show a bar between tied ranks.
        panel.plot(ends, [y, y], marker="o", color=COLOURS[0], lw=2.2, ms=3, mew=0, solid_capstyle="butt", gid="clique")

    verdict = (
        "A bar joins methods that Nemenyi's test cannot tell apart."
        if comparison.rejects
        else "Friedman's test does not reject, so one bar joins all methods."
    )
    metric, run = comparison.scores.metric, comparison.scores.run
    caption = f"Average ranks by {metric.title}, {BLOCKS[comparison.blocking]}. {verdict}"
    return Plot(
        f"cd-{metric.name}-{comparison.blocking}-blocks",
        " ".join([caption, *synthetic_note(run, run.datasets)]),
        sheet,
    )
