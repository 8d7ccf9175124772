"""The look that all figures share."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style

from mlrun.report.figures.files import small_font

Look = dict[str, Any]
"""Properties of a line."""

COLUMN, PAGE = 3.4, 7.0  # inches: one column of a two-column paper, and both
TICKS, LINE = 0.52, 0.13  # inches: the numbers left of a plot, and a line of text
INK, GREY, FAINT = "#222222", "#767676", "#e6e6e6"
# Okabe and Ito's palette for colour-blind readers, less its yellow, which is lost on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = "osD^vPX<>p*h"
DASHES = ("-", "--", ":", "-.")
STYLE = {
    "font.size": 7.5,
    "mathtext.default": "regular",
    "lines.linewidth": 1.1,
    "lines.markersize": 3.8,
    "text.parse_math": False,  # a name may hold dollar signs
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts; embedding is slow, so figures keep to one face
}


def styled() -> AbstractContextManager[None]:
    """Figures are both made and saved inside this, whatever the user's matplotlibrc says."""
    return matplotlib.style.context(["default", STYLE, {"font.family": [small_font(), "DejaVu Sans"]}])


def looks(names: Sequence[str]) -> dict[str, Look]:
    """A colour, marker and dash for each series, so that colour alone never tells two apart."""
    return {
        name: {
            "color": COLOURS[i % len(COLOURS)],
            "marker": MARKERS[i % len(MARKERS)],
            "linestyle": DASHES[i // len(COLOURS) % len(DASHES)],
        }
        for i, name in enumerate(names)
    }
