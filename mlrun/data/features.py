"""From typed columns to the features of a Dataset."""

import re
from collections.abc import Container, Mapping, Sequence
from itertools import groupby

import numpy as np
from scipy import sparse

from mlrun.arrays import Array, Matrix
from mlrun.data import limits
from mlrun.data.cells import is_missing, looks_like_number, parse_finite, spelling_key
from mlrun.data.dataset import Dataset, as_features
from mlrun.data.folds import number_folds
from mlrun.data.frame import EXACT_BELOW, Frame, look_up, truth
from mlrun.data.labels import Target, find_columns, shared_prefix
from mlrun.data.source import Options
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

_UNNAMED_INDEX = re.compile(r"Unnamed: 0(\.[0-9]+|_[xy])*|__index_level_0__")  # saved again, or merged
_ID_NAME = re.compile(
    rf"(?i:(.*[-_ .])?(id|uu?id|guid|identifier)|id[-_ .].*|index|row([-_ .]?names?)?)"
    rf"|.*([a-z]ID|Id)|(id|Id|ID)[A-Z][a-z].*|#|{_UNNAMED_INDEX.pattern}"
)
# Names that a measurement might have too, so the values must say more.
_ENDS_IN_ID = re.compile(r"(?!.*(paid|acid|valid|solid|liquid|fluid|lipid)$|(.*[-_ .])?[abm]id$).+id", re.IGNORECASE)
_COUNTER_NAME = re.compile(
    r"(?i:(.*[-_ .])?(no|nr|num|number|idx|index|key|pk|serial)\.?|(row|doc)_?(no|num|number)|s/n|№|序号|编号)"
    r"|X(\.[0-9])?|\.\.\.1|_c0|level_0"  # what R, Spark and pandas call a column without a name
)
_AS_CODED: tuple[list[bool], ...] = ([], [False], [False, True])  # levels whose positions are their values
_ENOUGH_ROWS = 20  # fewer may agree, or all differ, by chance


def claim_roles(frame: Frame, options: Options, labels: list[int]) -> dict[int, str]:
    """Find the columns that are labels, or that an option gives a role."""
    roles = dict.fromkeys(labels, "labels")
    for role in ("text", "id", "ignore", "folds"):
        columns = find_columns(frame, getattr(options, role), role)
        if len(columns) > 1 and role in ("id", "folds"):
            raise DataError(f"`{role}` must name one column of {frame.name}. Leave others out with `ignore`.")
        for index in columns:
            if roles.setdefault(index, role) != role:
                name = quoted(frame.columns[index].name)
                raise DataError(f"{frame.name}: column {name} is given as both `{roles[index]}` and `{role}`.")
    return roles


def with_role(roles: dict[int, str], role: str) -> list[int]:
    return [index for index in roles if roles[index] == role]


def assemble(
    frame: Frame, target: Target, roles: dict[int, str], chosen: list[int] | None = None, named: Container[str] = ()
) -> Dataset:
    """Unless the features are `chosen`, they are the columns without a role. `named` ones are never identifiers."""
    text, given, ignored, folds = (with_role(roles, role) for role in ("text", "id", "ignore", "folds"))
    rest = [index for index in range(len(frame.columns)) if index not in roles]
    identifiers = [index for index in rest if frame.columns[index].name not in named and is_identifier(frame, index)]
    rest = sorted(set(rest if chosen is None else chosen) - set(identifiers))
    dropped = {"ignored": ignored, "identifier": given + identifiers}
    dropped |= {kind: [i for i in rest if frame.columns[i].kind == kind] for kind in ("empty", "string", "date")}
    for kind, columns in dropped.items():
        if names := frame.names_of(columns):
            frame.notices.append(f"Dropped {plural(len(names), f'{kind} column')} from the features: {listing(names)}.")
    features = [index for index in rest if frame.columns[index].kind in ("numeric", "nominal")]
    if not features and not text:
        raise DataError(f"{frame.name} has no features besides its labels. Name any column of text with `text`.")
    id_column, row_ids = identify_rows(frame, given, identifiers)
    # A column whose values say yes and no is no category.
    levels = {index: list(frame.columns[index].levels) for index in features}
    levels = {i: values for i, values in levels.items() if len(set(map(truth, values)) - {None}) < len(values)}
    if wide := frame.names_of(index for index in levels if len(levels[index]) > 2):
        frame.notices.append(f"One-hot encoded {plural(len(wide), 'nominal column')}: {listing(wide)}.")
    origin = f"The column {listing(frame.names_of(folds))}"
    return Dataset(
        name=frame.name,
        X=encode_features(frame, features, levels),
        Y=target.Y,
        feature_names=[name for i in features for name in feature_names(frame.columns[i].name, levels.get(i))],
        label_names=target.names,
        known=target.known,
        texts=join_texts(frame, text),
        train_rows=frame.train_rows,
        folds=number_folds(frame.strings(folds[0]), origin, frame.notices) if folds else None,
        notices=tuple(frame.notices),
        label_origin=target.origin,
        text_columns=tuple(frame.names_of(text)),
        id_column=id_column,
        row_ids=row_ids,
        categories=dict(zip(frame.names_of(levels), levels.values(), strict=True)),
    )


