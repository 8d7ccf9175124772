"""Apply the decisions of a review to the user's own file."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from mlrun.data.cells import is_missing, spelling_key
from mlrun.data.dataset import Dataset
from mlrun.data.formats.detect import detect_format
from mlrun.data.rewrite import TableFile
from mlrun.data.source import FORMAT_BY_SUFFIX, Options, open_sources, uncompressed, user_path
from mlrun.data.table.reader import TABLE_FORMATS
from mlrun.discovery.output import is_value, output_path
from mlrun.discovery.review import (
    DECISION,
    TAG,
    Fingerprints,
    Key,
    Kind,
    Line,
    id_heading,
    may_show,
    read_review,
    unpack_rows,
)
from mlrun.errors import DataError
from mlrun.files import write_atomically, writing_to
from mlrun.wording import plural, quoted

LIKE_A_VERDICT, LIKE_A_TAG = 0.7, 0.85  # difflib's ratios, from which a word may be a misspelling
FEWEST_LETTERS, MOST_WORDS = 3, 3

_VERDICTS = {
    **dict.fromkeys(["accept", "accepted", "yes", "y", "ok", "true", "1"], True),
    **dict.fromkeys(["reject", "rejected", "no", "n", "false", "0"], False),
}
_VERDICT_WORDS = "accept", "reject", "approve", "decline", "akzeptieren", "ablehnen", "refuser", "rechazar"
_REMARK = re.compile(
    r"add(ed)?|agreed?|all|apply|bad|check|confirm(ed)?|correct|del(eted?)?|deny|discard|done|don'?t|drop|dup(licate)?"
    r"|fine|good|idk|ignored?|junk|keep|later|leave|maybe|merge|missing|new|none|nope|not|okay|pending|perhaps|remove"
    r"|rename|replace|review|right|same|skip(ped)?|sure|tbd|to-?do|unclear|unsure|wrong|yeah|yep|ye[a-z]|yse|y+e+s+|no+"
    r"|acc?e?p?|reje?c?|ja|nein|oui|non|s[ií]m?|não|nee|nie|tak|да|нет|wahr|falsch|vrai|faux|verdadero|falso"
)
_PLAIN_NAME = re.compile(r"[^-=+@#*?!,;|\ufffd][^?!,;|\ufffd]*")
_MARKED_NAME = re.compile(r"tag ?:(?!:) ?(.+)", re.IGNORECASE)
SHOWN_FAULTS = 5
_SAME_DATA = "Give the file that was searched, with the options for reading it that `mlrun discover` had."

Pairs: TypeAlias = set[tuple[int, str]]
"""Rows from 0, each with the name of a tag."""


class Decisions:
    def __init__(self, tags: Iterable[str], proposed: Iterable[str] = ()) -> None:
        """A tag that exists keeps its spelling. Any other is spelled as the first decision that names it."""
        self._spellings = {spelling_key(tag): tag for tag in tags}
        self._tags = {spelling_key(tag): tag for tag in proposed} | self._spellings

    def read(self, cell: str, place: str, proposal: str = "") -> bool | str | None:
        """Return True for accept, False for reject, a tag's name, or None. A name may be close to its `proposal`."""
        text = " ".join(cell.removeprefix("'").split())
        key = spelling_key(text)
        if not text:
            return None
        if marked := _MARKED_NAME.fullmatch(text):
            return self._name(marked[1])
        if key in _VERDICTS and (key in ("accept", "reject") or key not in self._tags):
            return _VERDICTS[key]
        if doubt := self._doubt(key, spelling_key(proposal)):
            raise DataError(
                f"{place}: the decision {quoted(text)} is unclear, as it {doubt}. Write accept or reject, or leave "
                f"the cell empty. If it is the name of a tag, write {quoted(f'tag: {text}')}."
            )
        return self._name(text)

    def _name(self, text: str) -> str:
        self._tags.setdefault(spelling_key(text), text)
        return self._spellings.setdefault(spelling_key(text), text)

    def _doubt(self, key: str, proposal: str) -> str | None:
        if key in self._tags:
            return "is both a tag and an answer" if key in _VERDICTS else None
        words = re.findall(r"[\w']+", key)
        if near := [match for word in words for match in get_close_matches(word, _VERDICT_WORDS, 1, LIKE_A_VERDICT)]:
            return f"is close to {quoted(near[0])}"
        if near := get_close_matches(key, [tag for tag in self._tags if tag != proposal], 1, LIKE_A_TAG):
            return f"is close to the tag {quoted(self._tags[near[0]])}"
        short = len(key) < FEWEST_LETTERS and key.isascii()
        if short or is_value(key) or is_missing(key) or not any(map(str.isalpha, key)) or not _PLAIN_NAME.match(key):
            return "does not look like a name"
        first = key.split()[0]
        remark = first in _VERDICTS or _REMARK.fullmatch(first) or not _PLAIN_NAME.fullmatch(key)
        return "looks like a remark" if remark or len(key.split()) > MOST_WORDS else None


