"""A config's `datasets`: naming them, and loading them."""

from collections.abc import Callable, Mapping
from pathlib import Path

from mlrun.data import Dataset, load_dataset
from mlrun.data.catalogue.entries import entries, find_entry
from mlrun.data.raw.source import family, uncompressed
from mlrun.errors import DataError, UnavailableError
from mlrun.experiment.config.names import ConfigError, check_name
from mlrun.experiment.config.schema import DatasetEntry
from mlrun.wording import nearest

_NOT_FOR_THE_READER = {"name", "path", "scaling", "params"}


def resolve_sources(listed: list[DatasetEntry]) -> dict[str, DatasetEntry]:
    """By the names that results give them."""
    named: dict[str, DatasetEntry] = {}
    for source in listed:
        source.name = _name(source)
        if source.name in named:
            raise ConfigError(source.where, f"two datasets are called {source.name!r}; give one a `name`")
        named[source.name] = source
    return named


def load_sources(
    sources: Mapping[str, DatasetEntry], notice: Callable[[str], None]
) -> tuple[dict[str, Dataset], dict[str, str]]:
    """The datasets, and a reason for each that was skipped."""
    datasets, skipped = {}, {}
    for name, source in sources.items():
        options = source.model_dump(exclude_none=True, exclude=_NOT_FOR_THE_READER)
        try:
            datasets[name] = source.loaded or load_dataset(source.path or name, **options)
        except UnavailableError as error:
            notice(f"{name} is skipped. {error}")
            # The message names this machine's folders, which do not belong in a file that gets published.
            skipped[name] = "its files could not be downloaded"
            continue
        except DataError as error:
            raise ConfigError(source.where, str(error)) from None
        for text in datasets[name].notices:
            notice(f"{name}: {text}")
    return datasets, skipped


def _name(source: DatasetEntry) -> str:
    if source.path is not None:
        try:
            return source.name or check_name(_stem(source.path, paired=source.test is not None))
        except ValueError as error:
            raise ConfigError(source.where, f"{error}; give the dataset a `name`") from None
    if source.name is None:
        raise ConfigError(source.where, "a dataset needs a catalogue `name` or a `path`")
    if source.loaded:
        return source.name
    entry = find_entry(source.name)
    if entry is None:
        raise ConfigError(source.where, f"unknown dataset {source.name!r}; {nearest(source.name, entries())}")
    return entry.name


def _stem(path: Path, paired: bool) -> str:
    stem = uncompressed(path.name).stem
    return family(stem) if paired else stem
