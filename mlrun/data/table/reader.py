"""Tables in any format as datasets: which columns are the labels, the text, the identifier and the features."""

import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, TypeAlias, get_args

from mlrun.data.cells import is_missing
from mlrun.data.dataset import Dataset
from mlrun.data.features import assemble, is_identifier, warn_of_leaks
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import (
    Target,
    choose_labels,
    find_columns,
    labels_from_xml,
    target_from_columns,
    xml_beside,
)
from mlrun.data.source import FORMAT_BY_SUFFIX, Options, Source, transcode
from mlrun.data.table.column_types import FeatureTyper, holds_text, type_label
from mlrun.data.table.layout import Grid, find_layout, join, read_delimited
from mlrun.data.table.tags import TAGS_NAMES, read_tags
from mlrun.data.table.values import read_vectors
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

Table: TypeAlias = "Source | DataFrame"
TableFormat = Literal["CSV", "Excel", "Parquet", "JSON"]
TABLE_FORMATS = get_args(TableFormat)

_ANY_TABLE = ("labels", "text", "tags", "id", "ignore", "folds", "tag_separator", "decimal")
_OPTIONS = {
    "CSV": (*_ANY_TABLE, "header", "encoding", "separator"),
    "Excel": (*_ANY_TABLE, "header", "sheet"),
    "JSON": (*_ANY_TABLE, "encoding"),
    "Parquet": _ANY_TABLE,
    "DataFrame": _ANY_TABLE,
}
_LABEL_NAME = re.compile(r"(label|tag|class)([-_ .:].+|[0-9]+)", re.IGNORECASE)


def is_data_frame(value: object) -> bool:
    """Asked without importing pandas, which is slow to import."""
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def table_format(source: Source) -> TableFormat:
    """By content where that is certain, then by suffix."""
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


def open_grid(table: Table, options: Options, notices: list[str], sole_column: str = "") -> Grid:
    """Options that the table's format has no use for are passed over."""
    kind = table_format(table) if isinstance(table, Source) else None
    if kind == "CSV":
        text = read_delimited(transcode(table, options.encoding), options.separator, notices, sole_column)
        return find_layout(table.name, text.records, options.header, text.separator, notices).grid

    from mlrun.data.table import stored, workbook  # they import pandas

    if kind == "Excel":
        return workbook.read_sheet(table, options, notices)[1].grid
    if kind == "JSON":
        return stored.read_json(transcode(table, options.encoding), stays_whole(options), notices)
    if kind == "Parquet":
        return stored.grid_of(table.name, stored.read_parquet(table), stays_whole(options))
    return stored.grid_of("the DataFrame", table, stays_whole(options))


def stays_whole(options: Options) -> Callable[[str], bool]:
    """Whether a column of objects or vectors has a role as it is, and so is not spread over columns of its own."""
    given = [options.labels, options.tags, options.text, options.ignore]
    names = [part for one in given for part in (one if isinstance(one, list | tuple) else str(one or "").split(","))]
    pattern = "|".join([*(re.escape(str(name).strip()) for name in names), *TAGS_NAMES])
    return lambda name: re.fullmatch(pattern, name, re.IGNORECASE) is not None


def read_table(parts: Sequence[Table], options: Options) -> Dataset:
    """One table, or a train and a test table."""
    check_options(parts, options)
    notices: list[str] = []
    grids = [open_grid(part, options, notices) for part in parts]
    grid = join(*grids) if len(grids) > 1 else grids[0]
    frame = grid.frame(notices)
    frame.train_rows = len(grids[0].places) if len(grids) > 1 else None
    if options.id == grid.index_name and options.id not in grid.columns:
        options = replace(options, id=None)

    target = find_target(frame, parts[0], options)
    rest = [i for i in _free_columns(frame, options) if i not in target.columns and not is_identifier(frame, i)]
    warn_of_leaks(frame, rest, target.Y)
    if options.text is None and (text := [index for index in rest if holds_text(frame, index)]):
        notices.append(f"Took {listing(frame.names_of(text))} as the text; the option `text` chooses otherwise.")
        options, rest = replace(options, text=frame.names_of(text)), [index for index in rest if index not in text]
    typer = FeatureTyper(frame, grid, rest, options.decimal)
    for index in rest:
        typer.type(index)
    return replace(assemble(frame, target, options), decimal_marks=typer.marks, blank_is_no=typer.blank_is_no)