def identify_rows(frame: Frame, given: list[int], found: list[int]) -> tuple[str | None, list[str] | None]:
    """The name and values of the given identifier, else of the first one found that tells all rows apart."""
    keys = given or [i for i in found if frame.is_rounded(i) or len(set(frame.strings(i))) == len(frame)]
    if exact := [index for index in keys if not frame.is_rounded(index)]:
        return frame.columns[exact[0]].name, frame.strings(exact[0])
    if keys:
        name = quoted(frame.columns[keys[0]].name)
        frame.notices.append(f"The numbers in {name} are too long to keep exactly, so row numbers stand in for them.")
    return frame.index_name, frame.row_numbers


def join_texts(frame: Frame, columns: list[int]) -> list[str] | None:
    return ["\n".join(filter(None, parts)) for parts in zip(*map(frame.strings, columns), strict=True)] or None


def is_identifier(frame: Frame, index: int) -> bool:
    """Whether a column only tells rows apart: by its name and values, or as a category that differs on every row."""
    column, rows = frame.columns[index], len(frame)
    named = any(pattern.fullmatch(column.name) for pattern in (_ID_NAME, _ENDS_IN_ID, _COUNTER_NAME))
    if named and _holds_identifiers(column.name, frame.strings(index), frame.train_rows):
        return True
    many = column.kind == "nominal" and rows >= _ENOUGH_ROWS and 2 * len(column.levels) >= rows
    return many and _hardly_repeats(frame.strings(index), None)


def names_items(name: str) -> bool:
    """Whether a column's name says that it identifies items, and does not merely number the rows."""
    return bool(_ID_NAME.fullmatch(name)) and not re.match(r"(?i)unnamed|_*index|row|#", name)


def _hardly_repeats(cells: list[str], train_rows: int | None) -> bool:
    """Whether values differ but for a stray repeat or gap, or differ within the train and the test part."""
    if train_rows and all(len(set(part)) == len(part) for part in (cells[:train_rows], cells[train_rows:])):
        return len(set(cells)) > 2
    return len(set(cells) - {""}) >= max(3, min(len(cells) - 1, 0.9 * len(cells)))


def _holds_identifiers(name: str, cells: list[str], train_rows: int | None) -> bool:
    present = [cell for cell in cells if not is_missing(cell)]
    numbers = np.array([parse_finite(cell.replace(",", ".")) for cell in present], dtype=float)
    whole = bool(present) and not (numbers % 1).any()
    counts_up = whole and 2 * int((np.diff(numbers) == 1).sum()) > len(cells)
    if not _ID_NAME.fullmatch(name):
        codes = whole or bool(np.isnan(numbers).all())
        return (counts_up or (codes and bool(_ENDS_IN_ID.fullmatch(name)))) and _hardly_repeats(cells, train_rows)
    if not present or np.isnan(numbers).any():
        return len(set(cells)) == len(cells) or _hardly_repeats(cells, train_rows)
    if not whole:  # a measurement
        return False
    if _UNNAMED_INDEX.fullmatch(name) or np.abs(numbers).max() >= EXACT_BELOW:
        return True
    if set(numbers) <= {0, 1}:  # a flag
        return False
    # Numbering may start again in a test part, and an index in each of many tables that were joined.
    restarts = counts_up and name.casefold() in ("#", "index")
    return restarts or len(set(cells)) == len(cells) or len(set(present)) >= max(3, len(cells) / 2)


def feature_names(column: str, values: Sequence[str] | None) -> list[str]:
    """A category of two values is one feature, named for the second."""
    if values is None:
        return [column]
    return [f"{column}={value}" for value in (values[1:] if len(values) == 2 else values)]


def encode_features(frame: Frame, chosen: list[int], categories: Mapping[int, list[str]]) -> Matrix:
    """Numbers stay, yes and no become 1 and 0, and a category becomes a 0/1 column for each of its given values."""

    def is_plain(index: int) -> bool:
        return index not in categories and list(map(truth, frame.columns[index].levels)) in _AS_CODED

    limits.WIDTH.check(len(chosen) + sum(map(len, categories.values())), f"The width of {frame.name}")
    recoded = len(chosen) - sum(map(is_plain, chosen))
    if not recoded:
        return as_features(frame.values[:, chosen])
    limits.CELLS.check(len(frame) * recoded, f"The number of nominal values in {frame.name}")
    blocks: list[sparse.csc_array] = []
    for plain, run in groupby(chosen, is_plain):
        if plain:
            blocks.append(sparse.csc_array(frame.by_column[:, list(run)]))
        else:
            blocks += [_one_hot(frame, i, categories[i]) if i in categories else _yes_no(frame, i) for i in run]
    return as_features(sparse.hstack(blocks).tocsr())


