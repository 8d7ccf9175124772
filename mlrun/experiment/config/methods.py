"""Check a config's methods and functions, and multiply the methods by the sweep."""

import inspect
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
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
from mlrun.wording import find_name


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

    def labelled(name: str, where: str) -> str:
        with at(where):
            return find_name("method", name, list(entries))

    overrides = {
        name: {labelled(label, source.where): params for label, params in source.params.items()}
        for name, source in datasets.items()
    }
    sweeps = {labelled(label, place_of(*axes)): axes for label, axes in (document.sweep.model_extra or {}).items()}
    found = []
    for label, entry in entries.items():
        if entry.name and REGISTRY[entry.name].needs_hidden and unhidden:
            problem = f"{entry.name} needs hidden labels, and {unhidden!r} has none; set protocol.unobserved"
            raise ConfigError(entry.where, problem)
        for name, fixed, sweep in _sweep(label, sweeps.get(label, {})):
            own = {dataset: params[label] for dataset, params in overrides.items() if label in params}
            per_dataset = {dataset: _method(entry, name, tuning, params, fixed) for dataset, params in own.items()}
            found.append(Variant(_method(entry, name, tuning, fixed), per_dataset, entry.scores, sweep))
    labels = [variant.method.label for variant in found]
    if repeated := next((label for label in labels if labels.count(label) > 1), None):
        raise ConfigError(document.methods[0].where, f"two methods get the label {repeated!r}")
    return found


def _by_label(entries: list[MethodEntry]) -> dict[str, MethodEntry]:
    labelled: dict[str, MethodEntry] = {}
    for entry in entries:
        if sum(kind is not None for kind in (entry.name, entry.target, entry.scores)) != 1:
            advice = f"; for tables, write label: {entry.name}" if entry.name else ""
            raise ConfigError(entry.where, f"a method needs exactly one of `name`, `class` and `scores`{advice}")
        with at(entry.where):
            entry.name = entry.name and choose(entry.name, REGISTRY, "method")
        plain = entry.scores.resolve().name if entry.scores else entry.name or split_target(entry.target)[1]
        label = entry.label or plain
        if label in labelled:
            raise ConfigError(entry.where, f"two methods are called {label!r}; give one a `label`")
        labelled[label] = entry
    return labelled


def _sweep(label: str, axes: Mapping[Any, list[Any]]) -> Iterator[tuple[str, dict[Any, Any], dict | None]]:
    """Yield the entry as it stands, then with one parameter fixed at a time, or with each pair of a `grid`."""
    yield label, {}, None
    for parameter, values in axes.items():
        crossed = parameter == "grid" and isinstance(values[0], dict)
        grid = values[0] if crossed else {parameter: values}
        if crossed and len(grid) != 2:
            raise ConfigError(place_of(parameter), "a sweep's `grid` takes two parameters, each with its values")
        for point in (dict(zip(grid, each, strict=True)) for each in product(*grid.values())):
            name = ",".join(f"{axis}={spell(value)}" for axis, value in typed(point).items())
            swept = (
                ([*map(str, point)], typed([*point.values()])) if crossed else (str(parameter), typed(point[parameter]))
            )
            yield f"{label}[{name}]", point, {"method": label, "parameter": swept[0], "value": swept[1]}


def _method(entry: MethodEntry, label: str, tuning: Tuning, *more: dict[Any, Any]) -> Method:
    """Return the entry with `more` parameters fixed, which leave its grid."""
    fixed = {name: value for each in more for name, value in _checked(entry, each).items()}
    if entry.scores is not None:
        if entry.params or entry.grid or fixed:
            raise ConfigError(entry.where, "outside scores take no params, grid or sweep")
        if entry.threshold == "fitted":
            raise ConfigError(entry.where, "a threshold is fitted on training rows, and outside scores have none")
        return Method(label, "scores", "scores", threshold=entry.threshold)
    if entry.grid and tuning.search == "none":
        raise ConfigError(entry.where, f"tuning: none would ignore the grid of {label}; remove one, or use `params`")
    params, axes = _checked(entry, entry.params), _checked(entry, entry.grid or {}, is_grid=True)
    for axis in axes.keys() & params.keys():
        raise ConfigError(entry.where, f"{axis!r} is in both params and grid")
    params |= fixed
    grid = None if entry.grid is None else {axis: values for axis, values in axes.items() if axis not in fixed}
    if entry.name is not None:
        return Method(label, entry.name, "builtin", params, grid, threshold=entry.threshold)
    code = Code(entry=entry.token)
    spec = typed(_gather({"class": entry.target, "params": params, "grid": grid}, code, entry.where))
    method = Method(label, spec["class"], "class", spec["params"], spec["grid"], code, entry.threshold)
    # Build it once for each value, so that a misspelt name stops the run before it starts.
    searched = searched_grid(method, tuning)
    first = {axis: values[0] for axis, values in searched.items()}
    with _loading(code, entry.where, label):
        for point in [first, *(first | {axis: value} for axis, values in searched.items() for value in values[1:])]:
            build(method, point, random_state=0, n_unobserved=1).check_params()
    return method


def _checked(entry: MethodEntry, params: dict[Any, Any], is_grid: bool = False) -> dict[Any, Any]:
    """Check a built-in method's parameters, and return them in their valid spelling and with their types."""
    if entry.name is None:
        return params
    spec, result = REGISTRY[entry.name], {}
    for written, given in params.items():
        if written in spec.fixed:
            raise ConfigError(place_of(written), f"{entry.name} fixes {written} at {spec.fixed[written]}")
        valid = [name for name in inspect.signature(spec.load()).parameters if name not in spec.fixed]
        if (name := choose(written, valid, "parameter")) in result:
            raise ConfigError(place_of(written), f"the key {name!r} is repeated")
        # No built-in parameter takes digits as text, so a number in quotes is a number.
        values = [number(each) if isinstance(each, str) else each for each in typed(given if is_grid else [given])]
        try:
            for value in values:
                spec.load()(**spec.fixed, **{name: value}).check_params()
        except (ValueError, TypeError) as error:
            raise ConfigError(place_of(written), str(error)) from None
        result[name] = values if is_grid else values[0]
    return result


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
        with at(where):
            spec["class"] = code.add(target, getattr(target, "folder", Path()))
    return spec
