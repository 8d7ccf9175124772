"""The findings of a search as CSV files, and on one screen of a terminal."""

from collections.abc import Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlrun.arrays import Array
from mlrun.data.dataset import Dataset
from mlrun.discovery.findings import Findings
from mlrun.discovery.output import SEPARATOR, csv_bytes, output_path
from mlrun.discovery.suspects import Suspect
from mlrun.discovery.trust import BACK_F1, LEAST_ROWS
from mlrun.files import not_ours, write_atomically, writing_to
from mlrun.wording import plural

ROWS, APPLIED = "proposed-rows.csv", "applied.csv"
FILES = ROWS, "proposals.csv", "missing-labels.csv", "wrong-labels.csv", "trust.csv"
EXAMPLES = 5

OTHER_LINES = 18  # of the screen, that are not proposals
FEWEST_SHOWN, MOST_SHOWN = 5, 20
SHOWN_FEATURES = 6
SHOWN_SUSPECTS = 2
LONGEST_TEXT = 300
COMMONEST = 10
GRADES = (0.6, "high"), (0.25, "moderate"), (0.0, "low")

Lines = Iterator[Sequence[Any]]


def check_folder(folder: Path, inputs: Sequence[object], applying: bool) -> None:
    """Refuse a folder that cannot be written to, or where a user's file would be lost. One that has `ROWS` is ours."""
    for name in [*FILES, APPLIED] if applying else FILES:
        if output_path(folder / name, inputs).exists() and not (folder / ROWS).exists():
            raise not_ours(folder / name)


def write_files(findings: Findings, folder: Path, new_rows: Dataset | None = None) -> None:
    """Write the findings, and the predictions for `new_rows` if there are any."""
    data, tagger = findings.data, findings.tagger
    tables = [
        _rows(findings, data, data.recorded_labels, findings.margins),
        _proposals(findings),
        _suspects(findings.missing, "missing_label", data),
        _suspects(findings.wrong, "wrong_label", data),
        _trust(findings),
    ]
    if new_rows is not None:
        margins = findings.finder.margins(tagger.steps.apply(new_rows), new_rows.texts)
        tables.append(_rows(findings, new_rows, tagger.decide(new_rows)[1], margins))
    contents = dict(zip([*FILES, APPLIED], map(csv_bytes, tables), strict=False))
    with writing_to(folder):
        folder.resolve().mkdir(parents=True, exist_ok=True)  # where `check_folder` looked, if a link leads there
        # The files of an earlier search go first, so that a process that is killed here never leaves a mixture.
        for name in contents.keys() - {ROWS}:
            (folder / name).unlink(missing_ok=True)
        for name, content in contents.items():
            write_atomically(folder / name, content)


def _proposals(findings: Findings) -> Lines:
    ids = findings.data.row_names[1]
    yield "proposal", "name", "rows", "nearest_label", "shared_rows", "overlap", "top_features", "example_rows"
    for number, each in enumerate(findings.proposals, 1):
        nearest = each.nearest, each.shared_rows, f"{each.overlap:.3f}"
        examples = SEPARATOR.join(ids[row] for row in findings.examples(each, EXAMPLES))
        yield f"new_{number}", each.name, each.rows.size, *nearest, SEPARATOR.join(each.features), examples


def _rows(findings: Findings, data: Dataset, labels: Array, scores: Array) -> Lines:
    """Every row with its existing labels, and with the proposed ones that these scores give it."""
    (heading, ids), names = data.row_names, [proposal.name for proposal in findings.proposals]
    keys = [f"new_{number + 1}" for number in range(len(names))]
    yield heading, "labels", "new_labels", *keys, *(f"{key}_score" for key in keys)
    for row, (present, margins) in enumerate(zip(labels, scores, strict=True)):
        marks = (margins > 0).astype(int).tolist()
        old = SEPARATOR.join(data.label_names[label] for label in present.nonzero()[0])
        rounded = map(float, map("{:.3g}".format, margins.tolist()))
        yield ids[row], old, SEPARATOR.join(compress(names, marks)), *marks, *rounded


def _suspects(suspects: list[Suspect], title: str, data: Dataset) -> Lines:
    heading, ids = data.row_names
    yield heading, title, "score"
    for row, label, score in suspects:
        yield ids[row], data.label_names[label], f"{score:.4f}"


def _trust(findings: Findings) -> Lines:
    yield "hidden_label", "rows", "f1", "came_back"
    for label, rows, score, back in findings.trials:
        yield label, rows, f"{score:.3f}", int(back)


