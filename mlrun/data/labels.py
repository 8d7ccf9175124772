"""Which columns are labels, and what their values mean."""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self
from xml.etree.ElementTree import ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree
from scipy import sparse

from mlrun.arrays import Array
from mlrun.data import limits
from mlrun.data.cells import is_missing, parse_number
from mlrun.data.dataset import LABEL_DTYPE
from mlrun.data.frame import Frame, look_up, truth
from mlrun.data.source import ColumnNames, LabelColumns, Source, family, read_file, user_path
from mlrun.errors import DataError
from mlrun.wording import listing, plural, quoted, suggestion

_TWO_VALUES = "A label is 0/1, -1/+1, no/yes or false/true; multi-target data is not supported."
_LABEL_ELEMENT = re.compile(rb"<(\w+:)?label\s[^<>]*?\bname\s*=")


@dataclass(frozen=True)
class Target:
    """The labels, and the columns that they came from."""

    columns: list[int]
    origin: str
    names: list[str]
    Y: Array
    known: Array | None = None

    def united(self, items: Array, filled: Array) -> Self:
        """Give each item the union of its rows' labels. Empty rows count only if an item has no others."""
        rows = sparse.csr_array((np.ones(len(items), LABEL_DTYPE), (items, np.arange(len(items)))))
        Y = np.minimum(rows @ self.Y, 1)
        if self.known is None:
            return replace(self, Y=Y)
        known = (rows @ (self.known & filled[:, np.newaxis]) > 0) | (rows @ ~self.known == 0)
        return replace(self, Y=Y, known=None if known.all() else known)


def named_labels(frame: Frame, labels: LabelColumns | None, source: Source | None) -> tuple[list[int], str] | None:
    """Find the columns that `labels` names, or else a MULAN file beside `source`, and a phrase that says so."""
    if labels is None:
        return _labels_from_xml(frame, xml) if source and (xml := _xml_beside(source)) else None
    if not isinstance(labels, bool | list | tuple) and re.fullmatch(r"[-+]?[0-9]{1,9}", str(labels).strip()):
        return labels_by_count(frame, int(str(labels)), "labels")
    if isinstance(labels, os.PathLike) or (isinstance(labels, str) and labels.lower().endswith(".xml")):
        return _labels_from_xml(frame, Source(Path(labels).name, read_file(user_path(labels))))
    columns = find_columns(frame, labels, "labels") if isinstance(labels, Sequence | np.ndarray) else []
    if not columns:
        raise DataError(f"labels is {labels!r}. Give an XML file, a signed count, a pattern or column names.")
    return sorted(columns), "the columns named by `labels`"


def labels_by_count(frame: Frame, count: int, given_by: str) -> tuple[list[int], str]:
    width = len(frame.columns)
    if not 0 < abs(count) < width:
        raise DataError(
            f"{frame.name}: {given_by} asks for {plural(abs(count), 'label')} of {plural(width, 'column')}. "
            "There must be at least one label and one other column; n is the first n and -n the last n."
        )
    chosen = range(count) if count > 0 else range(width + count, width)
    end = "first" if count > 0 else "last"
    return list(chosen), f"the {end} {plural(abs(count), 'column')} ({given_by} {count})"


def _labels_from_xml(frame: Frame, xml: Source) -> tuple[list[int], str]:
    """The labels of a MULAN file, at every level of its hierarchy."""
    try:
        # Decoding first forgives an editor that saved the file in another encoding than it declares.
        text = re.sub(r"^<\?xml[^>]*\?>", "", xml.text([]).lstrip())
        nodes = ElementTree.fromstring(text).iter()
    except DefusedXmlException as error:
        raise DataError(f"{xml.name} declares XML entities, which a label file may not do.") from error
    except ParseError as error:
        raise DataError(f"{xml.name} is not valid XML: {error}") from error
    declared = [node.get("name", "") for node in nodes if node.tag.rpartition("}")[2] == "label"]
    if not declared or "" in declared:
        raise DataError(f'{xml.name} is not a MULAN label file, with a <label name="..."> for each label.')
    position = {name: index for index, name in enumerate(frame.names)}
    # Some label files copy a name from the ARFF header with its quotes and escapes.
    declared = [name if name in position else re.sub(r"\\(.)", r"\1", name).strip("'\" ") for name in declared]
    if absent := [name for name in declared if name not in position]:
        hint = suggestion(absent[0], position)
        raise DataError(f"{xml.name} names labels that {frame.name} does not have: {listing(absent)}.{hint}")
    return sorted({position[name] for name in declared}), f"the columns named in {xml.name}"


def _xml_beside(source: Source) -> Source | None:
    """The MULAN file for `x.arff`, `x-train.arff` or `x-sparse.arff`; in a zip, also a lone one of any name."""
    by_case = {name.lower(): name for name in source.xml_files}
    stems = [source.stem, family(source.stem), re.sub(r"[-_](sparse|dense)$", "", family(source.stem))]
    found = [by_case[name] for stem in stems if (name := f"{stem.lower()}.xml") in by_case]
    if source.archived and len(by_case) == 1:
        found += [name for name, read in source.xml_files.items() if _LABEL_ELEMENT.search(read().replace(b"\0", b""))]
    return Source(found[0], source.xml_files[found[0]]()) if found else None


def find_columns(frame: Frame, wanted: ColumnNames | None, option: str) -> list[int]:
    """Match names or patterns such as `tag_*`; letter case matters only where it tells columns apart."""
    names, found = frame.names, []
    for name in split_names(wanted, names):
        matches = _matches(name, names)
        if not matches:
            hint = suggestion(name, names) or f" Its columns are {listing(names, 12)}."
            if re.fullmatch(r"column[0-9]+", name) and "column1" not in names:
                hint = " Columns have such names in a table without a header: set `header` to false."
            raise DataError(f"{frame.name} has no column {quoted(name)}, which `{option}` asks for.{hint}")
        found += matches
    return list(dict.fromkeys(found))


