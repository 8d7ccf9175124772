"""Name the conditions of an experiment: one for each amount of damage, and one for each swept value."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import chain, product
from typing import Any

from mlrun.experiment.config.methods import user_function
from mlrun.experiment.config.reader import ConfigError, spell
from mlrun.experiment.config.schema import FunctionEntry, Levels, Protocol, ProtocolSweep
from mlrun.experiment.usercode import Function
from mlrun.protocol.settings import Condition, Scaling
from mlrun.result_files import DamageRecord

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
class Setting:
    condition: Condition
    seed: int
    scaling: Scaling | None = None
    """Set by a sweep only; it then overrides each dataset's own."""
    sweep: tuple[str, Any] | None = None
    real_candidates: bool = False
    train_share: float = 1.0

    @property
    def hides(self) -> bool:
        return self.condition.unobserved > 0 or isinstance(self.condition.hide, tuple)

    @property
    def damage(self) -> DamageRecord:
        condition = self.condition
        return {
            "missing_rate": condition.missing_rate,
            "masked_rate": condition.masked_rate,
            "single_positive": int(condition.single_positive),
            "false_labels": condition.false_labels,
            "false_kind": condition.false_kind if condition.false_labels else None,
            "candidates": condition.candidates,
            "flip_rate": condition.flip_rate,
            "train_share": self.train_share,
            "damage": None if condition.damage is None else str(condition.damage),
        }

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
        done = [part for part, amount in parts.items() if amount]
        if condition.damage is not None:
            done.append(str(condition.damage))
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


def settings(protocol: Protocol, sweep: ProtocolSweep) -> list[Setting]:
    """Return the protocol's own conditions, then those that vary one of its values at a time."""
    _check(protocol, sweep)
    plain = Condition(protocol.unobserved, protocol.hide, false_kind=protocol.false_kind or "uniform")
    levels = product(_damaged(plain, protocol), protocol.train_shares or [1.0])
    base = [Setting(condition, protocol.seed, train_share=share) for condition, share in levels]
    swept = [
        _vary(setting, DAMAGE_KEYS.get(parameter, parameter), value)
        for parameter, values in sweep.model_dump(exclude_none=True).items()
        for setting in base
        for value in values
    ]
    named: dict[str, Setting] = {}
    for setting in map(_normal, base + swept):
        if named.get(setting.name, setting).condition != setting.condition:
            raise ConfigError(protocol.where, f"two conditions are called {setting.name!r}; give the damage a `name`")
        named[setting.name] = setting
    return list(named.values())


def own_protocol(shared: Protocol, own: Levels) -> Protocol:
    """Return the protocol of a dataset that has its own levels."""
    given = {key: getattr(own, key) for key in own.model_fields_set}
    return shared.model_copy(update=dict.fromkeys(replaced_keys(given)) | given)


def replaced_keys(given: Collection[str]) -> set[str]:
    """A config or a dataset that gives any kind of damage drops all that it would inherit."""
    if not DAMAGE_KEYS.keys() & given:
        return set()
    return set(DAMAGE_KEYS) if "false_labels" in given else {*DAMAGE_KEYS, "false_kind"}


def _damaged(plain: Condition, protocol: Protocol) -> list[Condition]:
    """Return every combination of the kinds of damage. A list that holds only 0 adds the condition without any."""
    listed: dict[str, list[Any]] = {
        "missing_rate": protocol.missing_rates or [],
        "masked_rate": protocol.masked_rates or [],
        "single_positive": [True] if protocol.single_positive else [],
        "false_labels": protocol.false_labels or [],
        "candidates": protocol.candidates or [],
        "flip_rate": protocol.flip_rates or [],
        "damage": [_own_damage(entry) for entry in protocol.damage or []],
    }
    axes = {field: values for field, values in listed.items() if any(values)}
    combined = [replace(plain, **dict(zip(axes, values, strict=True))) for values in product(*axes.values())]
    groups = (combined if field in axes else [plain] for field, values in listed.items() if values)
    return list(dict.fromkeys(chain(*groups))) or [plain]


def _own_damage(entry: FunctionEntry) -> Function:
    function = user_function(entry, ("Y",), ("X", "known", "random"))
    return (
        function
        if entry.name
        else replace(function, name="-".join([function.name, *map(spell, function.params.values())]))
    )


def for_candidates(planned: list[Setting]) -> list[Setting]:
    """Return the conditions of a dataset that brings its own false labels, to which none are added."""
    own = [
        replace(
            setting,
            condition=replace(setting.condition, false_labels=0, false_kind="uniform", candidates=0, flip_rate=0.0),
            sweep=None if setting.sweep and setting.sweep[0] in _FALSE else setting.sweep,
            real_candidates=True,
        )
        for setting in planned
    ]
    return list({setting.name: setting for setting in own}.values())


def _vary(setting: Setting, parameter: str, value: Any) -> Setting:
    setting = replace(setting, sweep=(parameter, value))
    if parameter in ("seed", "scaling"):
        return replace(setting, **{parameter: value})
    return replace(setting, condition=replace(setting.condition, **{parameter: value}))


def _normal(setting: Setting) -> Setting:
    """Drop the values that have no effect, so that equal conditions have equal keys."""
    if not setting.condition.false_labels:
        setting = replace(setting, condition=replace(setting.condition, false_kind="uniform"))
    if isinstance(setting.condition.hide, tuple):
        return replace(setting, condition=replace(setting.condition, unobserved=0.0))
    return setting if setting.hides else replace(setting, condition=replace(setting.condition, hide="last"))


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
