from pathlib import Path

import pytest

from mlrun import DataError, load_dataset

SAMPLES = Path(__file__).parent / "samples"


def test_an_index_without_a_heading_holds_identifiers():
    assert load_dataset(SAMPLES / "tickets.csv", folds=SAMPLES / "sorted_folds.csv").folds.tolist() == [0, 1, 2] * 10


@pytest.mark.parametrize("folds", [",fold\n0,1\n1,2\n2,1\n", ",fold\n1,1\n3,1\n2,2\n", ",id,f\n0,r,1\n1,q,2\n2,p,1\n"])
def test_an_index_may_number_the_rows_in_any_order(load, write, folds):
    data = load("a.csv", "id,x,tags\np,5,a\nq,6,b\nr,9,a\n", folds=write("folds.csv", folds))
    assert data.folds.tolist() == [0, 1, 0]


def test_an_index_that_could_be_either_is_refused(load, write):
    with pytest.raises(DataError, match="row numbers or the 'id'"):
        load("a.csv", "id,x,tags\n3,5,a\n1,6,b\n2,9,a\n", folds=write("folds.csv", ",fold\n1,1\n2,2\n3,1\n"))
