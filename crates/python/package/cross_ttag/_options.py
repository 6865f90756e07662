"""From keywords to the JSON that the library reads."""

from __future__ import annotations

import datetime
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import _native
from ._progress import Reporter
from .errors import InvalidArgumentError

#: A node's id. It comes back as a string.
Id = str | int
#: A date, or a number on the dataset's own clock. A date without a zone is in UTC.
Time = str | int | float | datetime.date
#: A command's result, as it prints it under `--json`.
Json = dict[str, Any]

#: Half of a UTF-16 pair. A Python string may hold one, as after a text was cut inside an emoji, and UTF-8 cannot.
_SURROGATE = re.compile("[\ud800-\udfff]")


def word(value: Any) -> str:
    """A value as the command takes it."""
    if isinstance(value, datetime.date):
        return value.isoformat()
    return os.fsdecode(value) if isinstance(value, os.PathLike) else str(value)


def is_many(value: Any) -> bool:
    """Whether the value is a collection of values, and not one."""
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def is_missing(value: Any) -> bool:
    """Whether the value is what a data frame has in an empty cell."""
    return value is None or (not isinstance(value, Iterable) and str(value) in ("nan", "NaT", "<NA>"))


def flaw(value: Any) -> str | None:
    """What keeps a string from being Unicode text, if anything."""
    found = isinstance(value, str) and _SURROGATE.search(value)
    if not found:
        return None
    return f"holds the lone surrogate {found[0]!a}: mend it with text.encode(errors='replace').decode()"


def checked(name: str, text: str) -> str:
    """The text of the keyword `name`, if the library can take it."""
    if reason := flaw(text):
        raise InvalidArgumentError(f"{name} {reason}")
    return text


def as_json(options: Mapping[str, Any]) -> str:
    """The options that are not None. Whatever JSON lacks, such as a NumPy array or a date, is spelled out."""
    given = {name: _spelled(name, value) for name, value in options.items() if value is not None}
    top = given.get("top", 1)
    if isinstance(top, bool) or not isinstance(top, int) or top < 1:
        raise InvalidArgumentError(f"top must be a whole number of at least 1, not {top!r}")
    return json.dumps(given)


def _only_column(name: str, value: Any) -> Any:
    """The one column of a table, which a loop over the table would not give. Any other value stays as it is."""
    if isinstance(value, Mapping) and any(map(is_many, value.values())):
        columns = list(value)
    elif hasattr(value, "column_names"):
        columns = value.column_names
    elif hasattr(value, "columns"):
        columns = list(value.columns)
    elif getattr(value, "ndim", None) == 2:
        return _only_column(name, dict(enumerate(value.T)))
    else:
        return value
    if len(columns) != 1:
        raise InvalidArgumentError(f"{name} is a table with the columns {columns}: pass the one that holds the ids")
    return value[columns[0]]


def _spelled(name: str, value: Any) -> Any:
    if name == "set" and isinstance(value, Mapping):
        return {key: _spelled(key, setting) for key, setting in value.items()}
    value = _only_column(name, value)
    if hasattr(value, "as_py"):
        value = value.as_py()
    elif getattr(getattr(value, "dtype", None), "kind", None) in ("b", "i", "u"):
        value = value.tolist()
    if is_missing(value):
        raise InvalidArgumentError(f"{name} has a missing value, {value}")
    if is_many(value):
        return [one if isinstance(one, int) else _spelled(name, one) for one in value]
    if isinstance(value, float) and not math.isfinite(value):
        raise InvalidArgumentError(f"{name} must be finite, not {value}")
    return value if isinstance(value, int | float) else checked(name, word(value))


@dataclass(frozen=True)
class Place:
    """The keywords that every function takes. The folders are absolute, so that a model outlasts `os.chdir`."""

    options: dict[str, Any]
    shows_progress: bool

    @staticmethod
    def take_from(options: dict[str, Any]) -> Place:
        """Removes those keywords from `options`."""
        home = options.pop("home", None) or os.environ.get("CROSS_HOME") or ".cross"
        data_dir = options.pop("data_dir", None) or os.environ.get("CROSS_DATA_DIR")
        folders = {"home": Path(home).absolute(), "data_dir": Path(data_dir).absolute() if data_dir else None}
        others = {name: options.pop(name, None) for name in ["offline", "device"]}
        return Place(folders | others, options.pop("progress", True))

    def reporter(self) -> Reporter:
        """A reporter for one call."""
        return Reporter(self.shows_progress)

    def json(self, options: Mapping[str, Any]) -> str:
        """These keywords, together with those of the place."""
        return as_json({**self.options, **options})

    def run(self, command: str, /, on: _native.Staged | None = None, **options: Any) -> Json:
        """Runs a command inside this process, `on` a dataset that is not stored yet if there is one."""
        result: Json = json.loads(_native.run(command, self.json(options), on, self.reporter()))
        return result
