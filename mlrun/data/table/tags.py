"""Columns that list each row's labels."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.cells import is_date, is_missing, looks_like_number, spelling_key
from mlrun.data.dataset import LABEL_DTYPE
from mlrun.data.frame import truth
from mlrun.data.labels import Target
from mlrun.data.table.layout import SPELLED
from mlrun.data.table.values import TagCells, Value, is_bracketed, names_at, parse_value, read_vectors, suggest_paths
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

# The usual names of a column of tags. The first group that matches a column decides.
TAGS_NAMES = (r"tags|labels", r"tag|label|categories|topics|genres|keywords|classes|cats|(tag|label)[-_ ]?list")
UNKNOWN = "?"
"""Beside tags, it says that the others are unknown."""
_ANGLED = re.compile("<.*>", re.DOTALL)
_OPEN_LIST = re.compile(r"""[\[{]+\s*['"]""")
_STYLES = {"": "written as lists", "<>": "written as <a><b>", "\n": "one to a line"}
_UNMISTAKABLE = re.compile(r"""c\(.*,|[\w.]*[\[{(]+\s*['"]|\[np\.|<[^<>]*><""")
_NAME_FIELDS = ("name", "label", "tag", "display_name", "tag_name", "term", "title", "value", "text")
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
_DRESSED_VECTOR = re.compile(r"""[0b='"]*([01]+(\.0)?|1(\.[01]+)?E\+[0-9]+|[01]([-_;][01])+|[YN]{3,}|[TF]{3,})['"]?""")
_MADE_OF_NUMBERS = re.compile(r"[0-9]+\.(?!0$)[0-9]+|[0-9]{1,2}[-. ]+[^\W\d]{3}|[^\W\d]{3}[- ][0-9]{1,2}")
_SHEET_ERROR = re.compile(r"#(DIV/0|NAME|NULL|NUM|REF|VALUE)[!?]")
_CONJUNCTION = re.compile(r"(?:^| )(?:and|&) ", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|#[0-9]+);")


@dataclass(frozen=True, kw_only=True)
class Tags(Target):
    cells: TagCells


def read_tags(column: TagCells, separator: str | None) -> Target:
    """Read the tags. Unless the user gave the separator, ask about any cell that it may have cut wrongly."""
    frame = column.frame
    if placeholders := _placeholders(column.given):
        frame.notices.append(f"Read {listing(placeholders)} in column {column.name} as no tags.")
        column.given = [cell for cell in column.given if cell not in placeholders]
    if len(column.columns) == 1 and (vectors := read_vectors(column, in_doubt=False if separator else None)):
        return vectors
    _cut_cells(column, separator)
    _refuse_spreadsheet_damage(column)
    if not separator:
        for cell, doubt, mark in _doubts(column):
            value = f' to "{mark}"' if mark else ""
            raise column.fault(cell, f"{doubt}. Correct the cells, or set `tag_separator`{value} if they are right")
        _join_pieces(column)
    _drop_padding(column)
    column.none = next((cell for cell in placeholders if cell == "[]" or _FILLED_IN.fullmatch(cell)), column.none)
    column.tags |= {cell: [] for cell in placeholders}
    style = _STYLES.get(column.separators, f"separated by {column.separators!r}")
    target = Tags(column.columns, f"the tags in column {column.name}, {style}", *_label_matrix(column), cells=column)
    if len(column.columns) == 1:
        return target
    return target.united(np.arange(len(column.cells)) % len(frame), np.array(list(map(bool, column.cells))))


def _label_matrix(column: TagCells) -> tuple[list[str], Array, Array | None]:
    """Return the names of the labels, sorted, which of them each cell has, and which are known."""
    frame, cells, tags = column.frame, column.cells, column.tags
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
    says_no = any(column.denied.values())
    for row, cell in enumerate(cells):
        Y[row, [position[keys[tag]] for tag in tags.get(cell, ()) if tag != UNKNOWN]] = 1
        unstated = cell not in tags and (column.none or (cell and is_missing(cell)))
        if says_no or unstated or UNKNOWN in tags.get(cell, ()):
            denied = map(spelling_key, column.denied.get(cell, ()))
            known[row] = Y[row]
            known[row, [position[key] for key in denied if key in position]] = True
    return [names[key] for key in position], Y, None if known.all() else known


def _cut_cells(column: TagCells, separator: str | None) -> None:
    """Find the tags of each cell. A style that most cells have, or one plainly has, is that of the column."""
    given, uses = column.given, Counter(column.cells)
    separators = (SPELLED.get(separator, separator).strip(" ") or " ") if separator else ""
    if any(map(str.isalnum, separators)):
        raise DataError(f"`tag_separator` takes characters other than letters and digits, or {listing([*SPELLED])}.")

    def is_usual(styled: list[str]) -> bool:
        most = 2 * sum(uses[cell] for cell in styled) > sum(uses[cell] for cell in given)
        return not separators and (most or any(map(_UNMISTAKABLE.match, styled)))

    lists = [cell for cell in given if is_bracketed(cell) or (not separators and _OPEN_LIST.match(cell))]
    if column.keys or lists == given or is_usual(lists):
        tags = _read_lists(column, {cell: parse_value(cell) if is_bracketed(cell) else None for cell in lists})
    else:
        column.separators = "<>" if is_usual(list(filter(_ANGLED.fullmatch, given))) else separators
        column.separators = column.separators or _find_separator(column)
        split = re.compile(f"[{re.escape(column.separators)}\n]").split
        tags = {cell: split(cell) for cell in given}
    column.tags = {cell: [tag for part in parts if (tag := " ".join(part.split()))] for cell, parts in tags.items()}


def _read_lists(column: TagCells, values: dict[str, Value]) -> dict[str, list[str]]:
    """Find the tags in cells that hold lists or objects, and in the bare cells among them."""
    objects = [item for value in values.values() for item in names_at(value, ()) or [] if isinstance(item, dict)]
    if objects and not column.keys:
        flags = {cell: value if isinstance(value, dict) else {} for cell, value in values.items()}
        said = {cell: {name: truth(str(flag)) for name, flag in one.items()} for cell, one in flags.items()}
        yes_or_no = all(flag is None or truth(str(flag)) is not None for item in objects for flag in item.values())
        if yes_or_no and all(isinstance(value, dict) or value == [] for value in values.values()):
            column.denied = {cell: [name for name in said[cell] if said[cell][name] is False] for cell in said}
            values = {cell: [name for name in said[cell] if said[cell][name]] for cell in said}
        else:
            column.keys = _usual_path(objects)
            if others := sorted({name for item in objects for name in item} - set(column.keys)):
                column.frame.notices.append(f"Took the names of the tags, and left out their {listing(others)}.")
    tags: dict[str, Any] = {}
    for cell, value in values.items():
        names = names_at(value, column.keys)
        nested = not column.keys and isinstance(value, list) and any(isinstance(item, list) for item in value)
        if value is None or nested or not all(isinstance(name, str) for name in names or []):
            advice = suggest_paths(column.frame, column.columns) or " Correct the cell, or set `tag_separator`."
            raise column.fault(cell, f"must hold whole lists of names, or objects of yes and no.{advice}"[:-1])
        if names is not None:
            tags[cell] = names
    column.none = next((cell for cell in tags if not tags[cell] and not column.denied.get(cell)), "")
    # A bare cell is one tag if a list has it too, or where R or a wrapping object writes a lone tag so.
    lone = all(isinstance(value, dict) or cell.startswith(("c(", "character(")) for cell, value in values.items())
    listed = set().union(*tags.values())
    for cell in (cell for cell in column.given if cell not in values):
        if column.denied or not (lone or cell in listed):
            raise column.fault(cell, f"is otherwise written like {quoted(next(iter(values)))}. Write this cell so too")
        run = re.fullmatch(r"([0-9]{1,4}):([0-9]{1,4})", cell)  # R prints c(2, 3, 4) as 2:4
        ends = sorted(map(int, run.groups())) if run else []
        tags[cell] = list(map(str, range(ends[0], ends[1] + 1))) if run else [cell]
    return tags


def _usual_path(objects: list[dict[str, Value]]) -> tuple[str, ...]:
    """Find the field with the tags: `name` or the like, or a lone list. Give up if another field says no to one."""
    shared = {name.casefold(): name for name in objects[0] if all(name in item for item in objects)}
    found = [shared[name] for name in _NAME_FIELDS if name in shared]
    found += [name for name, value in objects[0].items() if len(objects[0]) == 1 and isinstance(value, list)]
    verdicts = {shared.get(name) for name in ("value", "present", "selected", "score")} - set(found[:1])
    denies = any(truth(str(value)) is False for item in objects for name, value in item.items() if name in verdicts)
    return () if denies else tuple(found[:1])


def _find_separator(column: TagCells) -> str:
    cells = column.given
    if len(column.columns) > 1 and all(len({*column.frame.strings(i), ""}) <= 2 for i in column.columns):
        return "\n"  # each column is ticked with the name of its tag
    found = [mark for mark in SEPARATORS if any(mark in cell for cell in cells)]

    def leaves_whole_tags(mark: str) -> bool:
        """Whether the other marks are only parts of names, as no piece that they would cut off is in another tag."""
        tags = {spelling_key(tag) for cell in cells for tag in cell.split(mark)}
        pieces = [piece.strip() for tag in tags for piece in re.split(f"[{SEPARATORS}]", tag) if piece]
        return len(set(pieces)) == len(pieces)

    if len(sound := found if len(found) == 1 else list(filter(leaves_whole_tags, found))) == 1:
        return sound[0]
    if found:
        doubt = f"uses {listing(found)}. Set `tag_separator` to the one that separates tags, or to all that do"
        raise column.fault(next(cell for cell in cells if found[-1] in cell), doubt)
    spaced = [cell for cell in cells if " " in cell]
    if not spaced or len(column.columns) > 1 or any("\n" in cell for cell in cells) or _made_of_others(cells):
        return "\n"
    # Tags recur in many combinations. The words of a name such as "machine learning" do not.
    words = Counter(word for cell in cells for word in set(cell.split()))
    few = 2 * sum(words[word] > 1 for word in words) <= len(words) and len(words) > len(cells)
    if few or (spaced == cells and len(cells) <= min(len(words), len(column.cells) / 5)):
        raise column.fault(spaced[0], 'has spaces. Set `tag_separator` to " " if they separate tags, or else to ","')
    notice = f'Split tags such as {quoted(spaced[0])} at their spaces; if they are names, set `tag_separator` to ",".'
    column.frame.notices.append(notice)
    return " "


def _made_of_others(tags: Collection[str]) -> tuple[str, str] | None:
    """Find a tag that is made of others, as a/b is of a and b, and what joins them."""
    known = set(tags)
    cuts = ((tag, _JOINT.split(tag)) for tag in tags)
    return next(((tag, cut[1]) for tag, cut in cuts if cut[1:] and known.issuperset(cut[::2])), None)


def _doubts(column: TagCells) -> Iterator[tuple[str, str, str]]:
    """Yield a cell whose tags may be false, the reason, and a separator that would settle it if one is known."""
    tags = column.tags
    cell_of = {tag: cell for cell in reversed(tags) for tag in tags[cell]}
    lists = [cell for cell in tags if len(tags[cell]) > 1]
    several_places = any(tag.removesuffix(".0")[1:] for tag in cell_of)
    if several_places and not lists and all(map(_DRESSED_VECTOR.fullmatch, cell_of)):
        yield next(filter(tags.get, tags)), "looks like vectors, which are written as in [1, 0, 0]", ""
    values = {tag: pair[1] for tag in cell_of if (pair := _WITH_VALUE.fullmatch(tag))}
    if len(values) == len(cell_of) and all(truth(v) is not None or looks_like_number(v) for v in values.values()):
        for cell in tags:
            if any(truth(values[tag]) is False or values[tag].startswith("0.") for tag in tags[cell]):
                yield cell, 'gives each name a value, which JSON writes as in {"a": 1, "b": 0}', ""
    alone = {cell: cell for cell in tags} if column.separators else cell_of
    if not lists and (joined := _made_of_others(alone)):
        tag, joint = joined
        usable = column.separators and not any(map(str.isalpha, joint))
        yield alone[tag], f"also has its parts alone, so {joint!r} may separate tags", joint if usable else ""
    if not column.separators:
        return
    for cell, several in tags.items():
        if column.separators == "<>" and not _ANGLED.fullmatch(cell):
            yield cell, "is otherwise written as <a><b>", ""
        entities = tuple(entity[:-1] for entity in _ENTITY.findall(cell))
        if pieces := [tag for tag in several if tag.endswith(entities) or (_is_open(tag) and not _is_open(cell))]:
            yield cell, f"would be cut into pieces such as {quoted(pieces[0])}", ""
    hashed = [cell for cell in lists if 0 < cell.count(";#") == cell.count(";") and not cell.startswith("#")]
    if 2 * len(hashed) > len(lists):
        yield hashed[0], "has # after each semicolon", ";#"
    endings = {cell: _CONJUNCTION.split(tags[cell][-1]) for cell in lists}
    worded = [cell for cell in lists if endings[cell][1:] and not cell_of.keys().isdisjoint(endings[cell])]
    if 2 * len(worded) > len(lists):
        yield worded[0], "has a conjunction before its last tag", column.separators


def _is_open(text: str) -> bool:
    return text.count('"') % 2 == 1 or any(text.count(start) != text.count(end) for start, end in ("()", "[]", "{}"))


def _join_pieces(column: TagCells) -> None:
    """Pieces that only ever stand together may be one tag that was cut. Letter case tells, or else the user."""
    rows = [column.tags.get(cell, []) for cell in column.cells if column.separators == ","]
    uses, pairs = Counter(tag for row in rows for tag in row), Counter(pair for row in rows for pair in pairwise(row))
    capitals = not any(row[0][0].islower() for row in rows if row) and any(tag[0].isupper() for tag in uses)
    bound = {pair: count for pair, count in pairs.items() if count == uses[pair[1]] > 1}
    # One start may have several endings, as in "Yes, often" and "Yes, rarely".
    endings = Counter(pair[0] for row in rows for pair in pairwise(row) if pair in bound and pair[1][0].islower())
    for (first, second), count in bound.items():
        having = (cell for cell, several in column.tags.items() if second in several)
        if capitals and second[0].islower() and endings[first] == uses[first]:
            for several in map(column.tags.__getitem__, having):
                at = several.index(second)
                several[at - 1 : at + 1] = [f"{several[at - 1]}, {second}"]
            column.frame.notices.append(f"Read {quoted(first)} and {quoted(second)}, which follows it, as one tag.")
        elif count == uses[first] >= max(5, len(rows) / 50) and len(uses) > 3:
            mend = 'If they are one tag, take that comma out of the file; if not, set `tag_separator` to ","'
            doubt = f"has the pieces {quoted(first)} and {quoted(second)}, which only ever stand together"
            raise column.fault(next(having), f"{doubt}. {mend}")


def _drop_padding(column: TagCells) -> None:
    """Rows are padded to one length with a dash, a negative number among numbers, or a repeated word such as nan."""
    names = set().union(*column.tags.values()) - {UNKNOWN}
    blanks = {name for name in names if is_missing(name) or _PLACEHOLDER.fullmatch(name)}
    padding = {name for name in blanks if any(several.count(name) > 1 for several in column.tags.values())}
    padding |= names & {"-", "–", "—", "...", "…"}
    if all(map(str.isdigit, names - {"-1", "-100"})):
        padding |= names & {"-1", "-100"}
    if padding:
        column.frame.notices.append(f"Read {listing(sorted(padding))} among the tags as no tag.")
        column.tags = {cell: [tag for tag in several if tag not in padding] for cell, several in column.tags.items()}
    if kept := sorted(blanks - padding | {name for name in names if name.casefold() in _VAGUE}):
        column.frame.notices.append(f"Kept {listing(kept)} among the labels. If that means no tag, delete it.")


def _refuse_spreadsheet_damage(column: TagCells) -> None:
    """A spreadsheet leaves errors in cells, and makes a decimal or a date of the numbers 1,3."""
    tags = column.tags
    for cell, several in tags.items():
        if any(map(_SHEET_ERROR.fullmatch, several)):
            raise column.fault(cell, "holds a spreadsheet's error. Correct it, or write ? for unknown")
    changed = [cell for cell in tags if is_date(cell) or _MADE_OF_NUMBERS.fullmatch(cell)]
    codes = {tag for several in tags.values() if several[1:] for tag in several}
    if codes and all(len(code) <= 3 for code in codes):  # 101,102 looks like a number with thousands
        changed += [cell for cell in tags if cell.isdecimal() and {cell[-6:-3], cell[-3:]} <= codes]
    others = [several for cell, several in tags.items() if cell not in changed] if changed else []
    numbers = {spelling_key(tag) for several in others for tag in several}
    lists = any(len(several) > 1 for several in others) or all(set(cell.split(".")) <= numbers for cell in changed)
    if changed and column.separators and numbers and lists and all(map(str.isdigit, numbers)):
        doubt = f"has whole numbers, of which a spreadsheet seems to have made {listing(changed)}"
        raise column.fault(changed[0], f"{doubt}. Format the column as text, and type those cells again")


def _natural_order(tag: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", tag)] + [tag]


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
