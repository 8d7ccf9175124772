"""`mlrun run` and its neighbours, as a user meets them."""

import json
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.io import savemat

from mlrun.errors import UnavailableError
from mlrun.experiment import run, study
from mlrun.experiment.config import load
from mlrun.experiment.config.load import load_config
from mlrun.experiment.run import by_fold
from mlrun.experiment.study import Study, Subset
from mlrun.metrics import ranking_loss

FAULTY = "{class: faulty.py:Faulty}"


def manifest(lab):
    return json.loads((lab.folder / "results/trial/run.json").read_text())


def test_a_run_writes_rows_record_and_tables(lab):
    lab.config("[br, {name: mlknn, params: {k: 3}}, chance]", "unobserved: 20%, missing_rates: [0, 0.1]", tuning="auto")
    ended = lab.run()
    rows, record = lab.rows(), manifest(lab)
    assert [(row["condition"], row["method"], row["fold"]) for row in rows] == [
        (condition, method, fold)
        for condition in ("clean", "missing-10%")
        for method in ("br", "mlknn", "chance")
        for fold in "012"
    ]
    assert len({row["key"] for row in rows}) == 18
    assert "alpha" in json.loads(rows[0]["params"])
    assert (rows[0]["matched_ap"], rows[6]["ranking_loss"]) == ("", "")
    assert [(each["label"], each["control"], list(each["grid"])) for each in record["methods"]] == [
        ("br", False, ["alpha"]),
        ("mlknn", False, []),
        ("chance", True, []),
    ]
    assert record["datasets"][0].items() >= {"rows": 60, "labels": 5, "conditions": ["clean", "missing-10%"]}.items()
    assert str(lab.folder) not in json.dumps(record)
    assert list((lab.folder / "results/trial/tables").glob("*.csv"))
    assert "mlknn" in ended.out
    assert "Computed 18 cells" in ended.err


def test_a_finished_run_computes_and_changes_nothing(lab):
    lab.config(f"[{FAULTY}]")
    lab.run()
    files = [lab.folder / "results/trial" / name for name in ("folds.csv", "run.json")]
    before = [path.read_bytes() for path in files]
    lab.run()
    assert (lab.fits, [path.read_bytes() for path in files]) == (3, before)
    lab.run("--fresh")
    assert (lab.fits, len(lab.rows())) == (6, 3)


def test_changing_a_config_sets_rows_aside_and_changing_it_back_restores_them(lab):
    lab.config(f"[{FAULTY}, br]")
    lab.run()
    first = lab.rows()
    lab.config("[{name: br, params: {alpha: 50}}]")
    assert "Moved 6 rows to superseded.csv" in lab.run().err
    assert [json.loads(row["params"])["alpha"] for row in lab.rows()] == [50] * 3
    assert lab.rows("superseded.csv") == first
    lab.config(f"[{FAULTY}, br]")
    lab.run()
    assert (lab.rows(), lab.fits, len(lab.rows("superseded.csv"))) == (first, 3, 3)


def test_changed_data_or_method_source_is_recomputed_but_reformatting_is_not(lab):
    lab.config(f"[{FAULTY}]")
    lab.run()
    source = lab.folder / "faulty.py"
    source.write_text('"""A docstring."""\n' + source.read_text().replace("Ridge()", "Ridge(  # a comment\n)"))
    lab.run()
    assert lab.fits == 3
    source.write_text(source.read_text().replace("Ridge(", "Ridge(2"))
    lab.run()
    lab.write_data("tiny.arff", seed=1)
    lab.run()
    assert (lab.fits, len(lab.rows()), len(lab.rows("superseded.csv"))) == (9, 3, 6)


def test_rows_serve_any_config_and_label_that_computes_the_same(lab):
    lab.config(f"[{FAULTY}]", "missing_rates: [0.1, 0.2]")
    lab.run("--out", "first")
    shutil.copytree(lab.folder / "first/artifacts", lab.folder / "results/trial/artifacts")
    shutil.copy(lab.folder / "first/folds.csv", lab.folder / "results/trial")
    renamed = "[{path: tiny.arff, labels: -5, name: other}]"
    lab.config("[{class: faulty.py:Faulty, label: mine}]", "missing_rates: 20%", renamed, tuning="grid")
    lab.run()
    assert lab.fits == 6
    assert lab.rows() == [row | {"dataset": "other", "method": "mine"} for row in lab.rows(folder="first")[3:]]


def test_equal_cells_are_computed_once(lab):
    lab.config(f"[{FAULTY}]", "unobserved: 0.2", more="sweep: {protocol: {unobserved: [0.2, 0.4]}}")
    lab.run()
    assert (len(lab.rows()), lab.fits) == (9, 6)
    assert manifest(lab)["conditions"][2]["sweep"] == {"parameter": "unobserved", "value": 0.4}


def test_asking_for_scores_later_adds_them(lab):
    lab.config()
    lab.run()
    rows = lab.rows()
    lab.config(more="save_scores: yes")
    lab.run()
    assert lab.rows() == rows
    saved = np.load(lab.folder / f"results/trial/artifacts/{rows[0]['key']}.npz")
    Y = np.loadtxt(lab.folder / "tiny.arff", delimiter=",", comments="@")[saved["rows"], 6:]
    assert ranking_loss(Y, saved["scores"]) == pytest.approx(float(rows[0]["ranking_loss"]))


