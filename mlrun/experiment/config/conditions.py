"""Name the conditions of an experiment: one for each amount of damage, and one for each swept value."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import product
from typing import Any, cast

from mlrun.experiment.config.methods import user_function
from mlrun.experiment.config.reader import ConfigError, spell
from mlrun.experiment.config.schema import FunctionEntry, Levels, Protocol, ProtocolSweep
from mlrun.experiment.usercode import Function
from mlrun.protocol.settings import Condition, Scaling
from mlrun.result_files import ConditionRecord

DAMAGE_KEYS = {
    "missing_rates": "missing_rate",
    "masked_rates": "masked_rate",
    "single_positive": "single_positive",
    "false_labels": "false_labels",
    "candidates": "candidates",
    "flip_rates": "flip_rate",
    "damage": "damage",
}
"""The keys of `protocol` that ask for a kind of damage, with their fields in a `Condition`."""
_FALSE = ("false_labels", "false_kind", "candidates", "flip_rate")


@dataclass(frozen=True)
class Scenario:
    """A condition as the tables name it: the damage, with the seed, the scaling and the share of the rows."""

    condition: Condition
    seed: int
    scaling: Scaling | None = None
    """Set by a sweep only; it then overrides each dataset's own."""
    sweep: tuple[str, Any] | None = None
    real_candidates: bool = False
    train_share: float = 1.0

    @property
    def columns(self) -> dict[str, Any]:
        """Its columns in folds.csv."""
        condition = self.condition
        return {name: value for name, value in vars(condition).items() if name != "hide"} | {
            "single_positive": int(condition.single_positive),
            "false_kind": condition.false_kind if condition.false_labels else None,
            "damage": condition.damage and str(condition.damage),
            "train_share": self.train_share,
        }

    @property
    def record(self) -> ConditionRecord:
        """Its entry in run.json."""
        sweep = self.sweep and {"parameter": self.sweep[0], "value": self.sweep[1]}
        return cast(ConditionRecord, {"name": self.name, **self.columns, "sweep": sweep})

    @property
    def name(self) -> str:
        condition = self.condition
        parts = {
            f"missing-{_percent(condition.missing_rate)}": condition.missing_rate,
            f"masked-{_percent(condition.masked_rate)}": condition.masked_rate,
            "single-positive": condition.single_positive,
            f"{condition.false_kind.replace('uniform', 'false')}-{condition.false_labels}": condition.false_labels,
            f"candidates-{condition.candidates}": condition.candidates,
            f"flip-{_percent(condition.flip_rate)}": condition.flip_rate,
        }
        done = [part for part, amount in (*parts.items(), (str(condition.damage), condition.damage)) if amount]
        if self.real_candidates and not done:
            done.append("candidates")
        if self.train_share < 1:
            done.append(f"train-{_percent(self.train_share)}")
        name = "+".join(done) or "clean"
        if self.sweep is None or self.sweep[0] in (*DAMAGE_KEYS.values(), "false_kind"):
            return name
        return f"{name},{self.sweep[0]}={spell(self.sweep[1])}"


def _percent(rate: float) -> str:
    return f"{(Decimal(str(rate)) * 100).normalize():f}%"


def scenarios(protocol: Protocol, sweep: ProtocolSweep) -> list[Scenario]:
    """Return the protocol's own conditions, then those that vary one of its values at a time."""
    _check(protocol, sweep)
    plain = {key: getattr(protocol, key) for key in ("unobserved", "hide", "false_kind", "seed")}
    levels = product(_damages(protocol), protocol.train_shares or [1.0])
    base = [plain | damage | {"train_share": share} for damage, share in levels]
    planned = [_scenario(**values) for values in base]
    for key, swept in sweep.model_dump(exclude_none=True).items():
        name = DAMAGE_KEYS.get(key, key)
        planned += [_scenario(**values | {name: value}, sweep=(name, value)) for values in base for value in swept]
    named: dict[str, Scenario] = {}
    for scenario in planned:
        if named.get(scenario.name, scenario).condition != scenario.condition:
            raise ConfigError(protocol.where, f"two conditions are called {scenario.name!r}; give the damage a `name`")
        named[scenario.name] = scenario
    return list(named.values())


def _scenario(seed: int, train_share: float, scaling: Any = None, sweep: Any = None, **damage: Any) -> Scenario:
    """Drop the values that have no effect, so that equal conditions have equal keys."""
    if not damage.get("false_labels") or not damage["false_kind"]:
        del damage["false_kind"]
    if isinstance(damage["hide"], tuple):
        del damage["unobserved"]
    elif not damage["unobserved"]:
        del damage["hide"]
    return Scenario(Condition(**damage), seed, scaling, sweep, train_share=train_share)


def own_protocol(shared: Protocol, own: Levels) -> Protocol:
    """Return the protocol of a dataset that has its own levels."""
    given = {key: getattr(own, key) for key in own.model_fields_set}
    return shared.model_copy(update=dict.fromkeys(replaced_keys(given)) | given)


def replaced_keys(given: Collection[str]) -> set[str]:
    """A config or a dataset that gives any kind of damage drops all that it would inherit."""
    if not DAMAGE_KEYS.keys() & given:
        return set()
    return set(DAMAGE_KEYS) if "false_labels" in given else {*DAMAGE_KEYS, "false_kind"}


def _damages(protocol: Protocol) -> list[dict[str, Any]]:
    """Return every combination of the kinds of damage. A list that holds only 0 adds the condition without any."""
    listed = {field: getattr(protocol, key) for key, field in DAMAGE_KEYS.items()}
    listed["single_positive"] = [True] if protocol.single_positive else []
    listed["damage"] = [_own_damage(entry) for entry in protocol.damage or []]
    axes = {field: values for field, values in listed.items() if any(values or ())}
    combined = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    found: list[dict[str, Any]] = []
    for field in filter(listed.get, listed):
        found += combined if field in axes else [{}]
    return found or [{}]


def _own_damage(entry: FunctionEntry) -> Function:
    function = user_function(entry, ("Y",), ("X", "known", "random"))
    return replace(function, name=entry.name or "-".join([function.name, *map(spell, function.params.values())]))


def for_candidates(planned: list[Scenario]) -> list[Scenario]:
    """Return the conditions of a dataset that brings its own false labels, to which none are added."""
    own = {}
    for scenario in planned:
        condition = replace(scenario.condition, false_labels=0, false_kind="uniform", candidates=0, flip_rate=0.0)
        sweep = None if scenario.sweep and scenario.sweep[0] in _FALSE else scenario.sweep
        changed = replace(scenario, condition=condition, sweep=sweep, real_candidates=True)
        own[changed.name] = changed
    return list(own.values())


def _check(protocol: Protocol, sweep: ProtocolSweep) -> None:
    where = sweep.where if sweep.model_fields_set - {"where"} else protocol.where
    kinds = [protocol.false_kind, *(sweep.false_kind or [])]
    if "plausible" in kinds and not (protocol.false_labels or sweep.false_labels):
        raise ConfigError(where, "false_kind needs `false_labels`, the number of false labels in a row")
    if isinstance(protocol.hide, tuple) and sweep.unobserved:
        raise ConfigError(where, "`hide` names the hidden labels, so sweeping `unobserved` would change nothing")
    # Values are swept one at a time, so a swept `hide` never meets a swept `unobserved`.
    if not protocol.unobserved and (
        "random" in (sweep.hide or []) or (protocol.hide == "random" and not sweep.unobserved)
    ):
        raise ConfigError(where, "hide: random needs `unobserved`, the share of labels to hide")
