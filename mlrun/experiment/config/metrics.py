"""A config's `metrics`, and the one that tuning follows."""

from mlrun.experiment.config.functions import user_function
from mlrun.experiment.config.names import ConfigError, choose
from mlrun.experiment.config.schema import MetricEntry, TuningSection
from mlrun.metrics.catalogue import METRIC_COLUMNS, METRICS, OBSERVED, Metric
from mlrun.wording import fold_name

# `table --metric` takes families and these two beside the names of metrics.
_TAKEN = {*METRIC_COLUMNS, *(metric.family for metric in METRICS.values()), "own", "all", "gap_closed"}


def asked_metrics(entries: list[MetricEntry]) -> tuple[Metric, ...]:
    """The user's own, and any of ours that every row must have."""
    asked: dict[str, Metric] = {}
    for entry in entries:
        metric = _ours(entry) if entry.function is None else _own(entry)
        if asked.setdefault(fold_name(metric.name), metric) is not metric:
            raise ConfigError(entry.where, f"two metrics are called {metric.name!r}; give one a `name`")
    return tuple(asked.values())


def tuning_metric(tuning: TuningSection, asked: tuple[Metric, ...]) -> str:
    tunable = [metric.name for metric in (*OBSERVED, *(metric for metric in asked if metric.function))]
    try:
        return choose(tuning.metric, tunable, "tuning metric")
    except ValueError as error:
        raise ConfigError(tuning.where, f"metric: {error}") from None


def _ours(entry: MetricEntry) -> Metric:
    if entry.name is None or entry.better or entry.params:
        raise ConfigError(entry.where, "give one of our metrics by its name alone, or yours with a `function`")
    try:
        return METRICS[choose(entry.name, METRICS, "metric")]
    except ValueError as error:
        raise ConfigError(entry.where, str(error)) from None


def _own(entry: MetricEntry) -> Metric:
    function = user_function(entry, ("Y", "scores"), ("known", "predictions", "Y_train"))
    if entry.better is None:
        raise ConfigError(entry.where, f"say which is better for {function.name}: add `better: higher` or `lower`")
    if fold_name(function.name) in map(fold_name, _TAKEN):
        raise ConfigError(entry.where, f"mlrun has a metric called {function.name!r}; give yours a `name`")
    return Metric(function.name, function.name, "own", entry.better == "higher", function=function)
