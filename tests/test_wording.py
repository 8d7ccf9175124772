import pytest

from mlrun import DataError
from mlrun.data.catalogue.entries import entries, find_entry
from mlrun.wording import find_name


def test_a_filter_takes_the_spellings_that_a_config_does():
    assert find_name("method", "ML-kNN", ["br", "mlknn"]) == "mlknn"
    assert find_name("method", "a_b", ["a-b", "a_b"]) == "a_b"


@pytest.mark.parametrize(("name", "known"), [("AB", ["a-b", "a_b"]), ("br alpha=1e-3", ["br alpha=1e3"])])
def test_a_name_that_could_mean_something_else_is_refused(name, known):
    with pytest.raises(DataError, match="there is no method"):
        find_name("method", name, known)


def test_every_dataset_is_found_in_any_case_and_with_underscores():
    assert [find_entry(name.upper().replace("-", "_")).name for name in entries()] == list(entries())
