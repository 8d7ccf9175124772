import json
from pathlib import Path

import numpy as np
import pytest

from mlrun import DataError, load_dataset

CASES = Path(__file__).parent / "arff-cases"
EXPECTED = json.loads((CASES / "expected.json").read_text())
NAN = np.nan


def arff(attributes, rows, relation="r"):
    return "\n".join([f"@relation {relation}", *(f"@attribute {a}" for a in attributes), "@data", *rows, ""])


def xml(*names):
    labels = "".join(f'<label name="{name}"/>' for name in names)
    return f'<labels xmlns="http://mulan.sourceforge.net/labels">{labels}</labels>'


@pytest.mark.parametrize("name", EXPECTED)
def test_cases(name, assert_matrices):
    expected = EXPECTED[name]
    if "error" in expected:
        with pytest.raises(DataError, match=expected["error"]):
            load_dataset(CASES / name, labels=-2)
        return
    data = load_dataset(CASES / name, labels=-2)
    assert_matrices(data, expected["X"], expected["Y"])
    assert data.feature_names == expected.get("feature_names", ["x"])
    notices = [expected["notice"]] if "notice" in expected else ["unknown label"] if "unknown" in expected else []
    assert len(data.notices) == len(notices)
    assert all(part in notice for part, notice in zip(notices, data.notices, strict=True))
    assert (None if data.known is None else (~data.known).tolist()) == expected.get("unknown")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("end", ["\r\n", "\r"])
def test_encodings_and_line_ends(load, encoding, end):
    text = arff(["'prix €' REAL", "café {0,1}"], ["1.5,1", "", "2,0"])
    saved = text.replace("\n", end).encode(encoding)
    data = load("a.arff", saved, labels=-1)
    assert data.digest == load("a.arff", text, labels=-1).digest
    assert data.feature_names + data.label_names == ["prix €", "café"]


def test_nominal_features(load, assert_matrices):
    attributes = ["a {YES,NO}", "b {low,high}", "c {3,1,2}", "d {'?',other}", "y {0,1}"]
    data = load("a.arff", arff(attributes, ["NO,high,1,'?',1", "{}", "?,low,?,?,0"]), labels=-1)
    assert data.feature_names == ["a", "b=high", "c=3", "c=1", "c=2", "d=other"]
    assert_matrices(data, [[0, 1, 0, 1, 0, 0], [1, 0, 1, 0, 0, 0], [NAN, 0, NAN, NAN, NAN, NAN]], [[1], [0], [0]])
    assert "5 missing feature values" in data.notices[-1]


def test_identifiers_strings_and_dates_are_dropped_aloud(load):
    names = ",".join(f"p{row}" for row in range(25))
    attributes = [f"protein {{{names}}}", "note string", "day date 'yyyy-MM-dd'", "x numeric", "y {0,1}"]
    text = arff(attributes, [f"p{row},'a, b %',2020-01-01,{row},1" for row in range(25)])
    data = load("a.arff", text, labels=-1)
    assert (data.feature_names, data.id_column, data.row_ids[3]) == (["x"], "protein", "p3")
    assert [notice.split()[2] for notice in data.notices[:3]] == ["identifier", "string", "date"]
    assert load("a.arff", text, labels=-1, text="note").texts[0] == "a, b %"


@pytest.mark.parametrize(
    ("kind", "yes", "no"),
    [
        ("{true,false}", "true", "false"),
        ("{+1,-1}", "+1", "-1"),
        ("{1,-1}", "1", "-1"),
        ("numeric", "1", "-1"),
        ("string", "1", "0"),
    ],
)
def test_truth_is_the_text(load, kind, yes, no):
    data = load("a.arff", arff(["x real", f"y {kind}"], [f"1,{yes}", f"2,{no}"]), labels=-1)
    assert data.Y.tolist() == [[1], [0]]


def test_explicit_labels_beat_xml_which_beats_meka(write):
    path = write("a-train.arff", arff([f"{name} {{0,1}}" for name in "pqrs"], ["0,1,1,0"], "'r: -C 1'"))
    assert load_dataset(path).label_names == ["p"]
    write("a.xml", xml("s", "q"))
    assert load_dataset(path).label_names == ["q", "s"]
    assert load_dataset(path, labels=["r"]).label_names == ["r"]
    assert load_dataset(path, labels=write("other.xml", xml("p", "r"))).label_names == ["p", "r"]


def test_nested_and_escaped_xml_names(write):
    path = write("a.arff", arff(["x real", r"'Jay\'s' {0,1}", "a&b {0,1}"], ["1,0,1"]))
    write("a.xml", '<labels><label name="a&amp;b"><label name="Jay&apos;s"/></label></labels>')
    assert load_dataset(path).label_names == ["Jay's", "a&b"]


