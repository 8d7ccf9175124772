"""Write run.json: what was planned, on which data, and on what machine."""

import inspect
import json
import platform
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib
import psutil

from mlrun import __version__
from mlrun.experiment.config.conditions import Setting
from mlrun.experiment.config.load import Config
from mlrun.experiment.config.methods import Variant
from mlrun.experiment.keys import package_hash
from mlrun.experiment.plan import condition_digests, count_folds, settings_of
from mlrun.experiment.spec import Tuning
from mlrun.experiment.tuning import searched_grid
from mlrun.files import write_atomically
from mlrun.metrics.measures import needs_predictions
from mlrun.result_files import (
    FORMAT_VERSION,
    MANIFEST,
    ConditionRecord,
    DatasetRecord,
    Environment,
    Manifest,
    MethodRecord,
)

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "pandas", "joblib", "scikit-multilearn", "distributed")


def write_manifest(folder: Path, manifest: Manifest, sources: Sequence[Manifest], computing: bool) -> None:
    """Write the plan, and the environments that its rows come from. A machine that computes nothing is left out."""
    environments: list[Mapping[str, object]] = []
    for source in sources:
        own = {key: value for key, value in source.items() if key in Environment.__annotations__}
        environments += [*source.get("earlier", []), *([own] if "hardware" in own else [])]
    now = _environment() if computing or not environments else environments[-1]
    earlier = [each for place, each in enumerate(environments) if each not in (now, *environments[:place])]
    whole = {**manifest, **now, **({"earlier": earlier} if earlier else {})}
    write_atomically(folder / MANIFEST, f"{json.dumps(whole, indent=1, default=vars)}\n".encode())


def describe_plan(config: Config, records: Mapping[str, DatasetRecord], skipped: Mapping[str, str]) -> Manifest:
    planned = {name: settings_of(config, record) for name, record in records.items()}
    used = {setting.name: setting for settings in planned.values() for setting in settings}
    order = dict.fromkeys([*(setting.name for setting in config.settings if setting.name in used), *used])
    return {
        "format_version": FORMAT_VERSION,
        "name": config.name,
        "config": config.resolved,
        "split": config.protocol.split,
        "repeats": config.repeats,
        "folds": count_folds(config, records.values()),
        "datasets": [
            record
            | {
                "conditions": [setting.name for setting in planned[name]],
                "condition_digests": condition_digests(config, record),
            }
            for name, record in records.items()
        ],
        "skipped": dict(skipped),
        "conditions": [_condition(used[name]) for name in order],
        "methods": [_method(variant, config.tuning) for variant in config.variants],
        "metrics": [
            {
                "name": metric.name,
                "better": "higher" if metric.higher_is_better else "lower",
                "predictions": needs_predictions(metric),
            }
            for metric in config.own_metrics
        ],
    }


def _method(variant: Variant, tuning: Tuning) -> MethodRecord:
    method, grid = variant.method, searched_grid(variant.method, tuning)
    defaults = {}
    if grid:
        parameters = inspect.signature(method.code.find(method.spec.target)).parameters.values()
        defaults = {each.name: each.default for each in parameters if isinstance(each.default, str | int | float)}
        defaults |= method.spec.start
    return MethodRecord(
        label=method.label,
        estimator=method.estimator,
        control=method.spec.control,
        params=method.params,
        dataset_params={name: own.params for name, own in variant.per_dataset.items()},
        grid=grid,
        walks_from={axis: defaults[axis] for axis in grid if axis in defaults},
        sweep=variant.sweep,
    )


def _condition(setting: Setting) -> ConditionRecord:
    return {
        "name": setting.name,
        "unobserved": setting.condition.unobserved,
        **setting.damage,
        "sweep": {"parameter": setting.sweep[0], "value": setting.sweep[1]} if setting.sweep else None,
    }


def _environment() -> Environment:
    libraries = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            libraries[name] = version(name)
    hardware = {
        "processor": _processor(),
        "cores": joblib.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
    return {"mlrun": __version__, "package": package_hash(), "libraries": libraries, "hardware": hardware}


def _processor() -> str:
    with suppress(OSError):
        if match := re.search(r"model name\s*: (.+)", Path("/proc/cpuinfo").read_text()):
            return match[1]
    return platform.processor() or platform.machine()
