"""A user's damage or metric: a function that can be sent to a worker, and whose failures say whose they are."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from mlrun.errors import DataError
from mlrun.experiment.cell.classes import find_class
from mlrun.experiment.cell.failures import raised_at


@dataclass(frozen=True)
class Function:
    name: str
    target: str
    params: dict[str, Any] = field(default_factory=dict, hash=False)
    sources: dict[str, str] = field(default_factory=dict, hash=False)

    def load(self) -> Callable[..., Any]:
        return partial(find_class(self.target, self.sources), **self.params)

    @property
    def __signature__(self) -> inspect.Signature:
        """Without the parameters that the config fixes."""
        whole = inspect.signature(self.load())
        return whole.replace(parameters=[each for each in whole.parameters.values() if each.name not in self.params])

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return self.load()(*arguments, **named)
        except (Exception, SystemExit) as error:
            place = raised_at(error, self.sources)
            raise DataError(f"{self.target} raised {type(error).__name__}: {error} ({place})") from error

    def __str__(self) -> str:
        return self.name
