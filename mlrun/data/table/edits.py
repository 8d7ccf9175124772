"""The new text of each cell that changes, in the style of its column."""

import ast
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias

from mlrun.data.cells import is_missing, spelling_key
from mlrun.data.frame import truth
from mlrun.data.labels import Target, shared_prefix
from mlrun.data.table.layout import Grid
from mlrun.data.table.tags import UNKNOWN, Spelling, Tags
from mlrun.data.table.values import DIGITS, SEPARATORS, Vectors, is_bracketed, names_at, parse_value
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


def cut_separated(cell: str, separators: str) -> Pieces:
    parts = re.split(f"((?: *[{re.escape(separators)}\n] *)+)", cell)
    before = after = ""
    if len(parts) > 1 and not parts[0]:
        before, parts = parts[1], parts[2:]
    if len(parts) > 1 and not parts[-1]:
        after, parts = parts[-2], parts[:-2]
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


def edit_cells(grid: Grid, target: Target, changes: Changes, notices: list[str]) -> Edits:
    columns = [list(grid.columns)[index] for index in target.columns]
    edits = Edits(columns[-1])
    new = sorted({name for labels in changes.values() for name in labels} - set(target.names))
    unknown = set() if target.known is None else {row for row, known in enumerate(target.known) if not known.any()}
    if isinstance(target, Tags):
        _edit_tags(edits, {name: grid.columns[name] for name in columns}, target.spelling, changes, new, unknown)
    elif isinstance(target, Vectors):
        _edit_vectors(edits, grid.columns[edits.model], target, changes, new, unknown)
    else:
        _edit_columns(edits, grid, target, changes, new, unknown)
    notices += [f"The new label {quoted(a)} is written as {quoted(b)}." for a, b in edits.renamed.items() if a != b]
    return edits


def _yes_and_no(cells: Iterable[str]) -> dict[bool, str]:
    """The commonest spelling of each. Where no is never written, it is an empty cell if there is one."""
    counts = Counter(cells)
    spelled = {truth(cell.removesuffix(".")): cell for cell, _ in reversed(counts.most_common())}
    yes = spelled.get(True, next((yes for yes, no in _NO_FOR.items() if no in counts), "1"))
    return {True: yes, False: spelled.get(False, "" if "" in counts else _NO_FOR.get(yes, "0"))}


def _edit_columns(
    edits: Edits, grid: Grid, target: Target, changes: Changes, new: list[str], unknown: set[int]
) -> None:
    prefix = shared_prefix(target.names)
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
    absent = {row: cell if row in unknown else usual[False] for row, cell in enumerate(grid.columns[edits.model])}
    edits.cells = {column: dict(absent) for column in edits.new_columns}
    for row, labels in changes.items():
        for name, present in labels.items():
            column = edits.renamed.get(name, name)
            edits.cells.setdefault(column, {})[row] = spelling(column)[present]


def _plain_word(item: str) -> str:
    """An item of a vector without its quotes or its type, as in np.int64(1)."""
    value = parse_value(f"[{item}]")
    return value[0] if isinstance(value, list) and value and isinstance(value[0], str) else item


