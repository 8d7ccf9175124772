"""The errors that reach users as one message, with no traceback."""


class DataError(ValueError):
    """Unreadable or ambiguous input: a data file, a config, a result folder or an option."""


class UnavailableError(DataError):
    """A catalogue file is not in the data folder or the mirror, and cannot be downloaded."""