def split_names(wanted: ColumnNames | None, names: list[str]) -> list[str]:
    """The names in an option. Commas separate them, unless the whole of it names a column."""
    if isinstance(wanted, str):
        return [wanted] if wanted and _matches(wanted, names) else list(filter(None, wanted.split(",")))
    return [] if wanted is None else list(map(str, wanted))


def shared_prefix(names: list[str]) -> str:
    """The start that several names share, such as the `tag_` of tag_a and tag_b."""
    start = re.match(r"\w+?[-_.:]", names[0])
    return start[0] if start and len(names) > 1 and all(name.startswith(start[0]) for name in names) else ""


def heading(name: str) -> str:
    """A column's name, without the number that tells repeated headings apart, as in `Labels#2`."""
    return re.sub(r"(?<=\S)#[0-9]+$", "", name)


def _matches(wanted: str, names: list[str]) -> list[int]:
    """Take the first rule that finds any: the name, the name in any case, a pattern, the fields of an object."""
    loose = wanted.strip().casefold()
    rules: list[Callable[[str], bool]] = [
        lambda name: name == wanted or (name.startswith(wanted) and heading(name) == wanted),
        lambda name: loose in (name.casefold(), heading(name).casefold()),
        lambda name: fnmatch.fnmatchcase(name.casefold(), loose),
        lambda name: fnmatch.fnmatchcase(name.casefold(), loose.replace("[", "[[]")),  # as in Q3[*]
        lambda name: name.casefold().startswith(f"{loose}."),
    ]
    found = ([index for index, name in enumerate(names) if rule(name)] for rule in rules)
    return next(filter(None, found), [])


def target_from_columns(frame: Frame, columns: list[int], origin: str) -> Target:
    limits.CELLS.check(len(frame) * len(columns), f"The label matrix of {frame.name}")
    values = np.empty((len(frame), len(columns)), dtype=np.float32, order="F")
    for label, index in enumerate(columns):
        values[:, label] = _label_values(frame, index)
    return Target(columns, origin, frame.names_of(columns), *split_unknown(values))


def label_matrix(rows: Sequence[Sequence[Any]], labels: Sequence[Any], file: str) -> Array:
    """Turn each row's list of labels into a row of 0 and 1."""
    limits.check_labels(len(rows), len(labels), file)
    place, Y = {label: at for at, label in enumerate(labels)}, np.zeros((len(rows), len(labels)), LABEL_DTYPE)
    Y[np.repeat(np.arange(len(rows)), list(map(len, rows))), [place[label] for row in rows for label in row]] = 1
    return Y


def split_unknown(values: Array) -> tuple[Array, Array | None]:
    """Turn values of 1, 0 or -1, and NaN into a Dataset's `Y` and `known`."""
    known = ~np.isnan(values)
    return np.ascontiguousarray(values == 1, dtype=LABEL_DTYPE), None if known.all() else np.ascontiguousarray(known)


def _label_values(frame: Frame, index: int) -> Array:
    column, values = frame.columns[index], frame.column(index)
    if column.kind != "numeric":
        return look_up(values, label_meanings(frame, index))
    check_label_values(values, frame.name, f"label {quoted(column.name)}", frame.locate)
    return values


def label_meanings(frame: Frame, index: int) -> list[bool | None]:
    """Read each level of a label column as yes, no, or None for unknown."""
    label, levels = f"label {quoted(frame.columns[index].name)}", frame.columns[index].levels
    numbers = [parse_number(level.replace(",", ".")) for level in levels]
    refuse_three_values(numbers, f"{frame.name}: {label}")
    meanings = [truth(level if n is None else f"{n:.17g}") for level, n in zip(levels, numbers, strict=True)]
    wrong = [level for level, meaning in zip(levels, meanings, strict=True) if meaning is None]
    if frame.columns[index].kind == "nominal":
        if wrong or (len(levels) == 2 and meanings[0] == meanings[1]):
            doubt = f"has {plural(len(levels), 'value')} ({listing(levels)}), and nothing says which means present"
            raise DataError(f"{frame.name}: {label} {doubt}. {_TWO_VALUES}")
    # Other columns declare no values, so only those that occur count.
    elif cell := next((cell for cell in wrong if not is_missing(cell) and cell in frame.strings(index)), None):
        advice = "A column that lists tags is named with `tags`."
        raise DataError(f"{frame.place(index, cell)}: {label} is {quoted(cell)}. {_TWO_VALUES} {advice}")
    return meanings


def refuse_three_values(numbers: Array | list[float | None], where: str) -> None:
    if -1 in numbers and 0 in numbers:
        advice = "Use 0/1 or -1/+1, and ? or NaN for unknown."
        raise DataError(f"{where} holds both -1 and 0, so 0 could mean absent or unknown. {advice}")


def check_label_values(values: Array, file: str, what: str, locate: Callable[[int], str] | None = None) -> None:
    """Refuse a column or a matrix of numbers that are not labels."""
    if len(wrong := np.argwhere((values != 0) & (np.abs(values) != 1) & ~np.isnan(values))):
        where = f"{locate(wrong[0][0])}: {what} is" if locate else f"{file}: {what} holds"
        raise DataError(f"{where} {values[tuple(wrong[0])]:g}. {_TWO_VALUES}")
    refuse_three_values(values, f"{file}: {what}")