def show(findings: Findings, console: Console) -> None:
    data = findings.data
    sizes = f"{plural(len(data.Y), 'row')}, {plural(len(data.label_names), 'label')}"
    mark = " (synthetic: generated, not real data)" if data.synthetic else ""
    console.print(_one_line(f"{data.name}{mark}: {sizes}"))
    console.print(Text.assemble(*_verdict(findings)))
    _show_proposals(findings, console)
    console.print()
    _show_suspects(findings, findings.missing, "missing", "lacks", console)
    _show_suspects(findings, findings.wrong, "wrong", "has", console)


def _verdict(findings: Findings) -> tuple[tuple[str, str], str]:
    trials, trust = findings.trials, findings.trust
    if trust is None:
        need = f"It takes two labels, one of them on {LEAST_ROWS} rows or more and absent from as many."
        return ("Trust: not measured. ", "bold"), need
    grade = next(word for least, word in GRADES if trust >= least) if trust else "none"
    back = sum(trial.back for trial in trials)
    # A long tail of rare labels pulls the figure down, yet the leading proposals resemble the common ones.
    common = sum(trial.back for trial in sorted(trials, key=lambda trial: -trial.rows)[:COMMONEST])
    among = f", including {common} of the {COMMONEST} commonest" if common and len(trials) > 2 * COMMONEST else ""
    how = " by name" if findings.search.find else ""
    return (f"Trust: {trust:.0%} ({grade}). ", "bold"), (
        f"Of {plural(len(trials), 'known label')} hidden as a test, {back} came back{how} "
        f"(F1 of {BACK_F1} or more on held-out rows){among}."
    )


def _headline(findings: Findings, shown: int) -> str:
    count, asked = len(findings.proposals), findings.search.count
    first = f"; the first {shown}" if shown < count else ""
    if findings.search.find:
        return f"{plural(count, 'label')} found by name{first}"
    if findings.trust == 0:
        return "Found nothing trustworthy." + (" What follows may well be noise." if count else "")
    if not count:
        return "No new label stands out. Try --count 5, or --find with a name."
    short = f" (the data does not yield {asked} distinct ones)" if asked != "auto" and count < asked else ""
    return plural(count, "proposed label") + short + first


def _show_proposals(findings: Findings, console: Console) -> None:
    shown = findings.proposals[: min(max(console.height - OTHER_LINES, FEWEST_SHOWN), MOST_SHOWN)]
    console.print(f"\n{_headline(findings, len(shown))}", style="bold")
    if not shown:
        return
    table = Table(box=None, pad_edge=False, expand=True, header_style="dim")
    table.add_column("", justify="right")
    table.add_column("name", style="bold", no_wrap=True, max_width=24)
    table.add_column("rows", justify="right", no_wrap=True)
    table.add_column("nearest label", no_wrap=True, max_width=20)
    table.add_column("expect right", justify="right", no_wrap=True)
    table.add_column("features" if findings.data.texts is None else "words", no_wrap=True, ratio=1)
    for number, each in enumerate(shown, 1):
        cells = f"{number}.", each.name, f"{each.rows.size:,}", each.nearest or "-", f"{each.chances.sum():,.0f}"
        table.add_row(*map(_one_line, (*cells, ", ".join(each.features[:SHOWN_FEATURES]))))
    console.print(table)


def _show_suspects(findings: Findings, suspects: list[Suspect], kind: str, verb: str, console: Console) -> None:
    if not suspects:
        console.print(f"No existing label looks {kind} on any row.", style="bold")
        return
    count, right = plural(len(suspects), f"possibly {kind} value"), sum(each.score for each in suspects)
    console.print(f"{count} of existing labels; expect about {right:,.0f} to be really {kind}", style="bold")
    heading, ids = findings.data.row_names
    for row, label, _ in suspects[:SHOWN_SUSPECTS]:
        start = (f"  {_plain(f'{heading} {ids[row]}')} {verb} ", "dim"), _plain(findings.data.label_names[label])
        line = Text.assemble(*start, (f": {_plain(findings.sketch(row))}", "dim"))
        console.print(line, no_wrap=True, overflow="ellipsis")


def _plain(text: str) -> str:
    """Text from a user's file on one line, without the characters that steer a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:LONGEST_TEXT]).split())


def _one_line(text: str) -> Text:
    return Text(_plain(text), no_wrap=True, overflow="ellipsis")
