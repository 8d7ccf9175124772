"""`report.html`, which needs no other file and no network, and `figures/` beside it."""

import base64
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import yaml

from mlrun.errors import DataError
from mlrun.report.figures import Plot, as_files, dots, lines, styled
from mlrun.report.results import Run, competes
from mlrun.report.scores import RANKING, Scores, choose_metrics, score_all
from mlrun.report.stats import Blocking, blockings
from mlrun.report.tables import SUBSCRIPTED, Table, caveats, descriptions, heading, significance, winners
from mlrun.report.tables.markup import latex, slug
from mlrun.report.tables.means import Layout, metric_tables, sweep_table
from mlrun.report.tables.papers import method_titles, titled
from mlrun.report.verdict import Answer, answer
from mlrun.result_files import MANIFEST
from mlrun.wording import plural

PIXELS_PER_INCH = 135  # the size at which a figure's lettering matches the page's
HIDDEN_METRICS = ["matched_ap", "matched_f1", "f_u", "rl_u", "cov_u", "lm_u"]
CURVE_METRICS = ["average_precision", "own"]
SWEEP_METRICS = ["average_precision", "one_error", "f_u", "matched_ap", "own"]
CURVES = [
    ("Effect of label noise", "Results against the amount of damage", False),
    ("Learning curves", "Results against the share of the training rows that a method was given", True),
]
DIAGRAMS = (
    "Each method's average rank over the datasets; 1 is best. A bar joins methods that Nemenyi's test cannot tell "
    "apart, as they are within the critical difference (CD). This test compares all pairs at once, so it can miss a "
    "lead that the table above finds."
)


class Options(NamedTuple):
    convention: str = "standard"
    curves: Sequence[str] | None = None  # the metrics that get a curve for each dataset
    control: str | None = None


@dataclass(frozen=True)
class Part:
    """A section of the page, or a drawer inside one. It shows its notes, tables, plots and drawers, in that order."""

    title: str
    about: str = ""
    notes: Sequence[str] = ()
    tables: Sequence[Table] = ()
    plots: Sequence[Plot] = ()
    drawers: Sequence["Part"] = ()

    def __bool__(self) -> bool:
        return bool(self.notes or self.tables or self.plots or any(self.drawers))


def write_report(run: Run, folder: Path, options: Options) -> Path:
    page, figures = folder / "report.html", folder / "figures"
    try:
        text, files = _rendered(titled(run), options._replace(control=method_titles(run).get(options.control or "")))
        contents = {figures / name: content for name, content in files.items()} | {page: text.encode()}
        last = page.read_text(encoding="utf-8", errors="replace") if page.exists() else ""
        earlier = set()
        if "· mlrun report</title>" in last:
            earlier = {page, *(figures / name for name in re.findall(r'href="figures/([\w-]+\.(?:png|pdf))"', last))}
        # A folder with our run.json is ours. Elsewhere, only the last report's files are.
        if not (folder / MANIFEST).exists() and (foreign := sorted(filter(Path.exists, contents.keys() - earlier))):
            raise DataError(f"{foreign[0]} would be overwritten; move it away, or choose another --out")
        figures.mkdir(parents=True, exist_ok=True)
        for path in earlier - contents.keys():  # these would pass for current figures
            path.unlink(missing_ok=True)
        for path, content in contents.items():
            path.write_bytes(content)
    except OSError as error:
        raise DataError(f"cannot write the report to {folder}: {error}; choose a folder with --out") from error
    return page


