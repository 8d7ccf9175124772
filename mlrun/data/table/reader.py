"""Tables in any format as datasets: which columns are the labels, the text, the identifier and the features."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from itertools import compress
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.data.cells import is_missing
from mlrun.data.dataset import Dataset
from mlrun.data.features import assemble, claim_roles, find_leaks, is_identifier, names_items, with_role
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import Target, find_columns, heading, named_labels, split_names
from mlrun.data.source import FORMAT_BY_SUFFIX, ColumnNames, FileFormat, Options, Source
from mlrun.data.table.column_types import holds_text, read_label_columns, type_features
from mlrun.data.table.layout import Grid, find_grid, join, read_delimited
from mlrun.data.table.tags import TAGS_NAMES, Tags, read_tags
from mlrun.data.table.values import TagCells, read_vectors, suggest_paths
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

if TYPE_CHECKING:
    from pandas import DataFrame

Table: TypeAlias = "Source | DataFrame"
TABLE_FORMATS = ("CSV", "Excel", "Parquet", "JSON")

_LABEL_NAME = re.compile(r"(label|tag|class)([-_ .:].+|[0-9]+)", re.IGNORECASE)


def table_format(source: Source) -> FileFormat:
    """Tell the format by the content where that is certain, and else by the suffix."""
    if source.data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        return "Excel"
    named = FORMAT_BY_SUFFIX.get(source.suffix)
    if named == "Parquet" or source.data.startswith(b"PAR1\x15"):
        return "Parquet"
    starts_as_json = re.match(rb'\W*?\{\s*"[^"\n]*"\s*:', source.data[:1000].replace(b"\0", b""))
    return "JSON" if named == "JSON" or (starts_as_json and named != "CSV") else "CSV"


def open_grid(table: Table, options: Options, notices: list[str], like: Dataset | None = None) -> Grid:
    """Parse a table, or new rows for `like`. Options that the format has no use for are passed over."""
    kind = table_format(table) if isinstance(table, Source) else None
    if kind == "CSV":
        text = read_delimited(table, options.separator, notices, like)
        return replace(find_grid(table.name, text.records, options, text.separator, notices, like), parsed=text)

    from mlrun.data.table import stored  # it imports pandas

    if kind == "Excel":
        return stored.read_sheet(table, options, notices, like)
    spreads = partial(_spreads, options, like)
    if kind == "JSON":
        return stored.read_json(table, spreads, notices)
    if kind == "Parquet":
        return stored.grid_of(table.name, stored.read_parquet(table), spreads, notices)
    return stored.grid_of("the DataFrame", table, spreads, notices)


def _spreads(options: Options, like: Dataset | None, name: str) -> bool | None:
    """A column of objects or vectors stays whole if it has a role as it is."""
    if like:
        used = [*like.text_columns, *like.feature_names, like.id_column or ""]
        return any(column.casefold().startswith(f"{name.casefold()}.") for column in used)
    given = (options.labels, options.tags, options.text, options.ignore)
    names = [part for one in given for part in (one if isinstance(one, list | tuple) else str(one or "").split(","))]
    if f"{name}.".casefold() in str(options.labels).casefold():  # its fields are the labels
        return True
    pattern = "|".join([*(re.escape(str(part).strip()) for part in names), *TAGS_NAMES])
    return False if re.fullmatch(pattern, name, re.IGNORECASE) else None


class Reading(NamedTuple):
    data: Dataset
    target: Target
    """The labels of each row of the table."""
    items: Array
    """The row of the dataset that each row of the table belongs to."""


def read_table(parts: Sequence[Table], options: Options) -> Dataset:
    """Read one table, or a train and a test table."""
    notices: list[str] = []
    grid = reduce(join, (open_grid(part, options, notices) for part in parts))
    try:
        return read_grid(grid, parts[0], options).data
    except DataError as error:
        unlike = len(grid.places) > 5 and all(cells.count(cells[0]) == 1 for cells in grid.columns.values())
        at_top = str(error).replace(":", " ").startswith(tuple(f"{place} " for place in grid.places[:2]))
        if grid.headers and unlike and at_top and "skip_rows" not in str(error):
            raise DataError(f"{error} If that row belongs to the header, set `skip_rows`.") from error
        raise


def read_grid(grid: Grid, table: Table, options: Options) -> Reading:
    """Give each column its role, and make one item of the rows that share an identifier."""
    if options.id == grid.index_name and options.id not in grid.columns:
        options = replace(options, id=None)
    frame = grid.frame()
    target = by_row = find_target(frame, table, options)
    if isinstance(target, Tags) and grid.headers and options.skip_rows is None:
        _check_first_row(grid, target)
    roles = claim_roles(frame, options, target.columns)
    features = _choose_columns(frame, target, options, roles)
    text = frame.names_of(with_role(roles, "text"))
    key = None if grid.plain_rows else _shared_identifier(grid, frame, roles, features)
    items = np.arange(len(frame)) if key is None else grid.items(frame.columns[key].name, text)
    if key is not None:
        roles[key], features = "id", [index for index in features if index != key]
        cells = [grid.columns[name] for name in frame.names_of(target.columns)]
        filled = np.array(list(map(any, zip(*cells, strict=True))))
        target, grid = target.united(items, filled), grid.merged(frame.columns[key].name, text)
        frame = grid.frame()
    marks, blanks = type_features(frame, grid, features, options.decimal)
    data = assemble(frame, target, roles, features, split_names(options.features, frame.names))
    layout = grid.layout | {"encoding": options.encoding or ""}
    return Reading(replace(data, decimal_marks=marks, blank_is_no=blanks, layout=layout), by_row, items)


def _check_first_row(grid: Grid, target: Tags) -> None:
    """Surveys put each question under its heading. Its words then look like tags that no other row has."""
    alone = target.Y[:, target.Y.sum(axis=0) == 1].sum(axis=1)
    if len(alone) > 10 and 0 < alone[0] == target.Y[0].sum() and (alone[2:] > 0).mean() < 0.1:
        doubt = f"{grid.places[0]} has tags that no other row has. If it belongs to the header, set `skip_rows`"
        words = max((len(name.split()) for name in compress(target.names, target.Y[1:].sum(axis=0))), default=0)
        first_row = target.cells.cells[:: len(alone)]  # the cells come column by column
        if any(len(cell.split()) > words + 1 or "?" in cell for cell in first_row):
            raise DataError(f"{doubt} to 1, or else to 0.")
        grid.notices.append(f"{doubt}.")


def _choose_columns(frame: Frame, target: Target, options: Options, roles: dict[int, str]) -> list[int]:
    """Add the text to `roles`, and choose the features. Beside a text, they are only what `features` names."""
    names, asked = frame.names, find_columns(frame, options.features, "features")
    named = {names.index(name) for name in split_names(options.features, names) if name in names}
    if taken := frame.names_of(named & set(roles)):
        raise DataError(f"{frame.name}: `features` names {listing(taken)}, which another option or the labels take.")
    rest = [i for i in range(len(names)) if i not in roles and (i in named or not is_identifier(frame, i))]
    leaks = find_leaks(frame, rest, target)
    if options.text is None:
        text = [index for index in rest if index not in named and holds_text(frame, index)]
        roles |= {index: "text" for index in text if index not in leaks or names[index].casefold() == "text"}
        if taken := frame.names_of(with_role(roles, "text")):
            frame.notices.append(f"Took {listing(taken)} as the text. To change that, set `text`.")
    rest, has_text = [index for index in rest if index not in roles], "text" in roles.values()
    if options.features is not None:
        if kept := frame.names_of(sorted({*rest} & {*asked} & {*leaks})):
            frame.notices.append(f"Warning: the labels can be read from {listing(kept)}, so scores will be too good.")
        return sorted({*rest} & {*asked})
    if left_out := frame.names_of(rest if has_text else leaks):
        reason = "beside the text" if has_text else "as the labels can be read from there"
        frame.notices.append(f"Left out {listing(left_out)} {reason}; the option `features` names columns to use.")
    return [] if has_text else [index for index in rest if index not in leaks]


def _shared_identifier(grid: Grid, frame: Frame, roles: dict[int, str], features: list[int]) -> int | None:
    """Find the identifier that some rows share. One that is guessed must go with equal content."""
    rows, text = len(frame), with_role(roles, "text")
    for index in with_role(roles, "id") or (index for index in range(len(frame.columns)) if index not in roles):
        column, given = frame.columns[index], index in roles
        few_rows_a_value = text and rows / 10 < len(column.levels) < rows
        likely = given or names_items(column.name) or few_rows_a_value
        items = grid.items(column.name, frame.names_of(text)) if likely else np.arange(rows)
        key, repeats = quoted(column.name), rows - items.max() - 1
        if not repeats:
            continue
        conflicts = {i: grid.conflicts(items, frame.columns[i].name) for i in text + features if i != index}
        differing = frame.names_of(filter(conflicts.get, features))
        if given and differing:
            fault = f"rows with the same {key} are one item, but differ in {listing(differing)}"
            raise DataError(f"{frame.name}: {fault}. If they are separate items, give it as `ignore`, not `id`.")
        # Few kinds of content may agree by chance.
        alike = conflicts and 10 * max(conflicts.values()) <= repeats
        alike = alike and 2 * len(np.unique(frame.values[:, list(conflicts)], axis=0)) > rows - repeats
        if given or (alike and names_items(column.name) and not differing):
            return index
        if alike:
            frame.notices.append(f"Rows with the same {key} look like one item. If so, give it as `id` (--id).")
    return None


def find_target(frame: Frame, table: Table, options: Options) -> Target:
    """Read the labels that the options or a MULAN file name, or else those that the headings suggest."""
    if options.labels is not None and options.tags is not None:
        raise DataError("Give `labels` for a column per label, or `tags` for columns of tags, not both.")
    if options.tags is not None:
        return read_tags(_given_tags(frame, options.tags), options.tag_separator)
    named = named_labels(frame, options.labels, table if isinstance(table, Source) else None)
    labels, origin = named or (None, "the columns whose names start with label, tag or class")
    if labels is None:
        labels, role = _guess_labels(frame, claim_roles(frame, options, []))
        frame.notices.append(f"Took {listing(frame.names_of(labels), 3)} as the {role}. To change that, set `{role}`.")
        if role == "tags":
            return read_tags(TagCells(frame, labels), options.tag_separator)
    if options.tag_separator is not None:
        raise DataError(f"`tag_separator` does not apply to {origin}. Leave it out, or name a column with `tags`.")
    if not any(any(frame.columns[index].levels) for index in labels):
        raise DataError(f"{frame.name} has no labels in {listing(frame.names_of(labels))}: those columns are empty.")
    lone = len(labels) == 1 and not _is_yes_no(frame, labels[0])
    if lone and (vectors := read_vectors(TagCells(frame, labels), in_doubt=True)):
        return vectors
    return read_label_columns(frame, labels, origin)


def _given_tags(frame: Frame, wanted: ColumnNames) -> TagCells:
    """The columns that `tags` names, and what is left of a dotted path inside their cells."""
    names, paths = [], set()
    known = {name.casefold() for name in frame.names}
    for name in split_names(wanted, frame.names):
        steps = name.strip().split(".")
        end = next((end for end in range(len(steps), 0, -1) if ".".join(steps[:end]).casefold() in known), len(steps))
        names.append(".".join(steps[:end]))
        paths.add(tuple(steps[end:]))
    columns = find_columns(frame, names, "tags")
    if len(paths) != 1:
        raise DataError(f"`tags` must name columns of {frame.name} that hold their tags at the same path.")
    if len(columns) > 1 and all(_is_yes_no(frame, index) for index in columns):
        raise DataError(f"{frame.name}: {listing(frame.names_of(columns))} name no tags. Give them as `labels`.")
    return TagCells(frame, columns, paths.pop())


def _guess_labels(frame: Frame, roles: dict[int, str]) -> tuple[list[int], str]:
    """The columns whose names suggest labels, and the option that would name them."""
    free = {index: name for index, name in enumerate(frame.names) if index not in roles}
    for pattern in TAGS_NAMES:
        tags = [index for index, name in free.items() if re.fullmatch(pattern, heading(name), re.IGNORECASE)]
        tags = [index for index in tags if not _is_yes_no(frame, index)]
        headings = {heading(free[index]) for index in tags}
        numbered = [i for i in free if re.sub(r"[-_ .]?[0-9]+$", "", free[i]) in headings and not _is_yes_no(frame, i)]
        if len(found := sorted(headings | {heading(free[index]) for index in numbered})) > 1:
            raise DataError(f"{frame.name} could have its tags in {listing(found)}. Choose with `tags`, one or all.")
        if tags:
            return [index for index, name in free.items() if heading(name) in headings], "tags"
    if len(labels := [index for index, name in free.items() if _LABEL_NAME.fullmatch(name)]) > 1:
        return labels, "labels"
    last = next((count for count in range(len(frame.columns)) if not _is_yes_no(frame, -1 - count)), 0)
    if last and not any(any(column.levels) for column in frame.columns[-last:]):
        hint = f" There are no labels in the last {plural(last, 'column')}, where every cell is empty."
    elif last > 1:
        hint = f" The last {last} hold only yes or no: if they are the labels, give `labels` as -{last}."
    else:
        hint = " If those are the first row of a text file or a sheet, set `header` to false."
    raise DataError(
        f"{frame.name} does not say where its labels are. Give `labels` (a count, a pattern or names) for a "
        f"column per label, or `tags` for columns that name tags. Its columns are {listing(frame.names, 12)}."
        + (suggest_paths(frame, free) or hint)
    )


def _is_yes_no(frame: Frame, index: int) -> bool:
    return all(is_missing(cell) or truth(cell) is not None for cell in frame.columns[index].levels)
