"""From texts to features: words and phrases in any script, and sentence embeddings."""

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
"""Of embeddings: for English, 23 MB, and fast enough for a CPU."""
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
