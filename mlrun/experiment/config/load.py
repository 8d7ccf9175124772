"""From a YAML file to a validated experiment. No data file is opened here."""

import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mlrun.errors import DataError
from mlrun.experiment.config.conditions import DAMAGE_KEYS, Setting, settings
from mlrun.experiment.config.datasets import resolve_sources
from mlrun.experiment.config.methods import Variant, variants
from mlrun.experiment.config.metrics import asked_metrics, tuning_metric
from mlrun.experiment.config.names import ConfigError
from mlrun.experiment.config.schema import DatasetEntry, Document, Protocol, Section, TuningSection
from mlrun.experiment.config.values import locate
from mlrun.experiment.config.yaml_reader import Text, read_yaml, typed
from mlrun.experiment.spec import Tuning
from mlrun.metrics.catalogue import Metric
from mlrun.wording import fold_name

VERSION = 1
_MERGED: dict[str, type[Section]] = {"protocol": Protocol, "tuning": TuningSection}


@dataclass(frozen=True)
class Config:
    name: str
    datasets: dict[str, DatasetEntry]
    protocol: Protocol
    settings: list[Setting]
    variants: list[Variant]
    tuning: Tuning
    save_scores: bool
    resolved: dict[str, Any]
    """The config as plain values, with its defaults and what it extends filled in."""
    reuse: list[Path]
    metrics: tuple[Metric, ...] = ()
    """Those that every row must have: the user's own, and any of ours that it names."""

    @property
    def own_metrics(self) -> tuple[Metric, ...]:
        return tuple(metric for metric in self.metrics if metric.function)

    @property
    def folder(self) -> Path:
        """Where results go by default."""
        return Path("results") / self.name

    @property
    def repeats(self) -> int:
        return self.protocol.repeats or 1


def load_config(source: str | Path | Mapping[str, Any]) -> Config:
    """From a file, or from a dict of the same keys."""
    if isinstance(source, Mapping):
        from mlrun.experiment.config.python_values import ORIGIN, read_values  # imports scikit-learn

        path, name, written = ORIGIN, "experiment", read_values(source)
    else:
        path, name, written = Path(source), Path(source).stem, read_yaml(Path(source))
    raw: dict[str, Any] = {"name": name} | _inherit(written, path, [])
    try:
        document = Document.model_validate(raw)
    except ValidationError as error:
        raise _first_mistake(error, raw, path) from None
    if document.version != VERSION:
        raise ConfigError(raw["version"].where, f"this mlrun reads configs of version {VERSION} only")
    protocol = document.protocol
    if own := next((entry for entry in document.datasets if (entry.loaded or entry).folds is not None), None):
        if protocol.split != "given" and "split" in protocol.model_fields_set:
            raise ConfigError(own.where, f"a dataset's own `folds` need split: given, not {protocol.split}")
        protocol.split = "given"
    protocol.repeats = protocol.repeats or (1 if protocol.split == "given" else 3)
    metrics = asked_metrics(document.metrics or [])
    document.tuning.metric = tuning_metric(document.tuning, metrics)
    tuning = Tuning(**document.tuning.model_dump())
    datasets = resolve_sources(document.datasets)
    conditions = settings(protocol, document.sweep.protocol)
    methods = variants(document, datasets, conditions, tuning)
    resolved = document.model_dump(by_alias=True, exclude_none=True, exclude={"extends"})
    resolved["tuning"] = asdict(tuning)
    resolved["sweep"] = {name: axes for name, axes in resolved["sweep"].items() if axes}
    resolved = _portable(typed(resolved), path.parent)
    reuse = document.reuse or []
    return Config(
        document.name, datasets, protocol, conditions, methods, tuning, document.save_scores, resolved, reuse, metrics
    )


def _inherit(raw: Any, path: Path, children: list[Path]) -> dict[str, Any]:
    """The file's keys over those of the config that it extends."""
    if not isinstance(raw, dict):
        raise DataError(f"{path} is not a config: it needs the keys `datasets` and `methods`")
    own = Document.tidy(raw)
    for key, section in _MERGED.items():
        if isinstance(own.get(key), dict):
            own[key] = section.tidy(own[key])
    if isinstance(own.get("tuning"), Text) and own["tuning"]:
        own["tuning"] = {"search": own["tuning"]}
    if (written := own.get("extends")) is None:
        return own
    if not isinstance(written, Text) or not locate(written).is_file():
        raise ConfigError(_where(raw, ("extends",), path), f"extends: {written!r} is not a file")
    if locate(written).resolve() in (chain := [*children, path.resolve()]):
        raise ConfigError(written.where, f"extends: {written!r} leads back to this config")
    # The name decides the result folder, so it is never inherited.
    parent = _inherit(read_yaml(locate(written)), locate(written), chain)
    parent.pop("name", None)
    for key in _MERGED:
        if isinstance(parent.get(key), dict) and isinstance(values := own.get(key) or {}, dict):
            replaced = _replaced(values)
            own[key] = {name: value for name, value in parent[key].items() if name not in replaced} | values
    return parent | own


def _replaced(given: dict[str, Any]) -> set[str]:
    """A config that gives any kind of damage drops all of its parent's."""
    if not DAMAGE_KEYS.keys() & given:
        return set()
    return set(DAMAGE_KEYS) if "false_labels" in given else {*DAMAGE_KEYS, "false_kind"}


def _first_mistake(error: ValidationError, raw: dict[str, Any], path: Path) -> DataError:
    detail = error.errors()[0]
    cause = detail.get("ctx", {}).get("error")
    if isinstance(cause, ConfigError):
        return cause
    key = next((part for part in reversed(detail["loc"]) if isinstance(part, str)), "config")
    if detail["type"] == "missing":
        return DataError(f"{path} has no `{key}`")
    wording = {
        "dict_type": "expected keys and values",
        "model_type": "expected keys and values",
        "string_type": "expected text",
        "too_short": "the list is empty",
    }
    problem = cause or wording.get(detail["type"]) or detail["msg"].replace("Input should", "should")
    return ConfigError(_where(raw, detail["loc"], path), f"{key}: {problem}")


def _where(node: Any, trail: tuple[int | str, ...], path: Path) -> str:
    """The place of the last thing along the trail that has one."""
    where = str(path)
    for step in trail:
        if isinstance(node, list) and isinstance(step, int):
            node = node[step]
        elif isinstance(node, dict):
            for key in node:
                if fold_name(key) == fold_name(str(step)):
                    where, node = getattr(key, "where", where), node[key]
                    break
        where = getattr(node, "where", where)
    while isinstance(node, list | dict) and node:
        node = next(iter(node.values() if isinstance(node, dict) else node))
    return getattr(node, "where", where)


def _portable(value: Any, folder: Path) -> Any:
    """Without empty mappings, and with paths relative to the config, so that run.json can be published."""
    if isinstance(value, dict):
        return {key: _portable(item, folder) for key, item in value.items() if item != {} or key == "grid"}
    if isinstance(value, list | tuple):
        return [_portable(item, folder) for item in value]
    if isinstance(value, Path) or (isinstance(value, str) and os.path.isabs(value) and Path(value).name):
        same_drive = Path(value).absolute().drive == folder.absolute().drive
        return Path(os.path.relpath(value, folder)).as_posix() if same_drive else Path(value).name
    return value
