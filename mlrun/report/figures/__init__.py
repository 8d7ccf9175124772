"""What all figures share: their look, the user's fonts, a grid of panels with a legend, and their files."""

import io
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any, NamedTuple

import matplotlib.style
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from mlrun.console import notice
from mlrun.metrics.catalogue import Metric
from mlrun.report.tables import SUBSCRIPTED, heading

Look = dict[str, Any]  # the properties of a line

COLUMN, PAGE = 3.4, 7.0  # inches: one column of a two-column paper, and both
INK, GREY, FAINT = "#222222", "#767676", "#e6e6e6"
# Okabe and Ito's palette for colour-blind readers, less its yellow, which is lost on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX<>p*h"
DASHES = ("-", "--", ":", "-.")
STYLE = {
    "font.size": 7.5,
    "figure.titlesize": 8.5,
    "axes.titlesize": 7.5,
    "axes.titley": 1,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": FAINT,
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "mathtext.default": "regular",
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
}


class Plot(NamedTuple):
    name: str  # the files are named after it
    caption: str
    figure: Figure


@contextmanager
def styled(names: str) -> Iterator[None]:
    """Make and save figures inside this. Of the user's matplotlib settings, only the fonts apply."""
    fonts = {str(key): value for key, value in matplotlib.rcParams.items() if key.startswith("font.")}
    fonts["font.family"] = _families(names)
    with matplotlib.style.context(["default", fonts, STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")  # `_families` says so once
        yield


def _families(names: str) -> list[str]:
    """List the user's font families, then installed ones for the characters of `names` that those lack."""
    families, lacking = [*matplotlib.rcParams["font.family"], "DejaVu Sans"], set(map(ord, names))
    for family in families:
        font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties(family=[family])))
        lacking -= font.get_charmap().keys()
    wanted = lacking.copy()
    for path in sorted(font_manager.findSystemFonts()) if wanted else ():
        with suppress(OSError, RuntimeError):  # matplotlib cannot use every font
            font = font_manager.get_font(path)
            if found := wanted & font.get_charmap().keys():
                font_manager.fontManager.addfont(path)  # it may be newer than matplotlib's list
                if found & lacking:
                    families.append(font.family_name)
                lacking -= found
    if lacking:
        notice(f"No installed font has {''.join(map(chr, sorted(lacking)[:20]))!r}, so the figures show boxes there.")
    return families


def looks(names: Sequence[str]) -> dict[str, Look]:
    """Give each series a colour, a marker and a dash, so that colour alone never tells two apart."""
    return {
        name: {
            "color": COLOURS[i % len(COLOURS)],
            "marker": MARKERS[i % len(MARKERS)],
            "linestyle": DASHES[i // len(COLOURS) % len(DASHES)],
        }
        for i, name in enumerate(names)
    }


def panels(width: float, height: float, count: int = 1, columns: int = 1, title: str = "") -> tuple[Figure, list[Axes]]:
    """Make a figure of `count` panels. Each row of them is `height` inches high, with its lettering."""
    rows, title = ceil(count / columns), textwrap.fill(title, int(14 * width))
    figure = Figure(figsize=(width, rows * height + 0.18 * len(title.splitlines())), layout="constrained")
    if title:
        figure.suptitle(title, x=0.01, ha="left")
    return figure, [figure.add_subplot(rows, columns, i + 1) for i in range(count)]


def add_legend(figure: Figure, series: Mapping[str, Look]) -> None:
    """Put a legend under the panels, in as many columns as fit. The figure grows for it."""
    width, height = figure.get_size_inches()
    labels = [textwrap.fill(name, 40) for name in series]
    rows = ceil(len(labels) / max(1, int(width / (0.45 + width_of("\n".join(labels).splitlines())))))
    handles = [Line2D([], [], **look) for look in series.values()]
    options = {"frameon": False, "fontsize": 7, "columnspacing": 1.2}
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=ceil(len(labels) / rows), **options)
    figure.set_figheight(height + legend.get_window_extent().height / figure.dpi + 0.08)


def name_metric(axes: Axes, metric: Metric) -> None:
    """Name the metric above the plot. Along its side, the arrow would point sideways."""
    title, subscripts = SUBSCRIPTED.subn(r"\1$_\2$", heading(metric))
    axes.set_title(title, loc="left", parse_math=subscripts > 0 and "$" not in metric.title)


def width_of(labels: Sequence[str]) -> float:
    """Measure the widest of some labels, in inches."""
    font = font_manager.FontProperties()
    return max(text_to_path.get_text_width_height_descent(label, font, False)[0] for label in labels) / 72


def as_files(figure: Figure) -> dict[str, bytes]:
    """Save a figure as PNG and PDF, by suffix. Equal results give equal bytes."""
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png", dpi=220)
    figure.set_layout_engine(None)  # the panels stay where they are
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return {"png": png.getvalue(), "pdf": pdf.getvalue()}
