"""Check a config's methods and functions, and multiply the methods by the sweep."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from mlrun.calling import takes
from mlrun.errors import DataError
from mlrun.experiment.building import build
from mlrun.experiment.config.reader import ConfigError, at, choose, number, place_of, spell, typed
from mlrun.experiment.config.schema import DatasetEntry, Document, FunctionEntry, MethodEntry
from mlrun.experiment.spec import Method, Tuning
from mlrun.experiment.tuning import searched_grid
from mlrun.experiment.usercode import Code, Function, split_target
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
    document: Document, datasets: Mapping[str, DatasetEntry], tuning: Tuning, unhidden: str | None
) -> list[Variant]:
    """Return the columns of the tables. `unhidden` is a condition that hides no label, if there is one."""
    entries = _by_label(document.methods)
    overrides = {
        name: {_label(label, entries, source.where): params for label, params in source.params.items()}
        for name, source in datasets.items()
    }
    sweeps = {
        _label(label, entries, f"{place_of(*axes)}: sweep"): axes
        for label, axes in (document.sweep.model_extra or {}).items()
    }
    found = []
    for label, entry in entries.items():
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


def _sweep(label: str, axes: Mapping[Any, list[Any]]) -> Iterator[tuple[str, dict[Any, Any], dict | None]]:
    """Yield the entry as it stands, then with one parameter fixed at a time, or with each pair of a `grid`."""
    yield label, {}, None
    for parameter, values in axes.items():
        if parameter == "grid" and isinstance(grid := values[0], dict):
            if len(grid) != 2:
                raise ConfigError(place_of(parameter), "a sweep's `grid` takes two parameters, each with its values")
            for pair in product(*grid.values()):
                point = dict(zip(grid, pair, strict=True))
                name = ",".join(f"{axis}={spell(value)}" for axis, value in typed(point).items())
                crossed = {"method": label, "parameter": [*map(str, grid)], "value": typed([*pair])}
                yield f"{label}[{name}]", point, crossed
            continue
        for value in values:
            sweep = {"method": label, "parameter": str(parameter), "value": typed(value)}
            yield f"{label}[{parameter}={spell(sweep['value'])}]", {parameter: value}, sweep


def _method(entry: MethodEntry, label: str, fixed: dict[Any, Any], tuning: Tuning) -> Method:
    """Return the entry with some more parameters fixed, which leave its grid."""
    if entry.scores is not None:
        if entry.params or entry.grid or fixed:
            raise ConfigError(entry.where, "outside scores take no params, grid or sweep")
        if entry.threshold == "fitted":
            raise ConfigError(entry.where, "a threshold is fitted on training rows, and outside scores have none")
        return Method(label, "scores", "scores", threshold=entry.threshold)
    if entry.grid and tuning.search == "none":
        raise ConfigError(entry.where, f"tuning: none would ignore the grid of {label}; remove one, or use `params`")
    for axis in entry.grid or {}:
        if _has_parameter(entry, axis, entry.params):
            raise ConfigError(place_of(axis), f"{axis!r} is in both params and grid")
    params = _overridden(entry, entry.params, fixed)
    grid = entry.grid and {
        axis: values for axis, values in entry.grid.items() if not _has_parameter(entry, axis, fixed)
    }
    if entry.name is not None:
        return replace(_builtin(entry.name, label, params, grid), threshold=entry.threshold)
    if str(entry.target).isidentifier():
        raise ConfigError(entry.where, f"say where the class is, as in my_file.py:{entry.target}")
    code = Code(entry=entry.token)
    spec = typed(_gather({"class": entry.target, "params": params, "grid": grid}, code, entry.where))
    method = Method(label, spec["class"], "class", spec["params"], spec["grid"], code, entry.threshold)
    _check_class(method, tuning, entry.where)
    return method


def _has_parameter(entry: MethodEntry, parameter: str, params: Mapping[str, Any]) -> bool:
    """Return whether `params` has the parameter. A built-in method's may be spelt in any way."""
    return fold_name(parameter) in map(fold_name, params) if entry.name else parameter in params


