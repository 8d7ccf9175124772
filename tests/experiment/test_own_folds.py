"""A user's own folds, from a column or a file."""

import json

import numpy as np
import pytest

from mlrun import DataError, load_dataset, run

FOLDS = [2, 10, 1] * 8
NUMBERED = [1, 2, 0] * 8


def write_table(folder, parts=FOLDS):
    rows = [f"r{i},{i % 5 + 0.5},{part},{i % 2},{i // 2 % 2}" for i, part in enumerate(parts)]
    (folder / "data.csv").write_text("\n".join(["id,x,part,label_a,label_b", *rows]))
    return folder / "data.csv"


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (FOLDS, NUMBERED),
        (["fold2", "fold10", "Fold1"] * 8, NUMBERED),
        (["Train", "dev", "test"] * 8, [-1, -1, 0] * 8),
        ([0, -1, 1] * 8, [0, -1, 1] * 8),
    ],
)
def test_a_column_gives_the_folds_and_is_no_feature(tmp_path, parts, expected):
    data = load_dataset(write_table(tmp_path, parts), folds="part")
    assert (data.folds.tolist(), data.feature_names) == (expected, ["x"])


def test_an_arff_attribute_gives_the_folds(tmp_path):
    header = "@relation r\n@attribute x numeric\n@attribute part {train,test}\n@attribute y {0,1}\n@data\n"
    (tmp_path / "a.arff").write_text(header + "0.5,test,0\n1.5,train,1\n")
    data = load_dataset(tmp_path / "a.arff", labels=-1, folds="part")
    assert (data.folds.tolist(), data.feature_names) == ([0, -1], ["x"])


@pytest.mark.parametrize(
    "lines",
    [
        FOLDS,
        ["fold", *FOLDS, ""],
        [f"{fold:.18e}" for fold in FOLDS],
        ['"","x"', *(f'"{row}",{fold}' for row, fold in enumerate(FOLDS))],
        [f"{fold},,r{row}," for row, fold in enumerate(FOLDS)],
        ["id;fold", "other;7", *(f"r{row}; {fold}" for row, fold in reversed(list(enumerate(FOLDS))))],
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_gives_the_folds(tmp_path, lines, encoding):
    (tmp_path / "parts.txt").write_bytes("\r\n".join(map(str, lines)).encode(encoding))
    assert load_dataset(write_table(tmp_path), folds=str(tmp_path / "parts.txt")).folds.tolist() == NUMBERED


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([*FOLDS, 1], "folds of 25 rows"),
        (["fold", *FOLDS[1:]], "folds of 23 rows"),
        (["nan", "NA", *FOLDS[2:]], "no fold for row 1"),
        ([*FOLDS[1:], "#N/A"], "'#N/A' for row 24"),
        (["a", "b"] * 11 + ["a", "bb"], "'bb' for row 24"),
        ([1] * 24, "two or more"),
        (["train", "test", "tset"] * 8, "holds .*tset"),
        (["r0,1", "r1,2"], "no fold for the 'id' 'r2'"),
        (["r0,1", "r0,2"], "two folds"),
        (["1,2,3"], "Each line"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, lines, message):
    (tmp_path / "parts.csv").write_text("\n".join(map(str, lines)))
    with pytest.raises(DataError, match=message):
        load_dataset(write_table(tmp_path), folds=tmp_path / "parts.csv")


def test_a_run_tests_on_those_folds_and_they_are_in_its_keys(lab):
    write_table(lab.folder)
    config = "datasets: [{path: data.csv, folds: part}]\nmethods: br\ntuning: none\nsave_scores: true\n"
    (lab.folder / "trial.yaml").write_text(config)
    lab.run()
    saved = [np.load(lab.folder / f"results/trial/artifacts/{row['key']}.npz")["rows"].tolist() for row in lab.rows()]
    assert saved == [list(range(start, 24, 3)) for start in (2, 0, 1)]
    assert json.loads((lab.folder / "results/trial/run.json").read_text())["folds"] == 3
    assert "Computed" not in lab.run().err
    write_table(lab.folder, FOLDS[::-1])
    assert "Computed 3 cells" in lab.run().err


def test_each_of_those_folds_can_be_run_alone(lab):
    write_table(lab.folder)
    lab.config(datasets="{path: data.csv, folds: part}")
    lab.run("--fold", "2")
    assert [row["fold"] for row in lab.rows()] == ["2"]
    assert "from 0 to 2" in lab.run("--fold", "3", code=2).err


@pytest.mark.parametrize(
    ("datasets", "protocol", "message"),
    [
        ("{path: data.csv, folds: part}", "split: kfold", "need split: given"),
        ("{path: data.csv, folds: 5}", "", "their number goes under `protocol`"),
        ("{path: data.csv, folds: prat}", "", "'part'"),
        ("[{path: data.csv, folds: part}, {path: data.csv, folds: x, name: b}]", "", "data has 3, b has 5"),
    ],
)
def test_a_wrong_config_is_refused(lab, datasets, protocol, message):
    write_table(lab.folder)
    lab.config(datasets=datasets, protocol=protocol)
    assert message in lab.run(code=2).err


def test_a_dict_may_give_a_dataset_with_folds_and_functions_as_objects(tmp_path):
    def clear_first(Y):
        return Y & (np.arange(2) > 0)

    def trained_on(Y, scores, Y_train):
        return Y_train[:, 0].sum() + len(Y)

    config = {
        "datasets": [load_dataset(write_table(tmp_path), folds="part")],
        "protocol": {"damage": clear_first},
        "methods": ["br"],
        "metrics": [{"function": trained_on, "better": "higher"}],
        "tuning": "none",
    }
    rows = run(config, out=tmp_path / "out", jobs=1)
    assert rows[["condition", "trained_on"]].to_numpy().tolist() == [["clear_first", 8]] * 3
