"""Tables as Markdown and as booktabs LaTeX. Whatever a name holds, it stays text."""

import re
import unicodedata

from mlrun.report.display import SUBSCRIPTED, Cell, Table, panels

LATEX_WIDTH = 74  # characters of \footnotesize that fit the text block of a plain article
GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi".split()  # noqa: SIM905
LATEX = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{chr(ord("α") + i): f"$\\{name}$" for i, name in enumerate(GREEK)},
    **{char: f"{{{char}}}" for char in "[]*"},  # after a line break these would be read as its options
    **{char: f"${char}$" for char in "<>|"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': "''",
    "`": r"\`{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "−": "$-$",
    "–": "--",
    "†": r"$^\dagger$",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
    "∞": r"$\infty$",
    "χ": r"$\chi$",
    "ρ": r"$\rho$",
    "σ": r"$\sigma$",
    "²": "$^2$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
}
ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0308\u030a\u030c\u0327", "`'^~\"rvc", strict=True))


def markdown(table: Table) -> str:
    def line(texts: list[str]) -> str:
        return f"| {' | '.join(texts)} |"

    def cell(value: Cell) -> str:
        text = escape_markdown(value.joined()).strip()
        return f"**{text}**" if value.strong else text

    rule = [":--", *["--:"] * (len(table.header) - 2), ":--" if table.prose else "--:"]
    lines = [f"**{escape_markdown(table.title)}**", "", line([*map(escape_markdown, table.header)]), line(rule)]
    lines += [line([*map(cell, row)]) for row in table.rows + table.footer]
    return "\n".join([*lines, "", escape_markdown(" ".join(table.notes))]).rstrip() + "\n"


def escape_markdown(text: str) -> str:
    # An underscore between two letters or digits is plain text already.
    special = r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])"
    return re.sub(special, r"\\\g<0>", re.sub(r"\s", " ", text))


def latex(table: Table) -> str:
    """A float that needs only booktabs. Columns that would overrun the page go to a panel below."""
    body = table.rows + table.footer
    widths = [max(len(title), *(len(row[j].joined("±")) for row in body)) + 2 for j, title in enumerate(table.header)]
    cuts = [list(range(len(widths)))] if table.prose else panels(widths, LATEX_WIDTH)
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{escape_latex(' '.join([f'{table.title}.', *table.notes]))}}}\smallskip",
        "\n\\par\\medskip\n".join(_tabular(table, columns) for columns in cuts),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escape_latex(text: str) -> str:
    escaped = "".join(map(_latex_character, unicodedata.normalize("NFC", re.sub(r"\s", " ", text))))
    return SUBSCRIPTED.sub(r"\1\\textsubscript{\2}", escaped)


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


def _tabular(table: Table, columns: list[int]) -> str:
    def line(row: list[Cell]) -> str:
        return " & ".join(_latex_cell(row[j]) for j in columns) + r" \\"

    last = r"p{0.6\linewidth}" if table.prose else "r"
    lines = [rf"\begin{{tabular}}{{l{'r' * (len(columns) - 2)}{last}}}", r"\toprule"]
    lines.append(line([Cell(title) for title in table.header]))
    for section in (table.rows, table.footer):
        lines += [r"\midrule", *map(line, section)] if section else []
    return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])


def _latex_cell(cell: Cell) -> str:
    text = escape_latex(cell.joined("±").strip())
    text = re.sub(r"^-(?=\d)", "$-$", text)
    return rf"\textbf{{{text}}}" if cell.strong else text
