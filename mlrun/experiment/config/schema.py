"""The sections of a config, the keys of each, and the kinds of value that they hold."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args
from uuid import uuid4

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, ValidationError, model_validator

from mlrun.data import Dataset
from mlrun.data.folds import is_file_name
from mlrun.errors import DataError
from mlrun.experiment.building import as_target
from mlrun.experiment.config.reader import ConfigError, Text, as_list, choose, locate, number, place_of, typed
from mlrun.protocol.settings import Duplicates, FalseKind, Scaling, SplitKind

T = TypeVar("T")
_WORDING = dict.fromkeys(("dict_type", "model_type"), "expected keys and values")
_WORDING |= {"string_type": "expected text", "too_short": "the list is empty", "missing": "this key is required"}


def check_name(name: str, advice: str = "") -> str:
    """Names become cells of CSV files and parts of file names."""
    name = unicodedata.normalize("NFC", name.strip())
    if not name or re.search("^[-=+@]|[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]", name):
        raise DataError(f"{name!r} cannot be a name: it must be one line, and not start with = + - or @{advice}")
    return name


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


def _whole(value: Any) -> Any:
    if isinstance(value, bool) or (isinstance(value, str) and value.strip().endswith("%")):
        raise ValueError(f"expected a count such as 2, not {value}")
    return _number(value)


def _rate(rate: float) -> float:
    if 0 <= rate < 1:
        return rate + 0.0
    hint = f"; for {rate:g}% write {rate / 100:g}" if 1 <= rate < 100 else ""
    if rate == 1:  # as in [0,1], which is two values
        hint += ", and write decimals with a point"
    raise ValueError(f"a rate is at least 0 and below 1, not {rate:g}{hint}")


def _entries(value: Any) -> Any:
    if any(isinstance(entry, dict) and not entry for entry in as_list(value)):
        raise ValueError("an entry is empty")
    return as_list(value)


def _distinct(values: list[T]) -> list[T]:
    if not values:
        raise ValueError("the list is empty")
    spelled = [repr(value) for value in values]
    if repeated := [value for index, value in enumerate(spelled) if value in spelled[:index]]:
        raise ValueError(f"{repeated[0]} is listed twice")
    return values


def _path(value: Any) -> Any:
    return locate(value) if isinstance(value, str) else value


def _hide(value: Any) -> Any:
    if not isinstance(value, str | int | float):
        return tuple(_distinct([str(name) for name in as_list(value)]))
    if str(value).lower() not in ("last", "random"):
        raise ValueError("expected last, random, or a list of label names such as [a, b]")
    return str(value).lower()


def _labels(value: Any) -> Any:
    """Read an XML file's path, a signed count or a pattern."""
    if isinstance(value, str) and value.lower().endswith(".xml"):
        return locate(value)
    return count if isinstance(value, str) and isinstance(count := number(value), int) else value


def _embed(value: Any) -> Any:
    """Read a switch, a path, or a model's name."""
    if not isinstance(value, str) or isinstance(typed(value), bool):
        return typed(value)
    return locate(value) if locate(value).exists() else str(value)


def _target(value: Any) -> Any:
    return value if isinstance(value, str) else as_target(value, called=True)


def _parameter(value: Any) -> Any:
    """Replace each Python object in a parameter by a `class:` that gives a copy of it."""
    if isinstance(value, dict):
        return {key: _target(item) if key == "class" else _parameter(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_parameter, value))
    return value if isinstance(value, str | int | float | None) else {"class": as_target(value, called=False)}


def _crossed(axes: Any) -> Any:
    """Make lists of the values under a sweep's `grid`."""
    if isinstance(axes, dict) and isinstance(axes.get("grid"), dict):
        return axes | {"grid": {name: _distinct(as_list(values)) for name, values in axes["grid"].items()}}
    return axes


def _threshold(value: Any) -> Any:
    value = number(value) if isinstance(value, str) else value
    if isinstance(value, int | float) and math.isfinite(value):
        return float(value)
    if not isinstance(value, str) or value.lower() not in ("own", "fitted"):
        raise ValueError("expected own, fitted, or a number such as 0.5")
    return value.lower()


def _folds(value: Any) -> Any:
    if not isinstance(value, str) or value.isdigit():
        raise ValueError("expected a column or a file that gives each row's fold; their number goes under `protocol`")
    return locate(value) if is_file_name(value) else str(value)


