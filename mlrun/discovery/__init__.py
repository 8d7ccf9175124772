"""Discovery on a user's own data: proposed labels, likely missing values, and how far to trust them."""

from mlrun.discovery.finder import Search
from mlrun.discovery.findings import Findings, explore

__all__ = ["Findings", "Search", "explore"]
