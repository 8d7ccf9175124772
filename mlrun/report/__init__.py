"""Tables, statistics, figures and the HTML page, from an experiment's result files alone."""

# FORWARD: these go once every caller imports them from their modules.
from mlrun.report.results import read_results  # noqa: F401
from mlrun.report.screen import print_summary  # noqa: F401
from mlrun.report.tables.frames import write_tables  # noqa: F401
