"""A config given as a dict: its values as the YAML reader would give them, and its objects as files of code."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mlrun.data import Dataset
from mlrun.errors import DataError
from mlrun.experiment.config.freezing import freeze
from mlrun.experiment.config.reader import MAX_DEPTH, Text

ORIGIN = Path("the config")
"""Stands for the file, so that paths are relative to the working folder."""


class Value(Text):
    """A scalar, whose place is its keys and positions in the dict."""

    trail: tuple[str | int, ...]
    source: str | None = None
    """For an object: the text of the file that this value names."""
    dataset: Dataset | None = None

    @property
    def where(self) -> str:
        return "config" + "".join(f"[{step!r}]" for step in self.trail)


def read_values(value: Any, trail: tuple[str | int, ...] = ()) -> Any:
    """Dicts, lists and `Text`."""
    if len(trail) > MAX_DEPTH:
        raise DataError(f"the config is nested more than {MAX_DEPTH} levels deep, or holds itself")
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and _stands_for_a_list(value, trail)):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {read_values(key, (*trail, key)): read_values(item, (*trail, key)) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [read_values(item, (*trail, index)) for index, item in enumerate(value)]
    if isinstance(value, str | os.PathLike):
        return _value(os.fspath(value), trail, quoted=True)
    if value is None or isinstance(value, bool | int | float):
        return _value("null" if value is None else repr(value).replace("inf", ".inf"), trail)
    if trail[0] == "datasets" and "params" not in trail:
        return _dataset(value, trail)
    if trail[-1] != "class" and {"params", "grid"} & set(trail):
        return {_value("class", trail): _frozen(value, trail, called=False)}
    is_entry = trail[0] == "methods" and "class" not in trail
    return {_value("class", trail): _frozen(value, trail)} if is_entry else _frozen(value, trail)


def _stands_for_a_list(array: np.ndarray, trail: tuple[str | int, ...]) -> bool:
    """As the values of a grid do. A method's parameter stays an array, and a matrix is no dataset."""
    if trail[0] == "methods":
        return "params" not in trail
    return trail[0] != "datasets" or array.ndim < 2


def _value(text: str, trail: tuple[str | int, ...], quoted: bool = False) -> Value:
    value = Value(text)
    value.file, value.trail, value.quoted = ORIGIN, trail, quoted
    return value


def _dataset(data: object, trail: tuple[str | int, ...]) -> Value:
    value = _value(data.name if isinstance(data, Dataset) else "", trail, quoted=True)
    if not isinstance(data, Dataset) or len(trail) > 2:
        raise DataError(f"{value.where}: list a name, a path, or what mlrun.load_dataset returns for your data")
    value.dataset = replace(data)  # without its cached digest: the matrices may have been edited in place
    return value


def _frozen(original: Any, trail: tuple[str | int, ...], called: bool = True) -> Value:
    try:
        target, source = freeze(original, called)
    except DataError as error:
        raise DataError(f"{_value('', trail).where}: {error}") from None
    value = _value(target, trail, quoted=True)
    value.source = source
    return value
