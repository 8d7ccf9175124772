"""Tables in a terminal. One that is too wide is cut into panels, so no figure is ever shortened."""

import textwrap
from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from mlrun.report.tables import SHORT_TITLE, Cell, Table, panels, title_lines

NOTE_WIDTH = 100
PLAIN = str.maketrans({"↑": "(+)", "↓": "(-)", "†": "+", "–": "-", "−": "-", "×": "x", "∞": "inf"})
PLAIN |= str.maketrans({"χ": "chi", "²": "2", "±": "~", "─": "-", "•": "#", "○": "o"})


def print_tables(console: Console, tables: Iterable[Table]) -> None:
    """A note is printed under the first table that has it."""
    said: set[str] = set()
    for table in tables:
        print_notes(console, [table.title], "bold")
        print_grid(console, table)
        notes = [note for note in table.remarks if note not in said]
        said.update(notes)
        print_notes(console, [" ".join(notes)] if notes else [], "dim")
        console.print()


def print_grid(console: Console, table: Table) -> None:
    """Print a table without its title and notes."""
    columns = [_column(console, table, j) for j in range(len(table.header))]
    cuts = panels([column[-1].cell_len for column in columns], console.width, table.names)
    console.print(Text("\n\n").join(_panel([columns[j] for j in cut]) for cut in cuts), soft_wrap=True)


def print_notes(console: Console, notes: Iterable[str], style: str = "", wrap: bool = True) -> None:
    for line in wrapped(console, notes) if wrap else notes:
        console.print(_text(console, line, style), soft_wrap=True)


def width_of(console: Console, table: Table) -> int:
    """Measure the table as one panel."""
    return sum(_column(console, table, j)[-1].cell_len for j in range(len(table.header)))


def print_heading(console: Console, title: str) -> None:
    console.rule(_text(console, title, "bold"), style="dim")


def wrapped(console: Console, notes: Iterable[str]) -> list[str]:
    wrapper = textwrap.TextWrapper(min(console.width, NOTE_WIDTH), break_on_hyphens=False, break_long_words=False)
    return [line for note in notes for line in wrapper.wrap(note)]


def _text(console: Console, text: str, style: str = "") -> Text:
    """Make text with no markup, no control code, and only what the terminal's encoding can hold."""
    text = "".join(char if char.isprintable() or char == "\n" else "?" for char in text)
    if not console.encoding.startswith("utf"):
        text = text.translate(PLAIN).encode(console.encoding, "replace").decode(console.encoding)
    return Text(text, style)


def _column(console: Console, table: Table, j: int) -> list[Text]:
    """Make a column's lines, of equal width, with the gap before it. A title wraps rather than widen its column."""
    # Figures keep a place for the signs after them, so that they line up.
    room = max(len(row[j].mark) + row[j].strong for row in table.rows + table.footer) if table.rows else 0

    def text(cell: Cell) -> Text:
        signs = f"{cell.mark}*" if cell.strong else cell.mark
        return _text(console, cell.joined("±") + signs.ljust(room), "bold" if cell.strong else "")

    sections = [[text(row[j]) for row in rows] for rows in (table.rows, table.footer) if rows]
    whole = 0 if table.narrow else SHORT_TITLE
    narrowest = [_text(console, line) for line in title_lines(table.header[j], 0, whole)]
    width = max(each.cell_len for texts in (narrowest, *sections) for each in texts)
    lines = [_text(console, line) for line in title_lines(table.header[j], width, whole)]
    width += 2 if j else 0
    for texts in sections:
        lines += [_text(console, "─" * width), *texts]
    for line in lines:
        (line.pad_left if j else line.pad_right)(width - line.cell_len)
    return lines


def _panel(columns: list[list[Text]]) -> Text:
    height = max(map(len, columns))
    filled = [[Text(" " * column[-1].cell_len)] * (height - len(column)) + column for column in columns]
    return Text("\n").join(Text().join(line) for line in zip(*filled, strict=True))
