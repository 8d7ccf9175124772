"""Write a user's own table again, with labels added and removed."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from mlrun.data.cells import spelling_key
from mlrun.data.formats.detect import detect_format
from mlrun.data.labels import Target
from mlrun.data.source import Options, Source, open_sources, user_path
from mlrun.data.table.edits import Changes, Edits, edit_cells
from mlrun.data.table.reader import TABLE_FORMATS, find_target, open_grid
from mlrun.data.table.tags import Tags
from mlrun.errors import DataError
from mlrun.wording import plural, quoted


def rewrite_labels(
    path: str | os.PathLike[str],
    add: Iterable[tuple[int, str]] = (),
    remove: Iterable[tuple[int, str]] = (),
    *,
    notices: list[str] | None = None,
    **options: Any,
) -> bytes:
    """The bytes of a CSV, TSV, xlsx, Parquet, JSON or JSON Lines file with only its labels changed, uncompressed.

    Args:
        path: The file, which is only read.
        add: Pairs of a dataset's row, from 0, and a label's name. A name that the file lacks is a new label.
        remove: The same, for labels to take away. A pair that is in both is removed.
        notices: A list that is told of whatever could not be written just as it was given.
        options: The options that `load_dataset` read the file with.

    Raises:
        DataError: The file is no table, or its style cannot hold the new labels.
    """
    reading = Options(**options)
    source, *others = open_sources(user_path(path))
    kind = detect_format(source)
    if others or kind not in TABLE_FORMATS:
        raise DataError(f"Labels can be written back to one CSV, TSV, xlsx, Parquet or JSON file, and {path} is none.")
    grid = open_grid(source, reading, [])
    frame = grid.frame([])
    target = find_target(frame, source, reading)
    changes = _changes(target, add, remove)
    if not changes:
        return source.data
    edits = edit_cells(grid, frame, target, changes, [] if notices is None else notices)
    revised = replace(source, data=_write(kind, source, reading, edits))
    _check(revised, reading, target, changes, edits)
    return revised.data


def _changes(target: Target, add: Iterable[tuple[int, str]], remove: Iterable[tuple[int, str]]) -> Changes:
    """Labels are spelled as in the file, and what is already so is left out."""
    position = {name: label for label, name in enumerate(target.names)}
    spelling = {spelling_key(name): name for name in target.names}
    wanted = {}
    for present, pairs in ((True, add), (False, remove)):
        for row, name in pairs:
            if not 0 <= row < len(target.Y) or not name.strip():
                raise DataError(
                    f"Cannot change the label {quoted(name)} in row {row} of {plural(len(target.Y), 'row')}."
                )
            name = name if name in position else spelling.setdefault(spelling_key(name), " ".join(name.split()))
            wanted[int(row), name] = present
    changes: Changes = {}
    for (row, name), present in wanted.items():
        if present != (name in position and bool(target.Y[row, position[name]])):
            changes.setdefault(row, {})[name] = present
    return changes


def _write(kind: str, source: Source, options: Options, edits: Edits) -> bytes:
    from mlrun.data.table import writers  # it imports pandas

    if kind == "CSV":
        return writers.write_delimited(source, options, edits)
    if kind == "Excel":
        return writers.write_workbook(source, options, edits)
    return writers.write_json(source, options, edits) if kind == "JSON" else writers.write_parquet(source, edits)


def _check(revised: Source, options: Options, old: Target, changes: Changes, edits: Edits) -> None:
    """Read the new file back, so that a wrong one is never handed over."""
    expected = _pairs(old)
    for row, labels in changes.items():
        for name, present in labels.items():
            (expected.add if present else expected.discard)((row, spelling_key(edits.renamed.get(name, name))))
    fault = f"The new labels cannot be written in the style of {revised.name}"
    try:
        frame = open_grid(revised, options, []).frame([])
        columns = frame.names_of(old.columns)
        if isinstance(old, Tags):
            separator = edits.separator or options.tag_separator
            options = replace(options, tags=columns[0], tag_separator=separator)
        else:
            columns += frame.names[len(frame.names) - len(edits.new_columns) :]
            options = replace(options, tags=None, tag_separator=None, labels=columns)
        new = find_target(frame, revised, options) if expected else old
    except DataError as error:
        raise DataError(f"{fault}: {error}") from error
    if frame.values.shape[0] != len(old.Y):
        raise DataError(f"{fault}: a row would no longer be read as one.")
    if expected and (wrong := sorted(expected ^ _pairs(new))):
        raise DataError(f"{fault}: {quoted(wrong[0][1])} would be misread in {frame.locate(wrong[0][0])}.")


def _pairs(target: Target) -> set[tuple[int, str]]:
    keys = list(map(spelling_key, target.names))
    return {(int(row), keys[label]) for row, label in zip(*target.Y.nonzero(), strict=True)}
