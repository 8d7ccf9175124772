import io
import json

import pandas as pd
import pytest
from rich.console import Console

from mlrun.report.screen import print_summary

PAPER = "stack logistic mcul mcul-o br ecc mlknn lsml lsml-u glocal glocal-u discover chance supervised".split()  # noqa: SIM905
TEN = [f"stackex-philosophy{i}" for i in range(10)]
DAMAGE = [{"name": "clean"}, {"name": "plausible-2", "false_labels": 2}]
SHARES = [
    {"name": "clean"},
    *({"name": f"clean,unobserved={u}", "sweep": {"parameter": "unobserved", "value": u}} for u in (0.2, 0.3)),
]


def screen(folder, width=80, encoding="utf-8"):
    terminal = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_summary(folder, Console(file=terminal, width=width))
    terminal.seek(0)
    return terminal.read()


@pytest.mark.parametrize(
    ("shape", "said"),
    [
        ({"datasets": TEN, "methods": PAPER}, [*PAPER[:-2], "Wilcoxon", "Friedman", "closed"]),
        ({"methods": [*PAPER, *(f"pml-{i}" for i in range(20))], "conditions": DAMAGE}, [" more ", "No room for"]),
        ({"methods": PAPER, "synthetic": ["d0"], "keep": lambda c: c["method"] != "br"}, ["So far", "results: br."]),
        ({"methods": ["br"], "datasets": ["a"]}, ["nothing is compared"]),
        ({"methods": ["mcul", "chance"], "datasets": ["a"]}, ["chance (control)", "run the controls"]),
        ({"methods": ["mcul", *(f"mcul[k={k}]" for k in range(30))]}, ["mcul: k", "Best value"]),
        ({"methods": ["mcul"], "conditions": SHARES}, ["mcul: unobserved"]),
        ({"methods": ["mcul", "br"], "conditions": SHARES}, ["1 condition", "draws the swept points"]),
    ],
    ids=["study", "huge", "unfinished", "one method", "one control", "sweep", "protocol sweep", "sweep with rivals"],
)
def test_every_run_ends_in_one_screen(write, tmp_path, monkeypatch, shape, said):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "my run", folds=2, **shape)
    text = screen("my run")
    lines = text.splitlines()
    assert len(lines) <= 28
    assert max(map(len, lines)) <= 80
    assert len(set(lines)) >= len(lines) - 1  # the table has two rules
    assert lines[-2] == "Next: mlrun report 'my run'"
    assert [words for words in said if words not in " ".join(text.split())] == []


def test_the_table_holds_the_means_best_first(study):
    means = pd.read_csv(study / "folds.csv").groupby("method")["average_precision"].mean().dropna()
    rows = [line.split() for line in screen(study).splitlines()[4:8]]
    expected = [(name, f"{mean:.3f}" + "*" * bool(mean == means.max())) for name, mean in means.nlargest(4).items()]
    assert [(row[0], row[4]) for row in rows] == expected


def test_a_users_method_and_metric_stay_when_the_table_is_cut(write, tmp_path):
    folder = write(tmp_path / "run", ["a"], [*(f"m{i}" for i in range(30)), "mine"], [0.1])
    record = json.loads((folder / "run.json").read_text())
    for entry in record["methods"][:-1]:
        entry["estimator"] = "br"
    (folder / "run.json").write_text(json.dumps(record | {"metrics": [{"name": "cost", "better": "lower"}]}))
    pd.read_csv(folder / "folds.csv").assign(cost=1).to_csv(folder / "folds.csv", index=False)
    text = screen(folder, width=50)
    assert all(words in text for words in ("\nmine ", "cost ↓", "precision ↑", " more ", "No room for"))


def test_a_terminal_that_cannot_encode_arrows(study):
    text = screen(study, encoding="ascii")
    assert "(+)" in text
    assert "?" not in text
