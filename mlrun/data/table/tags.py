"""Columns that list each row's labels."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, Literal, TypeAlias

import numpy as np

from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.cells import is_date, is_missing, looks_like_number, spelling_key
from mlrun.data.dataset import LABEL_DTYPE
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import Target
from mlrun.data.table.layout import SPELLED
from mlrun.data.table.values import (
    TagCells,
    Value,
    bare_r_vector,
    is_bracketed,
    names_at,
    parse_value,
    paths_in,
    read_vectors,
    vector_doubt,
)
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

# The usual names of a column of tags. The first group that matches a column decides.
TAGS_NAMES = (r"tags|labels", r"tag|label|categories|topics|genres|keywords|classes|cats|(tag|label)[-_ ]?list")
UNKNOWN = "?"
"""Beside tags, it says that the others are unknown."""
_ANGLED = re.compile("<.*>", re.DOTALL)
_OPENED = re.compile(r"""[\[{]+\s*['"]""")
_UNMISTAKABLE = re.compile(r"""c\(.*,|[\w.]*[\[{(]+\s*['"]|\[np\.|<[^<>]*><""")
_NAME_FIELDS = ("name", "label", "tag", "display_name", "tag_name", "term", "title", "value", "text")
TagsByCell: TypeAlias = Mapping[str, list[str]]
SEPARATORS = "|;,，、；،"
_PLACEHOLDER = re.compile(
    r"""[-–—−_./*?…'"\[\]{}() ]+|set\(\)|(character|integer|logical|numeric)\(0\)|[(<\[]?(none|nil|empty|blank|null"""
    r"|unlabell?ed|undefined|n[/.]a|not[-_ ](applicable|set)|no[-_ ]?(tags?|labels?|genres listed))[)>\].]?",
    re.IGNORECASE,
)
_FILLED_IN = re.compile(r"0(\.0)?|-1|-99+|false", re.IGNORECASE)  # as by fillna(0), or a link to an empty cell
_VAGUE = {"unknown", "missing", "tbd", "nothing", "untagged", "unassigned", "uncategorized", "uncategorised"}
_JOINT = re.compile(r"\s*(\t|<br ?/?>|\\n|__|\sand\s|[^\w\s.'()-]+)\s*")
_WITH_VALUE = re.compile(r".+?[:=] ?([^:=]+)")
_DRESSED_VECTOR = re.compile(r"[01]+(\.0)?|1(\.[01]+)?E\+[0-9]+|0b[01]+|[01]([-_;][01])+|[YN]{3,}|[TF]{3,}")
_SHEET_ERROR = re.compile(r"#(DIV/0|NAME|NULL|NUM|REF|VALUE)[!?]")
_CONJUNCTION = re.compile(r"(?:^| )(?:and|&) ", re.IGNORECASE)
_ENTITY = re.compile(r"&(amp|lt|gt|quot|#[0-9]+);")


@dataclass(frozen=True)
class Spelling:
    """How a column writes its tags."""

    style: Literal["separated", "angled", "lists", "flags"]
    by_cell: dict[str, list[str]]
    """The tags of each cell that is not empty or unknown, as they are spelled there."""
    separators: str = ""
    keys: tuple[str, ...] = ()
    """The path to the tags inside a cell."""
    denied: dict[str, list[str]] = field(default_factory=dict)
    """The names that each cell gives a no."""
    none: str = ""
    """The cell that says "no tags", such as [] or 0. Beside one, an empty cell is unknown."""


@dataclass(frozen=True, kw_only=True)
class Tags(Target):
    spelling: Spelling


def read_tags(column: TagCells, keys: tuple[str, ...], separator: str | None) -> Target:
    """Read the tags. Sort the labels, so that the order of the rows does not decide which come last."""
    frame, rows = column.frame, column.frame.values.shape[0]
    if placeholders := _placeholders(column.given):
        frame.notices.append(f"Read {listing(placeholders)} in column {column.name} as no tags.")
        column.given = [cell for cell in column.given if cell not in placeholders]
    doubt = vector_doubt(column) if len(column.columns) == 1 else ""
    if doubt is None and (vectors := read_vectors(column)):
        return vectors
    if doubt and not separator:
        question = "For a 0 or 1 for each label, give it as `labels`; for the numbers of tags, set `tag_separator`"
        raise column.fault(doubt, f"can be read in two ways. {question}")

    spelling = _find_spelling(column, keys, _checked(separator) if separator else "")
    tags = {
        cell: [tag for part in parts if (tag := " ".join(part.split()))] for cell, parts in spelling.by_cell.items()
    }
    _refuse_spreadsheet_damage(column, tags, spelling.separators)
    if not separator:
        _refuse_values(column, tags)
        if spelling.style in ("lists", "flags"):
            _refuse_joined(column, tags)
        else:
            _refuse_pieces(column, tags)
            _refuse_leftovers(column, tags)
            tags = _rejoined(column, tags) if spelling.separators == "," else tags
    none = next(filter(_FILLED_IN.fullmatch, placeholders), spelling.none)
    spelling = replace(spelling, by_cell=_without_padding(frame, tags) | {cell: [] for cell in placeholders}, none=none)
    names, Y, known = _label_matrix(column, spelling)
    words = {"angled": "written as <a><b>", "separated": f"separated by {spelling.separators!r}"}
    style = "one to a line" if spelling.separators == "\n" else words.get(spelling.style, "written as lists")
    target = Tags(column.columns, f"the tags in column {column.name}, {style}", names, Y, known, spelling=spelling)
    if len(column.columns) == 1:
        return target
    return target.united(np.arange(len(Y)) % rows, np.array(list(map(bool, column.cells))))


def _label_matrix(column: TagCells, spelling: Spelling) -> tuple[list[str], Array, Array | None]:
    """Return the names of the labels, which of them each cell has, and which are known."""
    frame, cells, tags = column.frame, column.cells, spelling.by_cell
    uses = Counter(tag for cell in cells for tag in tags.get(cell, ()) if tag != UNKNOWN)
    keys = {tag: spelling_key(tag) for tag in uses}
    names = {keys[tag]: tag for tag, _ in reversed(uses.most_common())}
    if not names:
        raise DataError(f"{frame.name}: column {column.name} holds no tags.{suggest_paths(frame, column.columns)}")
    if merged := [tag for tag in uses if names[keys[tag]] != tag]:
        frame.notices.append(f"Merged tags that differ only in letter case or punctuation: {listing(merged)}.")
    position = {key: place for place, key in enumerate(sorted(names, key=_natural_order))}
    limits.CELLS.check(len(cells) * len(position), f"The label matrix of {frame.name}")
    Y, known = np.zeros((len(cells), len(position)), LABEL_DTYPE), np.ones((len(cells), len(position)), bool)
    says_no = any(spelling.denied.values())
    for row, cell in enumerate(cells):
        Y[row, [position[keys[tag]] for tag in tags.get(cell, ()) if tag != UNKNOWN]] = 1
        unstated = cell not in tags and (spelling.none or (cell and is_missing(cell)))
        if says_no or unstated or UNKNOWN in tags.get(cell, ()):
            denied = map(spelling_key, spelling.denied.get(cell, ()))
            known[row] = Y[row]
            known[row, [position[key] for key in denied if key in position]] = True
    return [names[key] for key in position], Y, None if known.all() else known


def _find_spelling(column: TagCells, keys: tuple[str, ...], separators: str) -> Spelling:
    """Find how the tags are written. A style that most cells have, or one plainly has, must be that of all."""
    given, lists = column.given, list(filter(is_bracketed, column.given))
    broken = [cell for cell in given if _OPENED.match(cell) and not is_bracketed(cell)]
    if broken and not separators:
        raise column.fault(broken[0], "has a list that is not closed. Correct it, or set `tag_separator`")
    if keys or len(lists) == len(given) or (not separators and _is_usual(column, lists)):
        return _read_lists(column, keys)
    angled = list(filter(_ANGLED.fullmatch, given))
    if not separators and _is_usual(column, angled):
        _refuse_others(column, [cell for cell in given if not _ANGLED.fullmatch(cell)], angled)
        return Spelling("angled", {cell: re.split("[<>]", cell) for cell in given}, "<>")
    separators = separators or _find_separator(column)
    split = re.compile(f"[{re.escape(separators)}\n]").split
    return Spelling("separated", {cell: split(cell) for cell in given}, separators)


def _is_usual(column: TagCells, styled: list[str]) -> bool:
    uses = Counter(column.cells)
    most = 2 * sum(uses[cell] for cell in styled) > sum(uses[cell] for cell in column.given)
    return most or any(map(_UNMISTAKABLE.match, styled))


def _refuse_others(column: TagCells, odd: list[str], styled: list[str]) -> None:
    if odd and styled:
        mend = "Write this cell the same way, empty it for no tags, or set `tag_separator`"
        raise column.fault(odd[0], f"is otherwise written like {quoted(styled[0])}. {mend}")


def _read_lists(column: TagCells, keys: tuple[str, ...]) -> Spelling:
    """Read cells that hold lists or objects."""
    values = {cell: parse_value(cell) for cell in column.given if is_bracketed(cell)}
    objects = [item for value in values.values() for item in names_at(value, ()) or [] if isinstance(item, dict)]
    bare = [cell for cell in column.given if cell not in values]
    is_flags = all(truth(str(flag)) is not None or flag is None for item in objects for flag in item.values())
    if objects and is_flags and not keys and all(isinstance(value, dict) or value == [] for value in values.values()):
        _refuse_others(column, bare, list(values))
        flags = {cell: value if isinstance(value, dict) else {} for cell, value in values.items()}
        yes = {cell: [name for name in said if truth(str(said[name]))] for cell, said in flags.items()}
        no = {cell: [name for name in said if truth(str(said[name])) is False] for cell, said in flags.items()}
        return Spelling("flags", yes, denied=no)
    if objects and not keys:
        keys = _usual_path(objects)
        if others := sorted({name for item in objects for name in item} - set(keys)):
            column.frame.notices.append(f"Took the names of the tags, and left out their {listing(others)}.")
    # A bare cell is one tag if a list has it too, or where R or a wrapping object writes a lone tag so.
    if not all(isinstance(value, dict) or cell.startswith(("c(", "character(")) for cell, value in values.items()):
        listed = {str(name) for value in values.values() for name in names_at(value, keys) or []}
        _refuse_others(column, [cell for cell in bare if cell not in listed], list(values))
    tags: dict[str, Any] = {cell: names_at(bare_r_vector(cell), ()) for cell in bare}
    for cell, value in values.items():
        names = names_at(value, keys)
        nested = not keys and isinstance(value, list) and any(isinstance(item, list) for item in value)
        if value is None or nested or not all(isinstance(name, str) for name in names or []):
            advice = suggest_paths(column.frame, column.columns) or " Correct the cell."
            raise column.fault(cell, f"must hold lists of names, or objects that give each a yes or a no.{advice}"[:-1])
        if names is not None:
            tags[cell] = names
    return Spelling("lists", tags, keys=keys, none=next((cell for cell, names in tags.items() if not names), ""))


def _usual_path(objects: list[dict[str, Value]]) -> tuple[str, ...]:
    """Find the field with the tags: `name` or the like, or a lone list. Give up if another field says no to one."""
    shared = {name.casefold(): name for name in objects[0] if all(name in item for item in objects)}
    found = [shared[name] for name in _NAME_FIELDS if name in shared]
    found += [name for name, value in objects[0].items() if len(objects[0]) == 1 and isinstance(value, list)]
    verdicts = {shared.get(name) for name in ("value", "present", "selected", "score")} - set(found[:1])
    denies = any(truth(str(value)) is False for item in objects for name, value in item.items() if name in verdicts)
    return () if denies else tuple(found[:1])


def suggest_paths(frame: Frame, columns: Iterable[int]) -> str:
    """Suggest the dotted paths in these columns whose values could be tags, as they differ and recur."""
    paths = []
    for column in (frame.columns[index] for index in columns):
        values = [parse_value(cell) for cell in column.levels[:200] if cell.startswith(("[", "{"))]
        for path in dict.fromkeys(path for value in values for path in paths_in(value) if path):
            names = [str(name) for value in values for name in names_at(value, path.split(".")[1:]) or []]
            if 1 < len(set(names)) < len(names):
                paths.append(column.name + path)
    return f" For nested tags, give `tags` a dotted path: {listing(paths)}." if paths else ""


def _find_separator(column: TagCells) -> str:
    cells = column.given
    if len(column.columns) > 1 and all(len({*column.frame.strings(i), ""}) <= 2 for i in column.columns):
        return "\n"  # each column is ticked with the name of its tag
    found = [mark for mark in SEPARATORS if any(mark in cell for cell in cells)]
    if len(sound := [mark for mark in found if _leaves_whole_tags(cells, mark, found)]) == 1:
        return sound[0]
    if found:
        example, doubt = next(cell for cell in cells if found[-1] in cell), " and ".join(map(repr, found))
        raise column.fault(
            example, f"uses {doubt}. Set `tag_separator` to the one that separates tags, or to all that do"
        )
    _refuse_joined(column, {cell: cell.split("\n") for cell in cells})
    spaced = [cell for cell in cells if " " in cell]
    if not spaced or len(column.columns) > 1 or any("\n" in cell for cell in cells):
        return "\n"
    # Tags recur in many combinations. The words of a name such as "machine learning" do not.
    words = Counter(word for cell in cells for word in set(cell.split()))
    if 2 * sum(words[word] > 1 for word in words) <= len(words) and len(words) > len(cells):
        raise column.fault(
            spaced[0], 'has spaces. Set `tag_separator` to " " if they separate tags, or to "," if they do not'
        )
    column.frame.notices.append(
        f"Split tags such as {quoted(spaced[0])} at their spaces; "
        'set `tag_separator` to "," if a tag can have several words.'
    )
    return " "


def _leaves_whole_tags(cells: list[str], mark: str, marks: list[str]) -> bool:
    """Whether the other marks are only parts of names, as no piece that they would cut off is in another tag."""
    tags = {spelling_key(tag) for cell in cells for tag in cell.split(mark)}
    pieces = Counter(piece.strip() for tag in tags for piece in re.split(f"[{''.join(marks)}]", tag) if piece)
    return max(pieces.values(), default=1) == 1


def _rejoined(column: TagCells, tags: dict[str, list[str]]) -> dict[str, list[str]]:
    """Pieces that only ever stand together may be one tag with a comma in it. Letter case tells, or else the user."""
    rows = [tags.get(cell, []) for cell in column.cells]
    uses, pairs = Counter(tag for row in rows for tag in row), Counter(pair for row in rows for pair in pairwise(row))
    bound = {(a, b): count for (a, b), count in pairs.items() if uses[a] == count == uses[b] > 1}
    capitals = not any(row[0][0].islower() for row in rows if row)
    tails = {b: a for a, b in bound if capitals and b[0].islower() and any(tag[0].isupper() for tag in uses)}
    for (a, b), count in bound.items():
        if b not in tails and count >= max(5, len(rows) / 50) and len(uses) > 3:
            mend = 'If they are one tag, separate tags with | instead; if not, set `tag_separator` to ","'
            fault = f"has the pieces {quoted(a)} and {quoted(b)}, which only ever stand together. {mend}"
            raise column.fault(next(cell for cell in tags if b in tags[cell]), fault)
    if tails:
        column.frame.notices.append(f"Kept the comma inside {listing([f'{a}, {b}' for b, a in tails.items()])}.")
    joined: dict[str, list[str]] = {cell: [] for cell in tags}
    for cell, several in tags.items():
        for tag in several:
            joined[cell].append(f"{joined[cell].pop()}, {tag}" if tag in tails else tag)
    return joined


def _refuse_spreadsheet_damage(column: TagCells, tags: TagsByCell, separators: str) -> None:
    """A spreadsheet leaves errors in cells, and makes a decimal or a date of the numbers 1,3."""
    for cell, several in tags.items():
        if any(map(_SHEET_ERROR.fullmatch, several)):
            raise column.fault(cell, "holds a spreadsheet's error. Correct it, or write ? for unknown")
    changed = [cell for cell in tags if is_date(cell) or re.fullmatch(r"[0-9]+\.(?!0$)[0-9]+", cell)]
    others = [several for cell, several in tags.items() if cell not in changed] if changed else []
    numbers = {spelling_key(tag) for several in others for tag in several}
    lists = any(len(several) > 1 for several in others) or all(set(cell.split(".")) <= numbers for cell in changed)
    if separators and numbers and lists and all(map(str.isdigit, numbers)):
        mend = "Format the column as text, and type those cells again"
        raise column.fault(
            changed[0], f"has whole numbers, of which a spreadsheet seems to have made {listing(changed)}. {mend}"
        )


def _natural_order(tag: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", tag)] + [tag]


def _checked(separators: str) -> str:
    separators = SPELLED.get(separators, separators).strip(" ") or " "
    if any(map(str.isalnum, separators)):
        raise DataError(
            f"The tag separator is {separators!r}; give characters other than letters and digits, "
            "or one of the words tab, space, comma and semicolon."
        )
    return separators


def _placeholders(cells: list[str]) -> list[str]:
    """The cells that stand for no tags. A word that also stands beside other tags is a tag."""
    found = set(filter(_PLACEHOLDER.fullmatch, cells))
    if any(map(is_bracketed, set(cells) - found)):  # among lists, an empty one is no placeholder
        found = {cell for cell in found if not is_bracketed(cell) or parse_value(cell) not in ([], [UNKNOWN])}
    filled_in = set(filter(_FILLED_IN.fullmatch, cells))
    others = set(cells) - found - filled_in
    if others and all(any(map(str.isalpha, cell)) and truth(cell) is None for cell in others):
        found |= filled_in
    parts = (re.split(f"[{SEPARATORS}\n]", cell) for cell in cells if found)
    tags = {spelling_key(tag) for several in parts if len(several) > 1 for tag in several}
    return [cell for cell in cells if cell in found and spelling_key(cell) not in tags]


def _without_padding(frame: Frame, tags: TagsByCell) -> dict[str, list[str]]:
    """Rows are padded to one length with a dash, a negative number among numbers, or the word for a missing value.

    As nan and null can be tags, such a word must show itself by coming twice in a cell.
    """
    names = {tag for several in tags.values() for tag in several} - {UNKNOWN}
    padding = names & {"-", "–", "—", "...", "…"}
    if all(map(str.isdigit, names - {"-1", "-100"})):
        padding |= names & {"-1", "-100"}
    blanks = {name for name in names if is_missing(name) or _PLACEHOLDER.fullmatch(name)} - padding
    padding |= {name for name in blanks if any(several.count(name) > 1 for several in tags.values())}
    if padding:
        frame.notices.append(f"Read {listing(sorted(padding))} among the tags as no tag.")
    if kept := sorted(blanks - padding | {name for name in names if name.casefold() in _VAGUE}):
        frame.notices.append(f"Kept {listing(kept)} among the labels. If that means no tag, remove it from the cells.")
    return {cell: [tag for tag in several if tag not in padding] for cell, several in tags.items()}


def _refuse_pieces(column: TagCells, tags: TagsByCell) -> None:
    """Ask where a guessed separator cut through brackets, quotes or an HTML entity."""
    for cell, several in tags.items():
        pieces = [tag for tag in several if not _is_closed(tag)] if _is_closed(cell) else []
        if entity := _ENTITY.search(cell):
            pieces += [tag for tag in several if tag.endswith(entity[0][:-1])]
        if pieces:
            mend = "Write the cell as a JSON list, or set `tag_separator`"
            raise column.fault(cell, f"would be cut into pieces such as {quoted(pieces[0])}. {mend}")


def _refuse_leftovers(column: TagCells, tags: TagsByCell) -> None:
    """Ask where tags keep a part of what separates them: the # of SharePoint's a;#b, or the and of a, b and c."""
    lists = {cell: several for cell, several in tags.items() if len(several) > 1}
    hashed = [cell for cell in lists if 0 < cell.count(";#") == cell.count(";") and not cell.startswith("#")]
    if 2 * len(hashed) > len(lists):
        mend = 'Set `tag_separator` to ";#" if that separates tags, or else to ";"'
        raise column.fault(hashed[0], f"has # after each semicolon. {mend}")
    names = {tag for several in tags.values() for tag in several}
    endings = {cell: _CONJUNCTION.split(several[-1]) for cell, several in lists.items()}
    worded = [cell for cell, pieces in endings.items() if len(pieces) > 1 and not names.isdisjoint(pieces)]
    if 2 * len(worded) > len(lists):
        mend = "Replace it with the separator, or set `tag_separator` if it is part of a tag"
        raise column.fault(worded[0], f"has a conjunction before its last tag. {mend}")


def _is_closed(text: str) -> bool:
    return text.count('"') % 2 == 0 and all(text.count(start) == text.count(end) for start, end in ("()", "[]", "{}"))


def _refuse_joined(column: TagCells, parts: TagsByCell) -> None:
    """Where no row has several tags, ask about a tag that is made of others."""
    if any(len(several) > 1 for several in parts.values()):
        return
    alone = {several[0]: cell for cell, several in parts.items() if several}
    for tag, cell in alone.items():
        if len(pieces := _JOINT.split(tag)) > 1 and all(piece in alone for piece in pieces[::2]):
            joint = "tab" if pieces[1] == "\t" else pieces[1]
            usable = cell == tag and not any(map(str.isalpha, pieces[1]))
            mend = f'Set `tag_separator` to "{joint}"' if usable else f"Rewrite it with plain commas for {joint!r}"
            fault = f'also has its parts alone. {mend} if it separates tags, or else set `tag_separator` to ","'
            raise column.fault(cell, fault)


def _refuse_values(column: TagCells, tags: TagsByCell) -> None:
    """Ask about cells such as 1-0-0 or a=1, b=0, which also speak of the labels that a row does not have."""
    pairs = {tag: _WITH_VALUE.fullmatch(tag) for several in tags.values() for tag in several}
    one_each = max(map(len, tags.values()), default=0) == 1 and any(len(tag.removesuffix(".0")) > 1 for tag in pairs)
    if one_each and all(_DRESSED_VECTOR.fullmatch(tag.strip("b='\"")) for tag in pairs):
        mend = "Write them as in [1, 0, 0], or set `tag_separator` if these are tags"
        raise column.fault(next(filter(tags.get, tags)), f"looks like vectors. {mend}")
    values = {tag: pair[1] for tag, pair in pairs.items() if pair}
    if len(values) < len(pairs) or not all(truth(v) is not None or looks_like_number(v) for v in values.values()):
        return
    for cell, several in tags.items():
        if any(truth(values[tag]) is False or values[tag].startswith("0.") for tag in several):
            mend = 'Write it as JSON, such as {"a": 1, "b": 0}, or set `tag_separator` if these are whole tags'
            raise column.fault(cell, f"gives each name a value. {mend}")
