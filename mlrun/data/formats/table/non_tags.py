"""What stands in a column of tags and is no tag: placeholders, padding, and pieces of something else."""

import re
from collections.abc import Mapping
from typing import TypeAlias

from mlrun.data.columns.cells import is_missing, looks_like_number, spelling_key
from mlrun.data.columns.frame import Frame, truth
from mlrun.data.formats.table.values import cell_fault, is_bracketed, parse_value
from mlrun.wording import listing, quoted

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


def placeholders(cells: list[str]) -> list[str]:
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
