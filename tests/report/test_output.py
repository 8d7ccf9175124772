"""A folder of several experiments."""

import io
import json
import os
import re

import pandas as pd
import pytest


def frame(result):
    return pd.read_csv(io.StringIO(result.stdout))


def test_experiments_in_one_folder_are_never_pooled(write, tmp_path, mlrun):
    write(tmp_path / "first", ["a"], ["mcul", "br"], [0.1])
    write(tmp_path / "second", ["a"], ["br", "ecc"], [0.1], folds=3)
    rows = frame(mlrun("table", tmp_path, "--metric", "coverage", "--format", "csv", "--methods", "br"))
    assert rows[["experiment", "folds"]].to_numpy().tolist() == [["first", 4], ["second", 3]]
    text = mlrun("table", tmp_path, "--metric", "coverage", "--methods", "ecc").stdout
    assert "second" in text
    assert "first" not in text
    assert "experiment" not in frame(mlrun("table", tmp_path / "first", "--format", "csv"))


@pytest.mark.parametrize("command", ["table", "stats"])
def test_the_users_latest_run_is_printed_or_else_the_largest_study(write, tmp_path, mlrun, command):
    def add(time, name, datasets, **record):
        folder = write(tmp_path / name, datasets, "xy", [0.1], columns=["coverage"])
        (folder / "run.json").write_text(json.dumps(json.loads((folder / "run.json").read_text()) | record))
        for file in ("folds.csv", "run.json"):
            os.utime(folder / file, (time, time))

    def printed(*options):
        text = mlrun(command, tmp_path, "--metric", "coverage", *options).stdout
        return re.findall(r"^─+ (\S+) ─+$", text, re.MULTILINE), text

    add(1.3e9, "paper", "abc", published=True)
    add(1.4e9, "partial", "ab", published=True)
    names, text = printed()
    assert names == ["paper"]
    assert text.splitlines()[-2:] == [
        f"{tmp_path / 'partial'} (2 datasets, 2 methods)",
        "x is best on coverage. The lead is significant on this data.",
    ]
    add(1.1e9, "older", "ab")
    add(1.2e9, "mine", "a")
    assert printed()[0] == ["mine"]
    assert re.findall(r"(\w+) \(\d datasets", printed()[1]) == ["older", "paper", "partial"]
    assert printed("--all")[0] == ["partial", "paper", "older", "mine"]
    everything = ["mine", "older", "paper", "partial"]
    assert re.findall("^## (.*)", printed("--format", "markdown")[1], re.MULTILINE) == everything
    assert list(frame(mlrun(command, tmp_path, "--format", "csv"))["experiment"].unique()) == everything
