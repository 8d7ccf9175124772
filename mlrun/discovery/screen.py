"""The findings on one screen of a terminal."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from mlrun.discovery.findings import Findings
from mlrun.discovery.suspects import Suspect
from mlrun.discovery.trust import BACK_F1, LEAST_ROWS
from mlrun.wording import plural

OTHER_LINES = 18  # of the screen, that are not proposals
FEWEST_SHOWN, MOST_SHOWN = 5, 20
SHOWN_FEATURES = 6
SHOWN_SUSPECTS = 2
LONGEST_TEXT = 300
COMMONEST = 10
GRADES = (0.6, "high"), (0.25, "moderate"), (0.0, "low")


def _plain(text: str) -> str:
    """Text from a user's file on one line, without the characters that steer a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:LONGEST_TEXT]).split())


def _one_line(text: str) -> Text:
    return Text(_plain(text), no_wrap=True, overflow="ellipsis")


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
    console.print(f"{count} of existing labels; expect about {right:,.0f} to be right", style="bold")
    heading, ids = findings.data.row_names
    for row, label, _ in suspects[:SHOWN_SUSPECTS]:
        start = (f"  {_plain(f'{heading} {ids[row]}')} {verb} ", "dim"), _plain(findings.data.label_names[label])
        line = Text.assemble(*start, (f": {_plain(findings.sketch(row))}", "dim"))
        console.print(line, no_wrap=True, overflow="ellipsis")
