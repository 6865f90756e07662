"""The tables that answers come in."""

from __future__ import annotations

import html
from collections.abc import Iterator
from typing import Any

_SHOWN_ROWS = 20
_SHOWN_LETTERS = 60


class Table:
    """An Arrow table that shows itself well. Whatever else a `pyarrow.Table` has, such as `column`, it has too."""

    def __init__(self, data: Any) -> None:
        import pyarrow as pa

        self._table = pa.table(data)

    def to_arrow(self) -> Any:
        """The `pyarrow.Table`."""
        return self._table

    def to_pandas(self, **options: Any) -> Any:
        """A `pandas.DataFrame`."""
        return self._table.to_pandas(**options)

    def to_polars(self) -> Any:
        """A `polars.DataFrame`."""
        import polars

        return polars.from_arrow(self._table)

    def to_pylist(self) -> list[dict[str, Any]]:
        """A dict for each row."""
        return list(self._table.to_pylist())

    def to_numpy(self, column: str = "vector") -> Any:
        """A column as a new NumPy array. A column of vectors gives a matrix, with a row for each."""
        import numpy as np
        import pyarrow as pa

        values = self._table.column(column).combine_chunks()
        if pa.types.is_large_list(values.type):
            return np.array(values.flatten()).reshape(len(values), -1 if len(values) else 0)
        return np.array(values.to_numpy(zero_copy_only=False))

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._table.__arrow_c_stream__(requested_schema)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._table, name)

    def __getitem__(self, column: str) -> Any:
        return self._table[column]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return iter(self.to_pylist())

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        rows = self._shown()
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) for row in rows]
        return "\n".join([*map(str.rstrip, lines), *self._footer()])

    def _repr_html_(self) -> str:
        def line(tag: str, row: list[str]) -> str:
            return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row) + "</tr>"

        header, *rows = self._shown()
        body = "".join(line("td", row) for row in rows)
        # The classes keep a notebook from reading `$` as mathematics.
        start = '<table class="tex2jax_ignore mathjax_ignore">'
        return f"{start}<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>{''.join(self._footer())}"

    def _shown(self) -> list[list[str]]:
        """The header and the first rows, without the columns that are empty there."""
        head = self._table.slice(0, _SHOWN_ROWS)
        columns = [[name, *map(_cell, head.column(name).to_pylist())] for name in head.column_names]
        filled = [column for column in columns if any(column[1:])] or columns
        return [list(row) for row in zip(*filled, strict=True)]

    def _footer(self) -> list[str]:
        return [f"{len(self):,} rows"] if len(self) > _SHOWN_ROWS else []


def _cell(value: Any) -> str:
    if isinstance(value, list):
        return f"[{len(value)} numbers]"
    if isinstance(value, float):
        return f"{value:.4g}"
    text = "".join(letter if letter.isprintable() else " " for letter in str("" if value is None else value)[:200])
    return text if len(text) <= _SHOWN_LETTERS else text[: _SHOWN_LETTERS - 1] + "…"
