import bz2
import gzip
import lzma

import pytest

from mlrun import DataError, load_dataset
from mlrun.data import load_rows
from mlrun.data.catalogue.entries import entries
from mlrun.data.catalogue.fetch import data_folder, mirror_place
from tests.data.archives import zipped

ARFF = b"@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n1,1\n"
XML = b'<labels><label name="y"/></labels>'


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compression(write, load, suffix, module):
    write("a.xml", XML)
    data = load(f"a.arff.{suffix}", module.compress(ARFF))
    assert (data.name, data.label_names) == ("a", ["y"])
    with pytest.raises(DataError, match="damaged or cut short"):
        load(f"a.arff.{suffix}", module.compress(ARFF)[:-9])


def test_zip_with_a_pair(load):
    members = {"d/a-test.arff": ARFF + b"2,0\n", "d/a-train.arff": ARFF, "d/names.xml": XML, "d/notes.txt": b"hi"}
    data = load("a.zip", zipped(members | {"__MACOSX/d/._a-test.arff": b"\0"}))
    assert (data.X.tolist(), data.train_rows) == ([[1], [1], [2]], 1)
    assert len(load("a.zip", zipped(members | {"d/a.arff": ARFF})).Y) == 1


def test_zip_with_several_datasets_asks_which(write):
    path = write("all.zip", zipped({"a.arff": ARFF, "b.arff": ARFF + b"2,0\n"}))
    with pytest.raises(DataError, match=r"Name one, as in all\.zip/a\.arff"):
        load_dataset(path, -1)
    assert len(load_dataset(path / "b.arff", -1).Y) == 2


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xlsx", zipped({"xl/workbook.xml": b""}), "as an Excel workbook"),
        ("a.zip", zipped({"a.arff": ARFF})[:-30], "damaged"),
        ("a.arff", b"<!DOCTYPE html><html>", "web page"),
        ("a.xml", XML, "Give the data file"),
        ("a.csv", b"", "is empty"),
        ("a.bin", bytes(range(256)), "NUL byte"),
    ],
    ids=range(6),
)
def test_files_that_are_not_data(load, name, content, message):
    with pytest.raises(DataError, match=message):
        load(name, content)


def test_wrong_names_and_options(write, tmp_path):
    path = write("mine.arff", ARFF)
    for target, options, message in [
        ("stackex-chees", {}, "Did you mean 'stackex-chess'"),
        (tmp_path / "mien.arff", {}, "Did you mean 'mine.arff'"),
        (tmp_path, {}, "is a folder"),
        (tmp_path / ("n" * 300 + ".csv"), {}, "Cannot read"),
        (path, {"tags": "y"}, "`tags` does not apply to the ARFF file"),
        ("synthetic", {"labels": -1}, "does not apply to the catalogue dataset"),
    ]:
        with pytest.raises(DataError, match=message):
            load_dataset(target, **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.arff.gz", gzip.compress(b" " * 200_000)),
        ("a.zip", zipped({"a.arff": b" " * 200_000})),
        ("a.arff", b"@relation r\n" + b"@attribute x real\n" * 600),
        ("a.arff", ARFF + b"{}\n" * 3000),
        ("a.csv", b"x," * 600),
        ("a.svm", b"1 600:1\n"),
        ("a.svm", b"1 5 600\n1 1:1\n"),
        ("a.csv", b"x,tags\n" + b"".join(b"1,t%d\n" % row for row in range(200))),
    ],
    ids=range(8),
)
def test_limits(load, monkeypatch, name, content):
    monkeypatch.setenv("MLRUN_LIMIT_FACTOR", "1e-4")
    with pytest.raises(DataError, match="past the limit"):
        load(name, content)


def test_xml_entities_are_refused(write, load):
    write("a.xml", '<!DOCTYPE labels [<!ENTITY y "y">]><labels><label name="&y;"/></labels>')
    with pytest.raises(DataError, match="declares XML entities"):
        load("a.arff", ARFF)


