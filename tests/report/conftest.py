"""Result folders written from a seeded generator, and the commands that read them."""

import csv
import json
from itertools import product

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from mlrun import console
from mlrun.cli.results import cite, report, stats, table
from mlrun.metrics.catalogue import METRIC_COLUMNS, METRICS

CONTROLS = {"chance": 0.05, "supervised": 0.45}
DISCOVERERS = ("mcul", "discover", "lsml-u", "glocal-u")
WORDS = "tea wine turkey vanilla yeast sugar oven dough steep roast brine leaves bottle cup rise".split()  # noqa: SIM905


def _values(rng, label, skill, level, condition):
    """A cell's metrics: better with skill, worse with damage."""
    quality = level + skill - 0.2 * condition["missing_rate"] - 0.02 * condition["false_labels"]
    families = {
        "ranking": label not in CONTROLS,
        "classification": label not in CONTROLS,
        "discovery": condition["unobserved"] and label.partition("[")[0] in (*DISCOVERERS, *CONTROLS),
        "cleaning": condition["false_labels"] and label.startswith("pml"),
    }
    values = {}
    for metric in METRICS.values():
        if families.get(metric.family):
            gain = CONTROLS.get(label, 0.1 + 2 * skill) if metric.family == "discovery" else quality
            gain += rng.normal(0, 0.006)
            values[metric.name] = gain if metric.higher_is_better else (1 - gain) / 2
            if metric.huang:
                values[metric.huang] = 0.9 * values[metric.name]
    return values


def _extras(rng, label, values):
    extras = {}
    if label == "mcul":
        extras["objective"] = (1e4 * (0.4 + np.exp(-np.arange(40) / rng.uniform(2, 9)))).tolist()
    if "f_u" in values and label not in CONTROLS:
        extras["discovered"] = [
            {
                "hidden_label": WORDS[i],
                "f1": 0.7 - i / 10,
                "average_precision": 0.75 - i / 10,
                "features": rng.choice(WORDS, 20).tolist(),
            }
            for i in range(7)
        ]
    return extras


def _sweep(label):
    base, _, point = label.rstrip("]").partition("[")
    if "," in point:
        names, values = zip(*(each.split("=") for each in point.split(",")), strict=True)
        return {"method": base, "parameter": names, "value": [*map(json.loads, values)]}
    parameter, _, value = point.partition("=")
    return {"method": base, "parameter": parameter, "value": json.loads(value)} if value else None


def write_run(
    folder,
    datasets=("d0", "d1", "d2", "d3", "d4", "d5"),
    methods=("mcul", "br", "ecc", "mlknn", "chance", "supervised"),
    rates=(0.1, 0.2),
    *,
    conditions=None,
    repeats=1,
    folds=4,
    split="kfold",
    synthetic=(),
    columns=METRIC_COLUMNS,
    keep=lambda cell: True,
    alpha=lambda cell: 1,
):
    """Earlier methods are better. `keep` chooses the finished cells, and `alpha` what br's tuning chose."""
    rng = np.random.default_rng(0)
    plain = {"unobserved": 0.1, "missing_rate": 0, "false_labels": 0, "sweep": None}
    conditions = conditions or [{"name": f"missing-{rate:.0%}", "missing_rate": rate} for rate in rates]
    conditions = [plain | condition for condition in conditions]
    (folder / "artifacts").mkdir(parents=True)
    rows = []
    for dataset in datasets:
        level = rng.uniform(0.3, 0.7)
        skills = np.linspace(0.08, 0, len(methods)) + rng.normal(0, 0.008, len(methods))
        for condition, (label, skill), repeat, fold in product(
            conditions, zip(methods, skills, strict=True), range(repeats), range(folds)
        ):
            row = {"dataset": dataset, "condition": condition["name"], "method": label}
            row |= {"repeat": repeat, "fold": fold, "estimator": label.partition("[")[0]}
            row |= {name: condition[name] for name in ("unobserved", "missing_rate", "false_labels")}
            row |= _values(rng, label, skill, level, condition)
            row |= {"params": json.dumps({"alpha": alpha(row)}), "rows_scored": 95, "rows_skipped": 5}
            row |= {"tune_seconds": 2, "fit_seconds": 1, "key": f"{len(rows):020x}"}
            if keep(row):
                rows.append(row)
                if repeat == fold == 0 and (extras := _extras(rng, label, row)):
                    (folder / "artifacts" / f"{row['key']}.json").write_text(json.dumps(extras))
    header = ["dataset", "condition", "method", "repeat", "fold", "unobserved", "missing_rate"]
    header += ["false_labels", "estimator", *columns, "params", "rows_scored", "rows_skipped"]
    with (folder / "folds.csv").open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(
            file, [*header, "tune_seconds", "fit_seconds", "key"], extrasaction="ignore", lineterminator="\n"
        )
        writer.writeheader()
        writer.writerows(rows)
    sizes = {"digest": "ab" * 32, "rows": 500, "features": 80, "labels": 20, "cardinality": 2.5}
    record = {
        "format_version": 1,
        "mlrun": "0.1.0",
        "name": folder.name,
        "config": {"name": folder.name, "datasets": [{"name": name} for name in datasets]},
        "split": split,
        "repeats": repeats,
        "folds": folds,
        "datasets": [
            {"name": name, **sizes, "synthetic": name in synthetic, "conditions": [c["name"] for c in conditions]}
            for name in datasets
        ],
        "skipped": {},
        "conditions": conditions,
        "methods": [
            {
                "label": label,
                "estimator": label.partition("[")[0],
                "control": label in CONTROLS,
                "params": {},
                "grid": {"alpha": [0.1, 1, 10]} if label == "br" else {},
                "sweep": _sweep(label),
            }
            for label in methods
        ],
        "libraries": {"numpy": "2.0.0"},
        "hardware": {"processor": "A CPU", "cores": 2, "memory_gb": 8, "system": "Linux", "python": "3.11.0"},
    }
    (folder / "run.json").write_text(json.dumps(record))
    return folder


@pytest.fixture(scope="session")
def write():
    return write_run


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """A finished run of six datasets, which no test changes."""
    return write_run(tmp_path_factory.mktemp("results") / "study")


@pytest.fixture(scope="session")
def own_levels(tmp_path_factory):
    """A partial-label study in which each dataset has its own numbers of candidates."""
    levels = {"emotions": (3, 4, 5), "scene": (2, 3, 4), "medical": (5, 7, 9), "yeast": (7, 9, 11)}
    names = {dataset: [f"candidates-{k}" for k in counts] for dataset, counts in levels.items()}
    folder = write_run(
        tmp_path_factory.mktemp("partial") / "run",
        list(levels),
        ["Mine", "pml-ni", "pml-cc", "nlr", "br", "mlknn"],
        conditions=[{"name": f"candidates-{k}", "candidates": k, "unobserved": 0} for k in (2, 3, 4, 5, 7, 9, 11)],
        folds=5,
        columns=["ranking_loss", "average_precision"],
        keep=lambda cell: cell["condition"] in names[cell["dataset"]],
    )
    record = json.loads((folder / "run.json").read_text())
    for data in record["datasets"]:
        data["conditions"] = names[data["name"]]
    (folder / "run.json").write_text(json.dumps(record))
    return folder


@pytest.fixture
def mlrun(monkeypatch):
    """Run a command in an 80-column terminal; a `DataError` is raised to the test."""
    app = typer.Typer()
    for command in (table, stats, report, cite):
        app.command()(command)
    monkeypatch.setattr(console.out, "_width", 80)
    return lambda *words: CliRunner().invoke(app, [*map(str, words)], catch_exceptions=False)
