import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import mlrun
from mlrun.experiment import code_hash as hashing
from mlrun.experiment.config import load_config
from mlrun.experiment.keys import cell_key, fold_digest, matrices_digest, method_digest
from mlrun.experiment.runner import prepare
from mlrun.experiment.spec import Method, Tuning
from mlrun.experiment.worker import Job, work
from mlrun.methods.registry import REGISTRY
from mlrun.protocol import Condition, Split

SOURCE = """
import os
class Model:
    size: int = 3
    def show(self, *names, width=None, **more):
        return f"{self.size!r:>{width}} of " "them" f"{names[0]}" + "é" * -1e-3
"""


def first_task(lab, **config):
    study = prepare(load_config(lab.config(**config)), lab.folder / "out", False, print)
    return study.tasks[0], study.datasets["tiny"]


def test_the_recipe_is_frozen():
    """Published results are found by these digests, on every machine and Python version."""
    data = matrices_digest({"X": np.array([[0.0, 1.5], [np.nan, -2.0]])})
    fold = fold_digest({"digest": data}, Split(), Condition(0.1, "last", 0.2))
    method = Method("any", "br", params={"b": 1, "a": 0.5}, grid={"alpha": [1, 2.0]})
    assert cell_key(fold, method_digest(method, Tuning(), hashing.source_hash(SOURCE))) == "3093d1af519266993520"


def test_a_matrix_has_one_digest_however_it_is_held():
    X = np.array([[0.0, 1, 0], [2, 0, -0.0]])
    explicit_zero = sparse.csr_array(([0.0, 1, 2], [2, 1, 0], [0, 2, 3]), shape=(2, 3))
    forms = [X, X.astype(np.int8), np.asfortranarray(X), sparse.csc_matrix(X), explicit_zero]
    assert len({matrices_digest({"X": form}) for form in forms}) == 1
    assert len({matrices_digest({"X": other}) for other in (X, X.reshape(3, 2), X[::-1], X * 2)}) == 4


def test_whatever_changes_the_numbers_changes_the_key(lab):
    protocols = ["", "seed: 1", "split: holdout", "scaling: none", "missing_rates: 0.1", "false_labels: 1"]
    protocols += ["unobserved: 0.2", "unobserved: 0.2, hide: random", "hide: [a]", "hide: [b]"]
    methods = ["ecc", "mcul", "mcul-o", "{name: br, params: {alpha: 2}}"]
    tunings = ["auto", "{folds: 3}", "{metric: ranking_loss}"]
    configs = [{"protocol": each} for each in protocols] + [{"methods": each} for each in methods]
    configs += [{"tuning": each} for each in tunings]
    configs += [{"methods": "{name: br, grid: {alpha: [1, 2]}}", "tuning": "auto"}]
    assert len({first_task(lab, **config)[0].key for config in configs}) == len(configs)


@pytest.mark.parametrize(("method", "keys"), [("br", 1), ("mcul", 2)])
def test_a_budget_matters_only_to_a_method_that_spends_one(lab, method, keys):
    assert len({first_task(lab, methods=method, tuning=each)[0].key for each in ("auto", "{budget: 9}")}) == keys


@pytest.fixture
def edited(tmp_path, monkeypatch):
    """The methods whose code hash changes when a line is added to a file of the package."""
    shutil.copytree(Path(mlrun.__file__).parent, tmp_path / "mlrun", ignore=shutil.ignore_patterns("__pycache__"))
    modules = {name: f"mlrun.methods.{name}" for name in ("br", "mlknn", "mcul")} | {"class": hashing._EXTERNAL}
    monkeypatch.setattr(hashing, "_ROOT", tmp_path)

    def forget():
        for function in (hashing.code_hash, hashing._canonical_module, hashing._imports, hashing._path, hashing._tree):
            function.cache_clear()

    def hashes():
        forget()
        return {(name, hashing.code_hash(module)) for name, module in modules.items()}

    def edited(files, line):
        before = hashes()
        for file in files.split():
            path = tmp_path / "mlrun" / file
            path.write_text(f"{path.read_text(encoding='utf-8')}\n{line}\n", encoding="utf-8")
        return {name for name, _ in hashes() - before}

    yield edited
    forget()


@pytest.mark.parametrize(
    ("files", "line", "changed"),
    [
        ("methods/mlknn.py", "x = 1", {"mlknn"}),
        ("methods/mcul_solver.py", "x = 1", {"mcul"}),
        ("experiment/external.py", "x = 1", {"class"}),
        ("metrics/ranking.py", "x = 1", {"br", "mlknn", "mcul", "class"}),
        ("protocol/seeds.py", "x = 1", {"br", "mlknn", "mcul", "class"}),
        ("experiment/cell.py", '"""Only words."""  # and a comment', set()),
        ("data/arff.py data/dataset.py experiment/store.py report/tables.py methods/registry.py", "x = 1", set()),
    ],
)
def test_an_edit_invalidates_only_the_cells_that_it_can_change(edited, files, line, changed):
    assert edited(files, line) == changed


def test_a_worker_with_other_code_refuses_the_cell(lab):
    task, data = first_task(lab)
    job = Job("a fold", task.cell, task.code, data)
    assert "differs" in work(replace(job, code="another version")).error
    assert work(replace(job, data=None)).wants_data
    assert work(job).outcome.values["rows_scored"] > 0


def test_a_worker_with_another_default_grid_refuses_the_cell(lab, monkeypatch):
    task, data = first_task(lab, tuning="auto")
    monkeypatch.setitem(REGISTRY, "br", replace(REGISTRY["br"], grid={"alpha": [7, 8]}))
    assert "differs" in work(Job("a fold", task.cell, task.code, data)).error


@pytest.mark.parametrize(
    ("target", "line"),
    [
        ("mine.py:Mine", "from mlrun.methods import BR"),
        ("mine.py:Mine", "import mlrun.methods; BR = mlrun.methods.BR"),
        ("mlrun.methods.BR", ""),
    ],
)
def test_a_class_that_builds_on_a_built_in_method_depends_on_its_code(lab, edited, target, line):
    (lab.folder / "mine.py").write_text(f"{line}\nclass Mine(BR): pass")
    before = first_task(lab, methods=f"[{{class: '{target}'}}]")[0].key
    edited("methods/ridge.py", "x = 1")
    assert first_task(lab, methods=f"[{{class: '{target}'}}]")[0].key != before
