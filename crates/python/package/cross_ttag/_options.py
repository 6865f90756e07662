"""From keywords to the command's words, or to the JSON that the engine reads."""

from __future__ import annotations

import datetime
import json
import os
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

#: The keywords whose False is an option of its own.
_NEGATED = {"header", "quotes", "text", "time"}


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


def words(options: Mapping[str, Any]) -> list[str]:
    """The command's words for some keywords. A list repeats its option, and a dict gives `KEY=VALUE`s."""
    found = []
    for name, value in options.items():
        option = name.replace("_", "-")
        if value is True:
            found.append(f"--{option}")
        elif name in _NEGATED and (value is False or (isinstance(value, list | tuple) and not value)):
            found.append(f"--no-{option}")
        elif isinstance(value, Mapping):
            found += [f"--{option}={key}={_setting(setting)}" for key, setting in value.items()]
        elif value is not None and value is not False:
            found += [f"--{option}={word(one)}" for one in (value if is_many(value) else [value])]
    return found


def _setting(value: Any) -> str:
    return json.dumps(value) if isinstance(value, bool | list | tuple) else word(value)


def as_json(**options: Any) -> str:
    """The options that are not None. Whatever JSON lacks, such as a NumPy array or a date, is spelled out."""

    def spelled(name: str, value: Any) -> Any:
        if hasattr(value, "as_py"):
            value = value.as_py()
        elif getattr(getattr(value, "dtype", None), "kind", None) in ("b", "i", "u"):
            value = value.tolist()
        if is_missing(value):
            raise InvalidArgumentError(f"{name} has a missing value, {value}")
        if is_many(value):
            return [one if isinstance(one, str | int) else spelled(name, one) for one in value]
        return value if isinstance(value, str | int | float) else word(value)

    return json.dumps({name: spelled(name, value) for name, value in options.items() if value is not None})


@dataclass(frozen=True)
class Place:
    """The keywords that every function takes. The folders are absolute, so that a model outlasts `os.chdir`."""

    words: list[str]
    shows_progress: bool

    @staticmethod
    def take_from(options: dict[str, Any]) -> Place:
        """Removes those keywords from `options`."""
        home = options.pop("home", None) or os.environ.get("CROSS_HOME") or ".cross"
        data_dir = options.pop("data_dir", None) or os.environ.get("CROSS_DATA_DIR")
        folders = {"home": Path(home).absolute(), "data_dir": Path(data_dir).absolute() if data_dir else None}
        others = {name: options.pop(name, None) for name in ["offline", "device"]}
        return Place(words(folders | others), options.pop("progress", True))

    def reporter(self) -> Reporter:
        """A reporter for one call."""
        return Reporter(self.shows_progress)

    def run(self, command: str, *arguments: str, **options: Any) -> Json:
        """Runs a command inside this process."""
        line = [*command.split(), *self.words, *words(options), *(["--", *arguments] if arguments else [])]
        result: Json = json.loads(_native.run(line, self.reporter()))
        return result
