"""What decides a fold: how rows are split and scaled, and what happens to the labels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

SplitKind = Literal["kfold", "stratified", "holdout", "given"]
Scaling = Literal["auto", "unit-rows", "standard", "minmax", "tfidf", "none"]
Duplicates = Literal["together", "independent"]
FalseKind = Literal["uniform", "plausible"]

Damage: TypeAlias = Callable[..., Any]
"""Takes the clean training labels as a mask, and any of `X`, `known` and `random`. Returns Y, or (Y, known)."""


@dataclass(frozen=True)
class Split:
    """One division of a dataset's rows. `holdout`, and `given` train and test parts, have a single fold: number 0."""

    kind: SplitKind = "kfold"
    folds: int = 5
    seed: int = 0
    repeat: int = 0
    fold: int = 0
    scaling: Scaling = "auto"
    duplicates: Duplicates = "together"
    train_share: float = 1.0
    """The share of the training rows that is used. Scaling and the vocabulary see no others."""


@dataclass(frozen=True)
class Condition:
    """The damage done to the training labels."""

    unobserved: float = 0.0
    hide: Literal["last", "random"] | tuple[str, ...] = "last"
    missing_rate: float = 0.0
    false_labels: int = 0
    false_kind: FalseKind = "uniform"
    masked_rate: float = 0.0
    single_positive: bool = False
    damage: Damage | None = None
    """A user's own."""
    candidates: int = 0
    """False labels fill each row up to this many."""
    flip_rate: float = 0.0
