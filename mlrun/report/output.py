"""What `mlrun table` and `mlrun stats` print, for each experiment and in each format."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from io import TextIOWrapper

import pandas as pd
from rich.console import Console

from mlrun.errors import DataError
from mlrun.metrics.catalogue import Metric
from mlrun.report.render import markup
from mlrun.report.render.display import Table, listed
from mlrun.report.render.terminal import SCREEN, print_heading, print_notes, print_tables
from mlrun.report.results.names import method_titles, titled
from mlrun.report.results.run import Run
from mlrun.report.results.scores import Scores, score_all
from mlrun.report.results.selection import GAP_CLOSED
from mlrun.report.stats.comparison import blockings
from mlrun.report.tables import frames, significance
from mlrun.report.tables.caveats import caveats, metric_notes
from mlrun.report.tables.means import Layout, metric_tables
from mlrun.wording import find_name, plural


@dataclass(frozen=True)
class Section:
    """One experiment's share of the output. Only the form that the format needs is computed."""

    run: Run
    tables: Callable[[], list[Table]]
    frame: Callable[[], pd.DataFrame]
    notes: list[str]


Builder = Callable[[list[Scores], str | None], Section]
"""Takes the scores of an experiment, and the control."""


def sections(runs: list[Run], metrics: list[Metric], form: str, control: str | None, build: Builder) -> list[Section]:
    """One for each experiment that has any of the metrics. A paper's formats give the methods their titles."""
    label = _find_control(control, runs) if control else None
    found = []
    for run in runs:
        titles = method_titles(run) if form in ("markdown", "latex") else {}
        shown = titled(run) if titles else run
        if scored := score_all(shown, metrics):
            section = build(scored, label and titles.get(label, label))
            here = [metric for metric in metrics if metric.name in run.cells]
            found.append(replace(section, notes=[*metric_notes(shown, here), *section.notes]))
    if found:
        return found
    if not metrics:
        raise DataError("the results have no metric of your own: add one under `metrics:` in the config")
    older = ": their rows are older than that; name the metric under `metrics:` in the config, and run again"
    needs = {
        "top": older,
        "by_label": older,
        "discovery": ": discovery metrics need hidden labels and a method that discovers",
        "cleaning": ": cleaning metrics need false labels and a method that cleans them",
    }.get(metrics[0].family, "")
    if metrics == [GAP_CLOSED]:
        needs = ": it needs hidden labels, a method that discovers, and the controls chance and supervised"
    raise DataError(f"the results have no values of {listed(metric.name for metric in metrics)}{needs}")


def means_section(metrics: list[Scores], control: str | None, layout: Layout) -> Section:
    return Section(
        metrics[0].run,
        lambda: [table for scores in metrics for table in metric_tables(scores, replace(layout, control=control))],
        lambda: frames.summary_frame(metrics, control),
        caveats(metrics[0].run),
    )


def _find_control(name: str, runs: Sequence[Run]) -> str:
    entries = {entry.label: entry for run in runs for entry in run.methods}
    label = find_name("method", name, list(entries))
    if entries[label].control:
        raise DataError(f"{label} is a yardstick for discovery and enters no test; name a competing method")
    return label


def tests_section(metrics: list[Scores], control: str | None) -> Section:
    run = metrics[0].run
    notes = [*significance.limits(metrics), *caveats(run)]
    if control is None:
        return Section(run, lambda: _tests(metrics), lambda: frames.friedman_frame(metrics), notes)
    if not any(scores.methods[j].label == control for scores in metrics for j in scores.ranked):
        notes.insert(0, f"{control} has no such results in {run.name}, so nothing is tested against it.")
    return Section(run, lambda: _tests(metrics, control), lambda: frames.control_frame(metrics, control), notes)


def emit(shares: list[Section], form: str, named: bool, out: Console, err: Console, whole: bool = False) -> None:
    """Print the sections, each under its experiment's name if `named`. Notes never enter CSV or LaTeX data."""
    if form == "rich":
        _print(shares, named, out, whole)
        return
    if isinstance(out.file, TextIOWrapper):
        out.file.reconfigure(encoding="utf-8")  # these go into files, and Windows would choose its own encoding
    if form == "csv":
        parts = {section.run.name: section.frame() for section in shares}
        frame = pd.concat(parts, names=["experiment"]).reset_index(level=0, drop=not named)
        out.file.write(frames.to_csv(frame))
    labels: set[str] = set()
    for section in shares:
        name = section.run.name
        if form == "markdown":
            blocks = [f"## {markup.escape_markdown(name)}\n"] * named + [*map(markup.markdown, section.tables())]
            notes = "".join(f"- {markup.escape_markdown(note)}\n" for note in section.notes)
            out.file.write("\n".join([*blocks, notes]) + "\n" * bool(notes))
        else:
            for table in section.tables() if form == "latex" else ():
                led = replace(table, title=f"{name}. {table.title}", caption=f"{name}. {table.caption or table.title}")
                out.file.write(markup.latex(led if named else table, labels) + "\n")
            print_notes(err, [f"{name}: {note}" if named else note for note in section.notes])


def _print(shares: list[Section], named: bool, out: Console, whole: bool) -> None:
    """The latest experiment comes last, next to the prompt. Unless `whole`, a long earlier one is only named."""
    folded = []
    *earlier, latest = sorted(shares, key=lambda section: section.run.modified)
    for section in (*earlier, latest):
        tables = section.tables()
        if not whole and section is not latest and _is_long(out, tables):
            folded.append(section.run)
            continue
        if named:
            print_heading(out, section.run.name)
        print_tables(out, tables)
        print_notes(out, section.notes)
    if folded:
        out.print()
        print_notes(out, ["Older and longer, so not shown. Name one of these folders, or add --all:"], "bold")
        for run in folded:
            methods = plural(sum(not entry.control for entry in run.methods), "method")
            print_notes(out, [f"  {run.folder} ({plural(len(run.datasets), 'dataset')}, {methods})"], wrap=False)


def _is_long(out: Console, tables: list[Table]) -> bool:
    """Whether they take more than a screen."""
    lines = 0
    for table in tables:
        with out.capture() as printed:
            print_tables(out, [table])
        if (lines := lines + printed.get().count("\n")) > SCREEN:
            return True
    return False


def _tests(metrics: list[Scores], control: str | None = None) -> list[Table]:
    tables = []
    for blocking in blockings(metrics[0].run):
        if tested := significance.testable(metrics, blocking):
            tables += [significance.friedman_table(tested), significance.rank_table(tested)]
        # The tables of pairs are long, so they come only with a single metric.
        tables += [significance.nemenyi_table(each) for each in tested if each.rejects and len(metrics) == 1]
    tables += significance.control_tables(metrics, control)
    # Two methods are covered by the tables above.
    crowded = [scores for scores in metrics if len(scores.ranked) > 2 and control is None]
    if len(metrics) == 1 and crowded:
        return tables + significance.duel_table(crowded[0])
    return tables + significance.record_table(crowded)
