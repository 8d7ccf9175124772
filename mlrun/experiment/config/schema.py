"""The sections of a config, the keys of each, and the kinds of value that they hold."""

import math
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

from mlrun.data.columns.folds import is_file_name
from mlrun.experiment.config.reader import ConfigError, Text, check_name, choose, number, typed
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Duplicates, FalseKind, Scaling, SplitKind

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


def _is_blank(value: Any) -> bool:
    return isinstance(value, Text) and not value.quoted and value.lower() in ("", "~", "null")


class Section(BaseModel):
    where: str = Field(default="", exclude=True)

    @classmethod
    def _expand(cls, bare: Text) -> dict[Any, Any]:
        """The mapping that a bare value is short for."""
        raise ValueError(f"expected keys and values below it, not {bare!r}")

    @classmethod
    def tidy(cls, raw: dict[Any, Any]) -> dict[str, Any]:
        """The same mapping under the keys' valid spellings."""
        valid = [field.alias or name for name, field in cls.model_fields.items() if not field.exclude]
        tidied: dict[str, Any] = {}
        for key, value in raw.items():
            name = choose(key, valid, "key")
            if name in tidied:
                raise ConfigError(key.where, f"the key {name!r} is repeated")
            tidied[key.respelled(name) if isinstance(key, Text) else name] = value
        return tidied

    @model_validator(mode="wrap")
    @classmethod
    def _read(cls, raw: Any, validate: Callable[[Any], Self]) -> Self:
        if isinstance(raw, Text):
            return validate(cls._expand(raw) | {"where": raw.where})
        if not isinstance(raw, dict):
            return validate(raw)
        values = cls.tidy(raw)
        for name, value in values.items():
            if value == "" and not value.quoted and name not in ("protocol", "tuning", "params", "grid"):
                raise ConfigError(value.where, f"{name} has no value")
        where = next((item.where for item in (*raw, *raw.values()) if isinstance(item, Text)), "")
        return validate({name: value for name, value in values.items() if not _is_blank(value)} | {"where": where})


class DatasetEntry(Section):
    name: Name | None = None
    path: Place | None = None
    test: Place | None = None
    labels: LabelChoice = None
    text: Columns | None = None
    tags: str | None = None
    id: str | None = None
    ignore: Columns | None = None
    separator: str | None = None
    tag_separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    stop_words: StopWords = None
    embed: Embedding = None
    variables: Columns | None = None
    header: bool | None = None
    sheet: str | None = None
    folds: OwnFolds = None
    scaling: ScalingName | None = None
    params: dict[Any, Params] = {}
    loaded: Any = Field(default=None, exclude=True)
    """A `Dataset` that a dict lists as it is."""

    @classmethod
    def _expand(cls, bare: Text) -> dict[Any, Any]:
        if (loaded := getattr(bare, "dataset", None)) is not None:
            return {"name": bare, "loaded": loaded}
        return {"path" if re.search(r"[./\\]", bare) else "name": bare}


class MethodEntry(Section):
    name: Annotated[str, one_of(REGISTRY, "method")] | None = None
    target: Any = Field(None, alias="class")
    scores: Place | None = None
    label: Name | None = None
    params: Params = {}
    grid: Axes | None = None
    threshold: Threshold = None

    @classmethod
    def _expand(cls, bare: Text) -> dict[Any, Any]:
        return {"class" if ".py:" in bare else "name": bare}

    @classmethod
    def tidy(cls, raw: dict[Any, Any]) -> dict[str, Any]:
        if "name" in raw and "class" in raw and isinstance(name := raw["name"], Text):
            problem = f"a method needs exactly one of `name`, `class` and `scores`; for tables, write label: {name}"
            raise ConfigError(name.where, problem)
        return super().tidy(raw)


class FunctionEntry(Section):
    function: Any = None
    name: Name | None = None
    params: Params = {}

    @classmethod
    def _expand(cls, bare: Text) -> dict[Any, Any]:
        return {"function" if re.search(r"[.:]", bare) else "name": bare}


class MetricEntry(FunctionEntry):
    better: Annotated[str, one_of(("higher", "lower"), "direction")] | None = None


class Protocol(Section):
    split: Annotated[SplitKind, one_of(get_args(SplitKind), "split")] = "kfold"
    repeats: Annotated[Whole, Field(ge=1, le=1000)] | None = None
    folds: Folds = 5
    duplicates: Annotated[Duplicates, one_of(get_args(Duplicates), "rule for equal rows")] = "together"
    seed: Whole = 0
    unobserved: Rate = 0.0
    hide: Hide = "last"
    missing_rates: Several[Rate] | None = None
    masked_rates: Several[Rate] | None = None
    single_positive: Switch | None = None
    false_labels: Several[Whole] | None = None
    false_kind: FalseKindName | None = None
    damage: Entries[FunctionEntry] | None = None
    scaling: ScalingName = "auto"


class ProtocolSweep(Section):
    unobserved: Several[Rate] | None = None
    hide: Several[Hide] | None = None
    scaling: Several[ScalingName] | None = None
    seed: Several[Whole] | None = None
    missing_rates: Several[Rate] | None = None
    masked_rates: Several[Rate] | None = None
    single_positive: Several[Switch] | None = None
    false_labels: Several[Whole] | None = None
    false_kind: Several[FalseKindName] | None = None

    @classmethod
    def tidy(cls, raw: dict[Any, Any]) -> dict[str, Any]:
        for key in raw:
            if key.lower() in ("split", "repeats", "folds"):
                problem = f"cannot sweep {key}, since all conditions have the same number of folds; use `extends`"
                raise ConfigError(key.where, problem)
            if key.lower() == "damage":
                raise ConfigError(key.where, "list the functions under protocol.damage, where each is a condition")
        return super().tidy(raw)


class TuningSection(Section):
    search: Annotated[Literal["auto", "grid", "none"], one_of(("auto", "grid", "none"), "search")] = "auto"
    metric: Any = "average_precision"
    folds: Folds = 5
    budget: Positive | None = None

    @classmethod
    def _expand(cls, bare: Text) -> dict[Any, Any]:
        return {"search": bare}


class Sweep(BaseModel):
    """`protocol`, and the label of any method, each with the values of its parameters."""

    model_config = {"extra": "allow"}
    __pydantic_extra__: dict[str, Axes] = Field(init=False)
    protocol: ProtocolSweep = ProtocolSweep()


class Document(Section):
    name: FolderName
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