def _rendered(run: Run, options: Options) -> tuple[str, dict[str, bytes]]:
    """Return the page, and the figures' files by name."""
    stems: set[str] = set()
    files = {}

    def saved(plot: Plot) -> dict[str, Any]:
        stem = slug(plot.name, stems, re.UNICODE)
        files.update({f"{stem}.{suffix}": content for suffix, content in as_files(plot.figure).items()})
        width, height = (round(inches * PIXELS_PER_INCH) for inches in plot.figure.get_size_inches())
        return {"stem": stem, "data": base64.b64encode(files[f"{stem}.png"]).decode(), "width": width, "height": height}

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("mlrun.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["symbols"] = lambda text: SUBSCRIPTED.sub(r"\1<sub>\2</sub>", html.escape(text))
    found, dump = answer(run, options.convention), partial(yaml.safe_dump, sort_keys=False, allow_unicode=True)
    origin = {key: value for key, value in run.record.items() if key in ("mlrun", "hardware", "libraries", "earlier")}
    origin["digests"] = {data["name"]: data["digest"] for data in run.record["datasets"]}
    names = [
        *run.datasets,
        *run.conditions,
        *run.own_metrics,
        *run.added_columns,
        *(entry.label for entry in run.methods),
    ]
    with styled("".join(names)):
        text = templates.get_template("page.html").render(
            name=run.name,
            facts=_facts(run, options.convention),
            headline=winners.headline(found),
            missing=caveats.gaps(run),
            winners=winners.winners_table(found),
            caveats=[*winners.warnings(found, run), *caveats.edge_summary(found.run)],
            parts=parts(run, found, options),
            provenance=dump(origin),
            config=dump(run.record.get("config", {})),
            saved=saved,
            latex=partial(latex, taken=set()),
        )
    return text, files


def _facts(run: Run, convention: str) -> list[str]:
    controls, folds = sum(entry.control and not entry.sweep for entry in run.methods), run.record["folds"]
    methods = plural(sum(map(competes, run.methods)), "method")
    return [
        plural(len(run.datasets), "dataset"),
        plural(len(run.conditions), "condition"),
        f"{methods} and {plural(controls, 'control')}" if controls else methods,
        f"{run.record['repeats']} × {folds} folds" if folds > 1 else plural(run.splits, run.unit),
        f"{run.finished.sum():,} of {plural(run.finished.size, 'cell')}",
        f"{convention} convention",
    ]


def parts(run: Run, found: Answer, options: Options) -> dict[str, list[Part]]:
    """List the sections after the verdict: those that are `shown`, and those that are `folded`."""

    def scored(among: Run, *names: str) -> list[Scores]:
        return score_all(among, choose_metrics(names, options.convention, [run]))

    plain = found.run  # it has no swept points
    rivals = scored(plain, *RANKING)
    observed = scored(run, "average_precision", *RANKING, "classification", "top", "by_label")
    sweeps = [table for scores in observed[:1] for table in sweep_table(scores)]
    shown = [] if found.only_sweeps else [_against(rivals, options.control or ""), _diagrams(rivals)]
    noise, learning = _curves(rivals, scored(plain, *(options.curves or CURVE_METRICS)))
    contests = [table for scores in rivals for table in significance.control_table(scores, None)]
    folded = [
        _observed(run, observed, rivals, options.control),
        noise,
        *(_tests(rivals, blocking) for blocking in blockings(plain)),
        Part("Win/tie/loss", "The t-tests within each dataset", tables=contests or significance.record_table(rivals)),
        _hidden(scored(run, "gap_closed"), scored(plain, *HIDDEN_METRICS), scored(run, "discovery")),
        *_background(run, scored(run, "cleaning")),
    ]
    conditions = Part("By condition", tables=winners.condition_table(found))
    if found.depends_on_condition:
        shown.append(conditions)
    else:
        folded.insert(0, replace(conditions, about="The same method is best in each"))
    shown += [learning, Part("Sweeps", tables=sweeps, plots=lines.sweeps(scored(run, *SWEEP_METRICS)))]
    return {"shown": list(filter(None, shown)), "folded": list(filter(None, folded))}


def _diagrams(rivals: list[Scores]) -> Part:
    if plots := [dots.critical_difference(each) for each in significance.testable(rivals, "dataset")]:
        return Part("Critical-difference diagrams", DIAGRAMS, significance.limits(rivals), plots=plots)
    return Part("Limits of the tests", notes=significance.limits(rivals))


def _against(rivals: list[Scores], control: str) -> Part:
    drawers = []
    for blocking in blockings(rivals[0].run) if rivals else ():
        if tested := [each for each in significance.testable(rivals, blocking) if control in each.methods]:
            title, plots = significance.blocks_name(tested[0]), [dots.bonferroni_dunn(each, control) for each in tested]
            tables = significance.bonferroni_dunn_table(tested, control)
            drawers.append(Part(f"Bonferroni-Dunn, {title}", tables=tables, plots=plots))
    return Part(f"{control} against each method", tables=significance.totals_table(rivals, control), drawers=drawers)


def _observed(run: Run, observed: list[Scores], drawn: list[Scores], control: str | None) -> Part:
    """Where datasets have their own conditions, a metric has one table for them all."""
    notes = caveats.skipped_rows(run, [scores.metric for scores in observed])
    plots = {scores.metric: [dots.per_dataset(scores)] for scores in drawn}
    layout = Layout(control=control, stack=len(run.cases) < len(run.datasets) * len(run.conditions))
    drawers = [
        Part(heading(scores.metric), tables=metric_tables(scores, layout), plots=plots.get(scores.metric, []))
        for scores in observed
    ]
    return Part("Observed labels", "Every metric, on each dataset and condition", notes, drawers=drawers)


def _curves(rivals: list[Scores], curved: list[Scores]) -> Iterator[Part]:
    """Yield the curves against the amount of damage, and then those against the share of training rows."""
    means = [plot for scores in rivals for plot in lines.against_damage(scores)]
    each = [plot for scores in curved for plot in lines.for_each_dataset(scores)]
    for title, about, learning in CURVES:
        plots, singly = ([plot for plot in kind if ("-train_share" in plot.name) == learning] for kind in (means, each))
        drawer = Part("Each dataset", notes=caveats.rule_note(curved) if singly else [], plots=singly)
        yield Part(title, about, plots=plots, drawers=[drawer])


def _tests(rivals: list[Scores], blocking: Blocking) -> Part:
    if not (tested := significance.testable(rivals, blocking)):
        return Part("Rank tests")
    pairs = [significance.nemenyi_table(each) for each in tested if each.rejects]
    ranks = Part("Average ranks and Nemenyi's p-values", tables=[significance.rank_table(tested), *pairs])
    part = Part("Rank tests", "Friedman and Nemenyi", tables=[significance.friedman_table(tested)], drawers=[ranks])
    if blocking == "dataset":  # its diagrams are at the top of the page
        return part
    title, about = f"Rank tests, {significance.blocks_name(tested[0])}", "Each condition counted as a dataset"
    return replace(part, title=title, about=about, plots=[dots.critical_difference(each) for each in tested])


def _hidden(gap: list[Scores], drawn: list[Scores], every: list[Scores]) -> Part:
    """The first condition stands for the rest, which are in the drawers."""
    plots = [plot for scores in drawn for plot in dots.beside_controls(scores)]
    tables = [metric_tables(scores)[0] for scores in gap]
    about = "How well labels that no method saw are discovered"
    drawers = [Part(heading(scores.metric), tables=metric_tables(scores)) for scores in every]
    return Part("Hidden labels", about, tables=tables, plots=plots, drawers=drawers)


def _background(run: Run, cleaning: list[Scores]) -> list[Part]:
    features = [Part(run.shown(name), tables=descriptions.feature_tables(run, name)) for name in run.datasets]
    cleaned = [table for scores in cleaning for table in metric_tables(scores)]
    tuning = descriptions.tuning_table(run)
    times = dots.run_times(descriptions.seconds(run.without_sweeps()))
    return [
        Part("Top features", "What the discovered labels are made of", drawers=features),
        Part("Cleaning", "How well false training labels are found", tables=cleaned),
        Part("Convergence", "Each solver's objective, round by round", plots=lines.convergence(run)),
        Part("Tuning and run time", "The chosen parameters, and their cost", caveats.edge_notes(run), tuning, times),
        Part("Data", "The size of each dataset", tables=descriptions.dataset_table(run)),
    ]