@pytest.mark.parametrize(
    ("attribute", "row", "message"),
    [
        ("x real", "1e999,1", "line 5: attribute 'x' is '1e999', which is infinite"),
        ("x real", "1_0,1", "not a number"),
        ("x real", "-?,1", "not a number"),
        ("x real", "1,2", "attribute 'y' is '2', which is not among its declared values"),
        ("x {a,b}", "A,1", "not among its declared values"),
        ("x {2,4}", "{0 3}", "not among its declared values"),
        ("x real", "{2 1}", "index '2', out of the range 0 to 1"),
        ("x real", "{0 1,1}", "not a sparse row"),
        ("x string", "'open,1", "never closed"),
        ("x relational", "1,1", "is relational"),
        ("two words real", "1,1", "a name with spaces needs quotes"),
        ("x real", "% nothing", "no rows"),
    ],
)
def test_faults_are_named(load, attribute, row, message):
    with pytest.raises(DataError, match=message):
        load("a.arff", arff([attribute, "y {0,1}"], [row]), labels=-1)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (None, "does not say which attributes are labels"),
        (-4, "at least one label and one other column"),
        (0, "at least one label"),
        (",", "labels is ','"),
        (["wide"], "multi-target"),
        (["coded"], "nothing says which means"),
        (["size"], "line 7: label 'size' is 2.5"),
        (["sise"], "Did you mean 'size'"),
        ("absent.xml", "There is no file"),
    ],
)
def test_wrong_labels(load, labels, message):
    with pytest.raises(DataError, match=message):
        load("a.arff", arff(["size real", "wide {0,1,2}", "coded {1,2}", "y {0,1}"], ["2.5,0,1,1"]), labels=labels)


def test_a_late_fault_has_its_line(load):
    rows = ["0.123456789,1"] * 30_000 + ["0.5"]
    with pytest.raises(DataError, match="line 30005 has 1 value, 2 are declared"):
        load("a.arff", arff(["x real", "y {0,1}"], rows), labels=-1)


def test_train_and_test_headers_must_agree(write, assert_matrices):
    train = write("a-train.arff", arff(["x real", "y {0,1}"], ["1,1"]))
    data = load_dataset(train, -1, test=write("a-test.arff", arff(["x numeric", "y {0,1}"], ["2,0", "3,1"])))
    assert_matrices(data, [[1], [2], [3]], [[1], [0], [1]])
    assert (data.name, data.train_rows) == ("a", 1)
    with pytest.raises(DataError, match="must agree, but attribute 2"):
        load_dataset(train, -1, test=write("b.arff", arff(["x real", "y {1,0}"], ["2,0"])))


@pytest.mark.parametrize("kind", ["{-1.0,0.0,1.0}", "string", "real"])
def test_three_valued_labels_are_refused_however_spelled(load, kind):
    with pytest.raises(DataError, match="absent or unknown"):
        load("a.arff", arff(["x real", f"y {kind}"], ["1,-1.0", "2,0.0", "3,1.0"]), labels=-1)


@pytest.mark.parametrize("options", [{}, {"id": "id"}])
def test_identifiers_too_long_for_a_float_give_way_to_row_numbers(load, options):
    rows = [f"123456789012345678{row},{row},1" for row in range(4)]
    data = load("a.arff", arff(["id numeric", "x real", "y {0,1}"], rows), labels=-1, **options)
    assert (data.feature_names, data.id_column, data.row_ids) == (["x"], None, None)
    assert "too long to keep exactly" in " ".join(data.notices)


def test_id_names_one_column(load):
    with pytest.raises(DataError, match="`id` must name one column"):
        load("a.arff", arff(["k1 real", "k2 real", "x real", "y {0,1}"], ["1,2,3,1"]), labels=-1, id="k*")


@pytest.mark.parametrize("options", ["-c -1", "-split-number 2 -c -1", "-c 1 -C -1"])
def test_meka_takes_a_lower_case_c(load, options):
    text = f"@relation 'toy: {options}'\n@attribute u numeric\n@attribute a {{0,1}}\n@data\n1.5,1\n"
    assert load("a.arff", text).label_names == ["a"]


@pytest.mark.parametrize("space", ["\u00a0", "\u3000", "\u2003", "\x85", "\u2028"])
@pytest.mark.parametrize("rows", [["1,Le_Mans_", "0,Lyon"], ["{0 1,1 Le_Mans_}", "{}"]])
def test_only_ascii_white_space_separates(load, assert_matrices, space, rows):
    data = load("a.arff", arff(["a {0,1}", "my_town {Lyon,Le_Mans_}"], rows).replace("_", space), labels=1)
    assert_matrices(data, [[1], [0]], [[1], [0]])
    assert data.feature_names == ["my_town=Le_Mans_".replace("_", space)]


def test_clus_files_are_refused_by_name(load):
    with pytest.raises(DataError, match="Clus's format"):
        load("a.arff", arff(["a numeric", "class hierarchical 1,1/1,2"], ["0.25,1@2"]))


@pytest.mark.parametrize("stem", ["x-train-sparse", "x-sparse-train", "x_test_dense", "X-Train"])
def test_the_xml_of_a_part(load, write, stem):
    write("x.xml", '<labels><label name="a"/></labels>')
    assert load(f"{stem}.arff", arff(["u real", "a {0,1}"], ["{0 2}"])).label_names == ["a"]


@pytest.mark.parametrize("number", ["007", "9007199254740993", "9223372036854775808", "1" + "0" * 25])
def test_whole_numbers_of_any_size_are_read_as_their_nearest_float(load, number):
    data = load("a.arff", arff(["x numeric", "y {0,1}"], [f"{number},1", "12,0"]), labels=-1)
    assert data.X[:, 0].tolist() == [float(number), 12]