Name = Annotated[str, AfterValidator(lambda name: check_name(name))]
Place = Annotated[Path, BeforeValidator(_path)]
Columns = Annotated[list[str], BeforeValidator(as_list)]
Whole = Annotated[int, BeforeValidator(_whole), Field(ge=0)]
Folds = Annotated[Whole, Field(ge=2, le=100_000)]
Rate = Annotated[float, BeforeValidator(_number), AfterValidator(_rate)]
Share = Annotated[float, BeforeValidator(_number), Field(gt=0, le=1)]
ScalingName = Annotated[Scaling, one_of(get_args(Scaling), "scaling")]
FalseKindName = Annotated[FalseKind, one_of(get_args(FalseKind), "kind of false labels")]
Switch = Annotated[bool, BeforeValidator(typed)]
Hide = Annotated[Literal["last", "random"] | tuple[str, ...], BeforeValidator(_hide)]
Several = Annotated[list[T], BeforeValidator(as_list), AfterValidator(_distinct)]
Entries = Annotated[list[T], BeforeValidator(_entries)]
# These keep their `Text`: a `class:` needs to know which file it was written in.
Target = Annotated[Any, BeforeValidator(_target)]
Parameter = Annotated[Any, BeforeValidator(_parameter)]
Params = dict[Any, Parameter]
Axes = dict[Any, Several[Parameter]]


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, Text) and not value.quoted and value.lower() in ("", "~", "null"))


class Section(BaseModel):
    model_config = {"coerce_numbers_to_str": True}
    where: str = Field(default="config", exclude=True)

    @classmethod
    def _expand(cls, bare: Any) -> dict[Any, Any]:
        """Return the mapping that a bare value is short for."""
        raise ValueError(f"expected keys and values below it, not {bare!r:.60}")

    @classmethod
    def tidy(cls, raw: dict[Any, Any]) -> dict[str, Any]:
        """Return the same mapping under the keys' valid spellings."""
        valid = [field.alias or name for name, field in cls.model_fields.items() if not field.exclude]
        tidied: dict[str, Any] = {}
        for key, value in raw.items():
            name = choose(key, valid, "key")
            if name in tidied:
                raise ConfigError(place_of(key), f"the key {name!r} is repeated")
            tidied[Text(name, place_of(key))] = value
        return tidied

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, raw: Any, validate: Callable[[Any], Self]) -> Self:
        values = cls.tidy(raw) if isinstance(raw, dict) else cls._expand(raw)
        where = place_of(raw, *values)
        for name, value in values.items():
            if _is_blank(value) and value == "" and name not in ("protocol", "tuning", "params", "grid"):
                raise ConfigError(value.where, f"{name} has no value")
        try:
            return validate({name: value for name, value in values.items() if not _is_blank(value)} | {"where": where})
        except ValidationError as error:
            detail = error.errors()[0]
        if isinstance(cause := detail.get("ctx", {}).get("error"), ConfigError):
            raise cause
        key = next((key for key in values if key == detail["loc"][0]), detail["loc"][0])
        problem = cause or _WORDING.get(detail["type"]) or detail["msg"].replace("Input should", "should")
        raise ConfigError(place_of(detail["input"], key, raw, *values), f"{key}: {problem}")


class FunctionEntry(Section):
    function: Target = None
    name: Name | None = None
    params: Params = {}

    @classmethod
    def _expand(cls, bare: Any) -> dict[Any, Any]:
        return {"name" if isinstance(bare, str) and not re.search(r"[.:]", bare) else "function": bare}


class Levels(Section):
    """The keys of `protocol` that make conditions. A dataset may have its own."""

    missing_rates: Several[Rate] | None = None
    masked_rates: Several[Rate] | None = None
    single_positive: Switch | None = None
    false_labels: Several[Whole] | None = None
    false_kind: FalseKindName | None = None
    candidates: Several[Whole] | None = None
    flip_rates: Several[Rate] | None = None
    damage: Entries[FunctionEntry] | None = None
    train_shares: Several[Share] | None = None


