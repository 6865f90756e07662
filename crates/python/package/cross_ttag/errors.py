"""The exceptions, by kind."""

from __future__ import annotations

import re

#: An option of the command, or else what stands as it is: a whole command in backticks, or a user's text in quotes.
_OPTION = re.compile(r"""`cross [^`]*`|"[^"]*"|cross data .*|(?<![\w-])--([a-z]+(?:-[a-z]+)*)( (?=[A-Z<]))?""")


def _as_keyword(found: re.Match[str]) -> str:
    if not found[1]:
        return found[0]
    return found[1].replace("-", "_") + ("=" if found[2] else "")


def _with_keywords(message: str) -> str:
    """The library's message, with keywords in place of the command's options."""
    return _OPTION.sub(_as_keyword, message)


class CrossError(Exception):
    """The base of all. Raised itself where the caller is not at fault, as when a disk is full."""

    @classmethod
    def _of(cls, message: str) -> CrossError:
        return cls(_with_keywords(message))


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
