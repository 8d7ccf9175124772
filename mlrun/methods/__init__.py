"""The methods, as scikit-learn estimators. Each is imported on first use."""

from mlrun.methods.registry import REGISTRY

_ENTRIES = {entry.class_name: entry for entry in REGISTRY.values()}
__all__ = list(_ENTRIES)


def __getattr__(name: str) -> type:
    if name not in _ENTRIES:
        raise AttributeError(f"module 'mlrun.methods' has no attribute {name!r}")
    return _ENTRIES[name].load()


def __dir__() -> list[str]:
    return __all__