class DatasetEntry(Section):
    name: Name | None = None
    path: Place | None = None
    test: Place | None = None
    labels: Annotated[list[str] | str | int | Path | None, BeforeValidator(_labels)] = None
    text: Columns | None = None
    tags: str | Columns | None = None
    features: Columns | None = None
    id: str | None = None
    ignore: Columns | None = None
    separator: str | None = None
    tag_separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    stop_words: Annotated[list[str] | Path | None, BeforeValidator(_path)] = None
    embed: Annotated[str | bool | Path | None, BeforeValidator(_embed)] = None
    variables: Columns | None = None
    header: bool | None = None
    sheet: str | None = None
    skip_rows: Whole | None = None
    folds: Annotated[Any, BeforeValidator(_folds)] = None
    scaling: ScalingName | None = None
    params: dict[Any, Params] = {}
    protocol: Levels | None = None
    loaded: Any = Field(default=None, exclude=True)
    """A `Dataset` that a dict lists as it is."""

    @classmethod
    def _expand(cls, bare: Any) -> dict[Any, Any]:
        if isinstance(bare, Dataset):  # without its cached digest: the matrices may have been edited in place
            return {"name": bare.name, "loaded": replace(bare)}
        if not isinstance(bare, str):
            raise ValueError("list a name, a path, or what mlrun.load_dataset returns for your data")
        return {"path" if re.search(r"[./\\]", bare) else "name": bare}


class MethodEntry(Section):
    name: str | None = None
    target: Target = Field(None, alias="class")
    scores: Place | None = None
    label: Name | None = None
    params: Params = {}
    grid: Axes | None = None
    threshold: Annotated[Any, BeforeValidator(_threshold)] = None
    token: str = Field(default_factory=lambda: uuid4().hex, exclude=True)
    """The values of a sweep share it, so that the user's modules are loaded once for all of them."""

    @classmethod
    def _expand(cls, bare: Any) -> dict[Any, Any]:
        return {"name" if isinstance(bare, str) and ".py:" not in bare else "class": bare}


class MetricEntry(FunctionEntry):
    better: Annotated[str, one_of(("higher", "lower"), "direction")] | None = None


class Protocol(Levels):
    split: Annotated[SplitKind, one_of(get_args(SplitKind), "split")] = "kfold"
    repeats: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    folds: Folds = 5
    duplicates: Annotated[Duplicates, one_of(get_args(Duplicates), "rule for equal rows")] = "together"
    seed: Whole = 0
    unobserved: Rate = 0.0
    hide: Hide = "last"
    scaling: ScalingName = "auto"


class ProtocolSweep(Section):
    """It lacks `split`, `repeats` and `folds`, since all conditions have the same number of folds."""

    unobserved: Several[Rate] | None = None
    hide: Several[Hide] | None = None
    scaling: Several[ScalingName] | None = None
    seed: Several[Whole] | None = None
    missing_rates: Several[Rate] | None = None
    masked_rates: Several[Rate] | None = None
    single_positive: Several[Switch] | None = None
    false_labels: Several[Whole] | None = None
    false_kind: Several[FalseKindName] | None = None
    candidates: Several[Whole] | None = None
    flip_rates: Several[Rate] | None = None


class TuningSection(Section):
    search: Annotated[Literal["auto", "grid", "none"], one_of(("auto", "grid", "none"), "search")] = "auto"
    metric: Any = "average_precision"
    folds: Folds = 5
    budget: Annotated[float, BeforeValidator(_number), Field(gt=0, allow_inf_nan=False)] | None = None


class Sweep(BaseModel):
    """`protocol`, and the label of any method, each with the values of its parameters."""

    model_config = {"extra": "allow"}
    __pydantic_extra__: dict[str, Annotated[Axes, BeforeValidator(_crossed)]] = Field(init=False)
    protocol: ProtocolSweep = ProtocolSweep()


class Document(Section):
    name: Annotated[Name, AfterValidator(_folder_name)]
    version: Whole = 1
    extends: Any = None
    datasets: Annotated[Entries[DatasetEntry], Field(min_length=1)]
    protocol: Protocol = Protocol()
    methods: Annotated[Entries[MethodEntry], Field(min_length=1)]
    metrics: Entries[MetricEntry] | None = None
    tuning: TuningSection = TuningSection()
    sweep: Sweep = Sweep()
    reuse: Several[Place] | None = None
    save_scores: Switch = False
