"""The one family of errors. Each message names the cause and says what to do; none holds a secret."""


class TocsinError(Exception):
    """Something that the user can put right. The command prints the message, and no traceback."""


class SettingsError(TocsinError):
    """A setting is missing or wrong."""


class InputError(TocsinError):
    """A file, row, record or request cannot be read, or is past a limit."""


class SourceError(TocsinError):
    """A live source refuses us in a way that waiting will not cure."""


class ModelError(TocsinError):
    """The model is missing, damaged or gives nonsense. Never the fault of a post."""


class StorageError(TocsinError):
    """The database or broker cannot be used as it is set up."""
