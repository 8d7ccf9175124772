"""One column that lists each row's labels."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from mlrun.data import limits
from mlrun.data.assemble import Target
from mlrun.data.cells import is_missing, spelling_key
from mlrun.data.dataset import LABEL_DTYPE
from mlrun.data.delimited import Grid
from mlrun.errors import DataError
from mlrun.wording import listing, quoted

_LIST_ITEM = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^\s,][^,]*)""")


def read_tags(grid: Grid, index: int, separator: str | None, notices: list[str]) -> Target:
    """Labels in alphabetical order, so that the order of the rows does not decide which come last."""
    name, cells = grid.header[index], grid.column(index)
    given = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    split, style = _by_characters(separator) if separator else _find_style(grid, index, given)
    tags = {cell: [tag for part in split(cell) if (tag := " ".join(part.split()))] for cell in given}

    uses = Counter(tag for cell in cells for tag in tags.get(cell, ()))
    keys = {tag: spelling_key(tag) for tag in uses}
    spelling = {keys[tag]: tag for tag, _ in reversed(uses.most_common())}
    if not spelling:
        raise DataError(f"{grid.name}: column {quoted(name)} holds no tags.")
    if merged := [tag for tag in uses if spelling[keys[tag]] != tag]:
        notices.append(f"Merged tags that differ from another only in letter case or encoding: {listing(merged)}.")
    position = {key: place for place, key in enumerate(sorted(spelling, key=_natural_order))}
    limits.CELLS.check(len(cells) * len(position), f"The label matrix of {grid.name}")
    Y = np.zeros((len(cells), len(position)), dtype=LABEL_DTYPE)
    for row, cell in enumerate(cells):
        Y[row, [position[keys[tag]] for tag in tags.get(cell, ())]] = 1
    stated = np.array([not cell or cell in tags for cell in cells])
    known = None if stated.all() else np.repeat(stated[:, np.newaxis], len(position), axis=1)
    origin = f"the tags in column {quoted(name)}, {style}"
    return Target([index], origin, [spelling[key] for key in position], Y, known)


def _natural_order(tag: str) -> list[str]:
    return [part.zfill(20) if part.isdigit() else part for part in re.split(r"([0-9]+)", tag)] + [tag]


def _by_characters(separators: str) -> tuple[Callable[[str], list[str]], str]:
    separators = " " if separators == "space" else separators.strip(" ") or " "
    return re.compile(f"[{re.escape(separators)}\n]").split, f"separated by {separators!r}"


def _split_list(cell: str) -> list[str]:
    """A list as Python or JSON prints it."""
    return [_unescape("".join(groups)) for groups in _LIST_ITEM.findall(cell[1:-1])]


def _unescape(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return chr(int(escape[1], 16)) if escape[1] else escape[2]

    # JSON writes an emoji as two halves, which a trip through UTF-16 joins.
    halves = re.sub(r"\\(?:u([0-9a-fA-F]{4})|(.))", character, text)
    return halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _find_style(grid: Grid, index: int, cells: list[str]) -> tuple[Callable[[str], list[str]], str]:
    if all(cell[0] + cell[-1] in ("[]", "{}", "()") for cell in cells):
        return _split_list, "written as lists"
    if all(cell[0] + cell[-1] == "<>" for cell in cells):
        return re.compile("[<>]").split, "written as <a><b>"
    found = [mark for mark in "|;," if any(mark in cell for cell in cells)]
    if len(found) == 1:
        return _by_characters(found[0])
    spaced = [cell for cell in cells if " " in cell]
    if found:
        example, doubt = next(cell for cell in cells if found[-1] in cell), " and ".join(map(repr, found))
        fault = f"uses {doubt}. Set `tag_separator` to the one that separates tags, or to all that do"
    elif not spaced or any("\n" in cell for cell in cells):
        return str.splitlines, "one to a line"
    else:
        # Tags recur in many combinations. The words of a name such as "machine learning" do not.
        words = Counter(word for cell in cells for word in set(cell.split()))
        if 2 * sum(words[word] > 1 for word in words) > len(words) or len(words) <= len(cells):
            return _by_characters(" ")
        example = spaced[0]
        fault = 'has spaces. Set `tag_separator` to " " if they separate tags, or to "," if they do not'
    place = grid.records[grid.column(index).index(example)].place
    raise DataError(f"{place} has the tags {quoted(example)}: column {quoted(grid.header[index])} {fault}.")
