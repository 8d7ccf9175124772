"""The findings as a person reads them in a terminal."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from mlrun.discovery.findings import Findings, row_names
from mlrun.discovery.proposals import Proposal
from mlrun.discovery.trust import BACK_F1, LEAST_ROWS
from mlrun.wording import plural

EXAMPLES = 3
SHOWN_FEATURES = 8
SHOWN_MISSING = 10
LONGEST_TEXT = 300
COMMONEST = 10
GRADES = (0.6, "high"), (0.25, "moderate"), (0.0, "low")


def _plain(text: str) -> str:
    """Text from a user's file on one line, without the characters that steer a terminal."""
    return " ".join("".join(char if char.isprintable() else " " for char in text[:LONGEST_TEXT]).split())


def show(findings: Findings, console: Console) -> None:
    data = findings.data
    sizes = plural(len(data.Y), "row"), plural(len(findings.preparation.feature_names), "feature")
    mark = " (synthetic: generated, not real data)" if data.synthetic else ""
    console.print(f"{_plain(data.name)}{mark}: {', '.join(sizes)}, {plural(len(data.label_names), 'label')}\n")
    console.print(_headline(findings), style="bold")
    for number, proposal in enumerate(findings.proposals, 1):
        _show_proposal(findings, number, proposal, console)
    console.print()
    _show_missing(findings, console)
    # Last, where it stays on the screen however long the list above.
    console.print(Text.assemble("\n", *_verdict(findings)))


def _headline(findings: Findings) -> str:
    count, asked = len(findings.proposals), findings.search.count
    if findings.trust == 0:
        return "Found nothing trustworthy." + (" What follows may well be noise." if count else "")
    if not count:
        return "No new label stands out."
    short = f" (the data does not yield {asked} distinct ones)" if asked != "auto" and count < asked else ""
    return plural(count, "proposed label") + short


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
    return (f"Trust: {trust:.0%} ({grade}). ", "bold"), (
        f"Of {plural(len(trials), 'known label')} hidden as a test, {back} came back "
        f"(F1 of {BACK_F1} or more on held-out rows){among}."
    )


def _nearest(proposal: Proposal) -> str:
    if proposal.nearest is None:
        return "none: these rows have no labels"
    remark = ", so this may be that label again" if proposal.repeats_a_label else ""
    return f"{_plain(proposal.nearest)}, on {proposal.shared_rows:,} of these rows{remark}"


def _one_line(text: str) -> Text:
    return Text(_plain(text), no_wrap=True, overflow="ellipsis")


def _show_proposal(findings: Findings, number: int, proposal: Proposal, console: Console) -> None:
    heading, ids = row_names(findings.data)
    cover = f"  {plural(proposal.rows.size, 'row')} ({proposal.rows.size / len(ids):.1%})"
    console.print(Text.assemble(f"\n{number:>2}. ", (_plain(proposal.name), "bold"), cover))
    table = Table.grid(padding=(0, 2), expand=True)
    table.add_column(style="dim", no_wrap=True, min_width=13, max_width=30)
    table.add_column(ratio=1)
    table.add_row("features", _one_line(", ".join(proposal.features[:SHOWN_FEATURES])))
    table.add_row("nearest label", _nearest(proposal))
    for row in findings.examples(proposal, EXAMPLES):
        table.add_row(_plain(f"{heading} {ids[row]}"), _one_line(findings.sketch(row)))
    console.print(Padding(table, (0, 0, 0, 4)))


def _show_missing(findings: Findings, console: Console) -> None:
    missing, (heading, ids) = findings.missing, row_names(findings.data)
    if not missing:
        console.print("No row is likely to be missing an existing label.", style="bold")
        return
    more = f"; the first {SHOWN_MISSING}" if len(missing) > SHOWN_MISSING else ""
    console.print(f"{plural(len(missing), 'likely missing value')} of existing labels{more}", style="bold")
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True, expand=True)
    for title in (_plain(heading), "lacks", "score"):
        table.add_column(title, no_wrap=True, max_width=24)
    table.add_column("features" if findings.data.texts is None else "text", ratio=1)
    for row, label, score in missing[:SHOWN_MISSING]:
        name = findings.data.label_names[label]
        table.add_row(_plain(ids[row]), _plain(name), f"{score:.2f}", _one_line(findings.sketch(row)))
    console.print(table)