def test_a_dataset_has_its_own_scaling_and_parameters(lab):
    own = "{path: tiny.arff, labels: -5, name: %s}"
    entries = [own % "plain", own % "raw, scaling: none", own % "firm, params: {br: {alpha: 9}}"]
    lab.config(datasets=f"[{', '.join(entries)}]")
    lab.run()
    first_folds = lab.rows()[::3]
    assert len({row["key"] for row in first_folds}) == 3
    assert json.loads(first_folds[2]["params"])["alpha"] == 9


def test_real_candidates_get_one_condition(lab):
    random = np.random.default_rng(0)
    Y = random.random((40, 4)) < 0.4
    candidates = Y | (random.random(Y.shape) < 0.2)
    savemat(lab.folder / "real.mat", {"data": random.random((40, 3)), "target": Y * 1.0, "partial_labels": candidates})
    lab.config(protocol="false_labels: [1, 2]", datasets="[real.mat, {path: tiny.arff, labels: -5}]")
    lab.run()
    assert [(row["dataset"], row["condition"], row["false_labels"]) for row in lab.rows()[::3]] == [
        ("real", "candidates", "0"),
        ("tiny", "false-1", "1"),
        ("tiny", "false-2", "2"),
    ]


def test_an_unavailable_dataset_is_reported_and_the_rest_run(lab):
    lab.config(datasets="[medical, {path: tiny.arff, labels: -5}]")
    ended = lab.run(code=1)
    assert "medical.arff" in ended.err
    assert (len(lab.rows()), list(manifest(lab)["skipped"])) == (3, ["medical"])
    assert "Skipped, because they could not be downloaded: medical" in lab.run("--skip-unavailable").err


def test_rows_of_a_dataset_that_went_away_stay_while_they_are_current(lab, monkeypatch):
    def unavailable(*_, **__):
        raise UnavailableError("gone")

    lab.config("[br, ecc]", "hide: [no, 007]")
    lab.run()
    rows = lab.rows()
    monkeypatch.setattr(load, "load_dataset", unavailable)
    lab.run("--skip-unavailable")
    assert lab.rows() == rows
    lab.run("--fresh", code=1)
    assert lab.rows() == rows
    lab.config("[br, {name: ecc, params: {alpha: 3}}]", "hide: [no, 007]")
    lab.run("--skip-unavailable")
    assert (lab.rows(), lab.rows("superseded.csv")) == (rows[:3], rows[3:])


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ("split: given", "no train and test parts"),
        ("hide: [nope]", "no label 'nope'"),
        ("unobserved: 0.9", "none"),
        ("candidates: [3, 5]", "candidates-5 makes all 5 labels"),
        ("train_shares: 0.01", "a single training row"),
        ("false_labels: [1, 4]", "false-4 makes all 5 labels of tiny candidates"),
        ("false_labels: 9, false_kind: plausible, masked_rates: 0.2", "makes all 5 labels"),
        ("false_labels: 4, unobserved: 0.2, missing_rates: 0.1", "makes all 4 labels"),
        ("scaling: tfidf", "some features are negative"),
    ],
)
def test_an_impossible_protocol_is_one_message_and_costs_no_rows(lab, protocol, message):
    lab.config()
    lab.run()
    lab.config(protocol=protocol)
    ended = lab.run("--fresh", code=2)
    assert message in ended.err
    assert (ended.out, ended.err.count("error:"), len(lab.rows())) == ("", 1, 3)


def test_files_of_others_in_the_result_folder_are_left_alone(lab):
    lab.config()
    (lab.folder / "tables").mkdir()
    for name in ("tables/mine.csv", "run.json"):
        (lab.folder / name).write_text("mine")
    assert "mlrun did not write it" in lab.run("--out", ".", code=2).err
    (lab.folder / "run.json").unlink()
    lab.run("--out", ".", "--fresh")
    lab.config("[ecc]")
    lab.run("--out", ".")
    lab.run("--out", ".", "--fresh")
    assert (lab.folder / "tables/mine.csv").read_text() == "mine"


def test_a_stopped_run_leaves_no_tables_of_fewer_rows(lab, monkeypatch):
    def stop(*_):
        raise KeyboardInterrupt

    lab.config()
    lab.run()
    lab.config("[br, ecc]")
    monkeypatch.setattr(run, "dispatch", stop)
    lab.run(code=130)
    assert (len(lab.rows()), list((lab.folder / "results/trial/tables").iterdir())) == (3, [])
    monkeypatch.setattr(study, "load_sources", stop)
    assert "to resume: the same command" in lab.run("--fresh", code=130).err


