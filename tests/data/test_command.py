import numpy as np
import pytest
from scipy.io import savemat
from typer.testing import CliRunner

from mlrun import DataError
from mlrun.cli.datasets import app
from mlrun.data.catalogue.entries import entries
from mlrun.experiment.config.load import load_config, load_sources


@pytest.fixture
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MLRUN_DATA", str(tmp_path))
    return lambda *arguments: CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_list_shows_every_name_whole(datasets):
    first_words = [line.split()[0] for line in datasets("list").stdout.splitlines()[2:]]
    assert first_words == list(entries())


def test_info_says_what_was_understood(datasets, write):
    path = write("a.csv", "Survey\nid,x,[red]a,b\n7,1.5,1,0\n8,,1,1\n")
    text = " ".join(datasets("info", path, "--labels", "-2").stdout.split())
    for part in ("rows 2", "'[red]a', 'b'", "last 2 columns", "cardinality 1.500", "1 title row", "1 missing"):
        assert part in text


def test_fetch_goes_on_after_a_failure(datasets):
    result = datasets("fetch", "medical", "synthetic")
    assert result.exit_code == 1
    assert entries()["medical"].files[0].url in result.stderr
    assert "synthetic: ready" in result.stdout


def test_fetch_suggests_a_name(datasets):
    with pytest.raises(DataError, match="Did you mean 'medical'"):
        datasets("fetch", "medicl")


def test_info_does_not_count_unknown_rows_as_unlabelled(datasets, write):
    path = write("a.csv", "x,tags\n1.5,a\n2.5,?\n3.5,\n4.5,b\n")
    assert "1 row without labels" in datasets("info", path).stdout


def test_variables_are_named_on_the_command_line_and_in_a_config(datasets, write, tmp_path):
    savemat(tmp_path / "a.mat", {"network": np.arange(24.0).reshape(12, 2), "group": np.tile(np.eye(3), (4, 1))})
    assert "the variable group" in datasets("info", tmp_path / "a.mat", "--variables", "network,group").stdout
    config = write("a.yaml", "datasets:\n  - {path: a.mat, variables: [network, group]}\nmethods: [br]\n")
    assert load_sources(load_config(config).datasets)[0]["a"].Y.shape == (12, 3)


def test_info_gives_the_share_of_equal_rows(datasets, write):
    path = write("a.csv", "text,n,tags\nText,N,Tags\none,1,a\none,2,b\ntwo,1,a\nthree,1,b\n")
    assert "50.0% (2 rows" in datasets("info", path, "--skip-rows", "1").stdout
    assert " 0.0% (0 rows" in datasets("info", path, "--skip-rows", "1", "--features", "n").stdout
