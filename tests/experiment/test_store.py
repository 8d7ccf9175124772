"""A run never overwrites a user's file, and its lock works on any file system."""

import errno
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from mlrun import read_results
from mlrun.errors import DataError
from mlrun.experiment.config.load import load_config
from mlrun.experiment.store import locked
from mlrun.experiment.study import check_folder
from mlrun.result_files import TABLES

OURS = ["folds.csv", "superseded.csv", "failures.csv", "run.json", *(f"tables/{name}" for name in TABLES)]


@pytest.mark.parametrize("flags", [(), ("--fresh",)])
@pytest.mark.parametrize("name", OURS)
def test_a_users_file_under_one_of_our_names_is_left_alone(lab, name, flags):
    lab.config()
    own, text = lab.folder / name, "dataset,method,error\nmine,br,0.1"
    own.parent.mkdir(exist_ok=True)
    own.write_text(text)
    assert f"{name} would be overwritten" in lab.run("--out", ".", *flags, code=2).err
    assert [each for each in OURS if (lab.folder / each).exists()] == [name]
    assert own.read_text() == text


def test_the_published_folders_are_known_for_ours():
    folders = [path.parent for path in (Path(__file__).parents[2] / "results").rglob("run.json")]
    assert [check_folder(folder) for folder in folders] == [None] * len(folders) != []


def test_fresh_replaces_our_damaged_files_and_keeps_the_users(lab):
    lab.config(more="save_scores: true")
    lab.run("--out", ".")
    key = lab.rows(folder=".")[0]["key"]
    own = [lab.folder / "artifacts" / name for name in (f"{key}.png", f"{'a' * 20}.json")]
    for path in own:
        path.write_text("mine")
    for name in ("folds.csv", "run.json"):
        (lab.folder / name).write_text((lab.folder / name).read_text() + "<<<<<<< HEAD\n")
    lab.config("[ecc]")
    lab.run("--out", ".", "--fresh")
    assert {row["method"] for row in lab.rows(folder=".")} == {"ecc"}
    assert sorted((lab.folder / "artifacts").iterdir()) == sorted(own)


@pytest.mark.parametrize("form", ["npz", "mat"])
def test_export_replaces_its_own_files_but_not_the_scores_that_share_their_names(lab, form):
    lab.config()
    for flags in ((), ("--test-labels",)):
        assert lab.cli("export", "trial.yaml", "--format", form, *flags).code == 0
    path = max((lab.folder / "folds/trial").iterdir())
    np.savez(path, scores=np.eye(3)) if form == "npz" else savemat(path, {"scores": np.eye(3)})
    scores = path.read_bytes()
    assert "would be overwritten" in lab.cli("export", "trial.yaml", "--format", form).err
    assert path.read_bytes() == scores


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_without_flock_a_killed_runs_lock_is_named_and_can_be_cleared(tmp_path, monkeypatch, code):
    def flock(*_):
        raise OSError(code, "no flock here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", flock)
    with locked(tmp_path / "first"):
        shutil.copytree(tmp_path / "first", tmp_path / "killed")
    with pytest.raises(DataError, match="If that run was killed, delete") as refusal, locked(tmp_path / "killed"):
        pass
    Path(str(refusal.value).rpartition("delete ")[2]).unlink()
    for _ in range(2):
        with locked(tmp_path / "killed"):
            pass


def test_a_folder_of_commit_8a81612_opens_and_resumes_and_no_row_is_dropped(lab):
    shutil.copytree(Path(__file__).parent / "released", ".", dirs_exist_ok=True)
    for name in ("questions.csv", "centroid.py"):
        shutil.copy(Path(__file__).parents[1] / "release/0.1.0" / name, ".")
    released = lab.rows(folder="study") + lab.rows("superseded.csv", "study")
    artifacts = set(Path("study/artifacts").iterdir())
    assert read_results("study").spread.tolist() == [float(row["spread"]) for row in released[:3]]
    assert "Centroid" in lab.cli("table", "study").out
    assert load_config(json.loads(Path("study/run.json").read_text())["config"]).name == "study"

    run = "run", "study.yaml", "--out", "study", "--jobs", "1"
    assert "Computed 1 cell" in lab.cli(*run, "--methods", "br").err
    assert "Computed 2 cells" in lab.cli(*run).err
    assert "Computed" not in lab.cli(*run).err
    kept = lab.rows("superseded.csv", "study")
    assert [any(old.items() <= row.items() for row in kept) for old in released] == [True] * 4
    assert (len(lab.rows(folder="study")), artifacts < set(Path("study/artifacts").iterdir())) == (3, True)
