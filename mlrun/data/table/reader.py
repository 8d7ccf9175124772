"""Tables in any format as datasets: which columns are the labels, the text, the identifier and the features."""

import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

import numpy as np

from mlrun.arrays import Array
from mlrun.data.cells import is_missing
from mlrun.data.dataset import Dataset
from mlrun.data.features import assemble, find_leaks, is_identifier, names_items
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import (
    Target,
    choose_labels,
    find_columns,
    heading,
    labels_from_xml,
    split_names,
    target_from_columns,
    xml_beside,
)
from mlrun.data.source import FORMAT_BY_SUFFIX, ColumnNames, Options, Source
from mlrun.data.table.column_types import FeatureTyper, holds_text, type_label
from mlrun.data.table.layout import Grid, find_grid, join, read_delimited
from mlrun.data.table.tags import TAGS_NAMES, Tags, read_tags, suggest_paths
from mlrun.data.table.values import TagCells, read_vectors
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

Table: TypeAlias = "Source | DataFrame"
TableFormat = Literal["CSV", "Excel", "Parquet", "JSON"]
TABLE_FORMATS = get_args(TableFormat)

_ANY_TABLE = ("labels", "text", "tags", "id", "ignore", "features", "folds", "tag_separator", "decimal")
_OPTIONS = {
    "CSV": (*_ANY_TABLE, "header", "skip_rows", "encoding", "separator"),
    "Excel": (*_ANY_TABLE, "header", "skip_rows", "sheet"),
    "JSON": (*_ANY_TABLE, "encoding"),
    "Parquet": _ANY_TABLE,
    "DataFrame": _ANY_TABLE,
}
_LABEL_NAME = re.compile(r"(label|tag|class)([-_ .:].+|[0-9]+)", re.IGNORECASE)


def is_data_frame(value: object) -> bool:
    """Recognise a DataFrame without importing pandas, which is slow to import."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def table_format(source: Source) -> TableFormat:
    """Tell the format by the content where that is certain, and else by the suffix."""
    if source.data.startswith(b"PAR1\x15"):
        return "Parquet"
    if source.data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return "Excel"
    named = FORMAT_BY_SUFFIX.get(source.suffix)
    if named == "Parquet":
        return "Parquet"
    starts_as_json = re.match(rb'\W*?\{\s*"[^"\n]*"\s*:', source.data[:1000].replace(b"\0", b""))
    return "JSON" if named == "JSON" or (starts_as_json and named != "CSV") else "CSV"


def check_options(tables: Sequence[Table], options: Options) -> None:
    """Refuse an option that none of the tables has a use for."""
    kinds = [table_format(table) if isinstance(table, Source) else "DataFrame" for table in tables]
    what = "a DataFrame" if kinds[0] == "DataFrame" else f"{tables[0].name}, which is {kinds[0]}"
    options.allow_only(what, *(option for kind in kinds for option in _OPTIONS[kind]))


def open_grid(table: Table, options: Options, notices: list[str], like: Dataset | None = None) -> Grid:
    """Parse a table, or new rows for `like`. Options that the format has no use for are passed over."""
    kind = table_format(table) if isinstance(table, Source) else None
    if kind == "CSV":
        text = read_delimited(table, options.separator, notices, like)
        return replace(find_grid(table.name, text.records, options, text.separator, notices, like), parsed=text)

    from mlrun.data.table import stored, workbook  # they import pandas

    if kind == "Excel":
        return workbook.read_sheet(table, options, notices, like)
    spreads = partial(_spreads, options, like)
    if kind == "JSON":
        return stored.read_json(table, spreads, notices)
    if kind == "Parquet":
        return stored.grid_of(table.name, stored.read_parquet(table), spreads)
    return stored.grid_of("the DataFrame", table, spreads)


def _spreads(options: Options, like: Dataset | None, name: str) -> bool | None:
    """A column of objects or vectors stays whole if it has a role as it is."""
    if like:
        used = [*like.text_columns, *like.feature_names, like.id_column or ""]
        return any(column.casefold().startswith(f"{name.casefold()}.") for column in used)
    given = (options.labels, options.tags, options.text, options.ignore)
    names = [part for one in given for part in (one if isinstance(one, list | tuple) else str(one or "").split(","))]
    pattern = "|".join([*(re.escape(str(part).strip()) for part in names), *TAGS_NAMES])
    return False if re.fullmatch(pattern, name, re.IGNORECASE) else None


@dataclass(frozen=True)
class Reading:
    """A table's dataset, with what it takes to find its labels in the table again."""

    data: Dataset
    target: Target
    """The labels of each row of the table."""
    items: Array
    """The row of the dataset that each row of the table belongs to."""


