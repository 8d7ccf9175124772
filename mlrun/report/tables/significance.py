"""Tables of the statistical tests, each with what it can and cannot show."""

from collections import defaultdict
from dataclasses import replace
from string import ascii_letters

import numpy as np

from mlrun.report.results import competes
from mlrun.report.scores import LATER, Scores
from mlrun.report.stats import (
    ALPHA,
    FEW_BLOCKS,
    Blocking,
    Comparison,
    against_control,
    blockings,
    compare,
    contested,
    contests,
    least_holm_p,
    overlap,
    t_test_name,
    tally,
)
from mlrun.report.tables import ABSENT, MARKS, Cell, Table, heading, listed, number, p_value, record, words
from mlrun.report.tables.caveats import synthetic_note
from mlrun.wording import plural


def blocks_name(comparison: Comparison) -> str:
    if comparison.blocking == "dataset":
        return "a block per dataset"
    return "the paper's blocks" if comparison.scores.run.follows_mcul_paper else "a block per dataset and condition"


def every_test(metrics: list[Scores], control: str | None) -> list[Table]:
    """Make the tables of `mlrun stats`. Those of pairs are long, so they come only with a single metric."""
    tables = []
    for blocking in blockings(metrics[0].run):
        if tested := testable(metrics, blocking):
            tables += [friedman_table(tested), rank_table(tested)]
        tables += [nemenyi_table(each) for each in tested if each.rejects and len(metrics) == 1]
        tables += bonferroni_dunn_table(tested, control)
    tables += [table for scores in metrics for table in control_table(scores, control)]
    crowded = [scores for scores in metrics if len(scores.ranked) > 2]
    return tables + (totals_table(metrics, control) if control else record_table(crowded))


def limits(metrics: list[Scores]) -> list[str]:
    """Say why a test is missing or weak."""
    notes = [note for scores in metrics for note in _limits(compare(scores, "dataset"))]
    return list(dict.fromkeys(notes))


def testable(metrics: list[Scores], blocking: Blocking) -> list[Comparison]:
    return [each for each in (compare(scores, blocking) for scores in metrics) if each.friedman]


def friedman_table(comparisons: list[Comparison]) -> Table:
    rows = []
    for each in comparisons:
        if test := each.friedman:
            f = number(test.f, 2) if np.isfinite(test.f) else "∞"
            statistics = number(test.chi2, 2), f, number(test.critical_f, 3), p_value(test.p)
            differ = "yes" if test.rejects else "unclear"
            rows.append(words(each.scores.metric.title, each.k, each.n, *statistics, differ, number(each.cd, 2)))
    first, run = comparisons[0], comparisons[0].scores.run
    notes = [
        f"k methods, N blocks. F_F is Iman and Davenport's, and the methods differ if p is below {ALPHA}. "
        "CD is Nemenyi's critical difference."
    ]
    if permuted := listed(each.scores.metric.title for each in comparisons if each.friedman and each.friedman.permuted):
        notes.append(f"F_F rejects too easily in so small a comparison, so p is a permutation test's for {permuted}.")
    if (folds := min(each.folds for each in comparisons)) < run.splits:
        notes.append(f"Some means rest on only {folds} of {run.splits} {run.unit}s.")
    if first.blocking == "paper":
        who = "The MCUL paper counts" if run.follows_mcul_paper else "Many papers count"
        notes.append(
            f"{who} each condition of a dataset as a block. Those blocks are not independent, so this test "
            "overstates the evidence."
        )
    notes += synthetic_note(run, run.datasets)
    header = ["Metric", "k", "N", "χ²", "F_F", "Critical F", "p", "Differ", "CD"]
    return Table(f"Friedman test, {blocks_name(first)}", header, rows, notes=notes)