def _free_columns(frame: Frame, options: Options) -> dict[int, str]:
    """The columns that no option gives a role, by position."""
    roles = ("ignore", "id", "text", "folds")
    taken = {index for role in roles for index in find_columns(frame.name, frame.names, getattr(options, role), role)}
    return {index: name for index, name in enumerate(frame.names) if index not in taken}


def find_target(frame: Frame, table: Table, options: Options) -> Target:
    """The labels that the options or a MULAN file name, else those that the names of the columns suggest."""
    free = _free_columns(frame, options)
    if options.labels is not None and options.tags is not None:
        raise DataError("Give `labels` for a column per label, or `tags` for one column of tags, not both.")
    if options.labels is not None:
        labels, origin = choose_labels(frame.name, frame.names, options.labels)
    elif options.tags is None and isinstance(table, Source) and (xml := xml_beside(table)):
        labels, origin = labels_from_xml(frame.name, frame.names, xml)
    elif (tags := _find_tags(frame, options.tags, free)) is not None:
        return read_tags(frame, tags, options.tag_separator)
    else:
        labels, origin = _guess_labels(frame, free), "the columns whose names start with label, tag or class"
    if options.tag_separator is not None:
        raise DataError(
            f"The option `tag_separator` does not apply to {frame.name}, whose labels are {origin}. "
            "Leave it out, or name a column of tags with `tags`."
        )
    if len(labels) == 1 and not _is_yes_no(frame, labels[0]) and (vectors := read_vectors(frame, labels[0])):
        return vectors
    for index in labels:
        type_label(frame, index)
    return target_from_columns(frame, labels, origin)


def _find_tags(frame: Frame, wanted: str | None, free: dict[int, str]) -> int | None:
    if wanted is not None:
        tags = find_columns(frame.name, frame.names, wanted, "tags")
        if len(tags) != 1:
            raise DataError(f"`tags` must name one column of {frame.name}. For a column per label, use `labels`.")
        return tags[0]
    for pattern in TAGS_NAMES:
        tags = [i for i, name in free.items() if re.fullmatch(pattern, name, re.I) and not _is_yes_no(frame, i)]
        if len(tags) > 1:
            raise DataError(f"{frame.name} could have its tags in {listing(frame.names_of(tags))}. Choose with `tags`.")
        if tags:
            frame.notices.append(f"Took {quoted(free[tags[0]])} as the tags; the option `tags` chooses otherwise.")
            return tags[0]
    return None


def _guess_labels(frame: Frame, free: dict[int, str]) -> list[int]:
    labels = [index for index, name in free.items() if _LABEL_NAME.fullmatch(name)]
    if len(labels) > 1:
        frame.notices.append(
            f"Took {listing(frame.names_of(labels), 3)} as the labels; the option `labels` chooses otherwise."
        )
        return labels
    last = next((count for count in range(len(frame.columns)) if not _is_yes_no(frame, -1 - count)), 0)
    hint = f" The last {last} hold only yes or no: if they are the labels, give `labels` as -{last}."
    raise DataError(
        f"{frame.name} does not say where its labels are. Give `labels` (a count, a pattern or names) for a "
        f"column per label, or `tags` for one column of tags. Its columns are {listing(frame.names, 12)}."
        + (hint if last > 1 else " If those are a row of data, set `header` to false.")
    )


def _is_yes_no(frame: Frame, index: int) -> bool:
    return all(is_missing(cell) or truth(cell) is not None for cell in frame.columns[index].levels)
