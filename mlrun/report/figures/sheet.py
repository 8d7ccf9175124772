"""Plots laid out in inches from matplotlib's lines and texts. Its axes and legends take most of a report's time."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from math import ceil, inf
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Polygon
from matplotlib.text import Text
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox, BboxTransform
from numpy.typing import ArrayLike

from mlrun.arrays import Array
from mlrun.metrics.catalogue import Metric
from mlrun.report.figures.style import FAINT, LINE, TICKS, Look
from mlrun.report.render.display import SUBSCRIPTED, heading

SMALL = 7  # points: the lettering of ticks and legends
TICK = 0.05  # inches
RULE: Look = {"color": "black", "linewidth": 0.6}
GRID: Look = {"color": FAINT, "linewidth": 0.6, "zorder": 0}


class Sheet:
    """A figure. Places on it are in inches from its top left corner."""

    def __init__(self, width: float, height: float) -> None:
        self.figure, self.panels = Figure(figsize=(width, height)), list[Panel]()
        self._extent = Bbox([[0, height], [width, 0]])
        self.inches = BboxTransform(self._extent, self.figure.bbox)

    def line(self, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
        self.figure.add_artist(Line2D(np.asarray(x), np.asarray(y), transform=self.inches, **look))

    def text(self, x: float, y: float, text: str, **look: Any) -> None:
        self.figure.add_artist(Text(x, y, text, transform=self.inches, **look))

    def legend(self, looks: Mapping[str, Look]) -> None:
        """Under the plots, in columns. The sheet grows for it."""
        width, top = self.figure.get_size_inches()
        labels = [textwrap.fill(name, 40) for name in looks]
        entry = 0.42 + room_for([line for label in labels for line in label.split("\n")])
        rows = ceil(len(labels) / max(1, int(width / entry)))
        step = 0.15 * max(label.count("\n") + 1 for label in labels)
        left, height = max(0.1 + width - entry * ceil(len(labels) / rows), 0) / 2, top + 0.08 + step * rows
        self.figure.set_size_inches(width, height)
        self._extent.y0 = height
        for i, (label, look) in enumerate(zip(labels, looks.values(), strict=True)):
            x, y = left + entry * (i // rows), top + step * (i % rows + 0.5)
            self.line([x, x + 0.11, x + 0.22], [y] * 3, **{**look, "markevery": [1]})
            self.text(x + 0.28, y, label, va="center_baseline" if "\n" not in label else "center", size=SMALL)


@dataclass(frozen=True)
class Plot:
    name: str
    """What the files are named after."""
    caption: str
    sheet: Sheet


class Panel:
    """One plot. Its axes come after its data, from which they take their limits."""

    def __init__(self, sheet: Sheet, left: float, top: float, width: float, height: float) -> None:
        self.sheet, self.left, self.right, self.top, self.bottom = sheet, left, left + width, top, top + height
        self.lines: list[Line2D] = []
        self.view, self._data = Bbox.unit(), Bbox.null()
        box = Bbox([[left, self.bottom], [self.right, top]])
        self._transform = BboxTransform(self.view, box) + sheet.inches
        sheet.panels.append(self)

    def plot(self, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
        self.lines.append(Line2D(*self._noted(x, y).T, transform=self._transform, **look))
        self.sheet.figure.add_artist(self.lines[-1])

    def fill(self, x: ArrayLike, y: ArrayLike, **look: Any) -> None:
        """The polygon with these corners, less those that are not known."""
        corners = self._noted(x, y)
        if len(corners := corners[np.isfinite(corners).all(axis=1)]):
            self.sheet.figure.add_artist(Polygon(corners, transform=self._transform, linewidth=0, **look))

    def title(self, text: str) -> None:
        self.sheet.text((self.left + self.right) / 2, self.top - 0.06, text, ha="center")

    def name_metric(self, metric: Metric) -> None:
        """Above the plot rather than along its side, where the arrow would point sideways."""
        title = SUBSCRIPTED.sub(r"\1$_\2$", heading(metric).replace("$", r"\$"))
        self.sheet.text(self.left, self.top - 0.06, title, parse_math=True)

    def x_title(self, text: str) -> None:
        self.sheet.text((self.left + self.right) / 2, self.bottom + 0.22, text, ha="center", va="top")

    def y_title(self, text: str) -> None:
        self.sheet.text(self.left - 0.4, (self.top + self.bottom) / 2, text, ha="right", va="center", rotation=90)

    def x_numbers(self, locator: MaxNLocator, margin: float = 0.05) -> None:
        self.view.intervalx = limits = _limits(self._data.x0, self._data.x1, margin)
        self._x_axis(*_numbers(locator, *limits))

    def x_values(self, places: Sequence[float], labels: Sequence[str]) -> None:
        self.view.intervalx = _limits(places[0], places[-1], 0.05)
        self._x_axis(places, labels)

    def y_numbers(self, locator: MaxNLocator) -> None:
        self.view.intervaly = limits = _limits(self._data.y0, self._data.y1, 0.05)
        places, labels = _numbers(locator, *limits)
        self._y_axis(y := self._y(places), labels, self.left - 2 * TICK)
        self.sheet.line(*segments(self.left - TICK, self.left, y, y), **RULE)
        self.sheet.line(*segments(self.left, self.right, y, y), **GRID)

    def y_names(self, names: Sequence[str], shown: bool = True, ruled: bool = False) -> None:
        """The rows of a dot plot, which are at 0, 1, ... from the top."""
        self.view.intervaly = len(names) - 0.4, -0.6
        self._y_axis(self._y(range(len(names) * shown)), names, self.left - 0.06)
        if ruled:
            between = self._y(np.arange(len(names) - 1) + 0.5)
            self.sheet.line(*segments(self.left, self.right, between, between), **GRID)

    def _noted(self, x: ArrayLike, y: ArrayLike) -> Array:
        points = np.column_stack([x, y]).astype(float)
        self._data.update_from_data_xy(points, ignore=False)
        return points

    def _y(self, values: ArrayLike) -> Array:
        return self.bottom - (np.asarray(values) - self.view.y0) / self.view.height * (self.bottom - self.top)

    def _x_axis(self, places: ArrayLike, labels: Sequence[str]) -> None:
        """A tick at every place, labelled where the label clears the one before it."""
        x = self.left + (np.asarray(places) - self.view.x0) / self.view.width * (self.right - self.left)
        ticks_x, ticks_y = segments(x, x, self.bottom, self.bottom + TICK)
        self.sheet.line([*ticks_x, self.left, self.right], [*ticks_y, self.bottom, self.bottom], **RULE)
        free = -inf
        for place, label in zip(x.tolist(), labels, strict=True):
            if place - (reach := room_for([label]) / 2 + 0.01) >= free:
                self.sheet.text(place, self.bottom + 2 * TICK, label, ha="center", va="top", size=SMALL)
                free = place + reach

    def _y_axis(self, y: Array, labels: Sequence[str], x: float) -> None:
        self.sheet.line([self.left] * 2, [self.top, self.bottom], **RULE)
        for place, label in zip(y.tolist(), labels, strict=False):
            self.sheet.text(x, place, label, ha="right", va="center_baseline", size=SMALL)


def grid(
    width: float,
    height: float,
    panels: int = 1,
    columns: int = 1,
    *,
    left: float = TICKS,
    between: float = TICKS,
    above: float = LINE,
    below: float = LINE,
    title: str = "",
) -> Sheet:
    """Panels that are each `height` high, with room for text `above` and `below`."""
    head, step = 0.07 + LINE * len(title.splitlines()) + 0.07 * bool(title), above + height + below + 0.14
    wide = (width - left - 0.2 - between * (columns - 1)) / columns
    sheet = Sheet(width, head + step * ceil(panels / columns))
    sheet.text(0.06, 0.04, title, va="top", size=8.5)
    for row, column in (divmod(i, columns) for i in range(panels)):
        Panel(sheet, left + column * (wide + between), head + above + row * step, wide, height)
    return sheet


def segments(x0: ArrayLike, x1: ArrayLike, y0: ArrayLike, y1: ArrayLike) -> tuple[Array, Array]:
    """As one broken line, which is quicker to draw."""
    x0, x1, y0, y1, gap = np.broadcast_arrays(x0, x1, y0, y1, np.nan)
    return np.column_stack([x0, x1, gap]).ravel(), np.column_stack([y0, y1, gap]).ravel()


def panel_titles(names: Sequence[str], inches: float) -> tuple[list[str], float]:
    """Wrapped to a panel's width, and the height that they need."""
    titles = [textwrap.fill(name, int(16 * inches)) for name in names]
    return titles, LINE * max(len(title.splitlines()) for title in titles)


def round_ticks(most: int, **options: Any) -> MaxNLocator:
    return MaxNLocator(most, steps=[1, 2, 5, 10], **options)


def room_for(names: Sequence[str]) -> float:
    """The inches that the widest of some labels takes."""
    return max(map(_inches, names))


@cache
def _inches(text: str) -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=7.5), False)[0] / 72


def _limits(low: float, high: float, margin: float) -> tuple[float, float]:
    """A little beyond the data, which may be one value or none."""
    if low > high:
        return 0, 1
    room = margin * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    return low - room, high + room


def _numbers(locator: MaxNLocator, low: float, high: float) -> tuple[Array, list[str]]:
    """The round values between the limits, with the decimals that their step needs."""
    ticks = np.asarray(locator.tick_values(low, high))
    step, ticks = ticks[1] - ticks[0], ticks[(low <= ticks) & (ticks <= high)]
    decimals = len(f"{step:.12f}".rstrip("0").partition(".")[2])
    plain = 1e-3 < max(-low, high) < 1e5
    return ticks, [f"{tick:{f'z.{decimals}f' if plain else 'z.4g'}}".replace("-", "−") for tick in ticks]
