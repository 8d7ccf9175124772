"""A config's `methods`: each entry checked, and multiplied by the sweep."""

import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import redirect_stdout
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from mlrun.errors import DataError
from mlrun.experiment.config.conditions import Setting, spell
from mlrun.experiment.config.reader import ConfigError, Text, choose, number, typed
from mlrun.experiment.config.schema import DatasetEntry, Document, MethodEntry
from mlrun.experiment.config.user_files import collect_sources
from mlrun.experiment.spec import Method, Tuning, split_target
from mlrun.experiment.tuning import searched_grid
from mlrun.methods.registry import REGISTRY
from mlrun.wording import fold_name, nearest


@dataclass(frozen=True)
class Variant:
    """A column of the tables: an entry of `methods`, or one value of a sweep over it."""

    method: Method
    per_dataset: dict[str, Method] = field(default_factory=dict)
    scores: Path | None = None
    sweep: dict[str, Any] | None = None

    def on(self, dataset: str) -> Method:
        return self.per_dataset.get(dataset, self.method)


def variants(
    document: Document, datasets: Mapping[str, DatasetEntry], settings: list[Setting], tuning: Tuning
) -> list[Variant]:
    entries = _by_label(document.methods)
    overrides = {
        name: {_label(label, entries, source.where): params for label, params in source.params.items()}
        for name, source in datasets.items()
    }
    sweeps = {
        _label(label, entries, f"{_first_place(axes)}: sweep"): axes
        for label, axes in (document.sweep.model_extra or {}).items()
    }
    found = []
    for label, entry in entries.items():
        unhidden = next((setting.name for setting in settings if not setting.hides), None)
        if entry.name and REGISTRY[entry.name].needs_hidden and unhidden:
            problem = f"{entry.name} needs hidden labels, and {unhidden!r} has none; set protocol.unobserved"
            raise ConfigError(entry.where, problem)
        for name, fixed, sweep in _sweep(label, sweeps.get(label, {})):
            per_dataset = {
                dataset: _method(entry, name, _overridden(entry, params[label], fixed), tuning)
                for dataset, params in overrides.items()
                if label in params
            }
            found.append(Variant(_method(entry, name, fixed, tuning), per_dataset, entry.scores, sweep))
    labels = [variant.method.label for variant in found]
    if repeated := next((label for label in labels if labels.count(label) > 1), None):
        raise ConfigError(document.methods[0].where, f"two methods get the label {repeated!r}")
    return found


def _by_label(entries: list[MethodEntry]) -> dict[str, MethodEntry]:
    labelled: dict[str, MethodEntry] = {}
    for entry in entries:
        if sum(kind is not None for kind in (entry.name, entry.target, entry.scores)) != 1:
            raise ConfigError(entry.where, "a method needs exactly one of `name`, `class` and `scores`")
        plain = entry.scores.resolve().name if entry.scores else entry.name or split_target(entry.target)[1]
        label = entry.label or plain
        if label in labelled:
            raise ConfigError(entry.where, f"two methods are called {label!r}; give one a `label`")
        labelled[label] = entry
    return labelled


def _label(name: str, entries: Mapping[str, MethodEntry], where: str) -> str:
    matches = [name] if name in entries else [label for label in entries if fold_name(label) == fold_name(name)]
    if len(matches) != 1:
        raise ConfigError(where, f"no method of this config is labelled {name!r}; {nearest(name, entries)}")
    return str(matches[0])


def _first_place(axes: Mapping[Any, Any]) -> str:
    return next((key.where for key in axes if isinstance(key, Text)), "config")


def _sweep(label: str, axes: Mapping[Any, list[Any]]) -> Iterator[tuple[str, dict[Any, Any], dict | None]]:
    """The entry as it stands, then with one parameter fixed at a time."""
    yield label, {}, None
    for parameter, values in axes.items():
        for value in values:
            sweep = {"method": label, "parameter": str(parameter), "value": typed(value)}
            yield f"{label}[{parameter}={spell(sweep['value'])}]", {parameter: value}, sweep


