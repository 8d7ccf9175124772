"""The kinds of value that a config holds. Each arrives as text from the YAML reader, and gets its meaning here."""

import math
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from mlrun.data.columns.folds import is_file_name
from mlrun.experiment.config.names import check_name, choose
from mlrun.experiment.config.yaml_reader import Text, number, typed
from mlrun.protocol.settings import FalseKind, Scaling

T = TypeVar("T")


def _folder_name(name: str) -> str:
    if re.search(r"[/\\:]", name) or name.startswith("."):
        raise ValueError(f"{name!r} must be a plain folder name; choose the place with --out")
    return name


def one_of(valid: Iterable[str], what: str) -> BeforeValidator:
    return BeforeValidator(lambda name: choose(name, valid, what))


def _number(value: Any) -> Any:
    value = number(value) if isinstance(value, str) else value
    if isinstance(value, str):
        comma = re.fullmatch(r"\d+,\d+ *%?", value)
        hint = f"; write {value.replace(',', '.')}, with a point" if comma else ""
        raise ValueError(f"expected a number, not {value!r}{hint}")
    return value


def _rate(rate: float) -> float:
    if 0 <= rate < 1:
        return rate + 0.0
    hint = f"; for {rate:g}% write {rate / 100:g}" if 1 <= rate < 100 else ""
    if rate == 1:  # as in [0,1], which is two values
        hint += ", and write decimals with a point"
    raise ValueError(f"a rate is at least 0 and below 1, not {rate:g}{hint}")


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _entries(value: Any) -> Any:
    if {} in _as_list(value):
        raise ValueError("an entry is empty")
    return _as_list(value)


def _distinct(values: list[T]) -> list[T]:
    if not values:
        raise ValueError("the list is empty")
    spelled = [repr(value) for value in values]
    if repeated := [value for index, value in enumerate(spelled) if value in spelled[:index]]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def locate(written: Text) -> Path:
    """A path is relative to the file that it is written in, and may have Windows' separators."""
    return written.file.parent / os.path.expanduser(written.strip().replace("\\", "/"))


def _path(value: Any) -> Any:
    if not isinstance(value, Text) or not value.strip():
        raise ValueError("expected a path")
    return locate(value)


def _hide(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return tuple(_distinct([str(name) for name in value]))
    if not isinstance(value, str) or value.lower() not in ("last", "random"):
        raise ValueError("expected last, random, or a list of label names such as [a, b]")
    return value.lower()


def _labels(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(name, str) for name in value):
        return [str(name) for name in value]
    if not isinstance(value, Text):
        raise ValueError("expected an XML file, a signed count, a pattern or a list of names")
    if value.lower().endswith(".xml"):
        return locate(value)
    return number(value) if isinstance(number(value), int) else str(value)


def _stop_words(value: Any) -> Any:
    if isinstance(value, list) and all(isinstance(word, str) for word in value):
        return [str(word) for word in value]
    if not isinstance(value, Text):
        raise ValueError("expected a list of words, or a file")
    return locate(value)


def _embed(value: Any) -> Any:
    if not isinstance(value, Text):
        raise ValueError("expected true, a model's name or folder, or a file of vectors")
    if isinstance(typed(value), bool):
        return typed(value)
    return locate(value) if locate(value).exists() else str(value)


def _threshold(value: Any) -> Any:
    value = number(value) if isinstance(value, str) else value
    if isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    if not isinstance(value, str) or value.lower() not in ("own", "fitted"):
        raise ValueError("expected own, fitted, or a number such as 0.5")
    return value.lower()


def _folds(value: Any) -> Any:
    if not isinstance(value, Text) or value.isdigit():
        raise ValueError("expected a column or a file that gives each row's fold; their number goes under `protocol`")
    return locate(value) if is_file_name(value) else str(value)


Name = Annotated[str, AfterValidator(check_name)]
FolderName = Annotated[Name, AfterValidator(_folder_name)]
Place = Annotated[Path, BeforeValidator(_path)]
Columns = Annotated[list[str], BeforeValidator(_as_list)]
LabelChoice = Annotated[Any, BeforeValidator(_labels)]
StopWords = Annotated[Any, BeforeValidator(_stop_words)]
Embedding = Annotated[Any, BeforeValidator(_embed)]
OwnFolds = Annotated[Any, BeforeValidator(_folds)]
Threshold = Annotated[Any, BeforeValidator(_threshold)]
Positive = Annotated[float, BeforeValidator(_number), Field(gt=0, allow_inf_nan=False)]
Whole = Annotated[int, BeforeValidator(_number), Field(ge=0)]
Folds = Annotated[Whole, Field(ge=2, le=100_000)]
Rate = Annotated[float, BeforeValidator(_number), AfterValidator(_rate)]
ScalingName = Annotated[Scaling, one_of(get_args(Scaling), "scaling")]
FalseKindName = Annotated[FalseKind, one_of(get_args(FalseKind), "kind of false labels")]
Switch = Annotated[bool, BeforeValidator(typed)]
Hide = Annotated[Literal["last", "random"] | tuple[str, ...], BeforeValidator(_hide)]
Several = Annotated[list[T], BeforeValidator(_as_list), AfterValidator(_distinct)]
Entries = Annotated[list[T], BeforeValidator(_entries)]
# Parameters keep their `Text`: a nested `class:` needs to know which file it was written in.
Params = dict[Any, Any]
Axes = dict[Any, Several[Any]]
