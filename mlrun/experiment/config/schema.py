"""The sections of a config, and the keys of each."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BaseModel, Field, model_validator

from mlrun.experiment.config.names import ConfigError, choose
from mlrun.experiment.config.values import (
    Axes,
    Columns,
    Embedding,
    Entries,
    FalseKindName,
    FolderName,
    Folds,
    Hide,
    LabelChoice,
    Name,
    OwnFolds,
    Params,
    Place,
    Positive,
    Rate,
    ScalingName,
    Several,
    StopWords,
    Switch,
    Threshold,
    Whole,
    one_of,
)
from mlrun.experiment.config.yaml_reader import Text
from mlrun.methods.registry import REGISTRY
from mlrun.protocol.settings import Duplicates, SplitKind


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
