"""A table as the reader sees it, before it is drawn in any one format."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import isnan

from mlrun.arrays import Array
from mlrun.metrics.catalogue import Metric

ABSENT = "–"
EDGE = "†"
"""After the name of a method that keeps choosing an edge of its grid."""
SHORT_TITLE = 11  # no wider than a mean with its deviation, so never broken
SUBSCRIPTED = re.compile(r"\b(F|RL|Cov|LM)\\?_([UF])\b")
"""The papers' symbols, such as F_U, before or after their underscore is escaped."""


@dataclass(frozen=True)
class Cell:
    text: str
    spread: str = ""
    """What follows the ± sign."""
    strong: bool = False
    mark: str = ""
    """One sign after the figure, for the outcome of a test."""

    def joined(self, sign: str = " ± ") -> str:
        return f"{self.text}{sign}{self.spread}" if self.spread else self.text


@dataclass(frozen=True)
class Table:
    """The first column names the rows, and is repeated when a wide table is cut into panels."""

    title: str
    header: list[str]
    rows: list[list[Cell]]
    footer: list[list[Cell]] = field(default_factory=list)
    """Rows under a rule: the controls, and counts of folds."""
    notes: list[str] = field(default_factory=list)
    """What a reader needs to understand the table. In a paper they end the caption."""
    prose: bool = False
    """The last column is running text, which wraps. Only the page and its LaTeX have such tables."""
    flush_left: bool = False
    """The figures are followed by letters, so they line up only on the left."""
    advice: list[str] = field(default_factory=list)
    """What only the user of this program needs, and no caption should say."""
    caption: str = ""
    """The title in a paper's words, where they differ."""
    narrow: bool = False
    """In a terminal, even the short titles of its columns are broken."""

    @property
    def remarks(self) -> list[str]:
        return self.notes + self.advice

    def transposed(self, corner: str, summaries: int) -> "Table":
        """The last `summaries` columns become the footer."""
        columns = zip(words(*self.header), *self.rows, *self.footer, strict=True)
        names, *rows = map(list, columns)
        split = len(rows) - summaries
        return replace(
            self, header=[corner, *(cell.text for cell in names[1:])], rows=rows[:split], footer=rows[split:]
        )


def number(value: float, digits: int = 3) -> str:
    return ABSENT if isnan(value) else f"{value:z.{digits}f}"


def p_value(p: float) -> str:
    return f"{p:.3f}" if p >= 0.001 else "<0.001"


def record(counts: Array) -> Cell:
    """Wins, ties and losses."""
    return Cell("/".join(map(str, counts)) if any(counts) else ABSENT)


def spelt(value: object) -> str:
    """A parameter's value."""
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def words(*texts: object) -> list[Cell]:
    return [Cell(str(text)) for text in texts]


def heading(metric: Metric) -> str:
    return f"{metric.title} {'↑' if metric.higher_is_better else '↓'}"


def listed(names: Iterable[str], most: int = 6) -> str:
    """Names in a sentence, cut short if there are many."""
    items = list(dict.fromkeys(names))
    if len(items) > most:
        items = [*items[: most - 1], f"{len(items) - most + 1} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def title_lines(title: str, width: int, whole: int = SHORT_TITLE) -> list[str]:
    """A column's title, broken after spaces and hyphens to fit `width` where it can. An arrow stays with its word."""
    lines = [""]
    for piece in re.split(r"(?<=[ -])(?![↑↓])", title) if len(title) > whole else [title]:
        if lines[-1] and len(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def panels(widths: Sequence[int], room: int) -> list[list[int]]:
    """Column numbers in the fewest runs that fit `room`, as even as they can be, each led by column 0."""

    def packed(limit: int) -> list[list[int]]:
        runs = [[0]]
        for column in range(1, len(widths)):
            if len(runs[-1]) > 1 and sum(widths[j] for j in runs[-1]) + widths[column] > limit:
                runs.append([0])
            runs[-1].append(column)
        return runs

    fewest = len(packed(room))
    return packed(bisect_left(range(room), True, key=lambda limit: len(packed(limit)) == fewest))