def read_table(parts: Sequence[Table], options: Options) -> Dataset:
    """Read one table, or a train and a test table."""
    check_options(parts, options)
    notices: list[str] = []
    grids = [open_grid(part, options, notices) for part in parts]
    if len(grids) == 1:
        return read_grid(grids[0], parts[0], options, notices).data
    return read_grid(join(*grids), parts[0], options, notices, len(grids[0].places)).data


def read_grid(grid: Grid, table: Table, options: Options, notices: list[str], train_rows: int | None = None) -> Reading:
    """Give each column its role, and make one item of the rows that share an identifier."""
    if options.id == grid.index_name and options.id not in grid.columns:
        options = replace(options, id=None)
    frame = grid.frame(notices, train_rows)
    with _hinting_at_second_header(grid):
        target = by_row = find_target(frame, table, options)
    _check_first_row(grid, target, options, notices)
    text, features = _choose_columns(frame, target, options)
    key, items = ("", np.arange(len(target.Y))) if grid.plain_rows else _find_items(frame, options, text, features)
    if items.max() + 1 < len(items):
        notices.append(f"Rows with the same {quoted(key)} are one item: {len(items):,} rows gave {items.max() + 1:,}.")
        filled = [any(cells) for cells in zip(*(grid.columns[n] for n in frame.names_of(target.columns)), strict=True)]
        target, options = target.united(items, np.array(filled)), replace(options, id=[key])
        features = [index for index in features if frame.columns[index].name != key]
        grid = replace(grid.merged(items, frame.names_of(text)), layout=grid.layout | {"merged": True})
        frame = grid.frame(notices, train_rows and int(items[train_rows]))
    typer = FeatureTyper(frame, grid, features, options.decimal)
    with _hinting_at_second_header(grid):
        for index in features:
            typer.type(index)
    data = assemble(frame, target, replace(options, text=frame.names_of(text)), features)
    kind = table_format(table) if isinstance(table, Source) else "DataFrame"
    layout = grid.layout | {"format": kind, "encoding": options.encoding or ""}
    data = replace(data, decimal_marks=typer.marks, blank_is_no=typer.blank_is_no, layout=layout)
    return Reading(data, by_row, items)


@contextmanager
def _hinting_at_second_header(grid: Grid) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        unlike = len(grid.places) > 5 and all(cells.count(cells[0]) == 1 for cells in grid.columns.values())
        if grid.headers and unlike and re.match(rf"({'|'.join(map(re.escape, grid.places[:2]))})\b", str(error)):
            raise DataError(f"{error} If that row belongs to the header, set `skip_rows`.") from error
        raise


def _check_first_row(grid: Grid, target: Target, options: Options, notices: list[str]) -> None:
    """Surveys put each question under its heading. Its words then look like tags that no other row has."""
    if grid.headers and isinstance(target, Tags) and options.skip_rows is None and len(target.Y) > 10:
        alone = target.Y[:, target.Y.sum(axis=0) == 1].sum(axis=1)
        cells = [list(grid.columns.values())[index] for index in target.columns]
        words = max((len(name.split()) for name in compress(target.names, target.Y[1:].sum(axis=0))), default=0)
        wordy = any(len(column[0].split()) > words + 1 or "?" in column[0] for column in cells)
        if 0 < alone[0] == target.Y[0].sum() and (alone[2:] > 0).mean() < 0.1:
            doubt = f"{grid.places[0]} has tags that no other row has. If it belongs to the header, set `skip_rows`"
            if wordy:
                raise DataError(f"{doubt} to 1, or else to 0.")
            notices.append(f"{doubt}.")


