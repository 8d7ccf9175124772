"""What the page holds, in order."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mlrun.report.figures import curves, dots, lines, ranks
from mlrun.report.figures.sheet import Plot
from mlrun.report.render.display import Table, heading, listed
from mlrun.report.results.choices import grid_edges
from mlrun.report.results.run import Run
from mlrun.report.results.scores import Scores, score_all
from mlrun.report.results.selection import RANKING, choose_metrics, without_sweeps
from mlrun.report.stats.comparison import Blocking, blockings
from mlrun.report.tables import answer, caveats, descriptions, significance, winners
from mlrun.report.tables.answer import Answer
from mlrun.report.tables.means import metric_tables
from mlrun.report.tables.sweeps import sweep_table

FIGURE_6 = ["matched_ap", "matched_f1", "f_u", "rl_u", "cov_u", "lm_u"]
CURVES = ["average_precision", "own"]
FIGURE_7 = ["average_precision", "one_error", "f_u", "matched_ap"]
DIAGRAMS = (
    "Each method's average rank over the datasets; 1 is best. A bar joins methods that Nemenyi's test cannot tell "
    "apart, as they are within the critical difference (CD). This test compares all pairs at once, so it can miss a "
    "lead that the table above finds."
)


@dataclass(frozen=True)
class Part:
    """A section of the page, or a drawer inside one. It shows its notes, tables, plots and drawers, in that order."""

    title: str
    notes: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    drawers: list["Part"] = field(default_factory=list)
    about: str = ""
    """What a section holds."""

    def __bool__(self) -> bool:
        return bool(self.notes or self.tables or self.plots or any(self.drawers))


@dataclass(frozen=True)
class Contents:
    headline: str
    missing: list[str]
    """What was planned, and is not behind the headline."""
    winners: list[Table]
    caveats: list[str]
    """On the winners."""
    shown: list[Part]
    folded: list[Part]


def contents(run: Run, convention: str, curved: Sequence[str] = ()) -> Contents:
    def scored(*names: str, among: Run = run) -> list[Scores]:
        return score_all(among, choose_metrics(names, convention, [run]))

    plain, found = without_sweeps(run), answer.answer(run, convention)
    ranking, rivals = scored(*RANKING), scored(*RANKING, among=plain)
    observed = scored("average_precision", *RANKING, "classification", "top", "by_label")
    conditions = Part("By condition", tables=winners.condition_table(found))
    varied = winners.depends_on_condition(found)
    sweeps = [table for scores in observed[:1] for table in sweep_table(scores)]
    shown = [
        *([] if found.only_sweeps else [_diagrams(rivals if found.swept else ranking, "-unswept" * found.swept)]),
        *[conditions] * varied,
        Part("Sweeps", tables=sweeps, plots=lines.sweeps(scored(*FIGURE_7, "own"))),
    ]
    folded = [
        *[replace(conditions, about="The same method is best in each")] * (not varied),
        _observed(run, observed, rivals),
        _noise(rivals, scored(*(curved or CURVES), among=plain)),
        *(_tests(ranking, blocking, found.swept) for blocking in blockings(run)),
        _contests(rivals),
        _hidden(scored("gap_closed"), scored(*FIGURE_6, among=plain), scored("discovery")),
        Part("Top features", drawers=_feature_drawers(run), about="What the discovered labels are made of"),
        _cleaning(scored("cleaning")),
        *_background(run),
    ]
    return Contents(
        answer.headline(found),
        caveats.gaps(run),
        [] if found.only_sweeps else winners.winners_table(found),
        _on_the_winners(found, run),
        [part for part in shown if part],
        [part for part in folded if part],
    )


def _on_the_winners(found: Answer, run: Run) -> list[str]:
    """Whatever could change who is best."""
    edges = [method for method, *_ in grid_edges(found.run)]
    edge = f"{listed(edges)} mostly chose an edge of the grid, so a wider one may do better: see Tuning and run time."
    return [
        *answer.answer_notes(found),
        *caveats.stale(run),
        *caveats.ignored_masks(run),
        *caveats.synthetic_note(run, run.datasets),
        *[edge] * bool(edges),
        *["Swept points do not compete here: see Sweeps."] * (found.swept and not found.only_sweeps),
    ]


def _diagrams(ranking: list[Scores], suffix: str) -> Part:
    """Or why there are none."""
    tested = significance.testable(ranking, "dataset")
    plots = []
    for each in tested:
        plot = ranks.critical_difference(each)
        doubt = " Friedman's test finds no difference." * (not each.rejects)
        plots.append(replace(plot, name=plot.name + suffix, caption=f"Ranks by {each.scores.metric.title}.{doubt}"))
    return Part(
        "Critical-difference diagrams" if plots else "Limits of the tests",
        significance.limits(ranking),
        plots=plots,
        about=DIAGRAMS * bool(plots),
    )


def _observed(run: Run, observed: list[Scores], drawn: list[Scores]) -> Part:
    notes = [*caveats.metric_notes(run, [scores.metric for scores in observed]), *caveats.skipped_rows(run)]
    about = "Every metric, on each dataset and condition"
    return Part("Observed labels", notes, drawers=_drawers(observed, drawn), about=about)


def _drawers(metrics: list[Scores], drawn: Sequence[Scores] = ()) -> list[Part]:
    plots = {scores.metric: [dots.per_dataset(scores)] for scores in drawn}
    return [
        Part(heading(scores.metric), tables=metric_tables(scores), plots=plots.get(scores.metric, []))
        for scores in metrics
    ]


def _noise(rivals: list[Scores], curved: list[Scores]) -> Part:
    each = Part("Each dataset", plots=[plot for scores in curved for plot in curves.for_each_dataset(scores)])
    means = [plot for scores in rivals for plot in curves.against_damage(scores)]
    return Part("Effect of label noise", plots=means, drawers=[each], about="Results against the amount of damage")


def _tests(ranking: list[Scores], blocking: Blocking, swept: bool) -> Part:
    """The diagrams at the top of the page are not repeated, but those leave out the swept points."""
    title = "Rank tests" if blocking == "dataset" else "Rank tests, the paper's blocks"
    if not (tested := significance.testable(ranking, blocking)):
        return Part(title)
    pairs = [significance.nemenyi_table(each) for each in tested if each.rejects]
    return Part(
        title,
        significance.limits(ranking) if swept and blocking == "dataset" else [],
        [significance.friedman_table(tested)],
        plots=[ranks.critical_difference(each) for each in tested if swept or blocking == "paper"],
        drawers=[Part("Average ranks and Nemenyi's p-values", tables=[significance.rank_table(tested), *pairs])],
        about="Friedman and Nemenyi" if blocking == "dataset" else "Each condition counted as if it were a dataset",
    )


def _contests(rivals: list[Scores]) -> Part:
    tables = significance.control_tables(rivals, None) or significance.record_table(rivals)
    pairs = Part("Every pair", tables=[table for scores in rivals for table in significance.duel_table(scores)])
    return Part("Win/tie/loss", tables=tables, drawers=[pairs], about="The t-tests within each dataset")


def _hidden(gap: list[Scores], drawn: list[Scores], every: list[Scores]) -> Part:
    """The first condition stands for the rest, which are in the drawers."""
    plots = []
    for scores in drawn:
        first = next(s for s, counts in zip(scores.run.settings, scores.counts, strict=True) if counts.any())
        plots += dots.beside_controls(scores, first.condition)
    tables = [metric_tables(scores)[0] for scores in gap]
    about = "How well labels that no method saw are discovered"
    return Part("Hidden labels", tables=tables, plots=plots, drawers=_drawers(every), about=about)


def _feature_drawers(run: Run) -> list[Part]:
    return [Part(run.shown(name), tables=descriptions.feature_tables(run, name)) for name in run.datasets]


def _cleaning(metrics: list[Scores]) -> Part:
    tables = [table for scores in metrics for table in metric_tables(scores)]
    return Part("Cleaning", tables=tables, about="How well false training labels are found")


def _background(run: Run) -> list[Part]:
    tuning = [*descriptions.tuning_table(run), *descriptions.time_table(run)]
    return [
        Part("Convergence", plots=lines.convergence(run), about="Each solver's objective, round by round"),
        Part("Tuning and run time", caveats.edge_notes(run), tuning, about="The chosen parameters, and their cost"),
        Part("Data", tables=descriptions.dataset_table(run), about="The size of each dataset"),
        Part("Provenance", tables=descriptions.provenance_tables(run), about="The software, the machine and the data"),
    ]
