"""The new text of each cell that changes, in the style of its column."""

import ast
import json
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

from mlrun.data.cells import is_missing, spelling_key
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import Target
from mlrun.data.table.layout import Grid
from mlrun.data.table.tags import Tags, name_field, names_in
from mlrun.data.table.values import DIGITS, SEPARATORS, Vectors, is_bracketed, parse_value
from mlrun.errors import DataError
from mlrun.wording import quoted

STRING = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""", re.DOTALL)
_OPENING = re.compile(r"""(c?\(|[^\[{'"]*[\[{])?\s*""")
_TOKEN = re.compile(rf"(?:(?<!\w)|(?<=\b[bu]))(?:{STRING.pattern})|\s*,\s*|\s+|.", re.DOTALL)
Changes: TypeAlias = dict[int, dict[str, bool]]
"""For each row that changes, whether each changed label is now present."""
_SAMPLE = 1000
_NO_FOR = {"1": "0", "1.0": "0.0", "True": "False", "TRUE": "FALSE", "true": "false", "yes": "no", "Yes": "No"}


class Pieces(NamedTuple):
    before: str
    items: list[str]
    between: str
    """Empty if the cell does not show it."""
    after: str

    def join(self, items: list[str], between: str) -> str:
        after = self.after.lstrip(",") if self.before == "(" else self.after
        comma = "," if self.before == "(" and len(items) == 1 else ""  # Python's tuple of one
        return self.before + (self.between or between).join(items) + comma + after


@dataclass
class Edits:
    model: str
    """The column whose quoting and types a new column follows."""
    cells: dict[str, dict[int, str]] = field(default_factory=dict)
    """By column and row. A new column has a cell for every row."""
    new_columns: list[str] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """What new labels are called when the file is read again."""
    separator: str = ""


def cut_separated(cell: str, separators: str) -> Pieces:
    parts = re.split(f"((?: *[{re.escape(separators)}\n] *)+)", cell)
    before = "".join(parts[:2]) if not parts[0] and len(parts) > 1 else ""
    after = "".join(parts[-2:]) if not parts[-1] and len(parts) > 1 else ""
    parts = parts[2 * bool(before) : len(parts) - 2 * bool(after)]
    return Pieces(before, list(filter(None, parts[::2])), "".join(parts[1:2]), after)


def cut_list(cell: str) -> Pieces:
    value = parse_value(cell) if is_bracketed(cell) else None
    if not isinstance(value, list) or not value:
        return Pieces("", [cell] if value != [] and cell else [], "", "")
    opening = _OPENING.match(cell)
    start = opening.end() if opening else 0
    depth, end, gaps = 0, len(cell), []
    for token in _TOKEN.finditer(cell, start):
        depth += (token[0] in "([{") - (token[0] in ")]}")
        if depth < 0:
            end = token.start()
            break
        if depth == 0 and token[0].strip() in (",", ""):
            gaps.append(token)
    if gaps and gaps[-1].end() == end:
        end = gaps.pop().start()
    commas = [gap for gap in gaps if "," in gap[0]]
    gaps = commas if len(commas) + 1 == len(value) else gaps  # NumPy prints only spaces
    starts, ends = [start, *(gap.end() for gap in gaps)], [*(gap.start() for gap in gaps), end]
    items = [cell[first:last] for first, last in zip(starts, ends, strict=True)]
    return Pieces(cell[:start], items, gaps[0][0] if gaps else "", cell[end:])


def edit_cells(grid: Grid, frame: Frame, target: Target, changes: Changes, notices: list[str]) -> Edits:
    edits = Edits(frame.columns[target.columns[-1]].name)
    new = sorted({name for labels in changes.values() for name in labels} - set(target.names))
    if isinstance(target, Tags):
        _edit_tags(edits, frame.strings(target.columns[0]), target, changes, new)
    elif isinstance(target, Vectors):
        _edit_vectors(edits, frame.strings(target.columns[0]), target, changes, new)
    else:
        _edit_columns(edits, grid, target, changes, new)
    notices += [f"The new label {quoted(a)} is written as {quoted(b)}." for a, b in edits.renamed.items() if a != b]
    return edits


def _yes_and_no(cells: Iterable[str]) -> dict[bool, str]:
    """The commonest spelling of each. Where no is never written, it is an empty cell if there is one."""
    counts = Counter(cells)
    spelled = {truth(cell.removesuffix(".")): cell for cell, _ in reversed(counts.most_common())}
    yes = spelled.get(True, next((yes for yes, no in _NO_FOR.items() if no in counts), "1"))
    return {True: yes, False: spelled.get(False, "" if "" in counts else _NO_FOR.get(yes, "0"))}


def _edit_columns(edits: Edits, grid: Grid, target: Target, changes: Changes, new: list[str]) -> None:
    start = re.match(r"\w+?[-_.:]", target.names[0])  # as in label_a and label_b
    shared = start and len(target.names) > 1 and all(name.startswith(start[0]) for name in target.names)
    prefix = start[0] if start and shared else ""
    headerless = all(re.fullmatch(r"column[0-9]+", name) for name in grid.columns)
    for place, name in enumerate(new, len(grid.columns) + 1):
        column = f"column{place}" if headerless else prefix + name.removeprefix(prefix)
        if column in grid.columns and column not in target.names:
            raise DataError(f"{grid.name} has a column {quoted(column)} already. Give the new label another name.")
        edits.renamed[name] = column

    usual = _yes_and_no(cell for name in target.names for cell in grid.columns[name][:_SAMPLE])

    @cache
    def spelling(column: str) -> dict[bool, str]:
        own = _yes_and_no(cells := grid.columns.get(column, ()))
        return {present: own[present] if own[present] in cells else usual[present] for present in own}

    edits.new_columns = [column for column in edits.renamed.values() if column not in grid.columns]
    edits.cells = {column: dict.fromkeys(range(len(target.Y)), usual[False]) for column in edits.new_columns}
    for row, labels in changes.items():
        for name, present in labels.items():
            column = edits.renamed.get(name, name)
            edits.cells.setdefault(column, {})[row] = spelling(column)[present]


def _edit_vectors(edits: Edits, cells: list[str], target: Target, changes: Changes, new: list[str]) -> None:
    width, given = len(target.names), [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    digits = all(map(DIGITS.fullmatch, given))

    def cut(cell: str) -> Pieces:
        if digits and cell:
            return Pieces("'" * cell.startswith("'"), list(cell.lstrip("'").zfill(width)), "", "")
        return cut_list(cell) if is_bracketed(cell) else cut_separated(cell, SEPARATORS)

    samples = [pieces for pieces in map(cut, given[:_SAMPLE]) if pieces.items]
    meaning = {item: "".join(names_in(parse_value(f"[{item}]")) or [item]) for one in samples for item in one.items}
    plain = _yes_and_no(meaning.values())
    spelling = {present: next((i for i in meaning if meaning[i] == word), word) for present, word in plain.items()}
    position = {name: place for place, name in enumerate([*target.names, *new])}
    edits.renamed = {name: f"label{position[name] + 1}" for name in new}
    edits.cells[edits.model] = {}
    for row in range(len(cells)) if new else changes:
        pieces = cut("" if is_missing(cells[row]) else cells[row])
        if pieces.items or row in changes:
            items = pieces.items + [spelling[False]] * (len(position) - len(pieces.items))
            for name, present in changes.get(row, {}).items():
                items[position[name]] = spelling[present]
            edits.cells[edits.model][row] = (pieces if pieces.items else samples[0]).join(items, "")


def _edit_tags(edits: Edits, cells: list[str], target: Tags, changes: Changes, new: list[str]) -> None:
    edit: Callable[[str, dict[str, bool]], str]
    if target.style != "lists":
        separators = "<>" if target.style == "angled" else target.separators
        edits.renamed = {name: name.replace(" ", "-") for name in new if " " in separators}
        if clash := [name for name in new if set(name) & set(separators) - {" "}]:
            raise DataError(f"The tag {quoted(clash[0])} cannot be written where {separators!r} separates tags.")
        cut = partial(cut_separated, separators=separators)
        samples = list(map(cut, islice(target.by_cell, _SAMPLE)))
        shown = (pieces.between for pieces in map(cut, target.by_cell) if pieces.between)
        between = _commonest(
            islice(shown, _SAMPLE), "><" if target.style == "angled" else separators[0].replace("\n", "|")
        )
        edits.separator = "" if target.style == "angled" else target.separators + between.strip(" ")
        edit = partial(_edit_separated, cut, samples[0], between, edits.renamed)
    else:
        edit = _ListEditor(target).edit
    edits.cells[edits.model] = {
        row: edit(cells[row] if cells[row] in target.by_cell else "", labels) for row, labels in changes.items()
    }


def _commonest(texts: Iterable[str], default: str) -> str:
    return next((text for text, _ in Counter(texts).most_common(1)), default)


def _removed(labels: dict[str, bool]) -> set[str]:
    return {spelling_key(name) for name, present in labels.items() if not present}


def _edit_separated(
    cut: Callable[[str], Pieces],
    example: Pieces,
    between: str,
    renamed: dict[str, str],
    cell: str,
    labels: dict[str, bool],
) -> str:
    pieces = cut(cell)
    items = [item for item in pieces.items if spelling_key(item) not in _removed(labels)]
    items += [renamed.get(name, name) for name, present in labels.items() if present]
    return (pieces if pieces.items else example).join(items, between) if items else ""


class _ListEditor:
    """Adds a tag as the column writes it elsewhere, with its quotes or its other fields."""

    def __init__(self, target: Tags) -> None:
        self._first_cell = {spelling_key(tag): cell for cell, tags in reversed(target.by_cell.items()) for tag in tags}
        self._example_cell = max(
            target.by_cell, key=lambda cell: (min(len(target.by_cell[cell]), 2), is_bracketed(cell))
        )
        self._example = cut_list(self._example_cell)
        self._empty = next((cell for cell, tags in target.by_cell.items() if not tags and parse_value(cell) == []), "")
        self._in_r = self._example.before == "c("

    def edit(self, cell: str, labels: dict[str, bool]) -> str:
        example = parse_value(self._example_cell)
        if isinstance(example, dict) and not name_field(example):
            return self._edit_flags(cell or "{}", labels)
        pieces = cut_list(cell)
        items = [item for item, key in self._items(cell) if key not in _removed(labels)]
        items += [self._written(name) for name, present in labels.items() if present]
        if not items:
            return self._empty or ("character(0)" if self._in_r else "[]")
        shape = pieces if pieces.before or (pieces.items and not self._in_r) else self._example
        if cell.startswith("{") and not shape.before:  # a lone object
            shape = Pieces("[", [], "", "]")
        return shape.join(items, self._example.between or ", ")

    def _items(self, cell: str) -> list[tuple[str, str]]:
        """Each item as it is written, with the key of its tag."""
        if not is_bracketed(cell):  # R's vector of one item
            return [(json.dumps(cell, ensure_ascii=False), spelling_key(cell))] if cell else []
        value = parse_value(cell)
        values = value if isinstance(value, list) else [value]
        keys = [spelling_key("".join(names_in([item]) or [])) for item in values]
        return list(zip(cut_list(cell).items, keys, strict=False))

    def _written(self, name: str) -> str:
        key = spelling_key(name)
        for item, its_key in self._items(self._first_cell.get(key, "")):
            if its_key == key:
                return item
        model = self._example.items[0]
        string, in_json = STRING.search(model), json.dumps(name, ensure_ascii=False)
        if model.startswith("{"):
            fields, dump = _load(model)
            return dump(dict.fromkeys(fields) | {name_field(fields): name})
        if string:
            literal = repr(name) if string[0].startswith("'") else in_json
            return model[: string.start()] + literal + model[string.end() :]
        bare = name.isdigit() or (not model.isdigit() and re.fullmatch(r"[\w -]+", name))
        return name if bare else in_json

    def _edit_flags(self, cell: str, labels: dict[str, bool]) -> str:
        example, dump = _load(self._example_cell)
        flags = _load(cell)[0]
        yes = next(flag for flag in example.values() if truth(str(flag)))
        no = _NO_FOR.get(yes, "no") if isinstance(yes, str) else type(yes)(0)
        spelled = {spelling_key(name): name for name in flags}
        for name, present in labels.items():
            flags[spelled.get(spelling_key(name), name)] = yes if present else no
        return dump(flags)


def _load(cell: str) -> tuple[dict[str, Any], Callable[[object], str]]:
    """An object in JSON or Python, and the function that writes it so."""
    try:
        return json.loads(cell), partial(json.dumps, ensure_ascii=False)
    except ValueError:
        pass
    try:
        return ast.literal_eval(cell), repr
    except (ValueError, SyntaxError) as error:
        raise DataError(f"The tags {quoted(cell)} cannot be changed, as they are not plain JSON or Python.") from error
