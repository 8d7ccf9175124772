"""Typing a table's columns: numbers, flags, categories, dates or text."""

import math
import re
from collections.abc import Sequence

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
from mlrun.data.dataset import Dataset
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import Target, heading, label_meanings, target_from_columns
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


def holds_text(frame: Frame, index: int) -> bool:
    """Whether a column is plainly free text, by its name or by its long and varied cells."""
    name, cells = heading(frame.columns[index].name), list(filter(None, frame.strings(index)))
    sample = [cell for cell in cells[:: len(cells) // 200 + 1] if not is_missing(cell)]
    wordy = [cell for cell in sample if any(map(str.isalpha, cell)) and not looks_like_number(cell)]
    wordy = [cell for cell in wordy if truth(cell) is None and not is_date(cell)]
    named = _TEXT_NAME.fullmatch(name) is not None
    if 2 * len(wordy) <= len(sample) or (not named and all(map(is_bracketed, wordy))):
        return False
    varied = 2 * len(set(cells)) > len(cells) or len(set(cells)) > _FEW_CATEGORIES
    long = len(" ".join(wordy).split()) >= _WORDS_IN_TEXT * len(wordy)
    return name.casefold() == "text" or (varied and (long or named))


def read_label_columns(frame: Frame, columns: list[int], origin: str) -> Target:
    names = frame.names_of(columns)
    for index in columns:
        _type_yes_no(frame, index, label_meanings(frame, index))
    if repeated := [heading(name) for name in names if heading(name) != name and heading(name) in names]:
        raise DataError(f"{frame.name} has two columns named {quoted(repeated[0])}. Rename one of these labels.")
    return target_from_columns(frame, columns, origin)


def _type_yes_no(frame: Frame, index: int, meanings: list[bool | None], blank_is_no: bool | None = None) -> bool:
    """Type a yes/no column, and return whether an empty cell means no. It does unless no is written out."""
    blank_is_no = False not in meanings if blank_is_no is None else blank_is_no
    cells = zip(frame.columns[index].levels, meanings, strict=True)
    frame.recode(index, "nominal", [False if blank_is_no and not cell else said for cell, said in cells], ("0", "1"))
    return blank_is_no


def type_features(
    frame: Frame, grid: Grid, columns: list[int], decimal: str | None, like: Dataset | None = None
) -> tuple[dict[str, str], dict[str, bool]]:
    """Give columns the kinds that their cells show, or that `like` gave them. Return marks and what blanks mean."""
    if decimal not in (None, *MARKS):
        raise DataError(f'The decimal mark is {decimal!r}; give "." or ",".')
    written = [frame.columns[index] for index in columns if frame.columns[index].name not in grid.stored_numbers]
    shown = {column.name: mark for column in written if (mark := _mark_shown(column.levels))}
    marks, blanks, trained = {}, {}, {name.casefold(): no for name, no in (like.blank_is_no if like else {}).items()}
    for index in columns:
        name, cells = frame.columns[index].name, frame.columns[index].levels
        present, blank = [cell for cell in cells if not is_missing(cell)], trained.get(name.casefold())
        if (blank is not None and None not in map(truth, present)) or _is_flag(present):
            blanks[name] = _type_yes_no(frame, index, list(map(truth, cells)), blank)
        elif not present:
            frame.recode(index, "empty", [None] * len(cells))
        elif all(map(is_date, present)):
            frame.recode(index, "date", range(len(cells)), cells)
        elif _mostly_numbers(frame, index, present):
            mark = "." if name in grid.stored_numbers else decimal or shown.get(name)
            if mark := mark or _settle_mark(frame, index, shown, like, grid.layout.get("separator")):
                marks[name] = mark
            frame.recode(index, "numeric", _numbers(frame, index, mark or "."))
        elif len(present) <= max(_FEW_CATEGORIES, min(len(frame) // 2, _MOST_CATEGORIES)):
            first = {spelling_key(cell): cell for cell in reversed(present)}
            order = {key: code for code, key in enumerate(sorted(first))}
            if merged := [cell for cell in present if first[spelling_key(cell)] != cell]:
                frame.notices.append(f"Merged values of {quoted(name)} that are spelled alike: {listing(merged)}.")
            frame.recode(index, "nominal", [order.get(spelling_key(c)) for c in cells], [first[key] for key in order])
    return marks, blanks


def _numbers(frame: Frame, index: int, mark: str) -> list[float | None]:
    column = frame.columns[index]
    if mark == ",":
        frame.notices.append(f"Numbers in {frame.name} were read with decimal commas.")
    elif (plain := _plain_numbers(column.levels)) is not None:
        return plain.ravel().tolist()
    numbers = [read_number(cell, mark) for cell in column.levels]
    for cell, number in zip(column.levels, numbers, strict=True):
        if not is_missing(cell) and (number is None or math.isinf(number)):
            raise DataError(
                f"{frame.place(index, cell)}: column {quoted(column.name)} holds numbers, but {quoted(cell)} is not a "
                f"plain finite number with the decimal mark {mark!r}. Correct it, empty it, or `ignore` the column."
            )
    return numbers


def _settle_mark(frame: Frame, index: int, shown: dict[str, str], like: Dataset | None, cut: str | None) -> str | None:
    """Find the mark of a column that does not show its own. Return None if either gives the same numbers."""
    name, marked = frame.columns[index].name, (c for c in frame.columns[index].levels if "." in c or "," in c)
    doubtful = next((cell for cell in marked if read_number(cell, ".") != read_number(cell, ",")), None)
    if doubtful is None or _sole(shown):
        return doubtful and _sole(shown)
    if like and (trained := _sole(like.decimal_marks) or like.decimal_marks.get(name)):
        frame.notices.append(f"{frame.name} does not show its decimal mark; the training file's is {trained!r}.")
        return trained
    if "." in doubtful and cut != ";":
        return "."
    doubt = 'where the mark could be decimal or could group thousands. Set `decimal` to "." or ","'
    raise DataError(f"{frame.place(index, doubtful)}: column {quoted(name)} is {doubtful}, {doubt}.")


def _sole(marks: dict[str, str]) -> str | None:
    return next(iter(marks.values())) if len(set(marks.values())) == 1 else None


def _plain_numbers(cells: Sequence[str]) -> Array | None:
    return parse_bulk("\n".join(cells) + "\n", "\n", len(cells))


def _mostly_numbers(frame: Frame, index: int, present: list[str]) -> bool:
    """Whether numbers fill half of a column's distinct cells, or most of its rows."""
    if _plain_numbers(present) is not None:
        return True
    numeric = np.array([is_quantity(cell) for cell in frame.columns[index].levels])
    return 2 * numeric.sum() >= len(present) or numeric[frame.column(index).astype(int)].mean() > 0.5


def _mark_shown(cells: Sequence[str]) -> str | None:
    """Find the decimal mark in the first cell that only one makes a number of: 0,5 but not 1,234."""
    fits = ([mark for mark in MARKS if read_number(c, mark) is not None] for c in cells if "." in c or "," in c)
    return next((marks[0] for marks in fits if len(marks) == 1), None)


def _is_flag(cells: list[str]) -> bool:
    if None in map(truth, cells) or all(map(looks_like_number, cells)):
        return False
    words = {cell.casefold() for cell in cells}
    # Letters such as x and y, or f and n, are more likely categories than two ways to say one thing.
    return len(set(map(truth, words))) == len(words) or not any(len(word) == 1 and word.isalpha() for word in words)