def _choose_columns(frame: Frame, target: Target, options: Options) -> tuple[list[int], list[int]]:
    """Choose the text and the features. Beside a text, only the columns that `features` names are features."""
    names = frame.names
    text, asked = (find_columns(frame.name, names, getattr(options, role), role) for role in ("text", "features"))
    named = {names.index(name) for name in split_names(options.features, names) if name in names}
    free = set(_free_columns(frame, options)) - set(target.columns)
    if taken := frame.names_of(named - free):
        raise DataError(f"{frame.name}: `features` names {listing(taken)}, which another option or the labels take.")
    rest = [index for index in sorted(free) if index in named or not is_identifier(frame, index)]
    leaks = find_leaks(frame, rest, target)
    if options.text is None:
        text = [index for index in rest if index not in named and holds_text(frame, index)]
        text = [index for index in text if index not in leaks or names[index].casefold() == "text"]
        if taken := frame.names_of(text):
            frame.notices.append(f"Took {listing(taken)} as the text; the option `text` chooses otherwise.")
    rest = [index for index in rest if index not in text]
    if options.features is not None:
        features = sorted(set(rest) & set(asked))
        if kept := frame.names_of(index for index in features if index in leaks):
            frame.notices.append(f"Warning: the labels can be read from {listing(kept)}, so scores will be too good.")
        return text, features
    if left_out := frame.names_of(rest if text else leaks):
        reason = "beside the text" if text else "as the labels can be read from there"
        frame.notices.append(f"Left out {listing(left_out)} {reason}; the option `features` names columns to use.")
    return text, [] if text else [index for index in rest if index not in leaks]


def _find_items(frame: Frame, options: Options, text: list[int], features: list[int]) -> tuple[str, Array]:
    """Find the identifier that rows share, and each row's item. A guessed one must go with equal content."""
    rows = frame.values.shape[0]
    if given := find_columns(frame.name, frame.names, options.id, "id"):
        key, items = frame.columns[given[0]].name, number_items(frame.strings(given[0]), frame.train_rows)
        repeats = items.max() + 1 < rows
        if repeats and (differing := [index for index in features if count_conflicts(items, frame.strings(index))]):
            raise DataError(
                f"{frame.name}: rows with the same {quoted(key)} are one item, but differ in "
                f"{listing(frame.names_of(differing))}. If they are separate items, give it as `ignore`, not `id`."
            )
        return key, items
    for index, name in _free_columns(frame, options).items():
        column, content = frame.columns[index], [other for other in text + features if other != index]
        likely = names_items(name) or (text and index not in text and 10 * len(column.levels) > rows)
        if not likely or not content or column.kind != "string" or len(column.levels) == rows:
            continue
        items = number_items(frame.strings(index), frame.train_rows)
        repeats = rows - items.max() - 1
        if not repeats or any(10 * count_conflicts(items, frame.strings(other)) > repeats for other in content):
            continue
        if 2 * len(np.unique(frame.values[:, content], axis=0)) <= rows - repeats:
            continue  # so few kinds of content may agree by chance
        if names_items(name) and not any(count_conflicts(items, frame.strings(i)) for i in {*features} - {index}):
            return name, items
        frame.notices.append(f"Rows with the same {quoted(name)} look like one item. If so, give it as `id` (--id).")
    return "", np.arange(rows)


def number_items(ids: Sequence[str], train_rows: int | None = None) -> Array:
    """Number the rows so that those of one part with the same identifier share a number."""
    numbers: dict[object, int] = {}
    keys = (row if is_missing(cell) else (row < (train_rows or 0), cell) for row, cell in enumerate(ids))
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def count_conflicts(items: Array, cells: Sequence[str]) -> int:
    """Count the values of a column that differ from the first one of their item."""
    pairs = {(item, cell) for item, cell in zip(items.tolist(), cells, strict=True) if not is_missing(cell)}
    return len(pairs) - len({item for item, _ in pairs})


def _free_columns(frame: Frame, options: Options) -> dict[int, str]:
    """The columns that no option gives a role, by position."""
    roles = ("ignore", "id", "text", "folds")
    taken = {index for role in roles for index in find_columns(frame.name, frame.names, getattr(options, role), role)}
    return {index: name for index, name in enumerate(frame.names) if index not in taken}


