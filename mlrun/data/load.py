"""Load a Dataset from a catalogue name or a path, or new rows that are read like one."""

import os
import re
import sys
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy import sparse

from mlrun.arrays import Matrix, csr, dense
from mlrun.data.catalogue.entries import entries, find_entry
from mlrun.data.catalogue.fetch import load_benchmark
from mlrun.data.dataset import LABEL_DTYPE, Dataset, as_features
from mlrun.data.features import encode_features, feature_names, identify_rows, is_identifier, join_texts
from mlrun.data.folds import is_file_name, with_folds_file
from mlrun.data.formats.arff import read_arff_frame
from mlrun.data.formats.detect import detect_format, read_sources
from mlrun.data.formats.lines import read_part, read_text_frame
from mlrun.data.formats.matrices import read_features
from mlrun.data.frame import Frame
from mlrun.data.source import (
    FORMAT_BY_SUFFIX,
    ColumnNames,
    LabelColumns,
    Options,
    Source,
    family,
    open_sources,
    user_path,
)
from mlrun.data.table.column_types import type_features
from mlrun.data.table.layout import NO_SEPARATOR
from mlrun.data.table.reader import TABLE_FORMATS, Table, open_grid, read_table
from mlrun.data.text_options import Embed, StopWords, with_stop_words, with_vectors
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted, suggestion

if TYPE_CHECKING:
    from pandas import DataFrame

Data: TypeAlias = "str | os.PathLike[str] | DataFrame"
_ENOUGH_ROWS = 20  # in fewer, the weaker signs turn up by chance


def load_dataset(
    name_or_path: Data,
    labels: LabelColumns | None = None,
    *,
    test: "Data | None" = None,
    text: ColumnNames | None = None,
    tags: ColumnNames | None = None,
    features: ColumnNames | None = None,
    id: str | None = None,
    ignore: ColumnNames | None = None,
    separator: str | None = None,
    tag_separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    stop_words: StopWords | None = None,
    embed: Embed | None = None,
    variables: ColumnNames | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    skip_rows: int | None = None,
    folds: str | os.PathLike[str] | None = None,
) -> Dataset:
    """Load a catalogue dataset by name, a data file or a pandas DataFrame.

    Args:
        name_or_path: A catalogue name, a DataFrame, or a file, which may be compressed or zipped.
        labels: The label columns: a MULAN XML file, a signed count (2 is the first two, -2 the last two),
            names, or a pattern such as `tag_*`.
        test: A second file, whose rows follow the first's; `Dataset.train_rows` marks the border.
        text: The column or columns of free text; an empty list for none.
        tags: The columns of a table that name each row's labels: names, a pattern, or a dotted path into nested values.
        features: The columns of a table that are features; `*` for all. Beside a text there are none by default.
        id: The column that identifies rows. In a table, rows with the same identifier are one item.
        ignore: Columns to leave out, by name or pattern.
        separator: What separates a table's columns.
        tag_separator: What separates the tags in a cell.
        decimal: A table's decimal mark, "." or ",".
        encoding: The encoding of a text file that is not UTF-8, UTF-16 or Windows-1252.
        stop_words: The words of the text that are no features, as a list or a file. By default, its language's.
        embed: Adds a vector per row. True for the default embedding model, a model's name or folder, or a file.
        variables: The names of the features and the labels in a .mat or .npz file, then of any candidates.
        header: False if a table's first row is data; its columns are then column1, column2 and so on.
        sheet: The name of a workbook's sheet.
        skip_rows: How many rows to drop below a table's header.
        folds: Your own folds: a column, or a .csv, .tsv or .txt file with a line for each row.

    What is not given is worked out from the file, and `Dataset.notices` says what was assumed or dropped.

    Raises:
        DataError: The input is unreadable or ambiguous.
        UnavailableError: A catalogue file cannot be downloaded.
    """
    options = Options(
        labels, text, tags, id, ignore, separator, tag_separator, decimal, encoding, variables, header, sheet
    )
    column = None if folds is None or is_file_name(folds) else str(folds)
    options = replace(options, features=features, skip_rows=skip_rows, folds=column)
    data = with_vectors(with_stop_words(_read(name_or_path, test, options), stop_words), embed)
    return with_folds_file(data, folds) if folds is not None and column is None else data


