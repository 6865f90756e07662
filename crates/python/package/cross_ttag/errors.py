"""The exceptions, by kind."""


class CrossError(Exception):
    """The base of all. Raised itself where the caller is not at fault, as when a disk is full."""


class InvalidArgumentError(CrossError, ValueError):
    """A value is out of range, keywords do not go together, or a table can be read in several ways."""


class NotFoundError(CrossError, KeyError):
    """A name means no node, dataset, model or preset."""

    def __str__(self) -> str:
        # KeyError would put the message in quotes.
        return Exception.__str__(self)


class InvalidDataError(CrossError, ValueError):
    """A table has a bad row, or a file is damaged."""


class InternalError(CrossError, RuntimeError):
    """A bug in cross. The interpreter is unharmed."""
