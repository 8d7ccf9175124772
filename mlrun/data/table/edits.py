"""The new text of each cell that changes, in the style of its column."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from statistics import mode
from typing import Any, NamedTuple, TypeAlias

from mlrun.arrays import Array
from mlrun.data.cells import STRING, is_missing, spelling_key
from mlrun.data.dataset import Dataset
from mlrun.data.frame import truth
from mlrun.data.labels import Target, shared_prefix
from mlrun.data.table.layout import SAMPLE, Grid
from mlrun.data.table.tags import UNKNOWN, Tags
from mlrun.data.table.values import DIGITS, TagCells, Vectors, is_bracketed, names_at
from mlrun.errors import DataError
from mlrun.wording import quoted

Changes: TypeAlias = dict[int, dict[str, bool]]
"""For each row that changes, whether each changed label is now present."""
# An item of a list or a vector, such as np.int64(1), 'a' or True.
_ITEM = rf"""np\.\w+\([^()\[]*\)|[bu]?(?:{STRING})|(?<![\w.])[^\s,;|/:()\[\]{{}}'"]++(?!\()"""
_NO_FOR = {"1": "0", "1.0": "0.0", "True": "False", "TRUE": "FALSE", "true": "false", "yes": "no", "Yes": "No"}


@dataclass
class Edits:
    model: str
    """The column whose quoting and types a new column follows."""
    cells: defaultdict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    """By column and row. A new column has a cell for every row."""
    renamed: dict[str, str] = field(default_factory=dict)
    """What new labels are called when the file is read again."""


class Style(NamedTuple):
    """What a cell writes round its items."""

    before: str
    between: str
    after: str

    def join(self, items: list[str]) -> str:
        comma = "," if self.before == "(" and len(items) == 1 else ""  # Python's tuple of one
        return self.before + self.between.join(items) + comma + self.after


def _cut(cell: str, item: str, between: str) -> tuple[Style, list[str]]:
    """Cut a cell into its style and its items. `between` stands in if it has only one."""
    parts = re.split(f"({item})", re.sub(r", dtype=[^)]*(?=\)$)|,(?=\)$)", "", cell))
    return Style(parts[0], parts[2] if parts[3:] else between, parts[-1]), parts[1::2]


def edit_cells(grid: Grid, target: Target, changes: Changes) -> Edits:
    columns = {name: grid.columns[name] for name in map(list(grid.columns).__getitem__, target.columns)}
    new = sorted({name for labels in changes.values() for name in labels} - set(target.names))
    unknown = set() if target.known is None else {row for row, known in enumerate(target.known) if not known.any()}
    edits = Edits(list(columns)[-1], renamed={name: name for name in new})
    if isinstance(target, Tags):
        _edit_tags(edits, columns, target.cells, changes, unknown)
    elif isinstance(target, Vectors):
        _edit_vectors(edits, columns[edits.model], target, changes, unknown)
    else:
        _edit_columns(edits, grid, target, changes, unknown)
    return edits


def label_states(labels: Target | Dataset) -> Array:
    """Give 1 where a label is present, 0 where it is absent and -1 where it is unknown."""
    return labels.Y.astype("int8") - (0 if labels.known is None else ~labels.known)


def _yes_and_no(cells: Iterable[str]) -> dict[bool, str]:
    """The commonest spelling of each. Where no is never written, it is an empty cell if there is one."""
    counts = Counter(cells)
    spelled = {truth(cell.removesuffix(".")): cell for cell, _ in reversed(counts.most_common())}
    yes = spelled.get(True, next((yes for yes, no in _NO_FOR.items() if no in counts), "1"))
    return {True: yes, False: spelled.get(False, "" if "" in counts else _NO_FOR.get(yes, "0"))}


def _edit_columns(edits: Edits, grid: Grid, target: Target, changes: Changes, unknown: set[int]) -> None:
    prefix, model = shared_prefix(target.names), grid.columns[edits.model]
    usual = _yes_and_no(cell for name in target.names for cell in grid.columns[name][:SAMPLE])
    for place, name in enumerate(edits.renamed, len(grid.columns) + 1):
        column = prefix + name.removeprefix(prefix) if grid.layout.get("header", True) else f"column{place}"
        if column not in grid.columns:
            edits.cells[column] = {row: cell if row in unknown else usual[False] for row, cell in enumerate(model)}
        elif column not in target.names:
            raise DataError(f"{grid.name} has a column {quoted(column)} already. Give the new label another name.")
        edits.renamed[name] = column

    @cache
    def spelling(column: str) -> dict[bool, str]:
        own = _yes_and_no(cells := grid.columns.get(column, ()))
        return {present: own[present] if own[present] in cells else usual[present] for present in own}

    for row, labels in changes.items():
        for name, present in labels.items():
            column = edits.renamed.get(name, name)
            edits.cells[column][row] = spelling(column)[present]


def _edit_vectors(edits: Edits, cells: Sequence[str], target: Target, changes: Changes, unknown: set[int]) -> None:
    names, states = [*target.names, *edits.renamed], label_states(target).tolist()
    edits.renamed = {name: f"label{names.index(name) + 1}" for name in edits.renamed}
    digits = all(DIGITS.fullmatch(cell) or is_missing(cell) for cell in cells)
    filled = [row for row, cell in enumerate(cells) if not is_missing(cell) and cell != "[]"]
    spelling = {1: "1", 0: "0", -1: "null" if is_bracketed(cells[filled[0]]) else UNKNOWN}
    style = Style("", "", "")
    for row in filled[:SAMPLE]:
        shown, items = _cut(cells[row], "[01]" if digits else _ITEM, "")
        if len(items) == len(target.names):
            style, spelling = shown, spelling | dict(zip(states[row], items, strict=True))
    for row in {*changes, *(filled if edits.renamed else ())}:
        vector = states[row] + [-1 if row in unknown else 0] * len(edits.renamed)
        for name, present in changes.get(row, {}).items():
            vector[names.index(name)] = present
        edits.cells[edits.model][row] = style.join([spelling[state] for state in vector])


def _edit_tags(
    edits: Edits, columns: dict[str, Sequence[str]], column: TagCells, changes: Changes, unknown: set[int]
) -> None:
    separators, tags = column.separators, column.tags
    if " " in separators:
        edits.renamed = {name: re.sub("[,;]? ", "-", name) for name in edits.renamed}
    if clash := [name for name in edits.renamed.values() if set(name) & set(separators)]:
        raise DataError(f"The tag {quoted(clash[0])} cannot be written where {separators!r} separates tags.")
    objects = partial(_write_nested if column.keys else _write_flags, column)
    write = objects if column.keys or column.denied else _flat_writer(column)
    # Where an empty cell means no tags, a first [] would make those cells unknown.
    has_blanks = any(not cell and row not in changes for cells in columns.values() for row, cell in enumerate(cells))
    empty = column.none or ("" if separators or has_blanks else "{}" if column.denied else "[]")
    used_in = {name: set(cells) for name, cells in columns.items()}
    for row, labels in changes.items():
        free = [name for name, cells in columns.items() if not tags.get(cells[row])]
        added = defaultdict(list)
        for tag in (edits.renamed.get(name, name) for name in labels if labels[name]):
            free.sort(key=lambda name: tag not in used_in[name])  # by choice, to a column that has this tag elsewhere
            added[free.pop(0) if free else edits.model].append(tag)
        removed = {spelling_key(name) for name in labels if not labels[name]}
        left = {spelling_key(tag) for cells in columns.values() for tag in tags.get(cells[row], ())} - removed
        emptied = not left and not added  # an NA that padded the row would now make it unknown
        for name, cells in columns.items():
            had, more = tags.get(cells[row], []), added.get(name, [])
            kept = [tag for tag in had if spelling_key(tag) in left]
            if more or kept != had or (emptied and cells[row] and is_missing(cells[row])):
                mark = [UNKNOWN] if row in unknown and UNKNOWN not in kept and not any(column.denied.values()) else []
                edits.cells[name][row] = write(cells[row], kept + more + mark) or empty
    cells = [edits.cells[edits.model].get(row, cell) for row, cell in enumerate(columns[edits.model])]
    if column.none and len(columns) == 1 and all(tags.get(cell, True) for cell in cells):
        # The last [] is gone, so an empty cell no longer says that its tags are unknown.
        blank = [row for row, cell in enumerate(cells) if not cell and not any(column.denied.values())]
        edits.cells[edits.model] |= {row: write("", [UNKNOWN]) for row in blank}


def _flat_writer(column: TagCells) -> Callable[[str, list[str]], str]:
    """Make a function that writes tags as most cells of the column do, with the same quotes."""
    marks = re.escape(column.separators)
    item = rf"[^{marks}\s](?:[^{marks}\n]*[^{marks}\s])?" if marks else _ITEM
    between = {"": ", ", "<>": "><", "\n": "|"}.get(column.separators, column.separators[:1])
    cells = (cell for cell, tags in column.tags.items() if tags and (marks or is_bracketed(cell)))
    cuts = ((cell, *_cut(cell, item, between)) for cell in islice(cells, SAMPLE))
    sound = [(style, items) for cell, style, items in cuts if len(items) == len(column.tags[cell])]
    plain = Style("", between, "") if marks else Style("[", between, "]")
    sound = [cut for cut in sound if cut[1][1:]] or sound or [(plain, ['""'])]
    style = mode(style for style, _ in sound)
    model = min((one for _, items in sound for one in items), key=lambda one: '"' in one)  # Python quotes "it's" so

    def spell(name: str) -> str:
        if string := re.search(STRING, model):
            literal = repr(name) if string[0].startswith("'") else json.dumps(name, ensure_ascii=False)
            return model.replace(string[0], literal)
        if re.fullmatch(r"(np\.\w+\()?[0-9.]+\)?", model):
            return _as_number(name)
        return name if re.fullmatch(r"[\w ?.+&-]+", name) else json.dumps(name, ensure_ascii=False)

    return lambda _, tags: style.join(tags if marks else list(map(spell, tags))) if tags else ""


def _as_number(name: str) -> str:
    if name == UNKNOWN:
        raise DataError("A list of numbers cannot say that a row's other tags stay unknown. Tag that row by hand.")
    if not re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?", name):
        raise DataError(f"The tags of this file are numbers, so {quoted(name)} cannot join them. Give it a number.")
    return name


def _example(column: TagCells, name: str = "") -> tuple[Any, Callable[[object], str]]:
    """Load an object that has this tag, or else one that has any."""
    having = (cell for cell, tags in column.tags.items() if name in tags and is_bracketed(cell))
    others = (cell for cell, tags in column.tags.items() if tags and is_bracketed(cell))
    return _load(next(having, "") or next(others, ""))


def _write_flags(column: TagCells, cell: str, tags: list[str]) -> str:
    """Write a no only where the column has some, as the first would make every left-out name unknown."""
    example, dump = _example(column)
    yes = next(flag for flag in example.values() if truth(str(flag)))
    no = _NO_FOR.get(yes, "no") if isinstance(yes, str) else type(yes)(0)
    flags = dict(_load(cell)[0]) if cell in column.denied else {}
    wanted = {spelling_key(tag): tag for tag in tags}
    for name, flag in list(flags.items()):
        if wanted.pop(spelling_key(name), None):
            flags[name] = flag if truth(str(flag)) else yes
        elif truth(str(flag)):
            flags[name] = no
            if not any(column.denied.values()):
                del flags[name]
    return dump(flags | dict.fromkeys(wanted.values(), yes)) if flags or wanted else ""


def _write_nested(column: TagCells, cell: str, tags: list[str]) -> str:
    """Change the tags at a path inside the cell. A new object is modelled on one that the column has."""
    value, dump = _load(cell) if is_bracketed(cell) else (None, _example(column)[1])
    had = column.tags.get(cell, []) if value else []
    value = _without(value, column.keys, {spelling_key(tag) for tag in had if tag not in tags})
    for name in (tag for tag in tags if tag not in had):
        value = _joined(value, _with_only(_example(column, name)[0], column.keys, name), column.keys)
    return dump(value) if value else ""


def _holds_list(value: Any, keys: Sequence[str]) -> bool:
    if keys and isinstance(value, dict):
        return _holds_list(value.get(keys[0]), keys[1:])
    return isinstance(value, list)


def _without(value: Any, keys: Sequence[str], removed: set[str]) -> Any:
    """Remove tags. An item of a list goes whole if it stands for just one tag."""
    gone = any(spelling_key(str(name)) in removed for name in names_at(value, keys) or [])
    if not gone:
        return value
    if isinstance(value, list):
        items = ((item, _without(item, keys, removed)) for item in value)
        return [new for old, new in items if new is old or _holds_list(old, keys)]
    return value | {keys[0]: _without(value[keys[0]], keys[1:], removed)} if keys else None


def _with_only(model: Any, keys: Sequence[str], name: str) -> Any:
    """Copy the model with this one tag. The fields that describe another tag become null."""
    names = list(map(str, names_at(model, keys) or []))
    if isinstance(model, list):
        items = sorted(model, key=lambda item: (name not in map(str, found := names_at(item, keys) or []), not found))
        return [_with_only(items[0], keys, name)]
    if not keys:
        return json.loads(_as_number(name)) if isinstance(model, int) else name
    fields = model if name in names or _holds_list(model, keys) else dict.fromkeys(model)
    return fields | {keys[0]: _with_only(model[keys[0]], keys[1:], name)}


def _joined(value: Any, new: Any, keys: Sequence[str]) -> Any:
    """Put the tag of `new` into the innermost list that `value` has on the path."""
    if not value:
        return new
    if keys and isinstance(value, dict) and isinstance(new, dict):
        return value | {keys[0]: _joined(value.get(keys[0]), new[keys[0]], keys[1:])}
    items, more = (list(part) if isinstance(part, list) else [part] for part in (value, new))
    for at, item in enumerate(items):
        if keys and _holds_list(item, keys):
            items[at] = _joined(item, more[0], keys)
            return items
    return items + more


def _load(cell: str) -> tuple[Any, Callable[[object], str]]:
    """Load an object in JSON or Python, and give the function that writes it so."""
    with suppress(ValueError):
        return json.loads(cell), partial(json.dumps, ensure_ascii=False)
    with suppress(ValueError, SyntaxError):
        return ast.literal_eval(cell), repr
    raise DataError(f"The tags {quoted(cell)} cannot be changed, as they are not plain JSON or Python.")