def _yes_no(frame: Frame, index: int) -> sparse.csc_array:
    column, codes = frame.columns[index], frame.column(index)
    values = look_up(codes, [truth(level) for level in column.levels])
    if (wrong := np.flatnonzero(np.isnan(values) & ~np.isnan(codes))).size:
        raise DataError(f"{frame.locate(wrong[0])}: column {quoted(column.name)} must hold a number, or yes or no.")
    return sparse.csc_array(values[:, np.newaxis])


def _one_hot(frame: Frame, index: int, values: list[str]) -> sparse.csc_array:
    cells, count = frame.strings(index), len(values)
    known = {spell(value): code for spell in (spelling_key, str) for code, value in enumerate(values)}
    code_of = {cell: known.get(cell, known.get(spelling_key(cell))) for cell in set(cells)}
    if unseen := sorted(cell for cell, code in code_of.items() if code is None and not is_missing(cell)):
        frame.notices.append(
            f"Column {quoted(frame.columns[index].name)} of {frame.name} has values that training did not: "
            f"{listing(unseen)}. They count as {'missing' if count == 2 else 'none of the known values'}."
        )
        code_of |= dict.fromkeys(unseen, None if count == 2 else count)  # of two, 0 would stand for the first
    codes = np.array([code_of[cell] for cell in cells], dtype=float)
    codes[np.isnan(frame.column(index))] = np.nan
    if frame.is_table and count > 2:
        codes[np.isnan(codes)] = count
    present, missing = np.flatnonzero(codes < count), np.flatnonzero(np.isnan(codes))
    limits.IMPLIED.check(len(missing) * count, f"The one-hot encoding of missing values in {frame.name}")
    data = np.concatenate([np.ones(len(present)), np.full(len(missing) * count, np.nan)])
    rows = np.concatenate([present, np.repeat(missing, count)])
    columns = np.concatenate([codes[present].astype(np.intp), np.tile(np.arange(count), len(missing))])
    return sparse.csc_array((data, (rows, columns)), shape=(len(cells), count))[:, int(count == 2) :]


def find_leaks(frame: Frame, columns: list[int], target: Target) -> list[int]:
    """Find the columns that equal a label, name labels, or have a code for each set of them."""
    Y, rows = target.Y, len(target.Y)
    uses = Y.sum(axis=0)
    common = np.flatnonzero(np.minimum(uses, rows - uses) >= _ENOUGH_ROWS // 4)
    patterns = {_pattern(Y[:, label]) for label in common if rows >= _ENOUGH_ROWS}
    sets = np.unique([row.tobytes() for row in np.packbits(Y > 0, axis=1)], return_inverse=True)[1]
    count = int(sets.max()) + 1
    # The labels tag_a and tag_b may also be written as a and b.
    prefixes = ("", shared_prefix(target.names))
    label_of = {spelling_key(name.removeprefix(cut)): at for cut in prefixes for at, name in enumerate(target.names)}

    def names_labels(codes: Array, levels: Sequence[str]) -> bool:
        uses = np.bincount(codes.astype(int)) * np.array([not is_missing(cell) for cell in levels])
        if uses @ [_is_made_of(cell, label_of) for cell in levels] < 0.9 * uses.sum():
            return False
        if not all(is_missing(cell) or looks_like_number(cell) or truth(cell) is not None for cell in levels):
            return True
        # A rating may merely use the same numbers as the tags.
        labels = {code: label_of[key] for code, key in enumerate(map(spelling_key, levels)) if key in label_of}
        agree = [Y[codes == code, label].mean() for code, label in labels.items()]
        return rows >= _ENOUGH_ROWS and len(agree) > 1 and min(agree) >= 0.8

    def leaks(index: int) -> bool:
        codes, levels = frame.column(index), frame.columns[index].levels
        if len(levels) <= 4:
            flags = codes if len(levels) == 2 else look_up(codes, [bool(truth(cell)) for cell in levels])
            if _pattern(flags) in patterns:
                return True
        # The same labels may be listed in several orders.
        may_code_sets = rows >= _ENOUGH_ROWS and 2 < count <= len(levels) <= min(1.5 * count, rows - _ENOUGH_ROWS // 2)
        if may_code_sets and len(np.unique(codes * count + sets)) == len(levels):
            return True
        return any(_is_made_of(cell, label_of) for cell in levels[:5]) and names_labels(codes, levels)

    return list(filter(leaks, columns))


def _is_made_of(cell: str, names: Container[str]) -> bool:
    parts = [[cell], list(filter(str.strip, re.split(r"""[|;,<>\[\]{}'"\n]""", cell))), cell.split()]
    return any(several and all(spelling_key(part) in names for part in several) for several in parts)


def _pattern(values: Array) -> bytes:
    return np.packbits(values == values[0]).tobytes()