def _edit_vectors(
    edits: Edits, cells: Sequence[str], target: Target, changes: Changes, new: list[str], unknown: set[int]
) -> None:
    width, given = len(target.names), [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    digits = all(map(DIGITS.fullmatch, given))

    def cut(cell: str) -> Pieces:
        if digits and cell:
            return Pieces("'" if cell.startswith("'") else "", list(cell.lstrip("'").zfill(width)), "", "")
        return cut_list(cell) if is_bracketed(cell) else cut_separated(cell, SEPARATORS)

    samples = [pieces for pieces in map(cut, given[:_SAMPLE]) if pieces.items]
    meaning = {item: _plain_word(item) for one in samples for item in one.items}
    plain = _yes_and_no(meaning.values())
    spelling = {present: next((i for i in meaning if meaning[i] == word), word) for present, word in plain.items()}
    position = {name: place for place, name in enumerate([*target.names, *new])}
    edits.renamed = {name: f"label{position[name] + 1}" for name in new}
    edits.cells[edits.model] = {}
    for row in range(len(cells)) if new else changes:
        pieces = cut("" if is_missing(cells[row]) else cells[row])
        if pieces.items or row in changes:
            filling = ("null" if samples[0].before else UNKNOWN) if row in unknown else spelling[False]
            items = pieces.items + [filling] * (len(position) - len(pieces.items))
            for name, present in changes.get(row, {}).items():
                items[position[name]] = spelling[present]
            edits.cells[edits.model][row] = (pieces if pieces.items else samples[0]).join(items, "")


def _edit_tags(
    edits: Edits,
    columns: Mapping[str, Sequence[str]],
    spelling: Spelling,
    changes: Changes,
    new: list[str],
    unknown: set[int],
) -> None:
    separators, tags = spelling.separators, spelling.by_cell
    if " " in separators:
        edits.renamed = {name: re.sub("[,;]? ", "-", name) for name in new}
    if clash := [name for name in new if set(name) & set(separators) - {" "}]:
        raise DataError(f"The tag {quoted(clash[0])} cannot be written where {separators!r} separates tags.")
    if separators:
        edit = _separated_editor(spelling)
    elif spelling.style == "flags":
        edit = partial(_edit_flags, spelling)
    else:
        edit = partial(_edit_nested if spelling.keys else _edit_list, spelling)
    # Where an empty cell means no tags, a first [] would make those cells unknown.
    has_blanks = any(not cell and row not in changes for cells in columns.values() for row, cell in enumerate(cells))
    used_in = {name: set(cells) for name, cells in columns.items()}
    for row, labels in changes.items():
        added = [edits.renamed.get(name, name) for name, present in labels.items() if present]
        removed = {spelling_key(name) for name, present in labels.items() if not present}
        free = [name for name, cells in columns.items() if not tags.get(cells[row])]
        slots = defaultdict(list)
        for tag in added:  # to a free column, by choice one that has this tag elsewhere
            free.sort(key=lambda name: tag not in used_in[name])
            slots[free.pop(0) if free else edits.model].append(tag)
        if row in unknown and not any(spelling.denied.values()):
            for several in slots.values():
                several.append(UNKNOWN)
        for name, cells in columns.items():
            cell = cells[row] if tags.get(cells[row]) or (spelling.keys and is_bracketed(cells[row])) else ""
            if slots[name] or removed & set(map(spelling_key, tags.get(cell, ()))):
                text = edit(cells[row] if cells[row] in spelling.denied else cell, slots[name], removed)
                if not text and (spelling.none or (spelling.style == "lists" and not has_blanks)):
                    text = spelling.none or ("character(0)" if cell.startswith("c(") else "[]")
                edits.cells.setdefault(name, {})[row] = text
    cells = [edits.cells.setdefault(edits.model, {}).get(row, cell) for row, cell in enumerate(columns[edits.model])]
    if (
        spelling.none
        and len(columns) == 1
        and spelling.none not in cells
        and all(map(tags.get, set(cells) & set(tags)))
    ):
        # The last [] is gone, so an empty cell no longer says that its tags are unknown.
        edits.cells[edits.model] |= {row: edit("", [UNKNOWN], set()) for row, cell in enumerate(cells) if not cell}


def _separated_editor(spelling: Spelling) -> Callable[[str, list[str], set[str]], str]:
    cut = partial(cut_separated, separators=spelling.separators)
    samples = (cut(cell) for cell, tags in spelling.by_cell.items() if tags)
    example = next(samples)
    shown = Counter(islice(filter(None, (pieces.between for pieces in chain([example], samples))), _SAMPLE))
    usual = "><" if spelling.style == "angled" else spelling.separators[0].replace("\n", "|")
    between = shown.most_common(1)[0][0] if shown else usual

    def edit(cell: str, added: list[str], removed: set[str]) -> str:
        items = [tag for tag in spelling.by_cell.get(cell, ()) if spelling_key(tag) not in removed] + added
        return (cut(cell) if cell else example).join(items, between) if items else ""

    return edit


def _example(spelling: Spelling, name: str = "") -> str:
    """Find a cell that has this tag, or else one that shows how several are written."""
    having = (cell for cell, tags in spelling.by_cell.items() if name in tags and is_bracketed(cell))
    cells = list(islice(having, 1)) if name else []
    cells = cells or list(islice(filter(spelling.by_cell.get, spelling.by_cell), _SAMPLE))
    return max(cells, key=lambda cell: (is_bracketed(cell), min(len(spelling.by_cell[cell]), 2)))


def _edit_list(spelling: Spelling, cell: str, added: list[str], removed: set[str]) -> str:
    """Write a tag as the column writes others, with their quotes."""
    example, pieces = cut_list(_example(spelling)), cut_list(cell)
    if is_bracketed(cell):
        value = parse_value(cell)
        names = value if isinstance(value, list) else [value]
        items = [
            item for item, name in zip(pieces.items, names, strict=False) if spelling_key(str(name)) not in removed
        ]
    else:  # R prints a short vector bare
        added = [name for name in spelling.by_cell.get(cell, ()) if spelling_key(name) not in removed] + added
        items = []
    model = example.items[0]
    for name in added:
        if string := STRING.search(model):
            literal = repr(name) if string[0].startswith("'") else json.dumps(name, ensure_ascii=False)
            items.append(model[: string.start()] + literal + model[string.end() :])
        elif _plain_word(model).isdigit():
            items.append(str(_as_number(name)))
        else:
            items.append(name if re.fullmatch(r"[\w ?-]+", name) else json.dumps(name, ensure_ascii=False))
    return (pieces if pieces.before else example).join(items, example.between or ", ") if items else ""


def _as_number(name: str) -> int:
    if name == UNKNOWN:
        raise DataError("A list of numbers cannot say that a row's other tags stay unknown. Tag that row by hand.")
    if not name.isdecimal():
        raise DataError(f"The tags of this file are numbers, so {quoted(name)} cannot join them. Give it a number.")
    return int(name)


def _edit_flags(spelling: Spelling, cell: str, added: list[str], removed: set[str]) -> str:
    """Write a no only where the column has some, as the first would make every left-out name unknown."""
    example, dump = _load(_example(spelling))
    flags = _load(cell or "{}")[0]
    yes = next(flag for flag in example.values() if truth(str(flag)))
    no = _NO_FOR.get(yes, "no") if isinstance(yes, str) else type(yes)(0)
    spelled = {spelling_key(name): name for name in flags}
    for key in removed & set(spelled):
        flags[spelled[key]] = no
        if not any(spelling.denied.values()):
            del flags[spelled[key]]
    return dump(flags | {spelled.get(spelling_key(name), name): yes for name in added})


def _edit_nested(spelling: Spelling, cell: str, added: list[str], removed: set[str]) -> str:
    """Change the tags at a path inside the cell. A new object is modelled on one that the column has."""
    if not is_bracketed(cell):
        added, cell = [name for name in spelling.by_cell.get(cell, ()) if spelling_key(name) not in removed] + added, ""
    value, dump = _load(cell) if cell else (None, _load(_example(spelling))[1])
    value = _without(value, spelling.keys, removed)
    for name in added:
        value = _joined(value, _with_only(_load(_example(spelling, name))[0], spelling.keys, name), spelling.keys)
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
        return _as_number(name) if isinstance(model, int) else name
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
    """An object in JSON or Python, and the function that writes it so."""
    try:
        return json.loads(cell), partial(json.dumps, ensure_ascii=False)
    except ValueError:
        pass
    try:
        return ast.literal_eval(cell), repr
    except (ValueError, SyntaxError) as error:
        raise DataError(f"The tags {quoted(cell)} cannot be changed, as they are not plain JSON or Python.") from error
