"""The errors that reach users as one message, with no traceback."""


class DataError(ValueError):
    """Unreadable or ambiguous input: a data file, a config, a result folder or an option."""


class UnavailableError(DataError):
    """A catalogue file could not be had from the data folder, the mirror or its public URL."""