def test_a_zip_member_takes_its_own_xml(write):
    both, other = ARFF.replace(b"x real", b"x {0,1}"), XML.replace(b'"y"', b'"x"')
    members = {"v1/a.arff": both, "v1/a.xml": XML, "v2/a.arff": both, "v2/a.xml": other, "v3/a.arff": both}
    path = write("all.zip", zipped(members))
    assert [load_dataset(path / version / "a.arff").label_names for version in ("v1", "v2")] == [["y"], ["x"]]
    with pytest.raises(DataError, match="does not say which attributes"):
        load_dataset(path / "v3/a.arff")
    assert load_dataset(write("b.zip", zipped({"data/a.arff": ARFF, "labels/a.xml": XML}))).label_names == ["y"]


def test_an_unrelated_xml_in_a_zip_is_not_a_label_file(load):
    members = {"a.arff": ARFF.replace(b" r\n", b" 'r: -C -1'\n"), "metadata.xml": b"<about><label>A</label></about>"}
    assert load("a.zip", zipped(members)).label_names == ["y"]


@pytest.mark.parametrize(
    "names", ["train.txt test.txt stats.csv", "cats-train.arff dogs-test.arff", "cats/train.arff dogs/test.arff"]
)
def test_unrelated_zip_members_are_not_chosen_or_pooled(load, names):
    with pytest.raises(DataError, match="several data files"):
        load("a.zip", zipped(dict.fromkeys(names.split(), ARFF)), labels=-1)


@pytest.mark.parametrize("names", ["train.txt test.txt notes.txt", "train/a-train.arff test/A_test.arff"])
def test_zip_pairs(load, names):
    assert load("a.zip", zipped(dict.fromkeys(names.split(), ARFF)), labels=-1).train_rows == 1


def test_zip_members_left_out_are_named(write):
    path = write("a.zip", zipped({"a.arff": ARFF, "a-test.arff": ARFF, "more.txt": ARFF, "README.txt": b"hi"}))
    data = load_dataset(path, -1)
    assert data.notices == ("Read 'a.arff' from a.zip and left out 'a-test.arff', 'more.txt'.",)
    assert load_rows(path, data).notices == data.notices
    assert load_dataset(path / "a.arff", -1).notices == ()


@pytest.mark.parametrize("header", ["par1,par2", "PAR1,PAR2", "x" * 255 + ",mustard"], ids=range(3))
def test_words_are_not_magic_bytes(load, header):
    assert load("a.csv", f"{header}\n2,1\n", labels=-1).X.tolist() == [[2]]


@pytest.mark.parametrize(
    "head", [b"PAR1\x15\x04", bytes(257) + b"ustar\x0000", bytes(257) + b"ustar  \0"], ids=range(3)
)
def test_magic_bytes(load, head):
    with pytest.raises(DataError, match=r"Parquet|tar archive"):
        load("a.csv", head)


def test_a_tilde_is_the_home_folder_or_part_of_a_name(write, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    write("~$a.arff", ARFF)
    write("x.xml", XML)
    data = load_dataset("~$a.arff", "~/x.xml", test="~$a.arff")
    assert len(load_rows("~$a.arff", data).Y) == 1
    with pytest.raises(DataError, match="There is no file"):
        load_dataset("~no-such-user/a.csv")
    for variable in ("MLRUN_DATA", "MLRUN_MIRROR"):
        monkeypatch.setenv(variable, "~$folder")
    assert mirror_place(entries()["medical"].files[0]).parent == data_folder()


def test_the_limit_on_implied_values_is_the_one_stated(load, monkeypatch):
    monkeypatch.setenv("MLRUN_LIMIT_FACTOR", "1e-4")
    with pytest.raises(DataError, match="past the limit of 2,500 values"):
        load("a.arff", ARFF.replace(b"real", b"{1,2,3}") + b"?,1\n" * 900, labels=-1)
