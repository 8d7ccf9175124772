"""A table as the reader sees it, before it is written in any one format."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isnan

from mlrun.arrays import Array
from mlrun.metrics.catalogue import Metric

ABSENT = "–"
EDGE = "†"  # after the name of a method that keeps choosing an edge of its grid
MARKS = {1: "•", -1: "○"}  # the control is significantly better, or worse
SHORT_TITLE = 11  # no wider than a mean with its deviation, so never broken
# The papers' symbols, such as F_U, before or after their underscore is escaped.
SUBSCRIPTED = re.compile(r"\b(F|RL|Cov|LM)\\?_([UF])\b")


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""  # what follows the ± sign
    strong: bool = False
    mark: str = ""  # one sign after the figure, for the outcome of a test

    def joined(self, sign: str = " ± ") -> str:
        return f"{self.text}{sign}{self.spread}" if self.spread else self.text


@dataclass(frozen=True)
class Table:
    """The first `names` columns name the rows, and are repeated when a wide table is cut into panels."""

    title: str
    header: list[str]
    rows: list[list[Cell]]
    footer: list[list[Cell]] = field(default_factory=list)  # rows under a rule: the controls, and totals
    notes: list[str] = field(default_factory=list)  # what any reader needs; in a paper they end the caption
    advice: list[str] = field(default_factory=list)  # what only the user of mlrun needs; no caption says it
    caption: str = ""  # the title in a paper's words, where they differ
    names: int = 1
    prose: bool = False  # the last column is running text, which wraps
    flush_left: bool = False  # letters follow the figures, so they line up only on the left
    narrow: bool = False  # in a terminal, even the short titles of its columns are broken

    @property
    def remarks(self) -> list[str]:
        return self.notes + self.advice

    def add_column(self, title: str, cells: list[Cell]) -> None:
        """Add a last column, which is blank below the given cells."""
        self.header.append(title)
        for i, row in enumerate(self.rows + self.footer):
            row.append(cells[i] if i < len(cells) else Cell(""))

    def add_footer(self, cells: list[Cell]) -> None:
        """Add a last row, which is blank after the given cells."""
        self.footer.append(cells + [Cell("")] * (len(self.header) - len(cells)))

    def transposed(self, corner: str, count: int) -> "Table":
        """Turn the first `count` columns into rows, and the rest into the footer."""
        names, *rows = map(list, zip(words(*self.header), *self.rows, *self.footer, strict=True))
        header = [corner, *(cell.text for cell in names[1:])]
        return replace(self, header=header, rows=rows[:count], footer=rows[count:])


def number(value: float, digits: int = 3) -> str:
    return ABSENT if isnan(value) else f"{value:z.{digits}f}"


def p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else number(p)


def record(counts: Array) -> Cell:
    """Show wins, ties and losses."""
    return Cell("/".join(map(str, counts)) if any(counts) else ABSENT)


def spelt(value: object) -> str:
    """Show a parameter's value."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def words(*texts: object) -> list[Cell]:
    return [Cell(str(text)) for text in texts]


def heading(metric: Metric) -> str:
    return f"{metric.title} {'↑' if metric.higher_is_better else '↓'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Join names for a sentence, and cut the list short if it is long."""
    items = list(dict.fromkeys(names))
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def title_lines(title: str, width: int, whole: int = SHORT_TITLE) -> list[str]:
    """Break a column's title after spaces and hyphens, to fit `width` if it can. An arrow stays with its word."""
    lines = [""]
    for piece in re.split(r"(?<=[ -])(?![↑↓])", title) if len(title) > whole else [title]:
        if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def panels(widths: Sequence[int], room: int, names: int) -> list[list[int]]:
    """Divide the columns evenly into the fewest panels that fit `room`. The first `names` lead each."""

    def packed(limit: int) -> list[list[int]]:
        runs = [[*range(names)]]
        for column in range(names, len(widths)):
            if len(runs[-1]) > names and sum(widths[j] for j in runs[-1]) + widths[column] > limit:
                runs.append([*range(names)])
            runs[-1].append(column)
        return runs

    fewest = len(packed(room))
    return packed(bisect_left(range(room), True, key=lambda limit: len(packed(limit)) == fewest))