def find_changes(lines: list[Line], data: Dataset, notices: list[str]) -> tuple[Pairs, Pairs]:
    """Return the tags to add, and those to remove."""
    rows, decided = _Rows(data, lines, notices), _decide(lines, data)
    add: Pairs = set()
    remove: Pairs = set()
    wholes, parts = {}, defaultdict(list)
    for line in decided:
        key = line.key
        if key.kind is Kind.TAG:
            wholes[key.tag, key.data] = line
        elif key.kind is Kind.NEW:
            parts[key.tag, key.data].append(line)
        elif line.decision and key.kind is Kind.MISSING:
            add.add((rows.find(line), line.name(key.tag)))
        elif line.decision and line.decision != key.tag:
            remove.add((rows.find(line), key.tag))
            if isinstance(line.decision, str):
                add.add((rows.find(line), line.decision))
    for proposal in dict.fromkeys([*wholes, *parts]):
        add.update(_new_tag(proposal[0], wholes.get(proposal), parts[proposal], rows, notices))
    return add - remove, remove


def _decide(lines: list[Line], data: Dataset) -> list[Line]:
    """Read the decision on each suggestion once. Unclear decisions are reported together, to be mended in one go."""
    decisions, faults = Decisions(data.label_names, (line.key.tag for line in lines)), []
    decided: dict[Key, Line] = {}
    for line in lines:
        proposal = line.key.tag if line.key.kind is Kind.TAG else ""
        try:
            each = line._replace(decision=decisions.read(line.cells.get(DECISION, ""), line.place, proposal))
        except DataError as error:
            faults.append(str(error))
            continue
        if each.decision and TAG in line.cells and not may_show(line.cells[TAG], line.key.tag):
            faults.append(
                f"{line.place} is about the tag {quoted(line.key.tag)}, but shows {quoted(line.cells[TAG])}. Put the "
                "tag back, and write any other name as the decision. If you sorted some of the columns alone, undo it."
            )
        earlier = decided.setdefault(line.key, each)
        if earlier.decision is None:
            decided[line.key] = each
        elif each.decision not in (None, earlier.decision):
            faults.append(f"{line.place} repeats {earlier.place} with another decision. Keep one of them.")
    if faults:
        more = [f"And {len(faults) - SHOWN_FAULTS:,} more."] if faults[SHOWN_FAULTS:] else []
        raise DataError("\n".join(faults[:SHOWN_FAULTS] + more))
    return list(decided.values())


class _Rows:
    """Finds the row of the data that a line is about."""

    def __init__(self, data: Dataset, lines: list[Line], notices: list[str]) -> None:
        self._data, self._marks = data, Fingerprints(data)
        self._heading, self._ids = id_heading(data).casefold(), data.row_names[1]
        self._by_mark = {mark: row for row, mark in enumerate(self._marks.rows)}
        if any(line.key.data != self._marks.data for line in lines):
            if not any(line.key.row in self._by_mark for line in lines):
                raise DataError(f"This review is of other data, or {data.name} has changed too much. {_SAME_DATA}")
            notices.append(f"{data.name} has changed since the search, though not in the rows that are revised.")

    def find(self, line: Line) -> int:
        row, shown = self._by_mark.get(line.key.row), line.cells.get(self._heading)
        named = f"{self._heading} {quoted(shown)}" if shown else "a row"
        if row is None:
            raise DataError(
                f"{line.place} is about {named}, which is gone from {self._data.name} or has changed since the search. "
                f"{_SAME_DATA} Or reject that line."
            )
        named_alike = self._data.id_column or line.key.data == self._marks.data  # row numbers shift
        if named_alike and shown is not None and not may_show(shown, self._ids[row]):
            raise DataError(
                f"{line.place} shows {named}, but its key is that of {quoted(self._ids[row])}. "
                "Undo the change. If you sorted some of the columns alone, undo that."
            )
        return row

    def without_lines(self, whole: Line, parts: list[Line]) -> list[int] | None:
        """A proposal's rows whose lines were deleted. None if that cannot be told."""
        rows = unpack_rows(whole.key.row) if whole.key.data == self._marks.data else []
        shown = {self._by_mark.get(each.key.row) for each in parts}
        return [row for row in rows if row not in shown] if rows else None


