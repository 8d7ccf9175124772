"""The estimates of time and memory, and what a run does with them. `benchmarks/costs.py` measures how good they are."""

from dataclasses import replace

import pytest

from mlrun.data import make_synthetic
from mlrun.experiment import run
from mlrun.experiment.costs import affordable_workers, cost, machine_memory
from mlrun.experiment.spec import Cell, Method, Tuning
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Condition, Split

SMALL, LARGE = make_synthetic(300, 100, 10), make_synthetic(6000, 500, 80)
TOO_BIG = "{name: mcul, params: {n_unobserved: 300000}}"


@pytest.mark.parametrize("name", REGISTRY)
def test_every_method_has_an_estimate_that_grows_with_the_data(name):
    cell = Cell("", Split(), Condition(unobserved=0.1), Method(name, name), Tuning("none"))
    small, large = cost(cell, SMALL), cost(cell, LARGE)
    assert small.known
    assert 0 < small.seconds < large.seconds <= cost(replace(cell, tuning=Tuning()), LARGE).seconds
    assert 0 < small.bytes < large.bytes


def test_a_cell_that_cannot_fit_is_refused_at_the_start_and_the_others_run(lab):
    lab.config(f"[br, {TOO_BIG}]")
    assert "3 cells would fail" in lab.run("--dry-run").err
    said = lab.run(code=1).err
    assert said.index(" GB of memory, and there are") < said.index("Computed 3 cells")
    assert [row["method"] for row in lab.rows() + lab.rows("failures.csv")] == ["br"] * 3 + ["mcul"] * 3


def test_memory_decides_the_number_of_workers(lab, monkeypatch):
    monkeypatch.setattr(run, "machine_memory", lambda: 0.6e9)
    lab.config()
    assert "with --jobs 2" in lab.run("--dry-run", "--jobs", "8").out
    assert "with --jobs 8" in lab.run("--dry-run", "--jobs", "8", "--memory", "16").out
    assert affordable_workers({("a", "br"): 3e9, ("a", "mcul"): 5e9, ("b", "br"): 1e9}, 16e9) == 2


def test_the_time_of_a_class_is_unknown_until_a_cell_has_run(lab):
    lab.config("[{class: faulty.py:Faulty}, br]")
    assert "That leaves out Faulty." in lab.run("--dry-run").err
    lab.run("--fold", "0")
    assert "leaves out" not in lab.run("--dry-run").err


@pytest.mark.parametrize(
    ("listed", "files"),
    [
        ("0::/slurm/job_7/step_0", {"slurm/job_7/memory.max": "5000", "slurm/job_7/step_0/memory.max": "max"}),
        ("3:cpu:/other\n9:memory:/slurm/job_7", {"memory/slurm/job_7/memory.limit_in_bytes": "5000"}),
        ("0::/unseen/from/a/container", {"memory.max": "5000\n"}),
    ],
)
def test_the_limit_of_the_jobs_own_cgroup_counts(tmp_path, listed, files):
    other = {"slurm/job_8/memory.max": "10", "memory/other/memory.limit_in_bytes": "10"}
    contents = {f"sys/fs/cgroup/{name}": text for name, text in (files | other).items()}
    for name, text in (contents | {"proc/self/cgroup": listed}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert machine_memory(tmp_path) == 5000
