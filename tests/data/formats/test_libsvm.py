import pytest

from mlrun import DataError, load_dataset


def test_rows_without_labels_or_features(load, assert_matrices):
    data = load("a.txt", "# by hand\n0, 3 3:2 1:0.5 # note\n 2:1\n2\n")
    assert_matrices(data, [[0.5, 0, 2], [0, 1, 0], [0, 0, 0]], [[1, 0, 0, 1], [0, 0, 0, 0], [0, 0, 1, 0]])


def test_declared_sizes_beat_the_largest_index(load, assert_matrices):
    data = load("a.txt", "3 3 3\r1 1:2\r\r1 1:1\r")
    assert_matrices(data, [[0, 2, 0], [0, 0, 0], [0, 1, 0]], [[0, 1, 0], [0, 0, 0], [0, 1, 0]])


def test_parts_share_their_numbering(write, assert_matrices):
    data = load_dataset(write("a.svm", "1 1:1\n"), test=write("b.svm", "0 0:2 2:3\n"))
    assert_matrices(data, [[0, 1, 0], [2, 0, 3]], [[0, 1], [1, 0]])
    assert data.train_rows == 1


def test_scattered_label_numbers_are_names(load):
    assert load("a.svm", "7,90210 1:1\n").label_names == ["label7", "label90210"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("-1 1:1\n", "binary or regression"),
        ("1 1:1\n1 2:1 2:3\n", "line 2 sets index 2 twice"),
        ("1 1:1 2\n", "'2' where index:value belongs"),
        ("1 1:inf\n", "finite"),
        ("2 2 2\n1 1:1\n", "declares 2 rows, but 1 follow"),
        ("1 2 2\n1 2:1\n", "sets index .2., out of the range 0 to 1"),
        ("1 2 2\n2 1:1\n", "has label 2, but 2 are declared"),
    ],
)
def test_faults_are_named(load, text, message):
    with pytest.raises(DataError, match=message):
        load("a.svm", text)


@pytest.mark.parametrize("rows", [1, 50])
def test_millions_of_declared_labels_are_refused(load, rows):
    with pytest.raises(DataError, match="past the limit of 200,000 labels"):
        load("a.txt", f"{rows} 10 5000000\n" + "0 1:1\n" * rows)
