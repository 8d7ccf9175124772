"""Columns that list each row's labels."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from mlrun.data import limits
from mlrun.data.cells import is_missing, looks_like_number, spelling_key
from mlrun.data.dataset import LABEL_DTYPE
from mlrun.data.frame import Frame, truth
from mlrun.data.labels import Target
from mlrun.data.table.layout import SPELLED
from mlrun.data.table.values import (
    Value,
    bare_r_vector,
    cell_fault,
    is_bracketed,
    parse_value,
    read_vectors,
    vector_doubt,
)
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

# The usual names of a column of tags. The first group that matches a column decides.
TAGS_NAMES = (r"tags|labels", r"tag|label|categories|topics|genres|keywords|classes|cats|(tag|label)[-_ ]?list")
_ANGLED = re.compile("<.*>", re.DOTALL)
_OPENED = re.compile(r"""[\[{]+\s*['"]""")
_UNMISTAKABLE = re.compile(r"""[\w.]*[\[{(]+\s*['"]|\[np\.|<[^<>]*><""")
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


@dataclass(frozen=True, kw_only=True)
class Tags(Target):
    style: Literal["separated", "angled", "lists"]
    separators: str
    by_cell: dict[str, list[str]]
    """The tags in each cell that has any, as they are spelled there."""


def read_tags(frame: Frame, index: int, separator: str | None) -> Target:
    """Labels in alphabetical order, so that the order of the rows does not decide which come last."""
    name, cells = frame.columns[index].name, frame.strings(index)
    given = [cell for cell in frame.columns[index].levels if not is_missing(cell)]
    if placeholders := _placeholders(given):
        frame.notices.append(f"Read {listing(placeholders)} in column {quoted(name)} as no tags.")
        given = [cell for cell in given if cell not in placeholders]
        blanked = ["" if cell in placeholders else cell for cell in frame.columns[index].levels]
        frame.recode(index, "string", range(len(blanked)), blanked)
        cells = frame.strings(index)
    doubt = vector_doubt(frame, index)
    if doubt is None and (vectors := read_vectors(frame, index)):
        return vectors
    if doubt and not separator:
        question = "For a 0 or 1 for each label, give it as `labels`; for the numbers of tags, set `tag_separator`"
        raise cell_fault(frame, index, doubt, f"can be read in two ways. {question}")

    style: Literal["separated", "angled", "lists"]
    separators = _checked(separator) if separator else ""
    if all(map(is_bracketed, given)) or (not separator and _is_written_as_lists(frame, index, given)):
        style, words, parts = "lists", "written as lists", _listed_tags(frame, index, given)
    elif not separator and _is_written_as(frame, index, given, list(filter(_ANGLED.fullmatch, given))):
        style, words, parts = "angled", "written as <a><b>", {cell: re.split("[<>]", cell) for cell in given}
    else:
        separators = separators or _find_separator(frame, index, given)
        split = re.compile(f"[{re.escape(separators)}\n]").split
        words = "one to a line" if separators == "\n" else f"separated by {separators!r}"
        style, parts = "separated", {cell: split(cell) for cell in given}
    tags = {cell: [tag for part in parts[cell] if (tag := " ".join(part.split()))] for cell in given}
    refuse_errors(frame, index, tags)
    if not separator:
        refuse_values(frame, index, tags)
        if style == "lists":
            refuse_joined(frame, index, tags)
        else:
            refuse_pieces(frame, index, tags)
            refuse_leftovers(frame, index, tags)
    tags = without_padding(frame, tags)

    uses = Counter(tag for cell in cells for tag in tags.get(cell, ()))
    keys = {tag: spelling_key(tag) for tag in uses}
    spelling = {keys[tag]: tag for tag, _ in reversed(uses.most_common())}
    if not spelling:
        raise DataError(f"{frame.name}: column {quoted(name)} holds no tags.")
    if merged := [tag for tag in uses if spelling[keys[tag]] != tag]:
        frame.notices.append(f"Merged tags that differ only in letter case or punctuation: {listing(merged)}.")
    position = {key: place for place, key in enumerate(sorted(spelling, key=_natural_order))}
    limits.CELLS.check(len(cells) * len(position), f"The label matrix of {frame.name}")
    Y = np.zeros((len(cells), len(position)), dtype=LABEL_DTYPE)
    for row, cell in enumerate(cells):
        Y[row, [position[keys[tag]] for tag in tags.get(cell, ())]] = 1
    stated = np.array([not cell or cell in tags for cell in cells])
    known = None if stated.all() else np.repeat(stated[:, np.newaxis], len(position), axis=1)
    origin, names = f"the tags in column {quoted(name)}, {words}", [spelling[key] for key in position]
    return Tags([index], origin, names, Y, known, style=style, separators=separators, by_cell=tags)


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


def _find_separator(frame: Frame, index: int, cells: list[str]) -> str:
    found = [mark for mark in SEPARATORS if any(mark in cell for cell in cells)]
    if len(found) == 1:
        return found[0]
    if not found:
        refuse_joined(frame, index, {cell: cell.split("\n") for cell in cells})
    spaced = [cell for cell in cells if " " in cell]
    if found:
        example, doubt = next(cell for cell in cells if found[-1] in cell), " and ".join(map(repr, found))
        fault = f"uses {doubt}. Set `tag_separator` to the one that separates tags, or to all that do"
    elif not spaced or any("\n" in cell for cell in cells):
        return "\n"
    else:
        # Tags recur in many combinations. The words of a name such as "machine learning" do not.
        words = Counter(word for cell in cells for word in set(cell.split()))
        if 2 * sum(words[word] > 1 for word in words) > len(words) or len(words) <= len(cells):
            frame.notices.append(
                f"Split tags such as {quoted(spaced[0])} at their spaces; "
                'set `tag_separator` to "," if a tag can have several words.'
            )
            return " "
        example = spaced[0]
        fault = 'has spaces. Set `tag_separator` to " " if they separate tags, or to "," if they do not'
    raise cell_fault(frame, index, example, fault)


def _is_written_as_lists(frame: Frame, index: int, cells: list[str]) -> bool:
    lists = list(filter(is_bracketed, cells))
    if broken := [cell for cell in cells if _OPENED.match(cell) and not is_bracketed(cell)]:
        raise cell_fault(frame, index, broken[0], "has a list that is not closed. Correct it, or set `tag_separator`")
    if all(cell.startswith(("c(", "character(")) for cell in lists) and any(
        "," in cell or '"' in cell for cell in lists
    ):
        return True  # R prints a vector of one item bare
    return _is_written_as(frame, index, cells, lists)


def _is_written_as(frame: Frame, index: int, cells: list[str], styled: list[str]) -> bool:
    """Whether all cells have a style's brackets. If most have, or one plainly has, the others are errors."""
    bracketed = set(styled)
    odd = [cell for cell in cells if cell not in bracketed]
    rows = [cell in bracketed for cell in frame.strings(index) if not is_missing(cell)]
    if odd and (2 * sum(rows) > len(rows) or any(map(_UNMISTAKABLE.match, styled))):
        mend = "Write this cell the same way, empty it for no tags, or set `tag_separator`"
        raise cell_fault(frame, index, odd[0], f"is otherwise written like {quoted(styled[0])}. {mend}")
    return not odd


def _listed_tags(frame: Frame, index: int, cells: list[str]) -> dict[str, list[str]]:
    tags, unused = {}, set()
    for cell in cells:
        value = parse_value(cell) if is_bracketed(cell) else bare_r_vector(cell)
        names = None if value is None else names_in(value)
        if names is None:
            raise cell_fault(
                frame,
                index,
                cell,
                "must hold whole lists of names, of objects with a `name`, or objects that give each name a yes or "
                "a no. Correct the cell, or make a column with the names alone",
            )
        tags[cell] = names
        objects = [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
        unused |= {field for item in objects for field in item if field != name_field(item)}
    if unused:
        frame.notices.append(f"Took the names of the tags, and left out their {listing(sorted(unused))}.")
    return tags


def names_in(value: Value) -> list[str] | None:
    """The tags that a parsed cell names; None if it is not plain which they are."""
    if isinstance(value, dict):
        said = [truth(str(item)) for item in value.values()]
        if None not in said:
            return [name for name, yes in zip(value, said, strict=True) if yes]
    items = value if isinstance(value, list) else [value]
    names = [item.get(name_field(item), []) if isinstance(item, dict) else item for item in items if item is not None]
    texts = [name for name in names if isinstance(name, str)]
    return texts if len(texts) == len(names) else None


def name_field(item: dict[str, Value]) -> str:
    """The field of an object that names its tag; empty if none does, or if another says whether the tag applies."""
    fields = {field.casefold(): field for field in item}
    name = next((fields[field] for field in _NAME_FIELDS if field in fields), "")
    verdicts = [fields[field] for field in ("value", "present", "selected", "score") if field in fields]
    return "" if any(field != name and truth(str(item[field])) is False for field in verdicts) else name


def _placeholders(cells: list[str]) -> list[str]:
    """The cells that stand for no tags. A word that also stands beside other tags is a tag."""
    found = set(filter(_PLACEHOLDER.fullmatch, cells))
    if any(map(is_bracketed, set(cells) - found)):  # among lists, an empty one is no placeholder
        found = {cell for cell in found if not is_bracketed(cell) or parse_value(cell) != []}
    filled_in = set(filter(_FILLED_IN.fullmatch, cells))
    others = set(cells) - found - filled_in
    if others and all(any(map(str.isalpha, cell)) and truth(cell) is None for cell in others):
        found |= filled_in
    parts = (re.split(f"[{SEPARATORS}\n]", cell) for cell in cells if found)
    tags = {spelling_key(tag) for several in parts if len(several) > 1 for tag in several}
    return [cell for cell in cells if cell in found and spelling_key(cell) not in tags]


def without_padding(frame: Frame, tags: TagsByCell) -> dict[str, list[str]]:
    """Rows are padded to one length with a dash, a negative number among numbers, or the word for a missing value.

    As nan and null can be tags, such a word must show itself by coming twice in a cell.
    """
    names = {tag for several in tags.values() for tag in several}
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


def refuse_errors(frame: Frame, index: int, tags: TagsByCell) -> None:
    for cell, several in tags.items():
        if any(map(_SHEET_ERROR.fullmatch, several)):
            raise cell_fault(frame, index, cell, "holds a spreadsheet's error. Correct it, or write ? for unknown")


def refuse_pieces(frame: Frame, index: int, tags: TagsByCell) -> None:
    """Ask where a guessed separator cut through brackets, quotes or an HTML entity."""
    for cell, several in tags.items():
        pieces = [tag for tag in several if not _is_closed(tag)] if _is_closed(cell) else []
        if entity := _ENTITY.search(cell):
            pieces += [tag for tag in several if tag.endswith(entity[0][:-1])]
        if pieces:
            mend = "Write the cell as a JSON list, or set `tag_separator`"
            raise cell_fault(frame, index, cell, f"would be cut into pieces such as {quoted(pieces[0])}. {mend}")


def refuse_leftovers(frame: Frame, index: int, tags: TagsByCell) -> None:
    """Ask where tags keep a part of what separates them: the # of SharePoint's a;#b, or the and of a, b and c."""
    lists = {cell: several for cell, several in tags.items() if len(several) > 1}
    hashed = [cell for cell in lists if 0 < cell.count(";#") == cell.count(";") and not cell.startswith("#")]
    if 2 * len(hashed) > len(lists):
        mend = 'Set `tag_separator` to ";#" if that separates tags, or else to ";"'
        raise cell_fault(frame, index, hashed[0], f"has # after each semicolon. {mend}")
    names = {tag for several in tags.values() for tag in several}
    endings = {cell: _CONJUNCTION.split(several[-1]) for cell, several in lists.items()}
    worded = [cell for cell, pieces in endings.items() if len(pieces) > 1 and not names.isdisjoint(pieces)]
    if 2 * len(worded) > len(lists):
        mend = "Replace it with the separator, or set `tag_separator` if it is part of a tag"
        raise cell_fault(frame, index, worded[0], f"has a conjunction before its last tag. {mend}")


def _is_closed(text: str) -> bool:
    return text.count('"') % 2 == 0 and all(text.count(start) == text.count(end) for start, end in ("()", "[]", "{}"))


def refuse_joined(frame: Frame, index: int, parts: TagsByCell) -> None:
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
            raise cell_fault(frame, index, cell, fault)


def refuse_values(frame: Frame, index: int, tags: TagsByCell) -> None:
    """Ask about cells such as 1-0-0 or a=1, b=0, which also speak of the labels that a row does not have."""
    pairs = {tag: _WITH_VALUE.fullmatch(tag) for several in tags.values() for tag in several}
    one_each = max(map(len, tags.values()), default=0) == 1 and any(len(tag.removesuffix(".0")) > 1 for tag in pairs)
    if one_each and all(_DRESSED_VECTOR.fullmatch(tag.strip("b='\"")) for tag in pairs):
        mend = "Write them as in [1, 0, 0], or set `tag_separator` if these are tags"
        raise cell_fault(frame, index, next(filter(tags.get, tags)), f"looks like vectors. {mend}")
    values = {tag: pair[1] for tag, pair in pairs.items() if pair}
    if len(values) < len(pairs) or not all(truth(v) is not None or looks_like_number(v) for v in values.values()):
        return
    for cell, several in tags.items():
        if any(truth(values[tag]) is False or values[tag].startswith("0.") for tag in several):
            mend = 'Write it as JSON, such as {"a": 1, "b": 0}, or set `tag_separator` if these are whole tags'
            raise cell_fault(frame, index, cell, f"gives each name a value. {mend}")
