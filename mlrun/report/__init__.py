"""Tables, statistics, figures and the HTML page, from an experiment's result files alone."""

from mlrun.report.results.rows import read_results
from mlrun.report.screen import print_summary
from mlrun.report.summary import write_tables

__all__ = ["print_summary", "read_results", "write_tables"]