def nemenyi_table(comparison: Comparison) -> Table:
    """Give every pair's p-value, best method first. Columns go by number, to stay narrow."""
    order = np.argsort(comparison.average_ranks, kind="stable").tolist()
    rows = []
    for place, a in enumerate(order):
        pairs = [comparison.nemenyi(a, b) for b in order[:place]]
        name = words(f"{place + 1} {comparison.methods[a]}", number(comparison.average_ranks[a], 2))
        blanks = [Cell("")] * (comparison.k - 1 - place)
        rows.append([*name, *(Cell(p_value(p), strong=differs) for p, differs in pairs), *blanks])
    title = f"Nemenyi p-values for {heading(comparison.scores.metric)}, {blocks_name(comparison)}"
    note = f"The marked pairs differ: their average ranks are more than {comparison.cd:.2f} apart."
    return Table(title, ["Method", "Rank", *map(str, range(1, comparison.k))], rows, notes=[note])


def record_table(metrics: list[Scores]) -> list[Table]:
    """Count each method's wins, ties and losses against all the others."""
    columns = {}
    for scores in metrics:
        totals = tally(contests(scores)).sum(axis=1)[scores.ranked]
        if totals.any():
            columns[heading(scores.metric)] = dict(zip(scores.competitors, map(record, totals), strict=True))
    if not columns:
        return []
    note = f"One contest for each rival, dataset and condition, by {t_test_name(metrics[0].run)}, unadjusted."
    return [_by_method("Win/tie/loss against the other methods", columns, [note])]


def control_table(scores: Scores, control: str | None) -> list[Table]:
    """Test a method against each other one by Wilcoxon-Holm. Of only two methods, the first needs no naming."""
    comparison = compare(scores, "dataset")
    control = control or (comparison.methods[0] if comparison.k == 2 else "")
    if not (duels := against_control(comparison, control)):
        return []
    rows = []
    for duel in duels:
        holm = Cell(p_value(duel.holm_p), strong=bool(duel.holm_p < ALPHA))
        wilcoxon = words(number(duel.median_lead, 4), p_value(duel.p))
        rows.append([Cell(duel.method), record(duel.record), *wilcoxon, holm])
    notes = [
        f"Win/tie/loss is {control}'s in each dataset and condition, by {t_test_name(scores.run)}.",
        f"Wilcoxon's two-sided test has {plural(comparison.n, 'block')}, one per dataset; a positive lead "
        f"favours {control}. Holm p below {ALPHA} is marked.",
    ]
    header = ["Against", "Win/tie/loss", "Median lead", "Wilcoxon p", "Holm p"]
    table = Table(f"{control} against each method: {heading(scores.metric)}", header, rows, notes=notes)
    if (floor := least_holm_p(len(duels), comparison.n)) >= ALPHA:
        table.advice.append(f"There are too few datasets for that: Holm p cannot fall below {floor:.3g}.")
    return [table]


def totals_table(metrics: list[Scores], control: str) -> list[Table]:
    """Give the control's win/tie/loss for each metric and rival, with totals."""
    duels = {scores.metric.title: against_control(compare(scores, "dataset"), control) for scores in metrics}
    rivals = list(dict.fromkeys(duel.method for found in duels.values() for duel in found))
    counts = np.zeros((len(duels), len(rivals), 3), dtype=int)
    for i, found in enumerate(duels.values()):
        for duel in found:
            counts[i, rivals.index(duel.method)] = duel.record
    rows = [
        [Cell(title), *map(record, row), record(row.sum(axis=0))]
        for title, row in zip([*duels, "Total"], [*counts, counts.sum(axis=0)], strict=True)
    ]
    if not counts.any():
        return []
    note = f"One contest for each dataset and condition, by {t_test_name(metrics[0].run)}, unadjusted."
    return [Table(f"Win/tie/loss of {control}", ["Metric", *rivals, "Total"], rows[:-1], rows[-1:], [note])]


