"""Load a config: what it extends, its datasets and its metrics."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from mlrun.console import notice
from mlrun.data import Dataset, load_dataset
from mlrun.data.catalogue.entries import entries, find_entry
from mlrun.data.source import family, uncompressed
from mlrun.errors import DataError, UnavailableError
from mlrun.experiment import usercode
from mlrun.experiment.config.conditions import Scenario, own_protocol, replaced_keys, scenarios
from mlrun.experiment.config.methods import Variant, user_function, variants
from mlrun.experiment.config.reader import ConfigError, Text, at, choose, locate, place_of, read_dict, read_yaml, typed
from mlrun.experiment.config.schema import DatasetEntry, Document, MetricEntry, Protocol, TuningSection, check_name
from mlrun.experiment.spec import Tuning
from mlrun.metrics.catalogue import METRIC_COLUMNS, METRICS, OBSERVED, Metric
from mlrun.wording import fold_name, nearest

_MERGED: dict[str, Any] = {"protocol": Protocol, "tuning": TuningSection}
_NOT_FOR_THE_READER = {"name", "path", "scaling", "params", "protocol"}
# `table --metric` takes families and these two beside the names of metrics.
_TAKEN = {*METRIC_COLUMNS, *(metric.family for metric in METRICS.values()), "own", "all", "gap_closed"}


@dataclass(frozen=True)
class Config:
    name: str
    datasets: dict[str, DatasetEntry]
    protocol: Protocol
    scenarios: list[Scenario]
    variants: list[Variant]
    tuning: Tuning
    save_scores: bool
    resolved: dict[str, Any]
    """The config as plain values, with its defaults and what it extends filled in."""
    reuse: list[Path]
    own_scenarios: dict[str, list[Scenario]]
    """Those of the datasets that have their own `protocol`."""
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
    """Check a config, given as a file or as a dict of the same keys. No data file is opened."""
    usercode.forget()
    if isinstance(source, Mapping):
        path, name, written = Path("the config"), "experiment", read_dict(source)
    else:
        path, name, written = Path(source), Path(source).stem, read_yaml(Path(source))
    raw: dict[str, Any] = {Text("name", str(path)): name} | _inherit(written, path, [])
    try:
        document = Document.model_validate(raw)
    except ValidationError as error:
        raise error.errors()[0]["ctx"]["error"] from None
    if document.version != 1:
        raise ConfigError(place_of(raw["version"]), "this mlrun reads configs of version 1 only")
    protocol = document.protocol
    if folded := next((entry for entry in document.datasets if (entry.loaded or entry).folds is not None), None):
        if protocol.split != "given" and "split" in protocol.model_fields_set:
            raise ConfigError(folded.where, f"a dataset's own `folds` need split: given, not {protocol.split}")
        protocol.split = "given"
    protocol.repeats = protocol.repeats or (1 if protocol.split == "given" else 3)
    metrics = _metrics(document.metrics or [])
    with at(document.tuning.where):
        tunable = [metric.name for metric in (*OBSERVED, *metrics) if metric.function or metric in OBSERVED]
        document.tuning.metric = choose(document.tuning.metric, tunable, "tuning metric")
    tuning = Tuning(**document.tuning.model_dump())
    datasets = _by_name(document.datasets)
    conditions = scenarios(protocol, document.sweep.protocol)
    own = {
        name: scenarios(own_protocol(protocol, entry.protocol), document.sweep.protocol)
        for name, entry in datasets.items()
        if entry.protocol is not None
    }
    every = [scenario for name in datasets for scenario in own.get(name, conditions)]
    unhidden = next(
        (each.name for each in every if not each.condition.unobserved and each.condition.hide == "last"), None
    )
    methods = variants(document, datasets, tuning, unhidden)
    functions = [*(scenario.condition.damage for scenario in every), *(metric.function for metric in metrics)]
    codes = [variant.on(dataset).code for variant in methods for dataset in datasets]
    usercode.number_twins([*codes, *(each.code for each in functions if isinstance(each, usercode.Function))])
    resolved = document.model_dump(by_alias=True, exclude_none=True, exclude={"extends"})
    resolved["sweep"] = {name: axes for name, axes in resolved["sweep"].items() if axes}
    resolved = _portable(typed(resolved), path.parent)
    reuse, saves = document.reuse or [], document.save_scores
    return Config(document.name, datasets, protocol, conditions, methods, tuning, saves, resolved, reuse, own, metrics)


def _inherit(raw: Any, path: Path, children: list[Path]) -> dict[str, Any]:
    """Return the file's keys over those of the config that it extends."""
    if not isinstance(raw, dict):
        raise DataError(f"{path} is not a config: it needs the keys `datasets` and `methods`")
    own = Document.tidy(raw)
    for key, section in _MERGED.items():
        if isinstance(own.get(key), dict):
            own[key] = section.tidy(own[key])
    if isinstance(own.get("tuning"), str) and own["tuning"]:
        own["tuning"] = {"search": own["tuning"]}
    if (written := own.get("extends")) is None:
        return own
    where = place_of(written, *own)
    if not isinstance(written, str) or not locate(written).is_file():
        raise ConfigError(where, f"extends: {written!r} is not a file")
    if locate(written).resolve() in (chain := [*children, path.resolve()]):
        raise ConfigError(where, f"extends: {written!r} leads back to this config")
    # The name decides the result folder, so it is never inherited.
    parent = _inherit(read_yaml(locate(written)), locate(written), chain)
    parent.pop("name", None)
    for key in _MERGED:
        if isinstance(parent.get(key), dict) and isinstance(values := own.get(key) or {}, dict):
            replaced = replaced_keys(values)
            own[key] = {name: value for name, value in parent[key].items() if name not in replaced} | values
    return parent | own