def test_a_fixed_value_leaves_the_grid_however_it_is_spelt(lab):
    own = "[{path: tiny.arff, labels: -5, params: {br: {ALPHA: 7}}}]"
    lab.config("[{name: br, grid: {alpha: [0.1, 1]}}]", "", own, "auto", "sweep: {br: {Alpha: [1000]}}")
    lab.run()
    assert [json.loads(row["params"])["alpha"] for row in lab.rows()] == [7] * 3 + [1000] * 3
    assert manifest(lab)["methods"][0]["dataset_params"] == {"tiny": {"alpha": 7}}


def test_a_class_may_take_numbers_as_keys_and_print_as_it_is_built(lab):
    (lab.folder / "loud.py").write_text("from sklearn.linear_model import LogisticRegression as Loud\nprint('hello')")
    lab.config("[{class: 'loud.py:Loud', params: {class_weight: {0: 1, 1: 5}}}]")
    ended = lab.run()
    assert ("hello" in ended.out, "hello" in ended.err, len(lab.rows())) == (False, True, 3)


def test_the_record_has_the_default_of_each_axis(lab):
    lab.config("[br, pml-ni]", tuning="auto")
    lab.run()
    assert [each["walks_from"] for each in manifest(lab)["methods"]] == [{"alpha": 1}, {"lambda0": 10}]


def test_a_wrong_scheduler_address_is_bad_input_and_costs_no_rows(lab):
    pytest.importorskip("distributed")
    lab.config()
    lab.run()
    assert "cannot reach a Dask scheduler" in lab.run("--fresh", "--scheduler", "no-such-scheme://x", code=2).err
    assert len(lab.rows()) == 3


def test_dry_run_has_a_row_per_method_and_names_the_heaviest_dataset(lab):
    long = "a-dataset-with-a-very-long-name-that-fills-most-of-a-line"
    lab.write_data(f"{long}.arff", rows=600)
    lab.config("[br, mlknn]", datasets=f"[{{path: tiny.arff, labels: -5}}, {{path: {long}.arff, labels: -5}}]")
    text = lab.run("--dry-run").out
    assert [line.split()[:4] for line in text.splitlines()[2:4]] == [[name, "6", "6", "6"] for name in ("br", "mlknn")]
    assert f"{long} takes the most core time" in " ".join(text.split())


def test_dry_run_counts_and_writes_nothing(lab):
    lab.config(f"[{FAULTY}, br]", "missing_rates: [0.1, 0.2]")
    assert "12 cells, 12 to run, 12 fits" in lab.run("--dry-run").out
    assert not (lab.folder / "results").exists()
    lab.run()
    assert "12 cells, 0 to run" in lab.run("--dry-run").out


def test_folds_come_first_and_then_the_largest_dataset(lab):
    lab.write_data("large.arff", rows=90)
    path = lab.config("[br, ecc]", datasets="[{path: tiny.arff, labels: -5}, {path: large.arff, labels: -5}]")
    planned = Study(load_config(path), lab.folder / "out", False, Subset())
    order = [
        (unit[0].cell.split.fold, unit[0].cell.dataset, len(unit))
        for unit in by_fold(planned.pending, planned.datasets)
    ]
    assert order == [(fold, name, 2) for fold in range(3) for name in ("large", "tiny")]


def test_init_writes_configs_and_keeps_edits(lab):
    assert lab.cli("init", "mine").code == 0
    assert lab.cli("run", "mine/starter.yaml", "--dry-run").code == 0
    (lab.folder / "mine/base.yaml").write_text("edited")
    assert "Kept mine/base.yaml" in lab.cli("init", "mine").err
    assert (lab.folder / "mine/base.yaml").read_text() == "edited"


def test_methods_lists_parameters_and_grids(lab):
    assert "7, 8, 9" in lab.cli("methods", "MLkNN").out
    assert "lambda0" in lab.cli("methods").out
    assert re.findall(r"lambda(\d)", lab.cli("methods", "mcul").out) == list("14320")  # the order of the search
    assert lab.cli("methods", "nothing").code == 2


def test_help_imports_nothing_heavy():
    program = "import sys, mlrun.cli.main; print({'numpy', 'pandas', 'pydantic', 'scipy', 'yaml'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("arguments", [["run", "trial.yaml", "--jobs", "1"], ["--help"]])
def test_a_full_standard_output_is_one_message_and_costs_no_rows(lab, arguments):
    lab.config()
    with open("/dev/full", "w") as full:
        ended = subprocess.run([sys.executable, "-m", "mlrun", *arguments], stdout=full, stderr=subprocess.PIPE)
    assert ended.returncode == 1
    assert ended.stderr.decode().endswith("error: cannot write the output: No space left on device\n")
    assert "run" not in arguments or len(lab.rows()) == 3


def test_equal_rows_get_one_notice(lab):
    data = lab.folder / "tiny.arff"
    data.write_text(data.read_text() + "".join(data.read_text().splitlines(keepends=True)[-4:]))
    lab.config()
    assert "8 rows (12%) have the features of another row. Equal rows are kept" in lab.run("--dry-run").err
    (lab.folder / "parts.txt").write_text("train\n" * 58 + "test\n" * 6)
    lab.config(datasets="[{path: tiny.arff, labels: -5, folds: parts.txt}]")
    assert "2 of 6 test rows of the given split equal a training row" in lab.run("--dry-run").err
