"""`load_dataset`: from a catalogue name or a path to a Dataset."""

import os
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from mlrun.data.catalogue.entries import entries, find_entry
from mlrun.data.catalogue.loading import load_benchmark
from mlrun.data.columns.folds import is_file_name, with_folds_file
from mlrun.data.dataset import Dataset
from mlrun.data.degenerate import label_warning
from mlrun.data.formats.detect import read_sources
from mlrun.data.formats.table.opening import is_data_frame
from mlrun.data.formats.table.reader import read_table
from mlrun.data.options import ColumnNames, LabelColumns, Options
from mlrun.data.raw.source import family, open_sources, user_path
from mlrun.data.text_options import Embed, StopWords, with_stop_words, with_vectors
from mlrun.errors import DataError
from mlrun.wording import plural, quoted, suggestion

if TYPE_CHECKING:
    from pandas import DataFrame


def load_dataset(
    name_or_path: "str | os.PathLike[str] | DataFrame",
    labels: LabelColumns | None = None,
    *,
    test: "str | os.PathLike[str] | DataFrame | None" = None,
    text: ColumnNames | None = None,
    tags: str | None = None,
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
    folds: str | os.PathLike[str] | None = None,
) -> Dataset:
    """Load a catalogue dataset by name, a data file or a pandas DataFrame.

    Args:
        name_or_path: A catalogue name, a DataFrame, or a file, which may be compressed or zipped.
        labels: The label columns: a MULAN XML file, a signed count (2 is the first two, -2 the last two),
            names, or a pattern such as `tag_*`.
        test: A second file, whose rows follow the first's; `Dataset.train_rows` marks the border.
        text: The column or columns of free text; an empty list for none.
        tags: The one column of a table that lists each row's labels.
        id: The column that identifies rows.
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
        folds: Your own folds: a column, or a .csv, .tsv or .txt file with a line for each row.

    What is not given is worked out from the file, and `Dataset.notices` says what was assumed or dropped.

    Raises:
        DataError: The input is unreadable or ambiguous.
        UnavailableError: A catalogue file cannot be downloaded.
    """
    options = Options(
        labels, text, tags, id, ignore, separator, tag_separator, decimal, encoding, variables, header, sheet
    )
    if folds is not None and not is_file_name(folds):
        options = replace(options, folds=str(folds))
    data = with_vectors(with_stop_words(_read(name_or_path, test, options), stop_words), embed)
    return with_folds_file(data, folds) if folds is not None and is_file_name(folds) else data


def _read(
    name_or_path: "str | os.PathLike[str] | DataFrame",
    test: "str | os.PathLike[str] | DataFrame | None",
    options: Options,
) -> Dataset:
    if is_data_frame(name_or_path) or is_data_frame(test):
        if test is not None and is_data_frame(name_or_path) != is_data_frame(test):
            raise DataError("Give the data and `test` both as files, or both as DataFrames.")
        frames: list[DataFrame] = [name_or_path] if test is None else [name_or_path, test]
        return _finish(read_table(frames, options), "DataFrame")
    name, path = os.fspath(name_or_path), user_path(name_or_path)
    entry = find_entry(name)
    if entry and (isinstance(name_or_path, str) or not path.is_file()):
        options.allow_only(f"the catalogue dataset {entry.name}")
        if test is not None:
            raise DataError(f"The option `test` does not apply to the catalogue dataset {entry.name}.")
        return _finish(load_benchmark(entry), entry.name)
    if not path.suffix and path.name == name and not os.path.exists(path):
        hint = suggestion(name, entries()) or " `mlrun datasets list` shows the names."
        raise DataError(f"{quoted(name)} is neither a catalogue dataset nor a file.{hint}")
    parts = open_sources(path)
    if test is not None:
        parts += open_sources(user_path(test))
    if len(parts) > 2:
        raise DataError(f"{path.name} and its test file hold more than one train and one test part.")
    try:
        data = read_sources(parts, options)
    except MemoryError as error:
        raise DataError(f"There is not enough memory to read {path.name}.") from error
    data = replace(data, notices=(*parts[0].notices, *parts[-1].notices, *data.notices))
    return _finish(data, family(parts[0].stem) if len(parts) > 1 else parts[0].stem)


def _finish(data: Dataset, name: str) -> Dataset:
    """Name the dataset, and say what is missing from it whatever its format."""
    notices = list(data.notices)
    if missing := int(np.isnan(data.X.data if sparse.issparse(data.X) else data.X).sum()):
        notices.append(f"{plural(missing, 'missing feature value')} will be filled in from each training fold.")
    if data.known is not None:
        unknown = plural(int((~data.known).sum()), "unknown label value")
        notices.append(f"{unknown} will count as absent in training and will not be scored.")
    if warning := label_warning(data):
        notices.append(warning)
    return replace(data, name=name, notices=tuple(dict.fromkeys(notices)))
