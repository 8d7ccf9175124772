"""The `.rda` and `.rds` files of the R package mldr."""

import re

import numpy as np
from rdata.parser import RObject, RObjectType
from scipy import sparse

from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.cells import STRING, parse_number
from mlrun.data.dataset import Dataset, as_features
from mlrun.data.features import assemble, claim_roles
from mlrun.data.formats import rfile
from mlrun.data.formats.arff import unquote
from mlrun.data.frame import Column, Frame
from mlrun.data.labels import named_labels, target_from_columns
from mlrun.data.source import Options, Source, reading
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

# mldr appends these measures of each row's labels. As features they would give the labels away.
_DERIVED = (".labelcount", ".SCUMBLE")
_LEVEL = re.compile(rf"\s*(?:{STRING})\s*(?=,|$)|[^,]+")


def read_mldr(source: Source, options: Options) -> Dataset:
    frame, columns = read_r_frame(source)
    own = columns, "the columns in mldr's labels$index (its .labelcount and .SCUMBLE are left out)"
    columns, origin = named_labels(frame, options.labels, None) or own
    if not columns:
        raise DataError(f"{source.name} holds a plain data frame. Say which columns are labels with `labels`.")
    return assemble(frame, target_from_columns(frame, columns, origin), claim_roles(frame, options, columns))


def read_r_frame(source: Source) -> tuple[Frame, list[int]]:
    """Read the data frame, and its label columns if it belongs to an mldr object."""
    with reading(source.name, "R data"):
        return _read(source)


def _read(source: Source) -> tuple[Frame, list[int]]:
    objects = rfile.parse_objects(source)
    found = [name for name, node in objects.items() if {"dataset", "labels"} <= rfile.members(node).keys()]
    found = found or [name for name, node in objects.items() if "row.names" in rfile.attributes(node)]
    if len(found) != 1:
        raise DataError(f"{source.name} must hold one mldr object or data frame; it has {listing(list(objects))}.")
    node = objects[found[0]]
    mldr = {} if "row.names" in rfile.attributes(node) else rfile.members(node)
    table = mldr.get("dataset", node)
    names = rfile.strings(rfile.attributes(table)["names"])
    types: list[str] = []
    if declared := mldr.get("attributes"):  # they are a list if a column has several classes, as ordered factors do
        listed = declared.info.type == RObjectType.VEC
        types = [rfile.strings(item)[0] for item in declared.value] if listed else rfile.strings(declared)
    kept = [index for index, name in enumerate(names) if name not in _DERIVED]

    columns, places, values = [], [], []
    heights, filled = set(), 0
    for index in kept:
        column, cells = _read_column(source.name, names[index], table.value[index], "".join(types[index : index + 1]))
        if np.isinf(cells).any():
            row = np.isinf(cells).argmax() + 1
            raise DataError(f"{source.name}: column {quoted(column.name)} is infinite in row {row}. Write NA instead.")
        columns.append(column)
        heights.add(len(cells))
        places.append(np.flatnonzero(cells != 0).astype(np.int32))
        values.append(cells[places[-1]])
        limits.BYTES.check(8 * (filled := filled + len(values[-1])), f"The memory that {source.name} needs")
    if len(heights) != 1 or 0 in heights:
        raise DataError(f"{source.name} has no rows, or columns of different lengths, such as a matrix among vectors.")
    starts = np.cumsum([0, *map(len, places)], dtype=np.int32)
    shape = (heights.pop(), len(columns))
    matrix = as_features(sparse.csc_array((np.concatenate(values), np.concatenate(places), starts), shape).tocsr())
    frame = Frame(source.name, columns, matrix, lambda row: f"{source.name} row {row + 1}")
    if not mldr:
        return frame, []
    position = {index + 1: place for place, index in enumerate(kept)}
    indices = rfile.numbers(rfile.members(mldr["labels"])["index"]).tolist()
    if not set(indices) <= position.keys():
        raise DataError(f"{source.name}: labels$index names columns that the data frame does not have.")
    return frame, sorted({position[index] for index in indices})


def _read_column(file: str, name: str, node: RObject, declared: str) -> tuple[Column, Array]:
    attributes = rfile.attributes(node)
    classes = set(rfile.strings(attributes["class"]) if "class" in attributes else ())
    if node.info.type == RObjectType.STR:
        return _read_words(name, *rfile.coded_strings(node), declared, factor=False)
    if node.info.type not in (RObjectType.REAL, RObjectType.INT, RObjectType.LGL):
        raise DataError(f"The column {quoted(name)} of {file} holds neither numbers nor text.")
    values = rfile.numbers(node)
    if "levels" in attributes:
        levels = rfile.strings(attributes["levels"])
        if ((values < 1) | (values > len(levels))).any():
            raise ValueError(f"column {quoted(name)} is a factor with a value outside its levels")
        return _read_words(name, np.nan_to_num(values).astype(np.intp), [None, *levels], declared, factor=True)
    if classes & {"Date", "POSIXct"}:
        return Column(name, "date", [""]), np.zeros(len(values))
    if "integer64" in classes:  # whole numbers in the bits of floats, with the lowest for NA
        whole = values.view(np.int64)
        values = np.where(whole == np.iinfo(np.int64).min, np.nan, whole)
    return Column(name, "numeric"), values


def _read_words(name: str, codes: Array, words: list[str | None], declared: str, factor: bool) -> tuple[Column, Array]:
    """mldr keeps the types of the ARFF file that it read, and they give the same matrices as that file."""

    def coded(levels: list[str], spelled: list[str | None]) -> Array:
        code_of: dict[str | None, int] = {level: code for code, level in enumerate(levels)}
        return np.array([code_of.get(word) for word in spelled], dtype=float)[codes]

    values = [word and _as_written(word) for word in words]
    present = {value for value in values if value not in (None, "?")}
    nominal = declared.startswith("{")
    levels = list(dict.fromkeys(map(_as_written, _LEVEL.findall(declared.strip()[1:-1])))) if nominal else []
    if nominal and present <= set(levels):
        return Column(name, "nominal", tuple(levels)), coded(levels, values)
    numbers = [np.nan if value is None or value == "?" else parse_number(value) for value in values]
    if None not in numbers and (not factor or declared.lower() in ("numeric", "real", "integer")):
        return Column(name, "numeric"), np.array(numbers, dtype=float)[codes]
    levels = [word for word in dict.fromkeys(words) if word is not None]
    if nominal and not factor:  # a level holds a comma, so the declaration cannot be split
        levels.sort()
    return Column(name, "nominal" if (factor or nominal) and levels else "string", tuple(levels)), coded(levels, words)


def _as_written(word: str) -> str:
    """mldr cuts an ARFF line at its commas, and leaves the spaces and quotes around each value."""
    word = word.strip(" \t")
    return unquote(word) if word.startswith(("'", '"')) and re.fullmatch(STRING, word) else word
