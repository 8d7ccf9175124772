"""A model's file: old ones load, and damaged ones are refused."""

import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mlrun import DataError
from mlrun.discovery import Model, model_file

SAVED = Path(__file__).parent / f"saved_models/format-{model_file.FORMAT}.model"
ROWS = pd.DataFrame(json.loads(SAVED.with_suffix(".json").read_text())["rows"])
STRIDE = 7  # of the edited copies; all of them take a minute
with model_file.unpacked(SAVED) as parts:
    FIELDS, ARRAYS = parts


@pytest.fixture
def load(tmp_path):
    def run(content):
        (tmp_path / "m").write_bytes(content)
        return Model.load(tmp_path / "m")

    return run


@pytest.mark.parametrize("version", range(1, model_file.FORMAT + 1))
def test_every_format_loads_and_predicts_as_it_did(version):
    path = SAVED.with_name(f"format-{version}.model")
    expected = json.loads(path.with_suffix(".json").read_text())
    predicted = Model.load(path).predict(pd.DataFrame(expected["rows"]), top_k=5)
    assert predicted == [pytest.approx(tags, abs=1e-4) for tags in expected["predicted"]]


def test_a_format_1_model_can_be_saved_again_but_does_not_know_its_precision(tmp_path):
    old = Model.load(SAVED.with_name("format-1.model"))
    old.save(tmp_path / "m")
    assert Model.load(tmp_path / "m").predict(ROWS) == old.predict(ROWS)
    with pytest.raises(DataError, match="Train it again, or give --threshold"):
        old.predict(ROWS, precision=0.8)


def test_a_newer_format_is_named(load, monkeypatch):
    with monkeypatch.context() as later:
        later.setattr(model_file, "FORMAT", 99)
        content = model_file.pack(FIELDS, {})
    with pytest.raises(DataError, match=r"format 99.*Upgrade"):
        load(content)


def test_a_pickle_is_never_opened(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with zipfile.ZipFile(tmp_path / "m", "w") as members:
        members.writestr(model_file.JSON_FILE, json.dumps({"format": model_file.FORMAT}))
        with members.open("stack/threshold.npy", "w") as member:
            np.save(member, np.array([Trap()]))
    with pytest.raises(DataError, match="damaged"):
        Model.load(tmp_path / "m")
    assert not (tmp_path / "ran").exists()


def test_changed_bytes_are_refused_or_make_no_difference(load):
    content, random, scores = SAVED.read_bytes(), np.random.default_rng(0), Model.load(SAVED).scores(ROWS)
    for at in random.integers(len(content), size=50):
        with pytest.raises(DataError):
            load(content[:at])
        try:
            model = load(content[:at] + bytes([content[at] ^ 0x55]) + content[at + 1 :])
        except DataError:
            continue
        np.testing.assert_array_equal(model.scores(ROWS), scores)


def damaged_arrays():
    for name, array in ARRAYS.items():
        yield {key: value for key, value in ARRAYS.items() if key != name}
        others = [array.ravel()[:1], array[None]] + ([array[:-1], array[..., :1]] if array.ndim else [])
        if array.dtype.kind == "i" and array.size:
            for value in (-5, 10**7):
                others.append(array.copy())
                others[-1].flat[array.size // 2] = value
        yield from (ARRAYS | {name: other} for other in others)


def damaged_values(value):
    yield from (None, "x", -1, [], {})
    if isinstance(value, list) and value:
        yield value[1:]
        yield from ([other, *value[1:]] for other in damaged_values(value[0]))
    for key in value if isinstance(value, dict) else ():
        yield from (value | {key: other} for other in damaged_values(value[key]))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_model_that_was_edited_and_given_a_new_checksum_never_crashes(load):
    """Stack's compiled loops do not check their indices."""
    copies = [(FIELDS, arrays) for arrays in damaged_arrays()]
    copies += [(fields, ARRAYS) for fields in damaged_values(FIELDS)]
    refused = 0
    for fields, arrays in copies[::STRIDE]:
        try:
            assert len(load(model_file.pack(fields, arrays)).predict(ROWS, top_k=1)) == len(ROWS)
        except DataError:
            refused += STRIDE
    assert refused > 0.7 * len(copies) > 300
