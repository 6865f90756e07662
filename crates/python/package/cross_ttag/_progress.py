"""Progress: a bar in a notebook or a terminal, and notes on standard error."""

from __future__ import annotations

import html
import sys
from typing import Any


class Reporter:
    """Called ten times a second during one call, and last with an empty stage. A quick call shows no bar."""

    def __init__(self, shows: bool) -> None:
        self._shows = shows
        self._line = ""
        self._display: Any = None

    def __call__(self, stage: str, done: int, total: int, notes: list[str]) -> None:
        if not self._shows or sys.stderr is None:
            return
        if notes:
            self._draw_line("")
            print(*notes, sep="\n", file=sys.stderr, flush=True)
        label = f"{stage}: {done:,}/{total:,}" if stage and total else stage
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if hasattr(shell, "kernel"):
            self._draw_bar(label, done, total)
        elif sys.stderr.isatty():
            self._draw_line(label)

    def _draw_line(self, line: str) -> None:
        if line != self._line:
            print(f"\r{line:<{len(self._line)}}\r", end="", file=sys.stderr, flush=True)
            self._line = line

    def _draw_bar(self, label: str, done: int, total: int) -> None:
        amount = f' value="{done}" max="{total}"' if total else ""
        bar = {"text/html": label and f"<progress{amount}></progress> {html.escape(label)}", "text/plain": label}
        if self._display is not None:
            self._display.update(bar, raw=True)
        elif label:
            self._display = sys.modules["IPython.display"].display(bar, raw=True, display_id=True)
