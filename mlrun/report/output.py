"""What `mlrun table` and `mlrun stats` print, for each experiment and in each format."""

from dataclasses import dataclass, replace
from io import TextIOWrapper

import pandas as pd

from mlrun.console import err, out
from mlrun.errors import DataError
from mlrun.metrics.catalogue import Metric
from mlrun.report.results import Run, competes
from mlrun.report.scores import GAP_CLOSED, Scores, score_all
from mlrun.report.tables import Table, frames, listed, markup, significance
from mlrun.report.tables.caveats import caveats, rule_note, synthetic_note
from mlrun.report.tables.means import Layout, metric_tables
from mlrun.report.tables.papers import method_titles, titled
from mlrun.report.tables.terminal import print_heading, print_notes, print_tables
from mlrun.report.tables.winners import headline
from mlrun.report.verdict import Answer
from mlrun.wording import find_name, plural

OLDER = ": their rows are older than that; name the metric under `metrics:` in the config, and run again"
NEEDS = {  # why a metric, or a family of them, may have no values
    "top": OLDER,
    "by_label": OLDER,
    "discovery": ": discovery metrics need hidden labels and a method that discovers",
    "cleaning": ": cleaning metrics need false labels and a method that cleans them",
    GAP_CLOSED: ": it needs hidden labels, a method that discovers, and the controls chance and supervised",
}


@dataclass(frozen=True)
class Means:
    """One experiment's part of the output of `mlrun table`."""

    run: Run
    metrics: list[Metric]
    layout: Layout

    @property
    def scored(self) -> list[Scores]:
        return score_all(self.run, self.metrics)

    def tables(self) -> list[Table]:
        return [table for scores in self.scored for table in metric_tables(scores, self.layout)]

    def frame(self) -> pd.DataFrame:
        return frames.summary_frame(self.scored, self.layout.control)

    def notes(self) -> list[str]:
        return caveats(self.run, self.metrics)


class Tests(Means):
    """One experiment's part of the output of `mlrun stats`."""

    @property
    def scored(self) -> list[Scores]:
        return score_all(self.run.without_sweeps(), self.metrics)

    def tables(self) -> list[Table]:
        tables = significance.every_test(self.scored, self.layout.control)
        return [replace(table, notes=[*table.notes, *rule_note(self.scored)]) for table in tables]

    def frame(self) -> pd.DataFrame:
        control = self.layout.control
        return frames.control_frame(self.scored, control) if control else frames.friedman_frame(self.scored)

    def notes(self) -> list[str]:
        scored, control = self.scored, self.layout.control
        notes = [*significance.limits(scored), *super().notes()]
        if control and not any(control in scores.competitors for scores in scored):
            notes.insert(0, f"{control} has no such results in {self.run.name}, so nothing is tested against it.")
        return notes


def sections(kind: type[Means], runs: list[Run], metrics: list[Metric], form: str, layout: Layout) -> list[Means]:
    """Make one for each experiment that has any of the metrics. A paper's formats give the methods their titles."""
    if not metrics:
        raise DataError("the results have no metric of your own: add one under `metrics:` in the config")
    control = find_control(layout.control, runs) if layout.control else ""
    found = []
    for run in runs:
        if form in ("markdown", "latex"):
            found.append(kind(titled(run), metrics, replace(layout, control=method_titles(run).get(control, control))))
        else:
            found.append(kind(run, metrics, replace(layout, control=control)))
    if found := [section for section in found if section.scored]:
        return found
    needs = NEEDS.get(metrics[0]) or NEEDS.get(metrics[0].family, "")
    raise DataError(f"the results have no values of {listed(metric.name for metric in metrics)}{needs}")


def find_control(name: str, runs: list[Run]) -> str:
    entries = {entry.label: entry for run in runs for entry in run.methods}
    label = find_name("method", name, list(entries))
    if not competes(entries[label]):
        what = "a yardstick for discovery" if entries[label].control else "a swept point"
        raise DataError(f"{label} is {what} and enters no test; name a competing method")
    return label


def emit(parts: list[Means], form: str, named: bool, whole: bool) -> None:
    """Print the sections, each under its experiment's name if `named`. Notes never enter CSV or LaTeX data."""
    if form == "rich":
        _print(parts, named, whole)
        return
    if isinstance(out.file, TextIOWrapper):
        out.file.reconfigure(encoding="utf-8")  # these go into files, and Windows would choose its own encoding
    if form == "csv":
        frame = pd.concat({part.run.name: part.frame() for part in parts}, names=["experiment"])
        out.file.write(frames.to_csv(frame.reset_index(level=0, drop=not named)))
    labels: set[str] = set()
    for part in parts:
        name = part.run.name
        if form == "markdown":
            if named:
                print(f"## {markup.escape_markdown(name)}\n", file=out.file)
            bullets = "".join(f"- {markup.escape_markdown(note)}\n" for note in part.notes())
            print(*map(markup.markdown, part.tables()), bullets, sep="\n", file=out.file)
            continue
        for table in part.tables() if form == "latex" else ():
            led = replace(table, title=f"{name}. {table.title}", caption=f"{name}. {table.caption or table.title}")
            print(markup.latex(led if named else table, labels, part.layout.wide), file=out.file)
        notes = [*part.notes(), *rule_note(part.scored)] if form == "csv" else part.notes()
        print_notes(err, [f"{name}: {note}" if named else note for note in notes])


def _print(parts: list[Means], named: bool, whole: bool) -> None:
    """Print the user's latest run, or else the largest published study. The others get a few lines, unless `whole`."""

    def interest(part: Means) -> tuple[bool, float]:
        published = part.run.record.get("published")  # its files are as old as the clone, which says nothing
        return not published, len(part.run.cells) if published else part.run.modified

    *others, main = sorted(parts, key=interest)
    for part in [*others, main] if whole else [main]:
        if named:
            print_heading(out, part.run.name)
        print_tables(out, part.tables())
        print_notes(out, part.notes())
    if others and not whole:
        print_heading(out, "Other experiments: name a folder, or add --all")
        for part in reversed(others):
            run = part.run.without_sweeps()
            size = f"{plural(len(run.datasets), 'dataset')}, {plural(sum(map(competes, run.methods)), 'method')}"
            print_notes(out, [f"{run.folder} ({size})"], "bold", wrap=False)
            verdict = headline(Answer(run, [scores for scores in score_all(run, part.metrics) if scores.ranked]))
            print_notes(out, [" ".join([verdict, *synthetic_note(run, run.datasets)])])
