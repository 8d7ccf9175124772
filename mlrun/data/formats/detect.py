"""Telling formats apart, and handing a file to its reader."""

import re
from functools import reduce

from mlrun.data.dataset import Dataset, pool
from mlrun.data.formats.arff import read_arff
from mlrun.data.formats.lines import read_fasttext, read_libsvm
from mlrun.data.formats.matrices import read_variables_file
from mlrun.data.source import FORMAT_BY_SUFFIX, FileFormat, Options, Source, is_r_binary
from mlrun.data.table.reader import TABLE_FORMATS, read_table, table_format
from mlrun.errors import DataError

_NOT_DATA = {
    rb"(?i)\s*(<!doctype html|<html)": "a web page. Download the raw file instead",
    rb"(?i)\s*(<\?xml|<labels)": "an XML file. Give the data file, and name a MULAN label file with `labels`",
    rb"version https://git-lfs": "a Git LFS pointer. Fetch the file itself with `git lfs pull`",
    rb"Rar!\x1a|7z\xbc\xaf|(?s:.{257})ustar *\0": "a RAR, 7z or tar archive. Unpack it first",
    rb"\d+ \d+\s+\d+:[\d.]+\s": "one half of a pair of matrices. Join labels and features, as in 2,5 1:0.5 7:1",
    rb"\x93NUMPY|\x80[\x02-\x05]": "one NumPy array or a pickle. Save X and Y together with numpy.savez",
}
_LIBSVM_ROW = re.compile(rb"^[^\s:]*+( *, *\d+)*+[ \t]++(qid:\d+ +)?\d+:[-+.\deE]+([ \t]+\d+:|[ \t]*(#.*)?$)", re.M)
# A label on the first line, or at the start of a later one if the first is not a table's header.
_FASTTEXT = re.compile(rb"\A\s*+(.*[ \t])?__label__|\A(?!\w+([,;|\t]\w+)+\n)(?s:.*)\n__label__")


def detect_format(source: Source) -> FileFormat:
    """Tell the format by the content where that is certain, and else by the suffix."""
    head = source.data[: 2**16]
    if head.startswith((b"MATLAB 5.0 MAT", b"MATLAB 7.3 MAT")):
        return "MATLAB"
    if re.match(rb"RD[AB][23]\r?\n", head) or is_r_binary(source.data):
        return "R"
    if re.match(rb"(?s)PK\x03\x04.{26}[^\0]{1,200}?\.npy", head):
        return "NumPy"
    if (table := table_format(source)) != "CSV" and not head.startswith(b"<"):
        return table
    for pattern, advice in _NOT_DATA.items():
        if re.match(pattern, head):
            raise DataError(f"{source.name} is {advice}.")
    if not source.data or source.data.isspace():
        raise DataError(f"{source.name} is empty.")
    text = head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe")  # enough to see through UTF-16
    text = text.replace(b"\r", b"\n")
    if re.match(rb"(\s++|%.*+)*+@(relation|attribute)\s", text, re.IGNORECASE):
        return "ARFF"
    if kind := FORMAT_BY_SUFFIX.get(source.suffix):
        return kind
    if _FASTTEXT.search(text):
        return "fastText"
    return "LIBSVM" if _LIBSVM_ROW.search(text) else "CSV"


def read_sources(parts: list[Source], options: Options) -> Dataset:
    """Read one file, or a train and a test file."""
    kind, *others = kinds = list(map(detect_format, parts))
    options.allow_only(f"the {kind} file {parts[0].name}", *kinds)
    if set(kinds) <= set(TABLE_FORMATS):
        return read_table(parts, options)
    if others and others != [kind]:
        raise DataError(f"{parts[0].name} is {kind} and {parts[1].name} is {others[0]}; use one format for both.")
    if kind == "ARFF":
        return read_arff(parts, options)
    if kind in ("LIBSVM", "fastText"):
        return read_libsvm(parts) if kind == "LIBSVM" else read_fasttext(parts)
    if kind in ("MATLAB", "NumPy"):
        return reduce(pool, (read_variables_file(source, options, kind) for source in parts))
    from mlrun.data.formats.mldr import read_mldr  # rdata takes a second to import

    return reduce(pool, (read_mldr(source, options) for source in parts))
