"""Means and test results as long CSV tables, and the files that every run leaves in `tables/`."""

from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from mlrun.files import write_atomically
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.report.results import load_run
from mlrun.report.scores import GAP_CLOSED, RANKING, Scores, choose_metrics, score_all
from mlrun.report.stats import Comparison, against, against_control, blockings, compare
from mlrun.report.tables.caveats import caveats, rule_note
from mlrun.report.tables.significance import limits

SUMMARY = ["dataset", "synthetic", "condition", "method", "metric", "mean", "std", "folds", "rank"]
RANKS = ["metric", "blocks", "n", "method", "average_rank"]
FRIEDMAN = ["metric", "blocks", "k", "n", "folds", "chi2", "chi2_p", "f", "f_p", "critical_f", "p", "rejects", "cd"]
NEMENYI = ["metric", "blocks", "method_a", "method_b", "rank_a", "rank_b", "p", "differ"]
OUTCOMES = {1: "win", 0: "tie", -1: "loss"}
CONTROL = ["metric", "control", "method", "wins", "ties", "losses", "n", "median_lead", "p", "holm_p"]


def to_csv(frame: pd.DataFrame) -> str:
    return frame.to_csv(index=False, float_format="%.6g", lineterminator="\n")


def summary_frame(metrics: list[Scores], control: str | None = None) -> pd.DataFrame:
    """Two last columns come where they apply: how the control fared against the method, and the method's 0/1 rule."""
    rows = []
    for scores in metrics:
        outcomes = against(scores, control) if control else np.full(scores.means.shape, np.nan)
        rules = scores.run.rules if scores.uses_predictions else {}
        for i, j in np.argwhere(scores.counts):
            (dataset, condition), method = scores.run.cases[i], scores.methods[j].label
            names = [dataset, dataset in scores.run.synthetic, condition, method, scores.metric.name]
            figures = [scores.means[i, j], scores.deviations[i, j], scores.counts[i, j], scores.ranks[i, j]]
            rule = " ".join(rules.get((dataset, condition, method), []))
            rows.append([*names, *figures, OUTCOMES.get(outcomes[i, j], ""), rule])
    frame = pd.DataFrame(rows, columns=[*SUMMARY, "control", "threshold"])
    applies = {"control": control, "threshold": any(frame["threshold"])}
    return frame.drop(columns=[column for column, wanted in applies.items() if not wanted])


def rank_frame(metrics: list[Scores]) -> pd.DataFrame:
    rows = [
        [each.scores.metric.name, each.blocking, each.n, method, rank]
        for each in _comparisons(metrics)
        if each.n and each.k > 1
        for method, rank in zip(each.methods, each.average_ranks, strict=True)
    ]
    return pd.DataFrame(rows, columns=RANKS)


def friedman_frame(metrics: list[Scores]) -> pd.DataFrame:
    """A test that cannot be made keeps its row, with k and n to say why."""
    rows = []
    for each in _comparisons(metrics):
        known = [each.scores.metric.name, each.blocking, each.k, each.n, each.folds]
        test = {**each.friedman._asdict(), "rejects": each.rejects, "cd": each.cd} if each.friedman else {}
        rows.append(dict(zip(FRIEDMAN, known, strict=False)) | test)
    return pd.DataFrame(rows, columns=FRIEDMAN)


def nemenyi_frame(metrics: list[Scores]) -> pd.DataFrame:
    rows = []
    for each in _comparisons(metrics):
        for a, b in combinations(range(each.k), 2) if each.friedman else ():
            names = [each.scores.metric.name, each.blocking, each.methods[a], each.methods[b]]
            rows.append([*names, *each.average_ranks[[a, b]], *each.nemenyi(a, b)])
    return pd.DataFrame(rows, columns=NEMENYI)


def control_frame(metrics: list[Scores], control: str) -> pd.DataFrame:
    rows = [
        [each.scores.metric.name, control, duel.method, *duel.record, each.n, duel.median_lead, duel.p, duel.holm_p]
        for each in (compare(scores, "dataset") for scores in metrics)
        for duel in against_control(each, control)
    ]
    return pd.DataFrame(rows, columns=CONTROL)


def _comparisons(metrics: list[Scores]) -> Iterator[Comparison]:
    return (compare(scores, blocking) for scores in metrics for blocking in blockings(scores.run))


def write_tables(folder: Path) -> None:
    """Write the means, average ranks and tests, under both conventions, and the caveats that go with them."""
    run = load_run(Path(folder))
    metrics = score_all(run, choose_metrics([*METRIC_COLUMNS, GAP_CLOSED.name, "own"], runs=[run]))
    chosen = [scores.metric for scores in metrics]
    ranking = score_all(run.without_sweeps(), [metric for metric in chosen if metric.family in RANKING])
    notes = ["Notes by mlrun on the tables in this folder.", *caveats(run, chosen)]
    notes += [*rule_note(metrics), *limits(ranking)]
    texts = {
        "summary.csv": to_csv(summary_frame(metrics)),
        "ranks.csv": to_csv(rank_frame(ranking)),
        "friedman.csv": to_csv(friedman_frame(ranking)),
        "nemenyi.csv": to_csv(nemenyi_frame(ranking)),
        "notes.txt": "".join(f"{note}\n" for note in notes),
    }
    for name, text in texts.items():
        write_atomically(run.folder / "tables" / name, text.encode())