def _portable(value: Any, folder: Path) -> Any:
    """Drop empty mappings and make paths relative to the config, so that run.json can be published."""
    if isinstance(value, dict):
        return {key: _portable(item, folder) for key, item in value.items() if item != {} or key == "grid"}
    if isinstance(value, list | tuple):
        return [_portable(item, folder) for item in value]
    if isinstance(value, Path) or (isinstance(value, str) and os.path.isabs(value) and Path(value).name):
        same_drive = Path(value).absolute().drive == folder.absolute().drive
        return Path(os.path.relpath(value, folder)).as_posix() if same_drive else Path(value).name
    return value


def _by_name(listed: list[DatasetEntry]) -> dict[str, DatasetEntry]:
    """Return the entries by the names that results give them."""
    named: dict[str, DatasetEntry] = {}
    for source in listed:
        with at(source.where):
            if source.path is not None and source.name is None:
                stem = uncompressed(source.path.name).stem
                source.name = check_name(stem if source.test is None else family(stem), "; give the dataset a `name`")
            elif source.name is None:
                raise DataError("a dataset needs a catalogue `name` or a `path`")
            elif source.path is None and source.loaded is None:
                if (entry := find_entry(source.name)) is None:
                    raise DataError(f"unknown dataset {source.name!r}; {nearest(source.name, entries())}")
                source.name = entry.name
            if named.setdefault(source.name, source) is not source:
                raise DataError(f"two datasets are called {source.name!r}; give one a `name`")
    return named


def load_sources(sources: Mapping[str, DatasetEntry]) -> tuple[dict[str, Dataset], dict[str, str]]:
    """Return the datasets, and a reason for each that was skipped."""
    datasets, skipped = {}, {}
    for name, source in sources.items():
        options = source.model_dump(exclude_none=True, exclude=_NOT_FOR_THE_READER)
        try:
            with at(source.where):
                datasets[name] = source.loaded or load_dataset(source.path or name, **options)
        except UnavailableError as error:
            notice(f"{name} is skipped. {error}")
            # The message names this machine's folders, which do not belong in a file that gets published.
            skipped[name] = "its files could not be downloaded"
            continue
        for text in datasets[name].notices:
            notice(f"{name}: {text}")
    return datasets, skipped


def _metrics(entries: list[MetricEntry]) -> tuple[Metric, ...]:
    """Return the user's own metrics, and any of ours that every row must have."""
    asked: dict[str, Metric] = {}
    for entry in entries:
        with at(entry.where):
            if asked.setdefault(fold_name((metric := _metric(entry)).name), metric) is not metric:
                raise DataError(f"two metrics are called {metric.name!r}; give one a `name`")
    return tuple(asked.values())


def _metric(entry: MetricEntry) -> Metric:
    if entry.function is None:
        if entry.name is None or entry.better or entry.params:
            raise DataError("give one of our metrics by its name alone, or yours with a `function`")
        return METRICS[choose(entry.name, METRICS, "metric")]
    function = user_function(entry, ("Y", "scores"), ("known", "predictions", "Y_train"))
    if entry.better is None:
        raise DataError(f"say which is better for {function.name}: add `better: higher` or `lower`")
    if fold_name(function.name) in map(fold_name, _TAKEN):
        raise DataError(f"mlrun has a metric called {function.name!r}; give yours a `name`")
    return Metric(function.name, function.name, "own", entry.better == "higher", function=function)
