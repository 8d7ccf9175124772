import numpy as np
import pytest

from mlrun import DataError
from mlrun.arrays import dense
from mlrun.data import load_rows

TABLE = "id,text,size,colour,ripe,tags\n1,one,1.5,red,yes,a\n2,two,2,green,no,b\n3,three,4,blue,no,a\n"


def test_columns_are_matched_by_name(load, write):
    like = load("a.csv", TABLE)
    new = load_rows(write("b.csv", "Ripe;extra;colour;size;TEXT;id\nno;?;RED;0,5;four;x\nyes;;pink;;five;y\n"), like)
    assert like.feature_names == ["size", "colour=blue", "colour=green", "colour=red", "ripe"]
    np.testing.assert_array_equal(new.X, [[0.5, 0, 0, 1, 0], [np.nan, 0, 0, 0, 1]])
    assert (new.texts, new.id_column, new.row_ids) == (["four", "five"], "id", ["x", "y"])
    assert new.known.shape == (2, 2)
    assert not new.known.any()


def test_a_lone_text_column_is_not_split(load, write):
    like = load("a.csv", "text,tags\none,a\n")
    new = load_rows(write("b.csv", 'text\nwell, then\n"so, too"\n'), like)
    assert (new.texts, new.X.shape, new.row_ids) == (["well, then", "so, too"], (2, 0), ["2", "3"])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", TABLE),
        ("a.svm", "0 1:1 3:2\n1 2:1\n"),
        ("a.arff", "@relation '-C 1'\n@attribute y {0,1}\n@attribute c {a,b,c}\n@attribute d {1,0}\n@data\n1,b,0\n{}"),
    ],
    ids=["csv", "libsvm", "arff"],
)
def test_a_file_matches_itself(load, write, name, content):
    like = load(name, content)
    np.testing.assert_array_equal(dense(load_rows(write(name, content), like).X), dense(like.X))


def test_faults_are_named(load, write):
    like = load("a.csv", TABLE)
    with pytest.raises(DataError, match="lacks 2 columns of a: 'colour', 'ripe'"):
        load_rows(write("b.csv", "text,size\nfour,1\n"), like)
    with pytest.raises(DataError, match="line 2: column 'size' must hold a number"):
        load_rows(write("b.csv", "text,size,colour,ripe\nfour,big,red,no\n"), like)
