"""run.json says what was planned, on which data and on what machine."""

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
from mlrun.calling import default_arguments
from mlrun.experiment.config.conditions import Scenario
from mlrun.experiment.config.load import Config
from mlrun.experiment.config.methods import Variant
from mlrun.experiment.keys import fold_digest, package_hash
from mlrun.experiment.plan import count_folds, scenarios_of, splits
from mlrun.experiment.spec import Tuning
from mlrun.experiment.tuning import searched_grid
from mlrun.files import write_atomically
from mlrun.metrics.measures import needs_predictions
from mlrun.result_files import FORMAT_VERSION, MANIFEST, DatasetRecord, Environment, Manifest, MethodRecord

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
    datasets, used = list[DatasetRecord](), dict[str, Scenario]()
    for record in records.values():
        own = {each.name: each for each in scenarios_of(config, record)}
        # The first fold stands for all the folds and labels that the methods meet.
        digests = {
            name: fold_digest(record, next(splits(config, record, each)), each.condition) for name, each in own.items()
        }
        datasets.append(record | {"conditions": list(own), "condition_digests": digests})
        used |= own
    order = dict.fromkeys([*(each.name for each in config.scenarios if each.name in used), *used])
    return {
        "format_version": FORMAT_VERSION,
        "name": config.name,
        "config": config.resolved,
        "split": config.protocol.split,
        "repeats": config.repeats,
        "folds": count_folds(config, records.values()),
        "datasets": datasets,
        "skipped": dict(skipped),
        "conditions": [used[name].record for name in order],
        "methods": [_method(variant, config.tuning) for variant in config.variants],
        "metrics": [
            {
                "name": each.name,
                "better": "higher" if each.higher_is_better else "lower",
                "predictions": needs_predictions(each),
            }
            for each in config.own_metrics
        ],
    }


def _method(variant: Variant, tuning: Tuning) -> MethodRecord:
    method, grid = variant.method, searched_grid(variant.method, tuning)
    defaults = {}
    if grid:
        given = default_arguments(method.code.find(method.spec.target))
        defaults = {name: value for name, value in given.items() if isinstance(value, str | int | float)}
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


def _environment() -> Environment:
    libraries = {}
    for name in _LIBRARIES:
        with suppress(PackageNotFoundError):
            libraries[name] = version(name)
    details = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    model = re.search(r"model name\s*: (.+)", details)
    hardware = {
        "processor": model[1] if model else platform.processor() or platform.machine(),
        "cores": joblib.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
    return {"mlrun": __version__, "package": package_hash(), "libraries": libraries, "hardware": hardware}