def _method(entry: MethodEntry, label: str, fixed: dict[Any, Any], tuning: Tuning) -> Method:
    """The entry with some more parameters fixed, which leave its grid."""
    if entry.scores is not None:
        if entry.params or entry.grid or fixed:
            raise ConfigError(entry.where, "outside scores take no params, grid or sweep")
        if entry.threshold == "fitted":
            raise ConfigError(entry.where, "a threshold is fitted on training rows, and outside scores have none")
        return Method(label, "scores", "scores", threshold=entry.threshold)
    for axis in entry.grid or {}:
        if _names(entry, axis, entry.params):
            raise ConfigError(axis.where, f"{axis!r} is in both params and grid")
    params = _overridden(entry, entry.params, fixed)
    grid = entry.grid and {axis: values for axis, values in entry.grid.items() if not _names(entry, axis, fixed)}
    if entry.name is not None:
        return replace(_builtin(entry.name, label, params, grid), threshold=entry.threshold)
    if str(entry.target).isidentifier():
        raise ConfigError(entry.where, f"say where the class is, as in my_file.py:{entry.target}")
    sources: dict[str, str] = {}
    spec = typed(collect_sources({"class": entry.target, "params": params, "grid": grid}, sources))
    method = Method(label, spec["class"], "class", spec["params"], spec["grid"], sources, entry.threshold)
    _check_class(method, tuning, entry.where)
    return method


def _names(entry: MethodEntry, parameter: str, params: Mapping[str, Any]) -> bool:
    """Whether `params` has the parameter. A built-in method's may be spelt in any way."""
    return fold_name(parameter) in map(fold_name, params) if entry.name else parameter in params


def _overridden(entry: MethodEntry, params: dict[Any, Any], fixed: dict[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in params.items() if not _names(entry, name, fixed)} | fixed


def _builtin(name: str, label: str, params: dict[Any, Any], grid: dict[Any, list[Any]] | None) -> Method:
    entry = REGISTRY[name]
    estimator = entry.load()
    valid = [parameter for parameter in inspect.signature(estimator).parameters if parameter not in entry.fixed]

    def checked(axes: dict[Any, list[Any]]) -> dict[str, list[Any]]:
        result: dict[str, list[Any]] = {}
        for written, values in axes.items():
            if written in entry.fixed:
                raise ConfigError(written.where, f"{name} fixes {written} at {entry.fixed[written]}")
            parameter = choose(written, valid, "parameter")
            if parameter in result:
                raise ConfigError(written.where, f"the key {parameter!r} is repeated")
            # No built-in parameter takes digits as text, so a number in quotes is a number.
            result[parameter] = [number(value) if isinstance(value, str) else value for value in typed(values)]
            for value in result[parameter]:
                try:
                    estimator(**entry.fixed, **{parameter: value}).check_params()
                except (ValueError, TypeError) as error:
                    raise ConfigError(written.where, f"{label}: {error}") from None
        return result

    fixed = {axis: values[0] for axis, values in checked({key: [item] for key, item in params.items()}).items()}
    return Method(label, name, "builtin", fixed, None if grid is None else checked(grid))


def _check_class(method: Method, tuning: Tuning, where: str) -> None:
    """Build the estimator once for each value, so that a misspelt name stops the run before it starts."""
    from mlrun.experiment.building import build  # imports much of scikit-learn

    grid = searched_grid(method, tuning)
    first = {axis: values[0] for axis, values in grid.items()}
    for point in [first, *(first | {axis: value} for axis, values in grid.items() for value in values[1:])]:
        try:
            with redirect_stdout(sys.stderr):  # standard output is for tables
                build(method, point, random_state=0, n_unobserved=1).check_params()
        except (Exception, SystemExit) as error:  # the constructor is the user's, and may raise anything
            cause = error if isinstance(error, DataError) else f"{type(error).__name__}: {error}"
            raise ConfigError(where, f"{method.label}: {cause}") from None
