"""From data frames and files to what the library imports."""

from __future__ import annotations

import contextlib
import itertools
import os
import sys
from collections.abc import Iterator, Mapping
from collections.abc import Set as AbstractSet
from dataclasses import dataclass
from typing import Any

from . import _native
from ._options import Place, checked, flaw, is_many, is_missing, word
from .errors import InvalidArgumentError, InvalidDataError

#: A pandas, Polars or Arrow table, a dict of columns, a list of dicts, or one or several paths.
Data = Any

#: What a pandas index of times is called if it has no name, and the kinds of value that make it one.
_INDEX_OF_TIMES = "datetime"
_TIMES = ["datetime64", "datetime", "date", "period"]
_NODE_TABLES = ["nodes", "source_nodes", "destination_nodes"]


@dataclass(frozen=True)
class Rows:
    """Events and nodes, with the options that say how to read them. The tables have `__arrow_c_stream__`."""

    options: str
    files: list[str]
    events: Any
    nodes: list[Any]
    source_nodes: list[Any]
    destination_nodes: list[Any]


def rows(data: Data, place: Place, reading: Mapping[str, Any]) -> Rows:
    """`data` may be None where `reading` has a table of nodes."""
    options = dict(reading)
    tables: dict[str, list[Any]] = {}
    for name in _NODE_TABLES:
        given = options.get(name)
        is_list = isinstance(given, list | tuple) and not _is_records(given)
        parts = [] if given is None else list(given) if is_list else [given]
        options[name] = [part for part in parts if _is_path(part)]
        tables[name] = [_arrow(part) for part in parts if not _is_path(part)]
    paths = data if isinstance(data, list | tuple) else [data]
    files = [word(path) for path in paths] if all(map(_is_path, paths)) else []
    events = None if files or data is None else _arrow(data)
    # A table without columns, such as `[]`, is no rows at all. There is nothing to ask about.
    if getattr(events, "shape", (1, 1))[1] == 0:
        events = None
    return Rows(place.json(options), files, events, **tables)


@contextlib.contextmanager
def dataset_of(
    data: Data, place: Place, command: str, options: dict[str, Any]
) -> Iterator[tuple[str, _native.Staged | None]]:
    """What opens `data` as a dataset, after an import if it needs one. Removes the import's keywords from `options`.

    The other keywords are checked for `command` first, so that a wrong call stores nothing. Rows that are to replace a
    dataset are only staged, and take its place if the block ends without an exception.
    """
    reading = {name: value for name in _native.reading_options() if (value := options.pop(name, None)) is not None}
    name, replace = options.pop("name", None), options.pop("replace", False)
    if replace and name is None:
        raise InvalidArgumentError("replace needs the name of the dataset to replace")
    if replace and options.get("dry_run"):
        raise InvalidArgumentError("a dry run replaces no dataset, so leave out replace")
    if _is_path(data) and not reading and name is None:
        yield checked("data", word(data)), None
        return
    _native.check(command, place.json(options), place.reporter())
    name = None if name is None else checked("name", name)
    if name is None or not replace:
        yield _native.store(rows(data, place, reading), name, False, place.reporter())[1], None
        return
    staged = _native.Staged(rows(data, place, reading), name, place.reporter())
    yield name, staged
    staged.keep(place.reporter())


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _is_records(value: Any) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(row, Mapping) for row in value)


def _arrow(data: Data) -> Any:
    if "pandas" in sys.modules and isinstance(data, sys.modules["pandas"].DataFrame):
        return _from_pandas(data)
    if "polars" in sys.modules and isinstance(data, sys.modules["polars"].DataFrame):
        return _from_polars(data)
    if hasattr(data, "__arrow_c_stream__"):
        return data
    if isinstance(data, Mapping):
        return _table(list(data.items()))
    if _is_records(data):
        names = dict.fromkeys(name for row in data for name in row)
        return _table([(name, [row.get(name) for row in data]) for name in names])
    hint = ": call its collect() first" if hasattr(data, "collect") else ""
    raise TypeError(f"expected a pandas, Polars or Arrow table, or a path, not {type(data).__name__}{hint}")


def _from_pandas(frame: Any) -> Any:
    """An index is a column if it has a name or holds times. Any other only numbers the rows."""
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    named = [(_INDEX_OF_TIMES if one.name is None and one.inferred_type in _TIMES else one.name, one) for one in levels]
    kept = [(name, level) for name, level in named if name is not None and name not in frame.columns]
    return _table([*kept, *frame.items()])


def _from_polars(frame: Any) -> Any:
    """Polars exports 128-bit integers, and columns with no type, in forms that are not Arrow's."""
    types = {name: str(dtype) for name, dtype in frame.schema.items()}
    frame = frame.cast({name: sys.modules["polars"].String for name in types if types[name].endswith("Int128")})
    return frame.to_arrow() if any("Null" in dtype for dtype in types.values()) else frame


def _table(columns: list[tuple[Any, Any]]) -> Any:
    import pyarrow as pa

    names = [checked("a column's name", str(name)) for name, _ in columns]
    return pa.table([_column(*column) for column in columns], names=names)


def _column(name: Any, values: Any) -> Any:
    try:
        return _array(name, values)
    except UnicodeEncodeError:
        for row, cell in enumerate(values, 1):
            for reason in filter(None, map(flaw, cell if is_many(cell) else [cell])):
                raise InvalidDataError(f"the table, row {row}: the column {name!r} {reason}") from None
        raise


def _array(name: Any, values: Any) -> Any:
    import pyarrow as pa

    if isinstance(values, str) or not hasattr(values, "__len__"):
        raise TypeError(f"the column {name!r} is one value: pass a list of rows, or a dict of lists")
    if isinstance(values, Mapping | AbstractSet):
        raise TypeError(f"the column {name!r} is a {type(values).__name__}: pass the table itself, or a dict of lists")
    dtype = str(getattr(values, "dtype", "object"))
    if dtype.startswith("period"):
        values = getattr(values, "dt", values).to_timestamp()
    with contextlib.suppress(pa.ArrowException, OverflowError):
        array = pa.array(values, from_pandas=True)
        # Arrow would give all times the first one's type, which cuts a time to its date and misreads a number.
        if dtype != "object" or not pa.types.is_temporal(array.type) or _has_one_type(values, array):
            return array
    # Mixed values are read as they would be from a CSV file.
    return pa.array([None if is_missing(value) else word(value) for value in values], pa.large_string())


def _has_one_type(values: Any, array: Any) -> bool:
    """Whether the values that Arrow's array of them does not lack are all of one Python type."""
    return len(set(map(type, itertools.compress(values, array.is_valid().to_pylist())))) < 2
