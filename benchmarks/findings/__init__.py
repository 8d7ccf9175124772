"""The manual's tables of published results. Each is computed from `results/`, and none is typed by hand."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.findings import dlcl, fitting, hidden, observed, partial, reference, runs, stack
from benchmarks.findings.reading import ROOT, Rows

MODULES = observed, hidden, fitting, dlcl, partial, reference, runs, stack
TABLES: dict[str, Callable[[], Rows]] = {table.__name__: table for module in MODULES for table in module.TABLES}
PLACE = re.compile(r"<!-- findings: (\w+) -->\n(?:\|.*\n)*")


def markdown(name: str) -> str:
    header, *rows = TABLES[name]()
    return "".join(f"| {' | '.join(map(str, row))} |\n" for row in (header, ["---"] * len(header), *rows))


def pages() -> Iterator[tuple[Path, str]]:
    """Each page of the manual, and its text with today's tables."""
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))):
        text = page.read_text(encoding="utf-8")
        yield page, PLACE.sub(lambda place: f"<!-- findings: {place[1]} -->\n{markdown(place[1])}", text)
