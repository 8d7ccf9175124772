"""Discovery on a user's own data: proposed labels, likely missing values, and how far to trust them.

Then the corrected file, and a model for new rows.
"""

from mlrun.discovery.findings import Findings, explore
from mlrun.discovery.model import Model, train
from mlrun.discovery.review import write_review
from mlrun.discovery.revise import revise
from mlrun.discovery.search import Search

__all__ = ["Findings", "Model", "Search", "explore", "revise", "train", "write_review"]
