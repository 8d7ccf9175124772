"""Typing a table's columns: numbers, flags, categories, dates or text."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np

from mlrun.arrays import Array
from mlrun.data.cells import (
    MARKS,
    is_date,
    is_missing,
    is_quantity,
    looks_like_number,
    parse_bulk,
    read_number,
    spelling_key,
)
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import heading, label_meanings
from mlrun.data.table.layout import Grid
from mlrun.data.table.values import is_bracketed
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

_TEXT_NAME = re.compile(
    r"(.*[-_ ])?(text|title|body|abstract|description|content|summary|question|message|comment|review|"
    r"document|sentence|subject|plot)s?",
    re.IGNORECASE,
)
_WORDS_IN_TEXT = 4
_FEW_CATEGORIES, _MOST_CATEGORIES = 20, 1000
_FLAG = ("0", "1")


def holds_text(frame: Frame, index: int) -> bool:
    """Whether a column is plainly free text, by its name or by its long and varied cells."""
    name, cells = heading(frame.columns[index].name), list(filter(None, frame.strings(index)))
    sample = [cell for cell in cells[:: len(cells) // 200 + 1] if not is_missing(cell)]
    wordy = [cell for cell in sample if any(map(str.isalpha, cell)) and not looks_like_number(cell)]
    wordy = [cell for cell in wordy if truth(cell) is None and not is_date(cell)]
    if 2 * len(wordy) <= len(sample):
        return False
    named = _TEXT_NAME.fullmatch(name) is not None
    if not named and all(map(is_bracketed, wordy)):
        return False
    varied = 2 * len(set(cells)) > len(cells) or len(set(cells)) > _FEW_CATEGORIES
    long = len(" ".join(wordy).split()) >= _WORDS_IN_TEXT * len(wordy)
    return name.casefold() == "text" or (varied and (long or named))


def type_label(frame: Frame, index: int) -> None:
    _type_yes_no(frame, index, label_meanings(frame, index))


def _type_yes_no(frame: Frame, index: int, meanings: list[bool | None], blank_is_no: bool | None = None) -> bool:
    """Type a yes/no column, and return whether an empty cell means no. It does unless no is written out."""
    blank_is_no = False not in meanings if blank_is_no is None else blank_is_no
    cells = zip(frame.columns[index].levels, meanings, strict=True)
    frame.recode(index, "nominal", [False if blank_is_no and not cell else meaning for cell, meaning in cells], _FLAG)
    return blank_is_no


class FeatureTyper:
    """Gives a table's feature columns the kinds that their cells show."""

    def __init__(self, frame: Frame, grid: Grid, columns: Iterable[int], decimal: str | None) -> None:
        if decimal is not None and decimal not in MARKS:
            raise DataError(f'The decimal mark is {decimal!r}; give "." or ",".')
        self._frame, self._grid, self._decimal = frame, grid, decimal
        written = [frame.columns[index] for index in columns if frame.columns[index].name not in grid.stored_numbers]
        shown = {_mark_shown(column.levels) for column in written} - {None}
        self._mark_of_file = shown.pop() if len(shown) == 1 else None
        self.marks: dict[str, str] = {}
        self.blank_is_no: dict[str, bool] = {}

    def type(self, index: int, trained_mark: str | None = None, blank_is_no: bool | None = None) -> None:
        """Type a column. For new rows, the last two arguments say how the training file's column was read."""
        frame, name, cells = self._frame, self._frame.columns[index].name, self._frame.columns[index].levels
        present = [cell for cell in cells if not is_missing(cell)]
        if (blank_is_no is not None and None not in map(truth, present)) or _is_flag(present):
            self.blank_is_no[name] = _type_yes_no(frame, index, list(map(truth, cells)), blank_is_no)
        elif not present:
            frame.recode(index, "empty", [None] * len(cells))
        elif all(map(is_date, present)):
            frame.recode(index, "date", range(len(cells)), cells)
        elif _mostly_numbers(frame, index, present):
            frame.recode(index, "numeric", self._numbers(index, present, trained_mark))
        elif len(present) <= max(_FEW_CATEGORIES, min(frame.values.shape[0] // 2, _MOST_CATEGORIES)):
            first_spelling = {spelling_key(cell): cell for cell in reversed(present)}
            order = {key: code for code, key in enumerate(sorted(first_spelling))}
            if merged := [cell for cell in present if first_spelling[spelling_key(cell)] != cell]:
                frame.notices.append(
                    f"Merged values of {quoted(name)} that are spelled like others: {listing(merged)}."
                )
            codes = [order.get(spelling_key(cell)) for cell in cells]
            frame.recode(index, "nominal", codes, [first_spelling[key] for key in order])

    def _numbers(self, index: int, present: list[str], trained_mark: str | None) -> list[float | None]:
        frame, column = self._frame, self._frame.columns[index]
        given = "." if column.name in self._grid.stored_numbers else self._decimal
        if mark := given or _mark_shown(present) or self._settle_mark(index, present, trained_mark):
            self.marks[column.name] = mark
        if mark == ",":
            frame.notices.append(f"Numbers in {frame.name} were read with decimal commas.")
        elif (plain := _plain_numbers(column.levels)) is not None:
            return plain.ravel().tolist()
        numbers = [read_number(cell, mark or ".") for cell in column.levels]
        for cell, number in zip(column.levels, numbers, strict=True):
            if not is_missing(cell) and (number is None or math.isinf(number)):
                spelling = f" with the decimal mark {mark!r}" if looks_like_number(cell) else ""
                raise DataError(
                    f"{frame.place(index, cell)}: column {quoted(column.name)} holds numbers, but {quoted(cell)} is "
                    f"not a plain finite number{spelling}. Correct it, empty the cell if the value is "
                    "missing, or leave the column out with `ignore`."
                )
        return numbers

    def _settle_mark(self, index: int, present: list[str], trained_mark: str | None) -> str | None:
        """The mark for a column that does not show its own; None if either gives the same numbers."""
        frame, marked = self._frame, (cell for cell in present if "." in cell or "," in cell)
        doubtful = next((cell for cell in marked if read_number(cell, ".") != read_number(cell, ",")), None)
        if doubtful is None or self._mark_of_file:
            return doubtful and self._mark_of_file
        if trained_mark:
            frame.notices.append(
                f"{frame.name} does not show its decimal mark; the training file's is {trained_mark!r}."
            )
            return trained_mark
        if "." in doubtful and self._grid.layout.get("separator") != ";":
            return "."
        raise DataError(
            f"{frame.place(index, doubtful)}: column {quoted(frame.columns[index].name)} is {doubtful}, where the "
            'mark could be decimal or could group thousands. Set `decimal` to "." or ",".'
        )


def _plain_numbers(cells: Sequence[str]) -> Array | None:
    return parse_bulk("\n".join(cells) + "\n", "\n", len(cells))


def _mostly_numbers(frame: Frame, index: int, present: list[str]) -> bool:
    """Whether numbers fill half of a column's distinct cells, or most of its rows."""
    if _plain_numbers(present) is not None:
        return True
    numeric = np.array([is_quantity(cell) for cell in frame.columns[index].levels])
    return 2 * numeric.sum() >= len(present) or numeric[frame.column(index).astype(int)].mean() > 0.5


def _mark_shown(cells: Sequence[str]) -> str | None:
    """The decimal mark, from the first cell that only one makes a number of: 0,5 but not 1,234."""
    for cell in cells:
        if "." in cell or "," in cell:
            marks = [mark for mark in MARKS if read_number(cell, mark) is not None]
            if len(marks) == 1:
                return marks[0]
    return None


def _is_flag(cells: list[str]) -> bool:
    if None in map(truth, cells) or all(map(looks_like_number, cells)):
        return False
    words = {cell.casefold() for cell in cells}
    # Letters such as x and y, or f and n, are more likely categories than two ways to say one thing.
    return len(set(map(truth, words))) == len(words) or not any(len(word) == 1 and word.isalpha() for word in words)
