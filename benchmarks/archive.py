"""Publish a finished run: `python -m benchmarks.archive RUN PUBLISHED`.

All published runs together must stay under 12 MB. So numbers are rounded, and a side run, which lies inside a study's
folder, keeps only its rows and its record.
"""

import json
import shutil
import sys
from pathlib import Path

from mlrun.experiment.store import write_rows
from mlrun.metrics.catalogue import METRIC_COLUMNS
from mlrun.report.results import TIMES, is_run, load_run
from mlrun.report.scores import KEPT_DIGITS
from mlrun.report.tables.frames import write_tables
from mlrun.result_files import FAILURES, FOLDS, MANIFEST, read_rows

DIGITS = dict.fromkeys(METRIC_COLUMNS, KEPT_DIGITS) | dict.fromkeys(TIMES, 3)
ARTIFACT_DIGITS = 7


def rounded(text: str, digits: int | None) -> str:
    return f"{float(text):.{digits}g}" if text and digits else text


def archive(run: Path, published: Path) -> None:
    if not load_run(run).finished.all():
        raise SystemExit(f"{run} is not finished.")
    rows = read_rows(run / FOLDS)
    published.mkdir(exist_ok=True)
    shutil.copyfile(run / FAILURES, published / FAILURES)
    manifest = json.loads((run / MANIFEST).read_bytes()) | {"published": True}
    (published / MANIFEST).write_text(json.dumps(manifest, indent=1) + "\n", encoding="utf-8")
    short = [{column: rounded(text, DIGITS.get(column)) for column, text in row.items()} for row in rows]
    write_rows(published / FOLDS, list(rows[0]), short)
    for name in ("artifacts", "tables"):
        shutil.rmtree(published / name, ignore_errors=True)
    for name in {row["dependencies"] for row in rows if row.get("dependencies")}:  # of a user's class
        (published / "artifacts").mkdir(exist_ok=True)
        shutil.copyfile(run / f"artifacts/{name}.json", published / f"artifacts/{name}.json")
    if not is_run(published.parent):
        (published / "artifacts").mkdir(exist_ok=True)
        for path in run.glob("artifacts/*.json"):
            extras = json.loads(path.read_bytes(), parse_float=lambda text: float(rounded(text, ARTIFACT_DIGITS)))
            (published / "artifacts" / path.name).write_text(json.dumps(extras), encoding="utf-8")
        write_tables(published)


if __name__ == "__main__":
    archive(*map(Path, sys.argv[1:]))
