"""What every run leaves in `tables/`."""

from pathlib import Path

from mlrun.files import write_atomically
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.report.results.loading import load_run
from mlrun.report.results.scores import score_all
from mlrun.report.results.selection import GAP_CLOSED, RANKING, choose_metrics
from mlrun.report.tables import frames
from mlrun.report.tables.caveats import caveats, metric_notes
from mlrun.report.tables.significance import limits
from mlrun.result_files import FRIEDMAN, NEMENYI, NOTES, RANKS, SUMMARY, TABLES, check_tables


def write_tables(folder: Path) -> None:
    """Write the means, average ranks and tests, under both conventions, and the caveats that go with them."""
    run = load_run(Path(folder))
    metrics = score_all(run, choose_metrics([*METRIC_COLUMNS, GAP_CLOSED.name, "own"], runs=[run]))
    ranking = [scores for scores in metrics if scores.metric.family in RANKING]
    lacking = metric_notes(run, [scores.metric for scores in metrics])
    texts = {
        SUMMARY: frames.to_csv(frames.summary_frame(metrics)),
        RANKS: frames.to_csv(frames.rank_frame(ranking)),
        FRIEDMAN: frames.to_csv(frames.friedman_frame(ranking)),
        NEMENYI: frames.to_csv(frames.nemenyi_frame(ranking)),
        NOTES: "".join(f"{note}\n" for note in [TABLES[NOTES], *caveats(run), *lacking, *limits(ranking)]),
    }
    check_tables(run.folder)
    for name, text in texts.items():
        write_atomically(run.folder / "tables" / name, text.encode())
