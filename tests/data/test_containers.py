import bz2
import gzip
import io
import lzma
import zipfile

import pytest

from mlrun import DataError, load_dataset

ARFF = b"@relation r\n@attribute x real\n@attribute y {0,1}\n@data\n1,1\n"
XML = b'<labels><label name="y"/></labels>'


def zipped(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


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
        ("a.xlsx", zipped({"xl/workbook.xml": b""}), "Save its sheet as CSV"),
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
        (path, {"tags": "y"}, "`tags` does not apply to an ARFF file"),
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
