"""Tables as Markdown and as booktabs LaTeX. Whatever a name holds, it stays text."""

import re
import unicodedata
from functools import cache, lru_cache

from mlrun.report.tables import EDGE, SHORT_TITLE, SUBSCRIPTED, Cell, Table, panels, title_lines

LATEX_WIDTH, WIDE = 345, 500  # points: the text block of a plain article, and both columns of a two-column page
GREEK = {char: unicodedata.name(char).split()[-1].lower() for char in "αβγδεζηθικμνξπρστυφχψω"} | {"λ": "lambda"}
MATHS = GREEK | {"±": "pm", "×": "times", "↑": "uparrow", "↓": "downarrow", "∞": "infty", "•": "bullet", "○": "circ"}
NAMED = {"\\": "textbackslash", "~": "textasciitilde", "^": "textasciicircum", "ß": "ss", "ø": "o", "æ": "ae", "ł": "l"}
LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"$\\{name}$" for char, name in MATHS.items()},
    **{char: f"\\{name}{{}}" for char, name in NAMED.items()},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break these would be read as its options
    **{char: f"${char}$" for char in "<>|"},
    **{'"': "''", "`": r"\`{}", "−": "$-$", "–": "--", EDGE: "", "²": "$^2$"},  # noqa: PIE800
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def markdown(table: Table) -> str:
    def line(texts: list[str]) -> str:
        return f"| {' | '.join(texts)} |"

    def cell(value: Cell) -> str:
        text = escape_markdown(value.joined()).strip()
        return f"**{text}** {value.mark}".strip() if value.strong else f"{text} {value.mark}".strip()

    rule = [":--", *["--:"] * (len(table.header) - 1)]
    lines = [f"**{escape_markdown(table.title)}**", "", line([*map(escape_markdown, table.header)]), line(rule)]
    lines += [line([*map(cell, row)]) for row in table.rows + table.footer]
    return "\n".join([*lines, "", escape_markdown(" ".join(table.remarks))]).rstrip() + "\n"


def escape_markdown(text: str) -> str:
    # An underscore between two letters or digits is plain text already.
    special = r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", re.sub(r"\s", " ", text))


def latex(table: Table, taken: set[str] | None = None, wide: bool = False) -> str:
    """Write a float that needs only booktabs, under a label that is not yet `taken`. Advice becomes comments.

    Columns that would overrun the page go to a panel below.
    """
    widths = [_points(table, j) for j in range(len(table.header))]
    cuts = [list(range(len(widths)))] if table.prose else panels(widths, WIDE if wide else LATEX_WIDTH, table.names)
    lines = [
        *(f"% {escape_latex(note)}" for note in table.advice if EDGE not in note),
        r"\begin{table*}[tp]" if wide else r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{3pt}",
        rf"\caption{{{escape_latex(' '.join([f'{table.caption or table.title}.', *table.notes]))}}}",
        rf"\label{{tab:{slug(table.title, set() if taken is None else taken)}}}\smallskip",
        "\n\\par\\medskip\n".join(_tabular(table, columns, len(cuts) > 1) for columns in cuts),
        r"\end{table*}" if wide else r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def slug(name: str, taken: set[str], flags: int = re.ASCII) -> str:
    """Make a name for a label or a file, and add it to those that are taken."""
    stem = re.sub(r"\W+", "-", name.lower(), flags=flags).strip("-").encode()[:100].decode(errors="ignore")
    while stem in taken:
        stem += "_"
    taken.add(stem)
    return stem


@lru_cache(maxsize=4096)
def escape_latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", re.sub(r"\s", " ", text))))
    return SUBSCRIPTED.sub(r"\1\\textsubscript{\2}", escaped)


@cache
def _latex_character(char: str) -> str:
    if char in LATEX:
        return LATEX[char]
    if char.isascii() and char.isprintable():
        return char
    parts = unicodedata.normalize("NFD", char)
    if parts[0].isascii() and parts[1:] in ACCENTS:
        return f"\\{ACCENTS[parts[1:]]}{{{parts[0]}}}"
    # pdflatex stops at a character that it has no glyph for.
    return f"{{[U+{ord(char):04X}]}}"


def _points(table: Table, column: int) -> int:
    """Estimate how wide a column is set, with its gap."""
    cells = [row[column] for row in table.rows + table.footer]
    cells += map(Cell, title_lines(table.header[column], SHORT_TITLE))
    gap = 12 if any(cell.mark for cell in cells) else 6
    return round(gap + max(4.4 * len(cell.text) + 3.6 * (len(cell.joined("±")) - len(cell.text)) for cell in cells))


def _tabular(table: Table, columns: list[int], stretched: bool) -> str:
    """Panels of one table are stretched to the same width."""
    marked = {j for j in columns if any(row[j].mark for row in table.rows)}

    def line(row: list[Cell]) -> str:
        starts_group = table.names > 1 and row[0].text and row in table.rows[1:]
        text = " & ".join(_latex_cell(row[j], j in marked) for j in columns) + r" \\"
        return f"\\addlinespace[2pt]\n{text}" if starts_group else text

    side = "l" if table.flush_left else "r"
    layout = "l" + side * (len(columns) - 2) + (r"p{0.6\linewidth}" if table.prose else side)
    kind = "tabular*" if stretched else "tabular"
    arguments = rf"{{\linewidth}}{{@{{\extracolsep{{\fill}}}}{layout}@{{}}}}" if stretched else f"{{{layout}}}"
    titles = [title_lines(table.header[j], SHORT_TITLE) for j in columns]
    if table.prose:
        titles[-1] = [table.header[-1]]
    lines = [rf"\begin{{{kind}}}{arguments}", r"\toprule"]
    for up in range(max(map(len, titles)), 0, -1):
        lines.append(" & ".join(escape_latex(title[-up]) if up <= len(title) else "" for title in titles) + r" \\")
    for section in (table.rows, table.footer):
        lines += [r"\midrule", *map(line, section)] if section else []
    return "\n".join([*lines, r"\bottomrule", rf"\end{{{kind}}}"])


def _latex_cell(cell: Cell, marked: bool) -> str:
    """In a marked column every figure keeps a place for a mark."""
    text = re.sub(r"^-(?=\d)", "$-$", escape_latex(cell.text.strip()))
    spread = rf"{{\tiny$\pm${cell.spread}}}" if cell.spread else ""
    mark = rf"\makebox[6pt][r]{{{escape_latex(cell.mark)}}}" if marked else ""
    return (rf"\textbf{{{text}}}" if cell.strong else text) + spread + mark