def _new_tag(
    tag: str, whole: Line | None, parts: list[Line], rows: _Rows, notices: list[str]
) -> Iterator[tuple[int, str]]:
    """A row's own decision comes first. The line of the whole tag decides for the other rows, and gives the name."""
    name, accepted = (whole.name(tag), bool(whole.decision)) if whole else (tag, False)
    chosen = [each for each in parts if each.decision or (each.decision is None and accepted)]
    yield from ((rows.find(each), each.name(name)) for each in chosen)
    if not whole or not accepted:
        return
    deleted = rows.without_lines(whole, parts)
    kept_undecided_lines = any(not isinstance(each.decision, str) for each in chosen)
    if kept_undecided_lines:
        # Some of its lines were picked out for deletion, so those rows are not wanted.
        if deleted:
            notices.append(f"{quoted(name)} was not added to {plural(len(deleted), 'row')} whose line was deleted.")
    elif deleted is not None:  # the review was cut down to the lines that have a decision
        yield from ((row, name) for row in deleted)
    else:
        raise DataError(
            f"{whole.place} accepts {quoted(tag)}, but no line of a row is left to take it. "
            "Put those lines back, or reject the tag."
        )


class Revision(NamedTuple):
    added: Pairs
    removed: Pairs
    new_tags: dict[str, int]
    """The tags that the data did not have, each with its number of rows."""
    decisions: int
    """How many lines of the review had one."""
    notices: list[str]
    labels: list[str] | None = None
    """The label columns of the new file, if the options that read the old one no longer find them."""


def table_suffix(data: str | os.PathLike[str]) -> str | None:
    """The suffix of a table that can be revised. None for any other data."""
    path = user_path(data)
    sources = open_sources(path) if any(map(os.path.isfile, (path, *path.parents))) else []
    return sources[0].suffix if len(sources) == 1 and detect_format(sources[0]) in TABLE_FORMATS else None


def revise(
    data: str | os.PathLike[str],
    review: str | os.PathLike[str],
    out: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    **options: Any,
) -> Revision:
    """Write `data` to `out` with the tags that `review` accepts, and nothing else changed.

    Args:
        data: The table that was searched.
        review: The review file, as CSV or xlsx.
        out: The new file, of the same format as `data`. It is never one of the inputs.
        overwrite: Whether another file at `out` may be replaced.
        options: How `load_dataset` read the data for the search.

    Raises:
        DataError: A decision is unclear, or is about a row that the data does not have. Nothing is written.
    """
    target = output_path(out, [data, review, options.get("labels")])
    table, lines = TableFile(data, Options(**options)), read_review(user_path(review))
    name, given, suffix = Path(out).name, Path(out).suffix.lower(), table.source.suffix
    packed = given == ".zip" or uncompressed(name).name != name
    if packed or (given != suffix and FORMAT_BY_SUFFIX.get(given) and FORMAT_BY_SUFFIX.get(suffix)):
        raise DataError(f"The revised file has the format of {data}, uncompressed, so --out should end in {suffix}.")
    dataset, notices = table.reading.data, list[str]()
    add, remove = _changes_of_items(lines, table, notices)
    position = {name: label for label, name in enumerate(dataset.label_names)}
    add = {(row, name) for row, name in add if name not in position or not dataset.Y[row, position[name]]}
    content, labels = table.rewrite(sorted(add), sorted(remove), notices)
    with writing_to(target):
        if not overwrite and target.exists() and target.read_bytes() != content:
            raise DataError(f"{out} exists. Choose another --out, or replace it with --overwrite.")
        write_atomically(target, content)
    new_tags = Counter(sorted(name for _, name in add if name not in position))
    decisions = sum(bool(line.cells.get(DECISION)) for line in lines)
    return Revision(add, remove, dict(new_tags), decisions, notices, labels)


def _changes_of_items(lines: list[Line], table: TableFile, notices: list[str]) -> tuple[Pairs, Pairs]:
    """Return the changes by dataset row.

    A review of an older release refers to rows that were not yet merged into items, so both readings are tried.
    """

    def matches(data: Dataset) -> int:
        marks = Fingerprints(data)
        rows = set(marks.rows)
        return sum(line.key.data == marks.data or line.key.row in rows for line in lines)

    data, items = table.reading.data, table.reading.items.tolist()
    if (found := matches(data)) < len(lines):
        with suppress(DataError):  # a column that is no longer a feature may be unreadable
            if matches(plain := table.plain_rows()) > found:
                data = plain
    add, remove = find_changes(lines, data, notices)
    if len(data.Y) == len(items):
        return {(items[row], tag) for row, tag in add}, {(items[row], tag) for row, tag in remove}
    return add, remove
