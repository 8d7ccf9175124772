"""FORWARD."""

from mlrun.data.source import FORMAT_BY_SUFFIX, Source, family, open_sources, read_file, uncompressed, user_path  # noqa: F401
