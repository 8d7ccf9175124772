"""Write a user's own table again, with labels added and removed."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from mlrun.data.catalogue.entries import find_entry
from mlrun.data.cells import spelling_key
from mlrun.data.dataset import Dataset
from mlrun.data.formats.detect import detect_format
from mlrun.data.source import Options, open_sources, user_path
from mlrun.data.table.edits import Changes, Edits, edit_cells, label_states
from mlrun.data.table.layout import Grid
from mlrun.data.table.reader import TABLE_FORMATS, Reading, find_target, open_grid, read_grid, table_format
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted

Pairs: TypeAlias = Iterable[tuple[int, str]]


def rewrite_labels(
    path: str | os.PathLike[str],
    add: Pairs = (),
    remove: Pairs = (),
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
    return TableFile(path, Options(**options)).rewrite(add, remove, [] if notices is None else notices)[0]


class TableFile:
    """A user's table, parsed once to be read and to be written again."""

    def __init__(self, path: str | os.PathLike[str], options: Options) -> None:
        named = find_entry(os.fspath(path)) and not os.path.isfile(path)
        sources = [] if named else open_sources(user_path(path), options.encoding)
        if len(sources) != 1 or detect_format(sources[0]) not in TABLE_FORMATS:
            raise DataError(f"Only one CSV, TSV, xlsx, Parquet or JSON file can be revised, and {path} is none.")
        self.source, self.kind, self.options = sources[0], table_format(sources[0]), options
        options.allow_only(f"the {self.kind} file {self.source.name}", self.kind)
        self.grid = open_grid(self.source, options, [])
        reading = read_grid(self.grid, self.source, options)
        self.reading = reading._replace(data=replace(reading.data, name=self.source.stem))

    def plain_rows(self) -> Dataset:
        """Read each row with all its columns, which is what earlier reviews took their fingerprints of."""
        data = read_grid(replace(self.grid, plain_rows=True), self.source, replace(self.options, features="*")).data
        return replace(data, name=self.source.stem)

    def rewrite(self, add: Pairs, remove: Pairs, notices: list[str]) -> tuple[bytes, list[str] | None]:
        """Return the new file, and its label columns if the old options no longer find them."""
        from mlrun.data.table.writers import write_table  # it imports pandas

        old, target, options = self.reading.data, self.reading.target, self.options
        if not (changes := _changes(old, add, remove)):
            return self.source.data, None
        edits = edit_cells(self.grid, target, _by_table_row(self.reading, changes))
        notices += [f"The new label {quoted(a)} is written as {quoted(b)}." for a, b in edits.renamed.items() if a != b]
        revised = replace(self.source, data=write_table(self.kind, self.source, self.grid, edits))
        added = [name for name in edits.cells if name not in self.grid.columns]
        labels = [*target.names, *added] if added else None
        try:
            grid = open_grid(revised, options, [])
            with suppress(DataError):
                if labels and find_target(grid.frame(), revised, options).names == labels:
                    labels = None  # the old options find the new columns too
            new = read_grid(grid, revised, replace(options, labels=labels or options.labels)).data
            others = [name for name in self.grid.columns if name not in edits.cells]
            if _filled_rows(self.grid, others) != _filled_rows(grid, others):
                raise DataError("Its other columns would change.")
            _compare_labels(old, new, changes, edits)
        except DataError as error:
            raise DataError(f"The revised {revised.name} would not read back, so it was not written. {error}") from None
        if labels:
            notices.append(f"To read the new file, `labels` must also name {listing(added)}.")
        if more := sorted(set(new.feature_names) - set(old.feature_names)):
            notices.append(f"{listing(more)} went with the old labels. Leave it out of the new file with `ignore`.")
        return revised.data, labels


def _changes(data: Dataset, add: Pairs, remove: Pairs) -> Changes:
    """Spell the labels as the file does, and leave out what is already so."""
    position = {name: label for label, name in enumerate(data.label_names)}
    spelling = {spelling_key(name): name for name in data.label_names}
    wanted = {}
    for present, pairs in ((True, add), (False, remove)):
        for row, name in pairs:
            if not 0 <= row < len(data.Y) or not name.strip():
                raise DataError(f"Cannot change the label {quoted(name)} in row {row} of {plural(len(data.Y), 'row')}.")
            name = name if name in position else spelling.setdefault(spelling_key(name), " ".join(name.split()))
            wanted[int(row), name] = present
    changes: Changes = {}
    for (row, name), present in wanted.items():
        if present != (name in position and bool(data.Y[row, position[name]])):
            changes.setdefault(row, {})[name] = present
    return changes


def _by_table_row(reading: Reading, changes: Changes) -> Changes:
    """An item of several rows gains a label in its first, and loses one wherever it has it."""
    by_row: Changes = {}
    seen, target = set(), reading.target
    for row, item in enumerate(reading.items.tolist()):
        for name, present in changes.get(item, {}).items():
            if (present and item not in seen) or (not present and target.Y[row, target.names.index(name)]):
                by_row.setdefault(row, {})[name] = present
        seen.add(item)
    return by_row


def _filled_rows(grid: Grid, names: list[str]) -> list[tuple[str, ...]]:
    """A row that only continues an item is gone once it loses its tag."""
    return list(filter(any, zip(*(grid.columns.get(name, ()) for name in names), strict=False)))


def _compare_labels(old: Dataset, new: Dataset, changes: Changes, edits: Edits) -> None:
    """Each label must be present, absent or unknown as it was, but for the changes."""
    if len(new.Y) != len(old.Y) or new.texts != old.texts:
        raise DataError("Its rows or its text would be read in another way. Name the columns with `text` and `id`.")
    before, after = (dict(zip(map(spelling_key, d.label_names), label_states(d).T, strict=True)) for d in (old, new))
    for row, labels in changes.items():
        for name, present in labels.items():
            key = spelling_key(edits.renamed.get(name, name))
            if key not in before:  # only the rows that have a new label are certain
                before[key] = np.minimum(after.get(key, np.zeros(len(old.Y), np.int8)), 0)
            before[key][row] = present
    for key in before | after:
        # A label that is no longer there must only have lost its last row.
        wrong = after[key] != before.get(key, 0) if key in after else before[key] == 1
        if wrong.any():
            raise DataError(
                f"{quoted(key)} would be misread in {old.row_names[0]} {old.row_names[1][wrong.argmax()]}. "
                "Choose another name, set `tag_separator`, or write ? in the cells whose tags are unknown."
            )
