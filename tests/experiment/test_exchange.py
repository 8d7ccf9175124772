"""`mlrun export`, and the scores that come back."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.io import loadmat, savemat

from mlrun.errors import UnavailableError
from mlrun.experiment.config import load
from mlrun.methods import BR

PROTOCOL = "unobserved: 0.2, missing_rates: [0.1, 0.3]"


def predict(lab, suffix):
    """What a program in another language would do with the exported folds."""
    assert lab.cli("export", "trial.yaml", "--format", suffix).code == 0
    (lab.folder / "theirs").mkdir()
    for path in (lab.folder / "folds/trial").iterdir():
        fold = loadmat(path) if suffix == "mat" else np.load(path)
        assert "Y_test" not in fold
        scores = BR().fit(fold["X_train"], fold["Y_train"]).decision_function(fold["X_test"])
        if suffix == "mat":
            savemat(lab.folder / "theirs" / path.name, {"scores": scores.T})
        else:
            np.savez(lab.folder / "theirs" / path.name, scores=scores, discovered_scores=fold["X_test"][:, :1])
    return sorted((lab.folder / "theirs").iterdir())


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_outside_scores_meet_the_same_folds_as_built_in_methods(lab, suffix):
    lab.config("[br, {scores: theirs/}]", PROTOCOL)
    assert len(predict(lab, suffix)) == 6
    lab.run()
    ours, theirs = ([row for row in lab.rows() if row["method"] == method] for method in ("br", "theirs"))
    for metric in ("ranking_loss", "average_precision", "macro_auc"):
        assert [float(row[metric]) for row in theirs] == pytest.approx([float(row[metric]) for row in ours])
    assert (theirs[0]["matched_ap"] != "") == (suffix == "npz")


def test_scores_of_other_folds_are_never_used(lab):
    lab.config("[{scores: theirs}]", PROTOCOL)
    predict(lab, "npz")
    lab.config("[{scores: theirs}]", f"{PROTOCOL}, seed: 1")
    assert "has no scores for this config's folds" in lab.run(code=2).err


def test_missing_changed_and_malformed_score_files(lab):
    lab.config("[{scores: theirs}]", PROTOCOL)
    first, second, *_ = predict(lab, "npz")
    scores = np.load(first)["scores"]
    first.unlink()
    assert f"has no file {first.stem}" in lab.run(code=1).err
    np.save(first.with_suffix(".npy"), scores)
    np.savez(second, scores=-scores)
    assert "Computed 2 cells" in lab.run().err
    for variables, message in (
        ({"scores": scores[1:]}, "is 19 x 4, but the fold has 20 test rows x 4 observed labels"),
        ({"scores": scores * np.nan}, "finite"),
        ({"Outputs": scores}, "no variable `scores`; it has Outputs"),
        ({"scores": np.array([{}])}, "cannot read"),
    ):
        np.savez(second, **variables)
        assert message in lab.run(code=2).err
    assert len(lab.rows()) == 6


def test_sparse_features_names_and_row_numbers_in_both_formats(lab):
    (lab.folder / "trial.yaml").write_text("datasets: synthetic\nmethods: br\nprotocol: {split: holdout, repeats: 1}")
    for suffix in ("npz", "mat"):
        assert lab.cli("export", "trial.yaml", "--format", suffix, "--out", "out", "--test-labels").code == 0
    mat_path, npz_path = sorted((lab.folder / "out").iterdir())
    mat, npz = loadmat(mat_path, simplify_cells=True), np.load(npz_path)
    X = sparse.csr_array((npz["X_test_data"], npz["X_test_indices"], npz["X_test_indptr"]), npz["X_test_shape"])
    np.testing.assert_array_equal(X.toarray(), mat["X_test"].toarray())
    np.testing.assert_array_equal(npz["test_rows"] + 1, mat["test_rows"])
    np.testing.assert_array_equal(npz["Y_test"], mat["Y_test"])
    assert list(mat["label_names"]) == list(npz["label_names"])


def test_two_entries_that_lack_the_same_fold_each_name_their_own_folder(lab):
    lab.config("[br]", PROTOCOL)
    predict(lab, "npz")[0].unlink()
    shutil.copytree(lab.folder / "theirs", lab.folder / "others")
    lab.config("[{scores: theirs}, {scores: others}]", PROTOCOL)
    assert "2 cells failed" in lab.run(code=1).err
    assert [row["error"].split()[0] for row in lab.rows("failures.csv")] == ["theirs", "others"]


@pytest.mark.skipif(not shutil.which("octave-cli"), reason="needs Octave")
def test_the_manuals_matlab_loop_runs_in_octave(lab):
    manual = (Path(__file__).parents[2] / "docs/own-method.md").read_text(encoding="utf-8")
    (lab.folder / "manual_loop.m").write_text(re.search(r"```matlab\n(.*?)```", manual, re.DOTALL)[1])
    (lab.folder / "their_method.m").write_text("function S = their_method(X, Y, T)\n  S = T * (X \\ Y);\nend\n")
    lab.config("[br, {scores: matlab-out/, label: theirs}]")
    assert lab.cli("export", "trial.yaml", "--format", "mat", "--out", "folds/mine").code == 0
    subprocess.run(["octave-cli", "--norc", "--no-history", "manual_loop.m"], check=True, timeout=120)
    lab.run()
    areas = [float(row["macro_auc"]) for row in lab.rows() if row["method"] == "theirs"]
    assert len(areas) == 3
    assert min(areas) > 0.75


@pytest.mark.parametrize("suffix", ["npz", "mat"])
def test_outside_scores_bring_their_time_and_confidences(lab, suffix):
    def save(**more):
        variables = {"scores": fold["X_test"][:, :5], "confidences": truth.T, "fit_seconds": 2.5} | more
        path = lab.folder / "theirs" / f"{exported.stem}.{suffix}"
        savemat(path, variables) if suffix == "mat" else np.savez(path, **variables)

    lab.config("[{scores: theirs}]", "split: holdout, candidates: 3")
    lab.cli("export", "trial.yaml")
    (exported,) = (lab.folder / "folds/trial").iterdir()
    fold = np.load(exported)
    truth = np.loadtxt("tiny.arff", delimiter=",", comments="@")[fold["train_rows"], 6:]
    (lab.folder / "theirs").mkdir()
    save()
    lab.run()
    assert [float(lab.rows()[0][column]) for column in ("fit_seconds", "cleaning_ap")] == [2.5, 1]
    save(confidences=truth[1:])
    assert "the fold has 48 training rows" in lab.run(code=2).err
    save(fit_seconds=[1, 2])
    assert "one number" in lab.run(code=2).err


def test_outside_scores_stay_while_their_dataset_cannot_be_had(lab, monkeypatch):
    def unavailable(*_, **__):
        raise UnavailableError("gone")

    lab.config("[br, {scores: theirs}]")
    predict(lab, "npz")
    lab.run()
    rows = lab.rows()
    monkeypatch.setattr(load, "load_dataset", unavailable)
    lab.run("--fresh", code=1)
    assert lab.rows() == rows