def bonferroni_dunn_table(comparisons: list[Comparison], control: str | None) -> list[Table]:
    if not (tested := [each for each in comparisons if control in each.methods]):
        return []
    columns: dict[str, dict[str, Cell]] = defaultdict(dict)
    for each in tested:
        ranks = dict(zip(each.methods, each.average_ranks, strict=True))
        for method, rank in ranks.items():
            behind = rank - ranks[control or ""]
            mark = MARKS[np.sign(behind)] if each.rejects and abs(behind) > each.control_cd else ""
            columns[heading(each.scores.metric)][method] = Cell(f"{rank:.2f}", mark=mark)
    note = f"Average ranks. {MARKS[1]}/{MARKS[-1]}: Friedman's test rejects, and {control} is over a CD ahead/behind."
    table = _by_method(f"Bonferroni-Dunn test of {control}, {blocks_name(tested[0])}", columns, [note])
    table.add_footer(words("CD", *(number(each.control_cd, 2) for each in tested)))
    return [table]


def _by_method(title: str, columns: dict[str, dict[str, Cell]], notes: list[str]) -> Table:
    labels = dict.fromkeys(label for column in columns.values() for label in column)
    rows = [[Cell(name), *(column.get(name, Cell(ABSENT)) for column in columns.values())] for name in labels]
    return Table(title, ["Method", *columns], rows, notes=notes)


def rank_table(comparisons: list[Comparison]) -> Table:
    columns = {}
    for each in comparisons:
        groups = each.groups if each.rejects else []
        letters = [
            "".join(ascii_letters[g % len(ascii_letters)] for g, group in enumerate(groups) if j in group)
            for j in range(each.k)
        ]
        width = max(map(len, letters))
        columns[heading(each.scores.metric)] = {
            label: Cell(f"{rank:.2f} {group:<{width}}" if width else f"{rank:.2f}")
            for label, rank, group in zip(each.methods, each.average_ranks, letters, strict=True)
        }
    notes = ["Rank 1 is best."]
    if any(each.rejects for each in comparisons):
        notes.append("Within a column, Nemenyi's test cannot tell apart methods that share a letter.")
    if not all(each.rejects for each in comparisons):
        notes.append("A column without letters allows no conclusion, as Friedman's test does not reject.")
    return replace(_by_method(f"Average ranks, {blocks_name(comparisons[0])}", columns, notes), flush_left=True)


def _limits(comparison: Comparison) -> list[str]:
    scores, n, k = comparison.scores, comparison.n, comparison.k
    run = scores.run
    kind = scores.metric.name if scores.metric.family in LATER else scores.metric.family
    if k < 2:
        return [f"Fewer than two methods have {kind} results, so there is nothing to test."]
    notes = []
    if absent := [e.label for j, e in enumerate(scores.methods) if competes(e) and j not in scores.ranked]:
        notes.append(f"Left out of the tests, having no results: {listed(absent)}.")
    if holes := [s for s, whole in zip(run.cases, scores.complete, strict=True) if not whole]:
        names = listed(f"{run.shown(dataset)} ({condition})" for dataset, condition in holes)
        notes.append(f"Left out of the rank tests, as some method has no result there: {names}.")
    if n == 0:
        notes.append("No dataset has results for every method, so no rank test is possible.")
    elif n == 1:
        notes.append(
            "One dataset cannot show that a method is better in general: Friedman's and Nemenyi's tests need "
            "several, and folds are no substitute, as they share rows. Means and win/tie/loss show how the "
            "methods compare on this dataset alone."
        )
    elif k == 2:
        notes.append(
            f"Only two methods have {kind} results, and Friedman's and Nemenyi's tests need three. "
            "`mlrun stats --control METHOD` gives Wilcoxon's."
        )
    elif comparison.cd >= k - 1:
        notes.append(f"{n} datasets are too few for {k} methods: Nemenyi's test could not separate any two.")
    elif n < FEW_BLOCKS:
        notes.append(f"With only {n} datasets, the rank tests will miss most real differences.")
    if overlap(run) is None or run.splits < 2:
        notes.append("There is no win/tie/loss: its t-test needs at least two random splits of the rows.")
    elif short := int((scores.counts.any(axis=1) & ~contested(scores)).sum()):
        notes.append(f"Win/tie/loss leaves out {short} of {len(run.cases)} dataset conditions, for too few folds.")
    return notes