def find_target(frame: Frame, table: Table, options: Options) -> Target:
    """The labels that the options or a MULAN file name, else those that the names of the columns suggest."""
    if options.labels is not None and options.tags is not None:
        raise DataError("Give `labels` for a column per label, or `tags` for columns of tags, not both.")
    if options.tags is not None:
        columns, keys = _given_tags(frame, options.tags)
        return read_tags(TagCells(frame, columns), keys, options.tag_separator)
    if options.labels is not None:
        labels, origin = choose_labels(frame.name, frame.names, options.labels)
    elif isinstance(table, Source) and (xml := xml_beside(table)):
        labels, origin = labels_from_xml(frame.name, frame.names, xml)
    else:
        labels, role = _guess_labels(frame, _free_columns(frame, options))
        frame.notices.append(
            f"Took {listing(frame.names_of(labels), 3)} as the {role}; the option `{role}` chooses otherwise."
        )
        if role == "tags":
            return read_tags(TagCells(frame, labels), (), options.tag_separator)
        origin = "the columns whose names start with label, tag or class"
    if options.tag_separator is not None:
        raise DataError(
            f"The option `tag_separator` does not apply to {frame.name}, whose labels are {origin}. "
            "Leave it out, or name a column of tags with `tags`."
        )
    names = frame.names_of(labels)
    if all(_is_empty(frame, index) for index in labels):
        raise DataError(f"{frame.name} has no labels in {listing(names)}: those columns are empty.")
    if len(labels) == 1 and not _is_yes_no(frame, labels[0]) and (vectors := read_vectors(TagCells(frame, labels))):
        return vectors
    for index in labels:
        type_label(frame, index)
    if repeated := [heading(name) for name in names if heading(name) != name and heading(name) in names]:
        raise DataError(f"{frame.name} has two columns named {quoted(repeated[0])}. Rename one of these labels.")
    return target_from_columns(frame, labels, origin)


def _given_tags(frame: Frame, wanted: ColumnNames) -> tuple[list[int], tuple[str, ...]]:
    """The columns that `tags` names, and what is left of a dotted path inside their cells."""
    names, paths = [], set()
    known = {name.casefold() for name in frame.names}
    for name in split_names(wanted, frame.names):
        steps = name.strip().split(".")
        end = next((end for end in range(len(steps), 0, -1) if ".".join(steps[:end]).casefold() in known), len(steps))
        names.append(".".join(steps[:end]))
        paths.add(tuple(steps[end:]))
    columns = find_columns(frame.name, frame.names, names, "tags")
    if len(paths) != 1:
        raise DataError(f"`tags` must name columns of {frame.name} that hold their tags at the same path.")
    if len(columns) > 1 and all(_is_yes_no(frame, index) for index in columns):
        raise DataError(
            f"{frame.name}: {listing(frame.names_of(columns))} hold no names of tags. Give them as `labels`."
        )
    return columns, paths.pop()


def _guess_labels(frame: Frame, free: dict[int, str]) -> tuple[list[int], str]:
    """The columns whose names suggest labels, and the option that would name them."""
    for pattern in TAGS_NAMES:
        tags = [index for index, name in free.items() if re.fullmatch(pattern, heading(name), re.IGNORECASE)]
        tags = [index for index in tags if not _is_yes_no(frame, index)]
        headings = {heading(free[index]) for index in tags}
        if len(headings) > 1:
            raise DataError(f"{frame.name} could have its tags in {listing(frame.names_of(tags))}. Choose with `tags`.")
        if tags:
            return [index for index, name in free.items() if heading(name) in headings], "tags"
    if len(labels := [index for index, name in free.items() if _LABEL_NAME.fullmatch(name)]) > 1:
        return labels, "labels"
    last = next((count for count in range(len(frame.columns)) if not _is_yes_no(frame, -1 - count)), 0)
    if last and all(_is_empty(frame, -1 - count) for count in range(last)):
        hint = f" There are no labels in the last {plural(last, 'column')}, where every cell is empty."
    elif last > 1:
        hint = f" The last {last} hold only yes or no: if they are the labels, give `labels` as -{last}."
    else:
        hint = " If those are a row of data, set `header` to false."
    raise DataError(
        f"{frame.name} does not say where its labels are. Give `labels` (a count, a pattern or names) for a "
        f"column per label, or `tags` for columns that name tags. Its columns are {listing(frame.names, 12)}."
        + (suggest_paths(frame, free) or hint)
    )


def _is_yes_no(frame: Frame, index: int) -> bool:
    return all(is_missing(cell) or truth(cell) is not None for cell in frame.columns[index].levels)


def _is_empty(frame: Frame, index: int) -> bool:
    return not any(frame.columns[index].levels)