def _overridden(entry: MethodEntry, params: dict[Any, Any], fixed: dict[Any, Any]) -> dict[Any, Any]:
    return {name: value for name, value in params.items() if not _has_parameter(entry, name, fixed)} | fixed


def _builtin(name: str, label: str, params: dict[Any, Any], grid: dict[Any, list[Any]] | None) -> Method:
    entry = REGISTRY[name]
    estimator = entry.load()
    valid = [parameter for parameter in inspect.signature(estimator).parameters if parameter not in entry.fixed]

    def checked(axes: dict[Any, list[Any]]) -> dict[str, list[Any]]:
        result: dict[str, list[Any]] = {}
        for written, values in axes.items():
            if written in entry.fixed:
                raise ConfigError(place_of(written), f"{name} fixes {written} at {entry.fixed[written]}")
            parameter = choose(written, valid, "parameter")
            if parameter in result:
                raise ConfigError(place_of(written), f"the key {parameter!r} is repeated")
            # No built-in parameter takes digits as text, so a number in quotes is a number.
            result[parameter] = [number(value) if isinstance(value, str) else value for value in typed(values)]
            for value in result[parameter]:
                try:
                    estimator(**entry.fixed, **{parameter: value}).check_params()
                except (ValueError, TypeError) as error:
                    raise ConfigError(place_of(written), f"{label}: {error}") from None
        return result

    fixed = {axis: values[0] for axis, values in checked({key: [item] for key, item in params.items()}).items()}
    return Method(label, name, "builtin", fixed, None if grid is None else checked(grid))


def _check_class(method: Method, tuning: Tuning, where: str) -> None:
    """Build the estimator once for each value, so that a misspelt name stops the run before it starts."""
    grid = searched_grid(method, tuning)
    first = {axis: values[0] for axis, values in grid.items()}
    for point in [first, *(first | {axis: value} for axis, values in grid.items() for value in values[1:])]:
        with _loading(method.code, where, method.label):
            build(method, point, random_state=0, n_unobserved=1).check_params()


@contextmanager
def _loading(code: Code, where: str, what: str) -> Iterator[None]:
    try:
        with code.running():
            yield
    except (Exception, SystemExit) as error:  # the code is the user's, and may raise anything
        cause = error if isinstance(error, DataError) else f"{type(error).__name__}: {error}"
        raise ConfigError(where, f"{what}: {cause}") from None


def user_function(entry: FunctionEntry, given: tuple[str, ...], optional: tuple[str, ...]) -> Function:
    """Return the entry's function. It must take the `given` arguments, and need no others than `optional`."""
    if entry.function is None:
        raise ConfigError(entry.where, "this entry needs a `function`, as in {function: my_file.py:my_function}")
    if entry.function.endswith(".py"):
        raise ConfigError(entry.where, f"name the function too, as in {entry.function}:my_function")
    code = Code()
    spec = typed(_gather({"class": entry.function, "params": entry.params}, code, entry.where))
    target, params = spec["class"], spec["params"]
    with _loading(code, entry.where, f"cannot load {entry.function}"):
        found = code.find(target, "function")
    try:
        inspect.signature(found).bind(*given, **{key: 0 for key in optional if takes(found, key)} | params)
    except TypeError as error:
        form = f"({', '.join(given)}), and may also take {', '.join(optional)} and its `params`"
        raise ConfigError(entry.where, f"{target} must take {form}: {error}") from None
    return Function(entry.name or split_target(target)[1], target, params, code)


def _gather(spec: Any, code: Code, where: str) -> Any:
    """Add all that `spec` names to `code`, and return `spec` without the folders of its files."""
    if type(spec) in (list, tuple):
        return type(spec)(_gather(item, code, where) for item in spec)
    if isinstance(spec, str):
        code.strings.add(str(spec))
    if not isinstance(spec, dict):
        return spec
    spec = {key: _gather(item, code, where) for key, item in spec.items()}
    if isinstance(target := spec.get("class"), str):
        if target.endswith(".py"):
            raise ConfigError(where, f"name the class too, as in {target}:MyMethod")
        with at(where):
            spec["class"] = code.add(target, getattr(target, "folder", Path()))
    return spec
