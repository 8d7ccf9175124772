"""The kinds of damage, from a config to its conditions, keys, rows and exported folds."""

import json

import numpy as np
import pytest

from mlrun import DataError
from mlrun.experiment.config.load import load_config

FLIP = "def flip(Y, random, rate=0.1):\n    return Y ^ (random.random_sample(Y.shape) < rate)\n"


@pytest.fixture
def lab(lab):
    (lab.folder / "noise.py").write_text(FLIP)
    return lab


def names(path):
    return [scenario.name for scenario in load_config(path).scenarios]


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("masked_rates: [0, 30%]", "clean masked-30%"),
        ("single_positive: true", "single-positive"),
        ("single_positive: false", "clean"),
        ("false_labels: [0, 2], false_kind: plausible", "clean plausible-2"),
        ("missing_rates: [0, 0.1], false_labels: [1, 2]", "false-1 false-2 missing-10%+false-1 missing-10%+false-2"),
        ("missing_rates: [0], false_labels: [1, 2]", "clean false-1 false-2"),
        ("missing_rates: [0.1], false_labels: [0]", "missing-10% clean"),
        ("candidates: [3, 4]", "candidates-3 candidates-4"),
        ("flip_rates: [0, 0.1]", "clean flip-10%"),
        ("train_shares: [0.1, 50%, 1]", "train-10% train-50% clean"),
        ("train_shares: [0.5, 1], candidates: 3", "candidates-3+train-50% candidates-3"),
        ("damage: noise.py:flip", "flip"),
        ("damage: [{function: noise.py:flip, params: {rate: 20%}}, {function: noise.py:flip, name: x}]", "flip-0.2 x"),
        ("damage: noise.py:flip, masked_rates: 0.5", "masked-50%+flip"),
    ],
)
def test_conditions_are_named_after_their_damage(lab, protocol, expected):
    assert names(lab.config(protocol=protocol)) == expected.split()


@pytest.mark.parametrize(
    ("sweep", "added"),
    [
        ("masked_rates: [0.2]", "masked-20%+false-1"),
        ("false_kind: [uniform, plausible]", "plausible-1"),
        ("single_positive: [true]", "single-positive+false-1"),
    ],
)
def test_damage_is_swept(lab, sweep, added):
    assert names(lab.config(protocol="false_labels: 1", more=f"sweep: {{protocol: {{{sweep}}}}}")) == ["false-1", added]


@pytest.mark.parametrize(
    ("child", "expected"),
    [
        ("masked_rates: 0.2", "masked-20%"),
        ("damage: noise.py:flip", "flip"),
        ("false_labels: 3", "plausible-3"),
        ("false_kind: uniform", "single-positive+false-1"),
    ],
)
def test_a_child_that_gives_damage_drops_its_parents(lab, child, expected):
    lab.config(protocol="single_positive: true, false_labels: 1, false_kind: plausible")
    (lab.folder / "child.yaml").write_text(f"extends: trial.yaml\nprotocol: {{{child}}}")
    assert names("child.yaml") == [expected]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        ("noise.py", "give both the place and the name"),
        ("noise.py:flop", "no function 'flop'; did you mean 'flip'"),
        ("absent.py:flip", "cannot read"),
        ("flip", "needs a `function`"),
        ("{function: noise.py:flip, params: {share: 1}}", r"must take \(Y\).*'share'"),
        ("[{function: noise.py:flip, params: {rate: 1}, name: flip}, noise.py:flip]", "two conditions are called"),
    ],
)
def test_a_wrong_function_entry_is_refused_with_its_line(lab, damage, message):
    with pytest.raises(DataError, match=f"line 3: .*{message}"):
        load_config(lab.config(protocol=f"damage: {damage}"))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 1 / 0", "noise.py:flip raised ZeroDivisionError: division by zero (noise.py, line 3)"),
        ("Y[0] = False", "the damage flip must return Y or (Y, known)"),
        ("return np.random.default_rng().random(Y.shape) < 0.5", "gives other labels at each call"),
    ],
)
def test_a_faulty_damage_stops_the_run_before_any_work(lab, body, message):
    (lab.folder / "noise.py").write_text(f"import numpy as np\ndef flip(Y):\n    {body}\n")
    lab.config(protocol="damage: noise.py:flip")
    assert message in lab.run("--dry-run", code=2).err


def test_rows_record_the_damage_and_its_code_is_in_their_keys(lab):
    protocol = "split: stratified, masked_rates: 0.2, false_labels: 1, false_kind: plausible, damage: noise.py:flip"
    lab.config(protocol=protocol)
    lab.run()
    recorded = {"masked_rate": 0.2, "single_positive": 0, "false_kind": "plausible", "damage": "flip"}
    assert [{key: row[key] for key in recorded} for row in lab.rows()] == [{k: str(v) for k, v in recorded.items()}] * 3
    manifest = json.loads((lab.folder / "results/trial/run.json").read_text())
    assert manifest["conditions"][0].items() >= recorded.items()
    (lab.folder / "noise.py").write_text(f"# A comment.\n{FLIP}")
    assert "Computed" not in lab.run().err
    (lab.folder / "noise.py").write_text(FLIP.replace("0.1", "0.2"))
    assert "Computed 3 cells" in lab.run().err


def test_our_damage_is_a_function_like_a_users(lab):
    lab.config(protocol="damage: {function: mlrun.protocol.labels.mask_entries, params: {rate: 0.25}}")
    assert lab.cli("export", "trial.yaml", "--out", "folds", "--format", "npz").code == 0
    files = [np.load(path) for path in (lab.folder / "folds").glob("tiny_mask_entries-0.25_*.npz")]
    assert [file["known_train"].mean() for file in files] == [0.75] * 3


def test_a_dataset_has_its_own_levels_and_shares_the_rest(lab):
    entry = "{path: tiny.arff, labels: -5, name: %s}"
    entries = "a", "b, protocol: {candidates: [2, 4]}", "c, protocol: {train_shares: 1}"
    lab.config(protocol="flip_rates: 0.2, train_shares: 0.5", datasets=f"[{', '.join(entry % e for e in entries)}]")
    lab.run("--fold", "0")
    columns = "dataset", "condition", "candidates", "flip_rate", "train_share"
    assert [" ".join(row[column] for column in columns) for row in lab.rows()] == [
        "a flip-20%+train-50% 0 0.2 0.5",
        "b candidates-2+train-50% 2 0.0 0.5",
        "b candidates-4+train-50% 4 0.0 0.5",
        "c flip-20% 0 0.2 1.0",
    ]
    assert all(row["cleaning_ap"] for row in lab.rows())
    manifest = json.loads((lab.folder / "results/trial/run.json").read_text())
    assert [len(dataset["conditions"]) for dataset in manifest["datasets"]] == [1, 2, 1]


def test_a_share_is_nested_keeps_the_test_rows_and_is_scaled_on_its_own_rows(lab):
    lab.config(protocol="train_shares: [0.25, 0.5], scaling: standard")
    assert lab.cli("export", "trial.yaml").code == 0
    few, half = (np.load(path) for path in sorted((lab.folder / "folds/trial").glob("*_f0_*")))
    assert (len(few["X_train"]), len(half["Y_train"])) == (10, 20)
    assert set(few["train_rows"]) < set(half["train_rows"])
    np.testing.assert_array_equal(few["test_rows"], half["test_rows"])
    np.testing.assert_allclose(few["X_train"].mean(axis=0), 0, atol=1e-6)
