import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import mlrun
from mlrun import revisions
from mlrun.data.dataset import matrices_digest
from mlrun.experiment.config.load import load_config
from mlrun.experiment.executors import Job, work
from mlrun.experiment.keys import package_hash
from mlrun.experiment.study import Study, Subset
from mlrun.methods.registry import REGISTRY


def first_task(lab, **config):
    study = Study(load_config(lab.config(**config)), lab.folder / "out", False, Subset())
    return study.tasks[0], study.datasets["tiny"]


def test_a_matrix_has_one_digest_however_it_is_held():
    X = np.array([[0.0, 1, 0], [2, 0, -0.0]])
    explicit_zero = sparse.csr_array(([0.0, 1, 2], [2, 1, 0], [0, 2, 3]), shape=(2, 3))
    forms = [X, X.astype(np.int8), np.asfortranarray(X), sparse.csc_matrix(X), explicit_zero]
    assert len({matrices_digest({"X": form}) for form in forms}) == 1
    assert len({matrices_digest({"X": other}) for other in (X, X.reshape(3, 2), X[::-1], X * 2)}) == 4


def test_whatever_changes_the_numbers_changes_the_key(lab):
    protocols = ["", "seed: 1", "split: holdout", "scaling: none", "missing_rates: 0.1", "false_labels: 1"]
    protocols += [
        "unobserved: 0.2",
        "unobserved: 0.2, hide: random",
        "hide: [a]",
        "hide: [b]",
        "duplicates: independent",
    ]
    methods = ["ecc", "mcul", "mcul-o", "{name: br, params: {alpha: 2}}"]
    methods += [f"{{name: br, threshold: {rule}}}" for rule in ("own", "fitted", 0, 0.5)]
    tunings = ["auto", "{folds: 3}", "{metric: ranking_loss}"]
    configs = [{"protocol": each} for each in protocols] + [{"methods": each} for each in methods]
    configs += [{"tuning": each} for each in tunings]
    configs += [{"methods": "{name: br, grid: {alpha: [1, 2]}}", "tuning": "auto"}]
    assert len({first_task(lab, **config)[0].key for config in configs}) == len(configs)


@pytest.mark.parametrize(("method", "keys"), [("br", 1), ("mcul", 2)])
def test_a_budget_matters_only_to_a_method_that_spends_one(lab, method, keys):
    assert len({first_task(lab, methods=method, tuning=each)[0].key for each in ("auto", "{budget: 9}")}) == keys


def keys(lab):
    methods = "[br, mlknn, {class: sklearn.linear_model.Ridge}]"
    study = Study(load_config(lab.config(methods=methods)), lab.folder / "out", False, Subset())
    return {(task.cell.method.label, task.key) for task in study.tasks}


@pytest.mark.parametrize(("name", "changed"), [("mlknn", {"mlknn"}), ("class", {"Ridge"}), ("mcul", set())])
def test_a_methods_revision_changes_its_keys_alone(lab, monkeypatch, name, changed):
    before = keys(lab)
    monkeypatch.setitem(revisions.METHODS, name, 99)
    assert {label for label, _ in keys(lab) - before} == changed


def test_the_protocols_revision_changes_every_key(lab, monkeypatch):
    before = keys(lab)
    monkeypatch.setattr(revisions, "PROTOCOL", 99)
    assert not keys(lab) & before


def test_every_method_declares_a_revision():
    assert set(revisions.METHODS) == {*REGISTRY, "class", "scores"}


def test_an_edit_to_every_module_computes_nothing(lab):
    lab.config(methods="[br, mcul, {class: mlrun.methods.ECC}, {class: faulty.py:Faulty}]")
    lab.run()
    copy = lab.folder / "edited" / "mlrun"
    shutil.copytree(Path(mlrun.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__"))
    for path in copy.rglob("*.py"):
        path.write_text(f"{path.read_text(encoding='utf-8')}\n_harmless = 1\n", encoding="utf-8")
    (copy / "__main__.py").write_text("from mlrun.cli.main import main, _harmless; main()")
    _, said = lab.start(env=os.environ | {"PYTHONPATH": str(copy.parent)}).communicate()
    assert "12 cells, 12 already in" in said


def test_a_worker_with_other_code_refuses_the_cell(lab):
    task, data = first_task(lab)
    job = Job("a run", task.cell, package_hash(), data)
    assert "differs" in work(replace(job, package="another version")).error
    assert work(replace(job, data=None)) is None
    assert work(job).values["rows_scored"] > 0


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("mine.py:Mine", "from mlrun.methods import BR"),
        ("mine.py:Mine", "from mlrun.methods import *"),
        ("mine.py:Mine", "import mlrun.methods; BR = mlrun.methods.BR"),
        ("mlrun.methods.BR", ""),
    ],
)
def test_a_class_that_builds_on_a_built_in_method_depends_on_its_revision(lab, monkeypatch, target, line):
    (lab.folder / "mine.py").write_text(f"{line}\nclass Mine(BR): pass")
    lab.config(f"[{{class: '{target}'}}]")
    lab.run("--fold", "0")
    monkeypatch.setitem(revisions.METHODS, "br", 99)
    assert "Computed 1 cell" in lab.run("--fold", "0").err
