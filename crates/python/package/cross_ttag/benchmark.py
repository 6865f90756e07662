"""Our data, protocols and metrics, for a model of your own."""

from __future__ import annotations

import json
from typing import Any, Literal

from . import _native
from ._options import Json, Place
from ._rows import Data, dataset_of
from .errors import InvalidArgumentError
from .table import Table

Period = Literal["validation", "test"]

#: The options of `cross train` that change nothing in a benchmark.
_ABOUT_OUR_MODELS = ["model", "backbone", "seed", "out", "overwrite", "dataset"]


class Benchmark:
    """A dataset under a protocol, with its summaries and text vectors.

    `data` is as for `train`, and so are the keywords on reading, on the protocol and on summaries.

    In the tables a node is its row in `nodes()`, a text is its row in `texts()`, and a time counts from the first
    event. A row with a `history` of n may read the first n events, and the summaries whose `history` is at most n.
    """

    def __init__(self, data: Data, *, protocol: str | None = None, **options: Any) -> None:
        if idle := [name for name in _ABOUT_OUR_MODELS if name in options]:
            raise InvalidArgumentError(f"{idle[0]} makes no difference to a benchmark, so leave it out")
        self._place = Place.take_from(options)
        options["protocol"] = protocol
        with dataset_of(data, self._place, "train", options) as (dataset, staged):
            self._native = _native.Benchmark(self._place.json(options), dataset, staged, self._place.reporter())

    def nodes(self) -> Table:
        """Each node's `id`, and whether training has `seen` it."""
        return Table(self._native.nodes(self._place.reporter()))

    def events(self) -> Table:
        """`source`, `destination`, `time`, `history`, `text` and `period`, in order of time.

        The period is "training", "validation", "test", or "hidden" for an event that training must not read.
        """
        return Table(self._native.events(self._place.reporter()))

    def texts(self) -> Table:
        """Each distinct `text` of events and nodes, with its unit `vector`. Row 0 is the empty text, all zeros."""
        return Table(self._native.texts(self._place.reporter()))

    def node_texts(self) -> Table:
        """`node`, `text`, and the `time` from which that is the node's own text: minus infinity if it always was."""
        return Table(self._native.node_texts(self._place.reporter()))

    def summaries(self, *, for_training: bool = False) -> Table:
        """The chains: `node`, `time`, `history`, `text` and `vector`, by node and then by time.

        Those `for_training` end with the training period, and have read no hidden event.
        """
        return Table(self._native.summaries(for_training, self._place.reporter()))

    def queries(self, period: Period = "test") -> Table:
        """A row for each candidate: `query`, `source`, `destination`, `time` and `history`. None is marked as true."""
        return Table(self._native.queries(json.dumps(period), self._place.reporter()))

    def evaluate(self, scores: Any, period: Period = "test") -> Json:
        """The metrics and breakdowns of a score for each row of `queries(period)`. Higher is likelier."""
        import numpy as np

        values = np.asarray(scores.detach().cpu() if hasattr(scores, "detach") else scores, dtype=np.float64)
        if values.ndim != 1:
            raise InvalidArgumentError(f"expected one score for each row of the queries, not the shape {values.shape}")
        results: Json = json.loads(self._native.evaluate(json.dumps(period), values, self._place.reporter()))
        return results