def _is_data_frame(value: object) -> bool:
    """Recognise a DataFrame without importing pandas, which is slow to import."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def _read(data: Data, test: "Data | None", options: Options) -> Dataset:
    given = [data] if test is None else [data, test]
    if any(map(_is_data_frame, given)):
        if not all(map(_is_data_frame, given)):
            raise DataError("Give the data and `test` both as files, or both as DataFrames.")
        options.allow_only("a DataFrame", "Parquet")
        return _finish(read_table(given, options), "DataFrame")
    name, path = os.fspath(data), user_path(data)
    if (entry := find_entry(name)) and (isinstance(data, str) or not path.is_file()):
        options.allow_only(f"the catalogue dataset {entry.name}")
        if test is not None:
            raise DataError(f"The option `test` does not apply to the catalogue dataset {entry.name}.")
        return _finish(replace(load_benchmark(entry), scaling=entry.scaling), entry.name)
    if not path.suffix and path.name == name and not os.path.exists(path):
        hint = suggestion(name, entries()) or " `mlrun datasets list` shows the names."
        raise DataError(f"{quoted(name)} is neither a catalogue dataset nor a file.{hint}")
    parts = [part for file in given for part in open_sources(user_path(file), options.encoding)]
    if len(parts) > 2:
        raise DataError(f"{path.name} and its test file hold more than one train and one test part.")
    try:
        read = read_sources(parts, options)
    except MemoryError as error:
        raise DataError(f"There is not enough memory to read {path.name}.") from error
    read = replace(read, notices=(*parts[0].notices, *parts[-1].notices, *read.notices))
    return _finish(read, family(parts[0].stem) if len(parts) > 1 else parts[0].stem)


def _finish(data: Dataset, name: str) -> Dataset:
    """Name the dataset, and say what is missing from it whatever its format."""
    notices = list(data.notices)
    if missing := int(np.isnan(data.X.data if sparse.issparse(data.X) else data.X).sum()):
        notices.append(f"{plural(missing, 'missing feature value')} will be filled in from each training fold.")
    if data.known is not None:
        notices.append(f"{plural(int((~data.known).sum()), 'unknown label value')} will not be scored.")
    if empty := (data.texts or []).count(""):
        notices.append(f"The text is empty in {plural(empty, 'row')}. A row that continues an item needs its `id`.")
    if fault := _label_fault(data):
        notices.append(f"Warning: {fault}, so scores would mean little. Check the labels, from {data.label_origin}.")
    return replace(data, name=name, notices=tuple(dict.fromkeys(notices)))


def _label_fault(data: Dataset) -> str | None:
    """Look for labels that no real dataset would have: a last defence against a misread file."""
    Y = data.Y if data.known is None else data.Y[data.known.any(axis=1)]
    (rows, labels), uses, labelled = Y.shape, Y.sum(axis=0), Y.any(axis=1).sum()
    always = listing([data.label_names[label] for label in np.flatnonzero(uses == rows)])
    same = rows > 2 and np.isin(uses, (0, rows)).all()
    sure = {"no row has a label": not labelled, f"every row has the same labels ({always})": same}
    likely = {
        "every row that has labels has the same ones": labels > 1 and np.isin(uses, (0, labelled)).all(),
        f"every row has {always}": always,
        "nearly every row has the same labels": np.minimum(uses, rows - uses).sum() <= rows / 20 < uses.max() / 10,
        "nearly every label is on one row only": (uses == 1).sum() >= 0.9 * uses.sum(),
        "no row has more than one label": labels > 1 and uses.sum() == labelled,
    }
    signs = sure | likely if rows >= _ENOUGH_ROWS else sure
    return next(filter(signs.get, signs), None)


def load_rows(
    path: Data,
    like: Dataset,
    *,
    separator: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    vectors: str | os.PathLike[str] | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    skip_rows: int | None = None,
) -> Dataset:
    """Read new rows with the features and text columns of `like`, from anything that `load_dataset` reads.

    They are read as the rows of `like` were. Columns are matched by name, in any order, and others are left out.
    The result has the labels of `like`, all unknown. The keywords mean what they do for `load_dataset`, but a format
    that has no use for one passes over it. If `like` has vectors, its model embeds the new texts, or `vectors` names
    a file of them.
    """
    header = like.layout.get("header", True if like.layout else None) if header is None else header
    options = Options(
        separator=separator, decimal=decimal, encoding=encoding, header=header, sheet=sheet, skip_rows=skip_rows
    )
    rows = _read_rows(path, like, options)
    if like.vectors is not None and not (vectors or like.embedder):
        raise DataError(f"{like.name} has vectors of your own, so {rows.name} needs a file of vectors too.")
    return with_vectors(rows, vectors or like.embedder)


def _read_rows(path: Data, like: Dataset, options: Options) -> Dataset:
    tables: list[Any] = [path] if _is_data_frame(path) else open_sources(user_path(path), options.encoding)
    table, *parts = tables
    if parts:
        raise DataError(f"{path} holds a train and a test file. Name one, as in {path}/{parts[0].name}")
    name, kind, notices = "DataFrame", "Parquet", []
    if isinstance(table, Source):
        table = replace(table, legacy_encoding=(like.layout.get("encoding") or table.legacy_encoding).lower())
        name, kind, notices = table.stem, detect_format(table), list(table.notices)
    if like.layout.get("format") == "fastText" and kind in ("CSV", "LIBSVM") and not FORMAT_BY_SUFFIX.get(table.suffix):
        first = re.split(r"[,;|\t]", table.text([]).lstrip().partition("\n")[0].casefold())
        kind = kind if "text" in (cell.strip('" ') for cell in first) else "fastText"  # plain lines have no header
    texts = id_column = row_ids = None
    if kind in ("LIBSVM", "MATLAB", "NumPy"):
        if like.texts is not None:
            raise DataError(f"{table.name} is a {kind} file, which cannot hold the text that {like.name} has.")
        X = _libsvm_features(table, like, notices) if kind == "LIBSVM" else _matrix_features(table, like)
    else:
        frame = _table_frame(table, like, options) if kind in TABLE_FORMATS else _own_frame(table, kind)
        features, text = _match(frame, like)
        categories = {index: like.categories[column] for column, index in features.items() if column in like.categories}
        X, texts = encode_features(frame, list(features.values()), categories), join_texts(frame, text)
        others = sorted(set(range(len(frame.columns))) - {*features.values(), *text})
        same = [index for index in others if frame.columns[index].name.casefold() == (like.id_column or "").casefold()]
        id_column, row_ids = identify_rows(frame, same, [index for index in others if is_identifier(frame, index)])
        notices += frame.notices
    X = csr(as_features(X)) if sparse.issparse(like.X) else dense(as_features(X))
    Y = np.zeros((X.shape[0], len(like.label_names)), LABEL_DTYPE)
    rows = Dataset(name, X, Y, like.feature_names, like.label_names, known=Y > 0, notices=tuple(dict.fromkeys(notices)))
    return replace(rows, texts=texts, text_columns=like.text_columns, id_column=id_column, row_ids=row_ids)


def _own_frame(source: Source, kind: str) -> Frame:
    if kind != "R":
        return read_arff_frame([source])[0] if kind == "ARFF" else read_text_frame([source])[0]
    from mlrun.data.formats.mldr import read_r_frame  # rdata takes a second to import

    return read_r_frame(source)[0]


def _columns_of(like: Dataset) -> list[str]:
    """The text columns of a dataset, and then the columns that its features were made of."""
    made_of = {name: column for column, values in like.categories.items() for name in feature_names(column, values)}
    return [*like.text_columns, *dict.fromkeys(made_of.get(name, name) for name in like.feature_names)]


def _match(frame: Frame, like: Dataset) -> tuple[dict[str, int], list[int]]:
    """Find the feature columns and the text columns of `like` in a frame."""
    columns = _columns_of(like)
    position = {spell(name): index for spell in (str.casefold, str) for index, name in enumerate(frame.names)}
    found = {name: position.get(name, position.get(name.casefold(), -1)) for name in columns}
    if absent := [name for name, index in found.items() if index < 0]:
        lacking = f"{plural(len(absent), 'column')} of {like.name}: {listing(absent)}"
        hint = " If each line is one text, set `header` to false." if columns == [*like.text_columns[:1]] else ""
        raise DataError(f"{frame.name} lacks {lacking}. Its columns are {listing(frame.names)}.{hint}")
    text, features = columns[: len(like.text_columns)], columns[len(like.text_columns) :]
    return {name: found[name] for name in features}, [found[name] for name in text]


def _table_frame(table: Table, like: Dataset, options: Options) -> Frame:
    """Read a table of new rows. Type only the columns that `like` uses, and as it typed them."""
    needed = _columns_of(like)
    if options.header is False and options.separator is None and isinstance(table, Source):
        # No header can show that a guess is wrong. Only a suffix says that the separator is another.
        trained = like.layout.get("separator") or None
        by_suffix = {".tsv": "\t", ".csv": "," if trained == "\t" and b"\t" not in table.data else trained}
        plain_lines = len(needed) == 1 and not needed[0].startswith("column")
        options = replace(options, separator=NO_SEPARATOR if plain_lines else by_suffix.get(table.suffix, trained))
    grid = replace(open_grid(table, options, [], like), plain_rows=not like.layout)
    if options.header is False and len(grid.columns) == len(needed) == 1:
        grid = replace(grid, columns=dict(zip(needed, grid.columns.values(), strict=True)))
    if "header" not in grid.layout:  # a field of an object is empty where the object is null, or has only other fields
        objects = {name.partition(".")[0] for name, cells in grid.columns.items() if "." in name or not any(cells)}
        names = set(map(str.casefold, grid.columns))
        absent = [name for name in needed if name.casefold() not in names and name.partition(".")[0] in objects]
        grid.columns.update(dict.fromkeys(absent, ("",) * len(grid.places)))
    if not grid.plain_rows and like.id_column in grid.columns:
        items = grid.items(like.id_column, like.text_columns)
        differ = (grid.conflicts(items, name) for name in needed if name in grid.columns)
        if items.max() + 1 < len(items) and (like.layout.get("merged") or not any(differ)):
            grid = grid.merged(like.id_column, like.text_columns)
    frame = grid.frame()
    plain = [index for name, index in _match(frame, like)[0].items() if name not in like.categories]
    type_features(frame, grid, plain, options.decimal, like)
    return frame


def _matrix_features(source: Source, like: Dataset) -> Matrix:
    X, width = read_features(source), like.X.shape[1]
    if width not in X.shape:
        raise DataError(f"{source.name} has {plural(X.shape[1], 'feature')}, but {like.name} has {width:,}.")
    return X if X.shape[1] == width else X.T


def _libsvm_features(source: Source, like: Dataset, notices: list[str]) -> Matrix:
    """Read features whose indices start at the same number as those of `like`."""
    X, width = read_part(source, notices).X, like.X.shape[1]
    first = {"feature0": 0, "feature1": 1}.get(like.feature_names[0])
    if first is None:
        raise DataError(f"{source.name} numbers its features, but {like.name} names them. Use one format for both.")
    X.resize((X.shape[0], max(X.shape[1], first + width)))
    kept = X[:, first : first + width]
    if unseen := X.nnz - kept.nnz:
        notices.append(f"Ignored {plural(unseen, 'value')} of features that {like.name} does not have.")
    return kept
