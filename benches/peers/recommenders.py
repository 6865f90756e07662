"""The `implicit` package's ALS and item-kNN as rivals in `cross backtest`.

Each is tuned on the validation period, and then fitted anew at the start of every test period, on all earlier events.
Its lists are written for `--compare`. A list that is too short is filled with popular destinations.
"""

import csv
import itertools
import json
import math
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from implicit.nearest_neighbours import BM25Recommender, CosineRecommender
from scipy.sparse import csr_matrix

from peers.serve import serve, task

Settings = dict[str, Any]
Lists = dict[int, list[int]]

TOP = 10
VALIDATED_PERIODS = 3
#: In periods. An event's weight halves over this time, which gives both rivals a sense of what is recent.
HALF_LIVES = [math.inf, 16, 4, 1]
GRIDS: dict[str, dict[str, list[Any]]] = {
    "als": {"half_life": HALF_LIVES, "factors": [16, 64, 128], "alpha": [4, 32]},
    "item-knn": {"half_life": HALF_LIVES, "neighbours": [20, 200], "weighting": ["cosine", "bm25"]},
}


class Stream:
    """The events of a dataset in the DTGB layout."""

    def __init__(self, folder: str, every: float, new_only: bool) -> None:
        with Path(folder, "edge_list.csv").open(encoding="utf-8") as edges:
            rows = np.array([[float(row[key]) for key in ("u", "i", "ts")] for row in csv.DictReader(edges)])
        self.sources, self.destinations, self.times = rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2]
        self.nodes = int(rows[:, :2].max()) + 1
        self.every = every
        self.new_only = new_only

    def weights(self, start: float, half_life: float) -> Any:
        """A matrix of sources by destinations, with the logarithm of each pair's faded count before `start`."""
        past = self.times < start
        faded = np.maximum(0.5 ** ((start - self.times[past]) / self.every / half_life), 1e-6)
        ends = (self.sources[past], self.destinations[past])
        return csr_matrix((faded.astype(np.float32), ends), shape=(self.nodes, self.nodes)).log1p()

    def visits(self, start: float, end: float) -> dict[int, set[int]]:
        """Where each source went in the period that begins at `start`, up to `end`."""
        met = self.weights(start, math.inf)
        during = (self.times >= start) & (self.times < start + self.every) & (self.times <= end)
        visits = defaultdict(set)
        for source, destination in zip(self.sources[during], self.destinations[during], strict=True):
            if not (self.new_only and met[source, destination]):
                visits[int(source)].add(int(destination))
        return visits


def model_of(method: str, settings: Settings) -> Any:
    if method == "als":
        sizes = {"factors": settings["factors"], "alpha": settings["alpha"]}
        return AlternatingLeastSquares(**sizes, regularization=1.0, iterations=10, random_state=0)
    return {"cosine": CosineRecommender, "bm25": BM25Recommender}[settings["weighting"]](K=settings["neighbours"])


def lists_at(stream: Stream, start: float, sources: list[int], method: str, settings: Settings) -> Lists:
    weights = stream.weights(start, settings["half_life"])
    if method != "als":
        weights = weights.astype(np.float64)
    model = model_of(method, settings)
    model.fit(weights, show_progress=False)
    asked = np.array(sources)
    found, scores = model.recommend(asked, weights[asked], N=TOP + 1, filter_already_liked_items=stream.new_only)
    popular = np.argsort(-np.asarray(weights.sum(axis=0)).ravel(), kind="stable").tolist()
    lists = {}
    for source, nodes, own in zip(sources, found, scores, strict=True):
        met = set(weights[source].indices)
        chosen: list[int] = []
        for node in itertools.chain(nodes[own > 0].tolist(), popular):
            if node not in chosen and (not stream.new_only if node in met else node != source):
                chosen.append(node)
            if len(chosen) == TOP:
                break
        lists[source] = chosen
    return lists


def recalls(lists: Lists, visits: dict[int, set[int]]) -> list[float]:
    return [len(visits[source].intersection(own)) / len(visits[source]) for source, own in lists.items()]


def combinations(grid: dict[str, list[Any]]) -> Iterator[Settings]:
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def tuned(stream: Stream, method: str, training_end: float, validation_end: float) -> Settings:
    """The settings with the best recall on a few periods that are spread over the validation period."""
    starts = np.arange(stream.times[stream.times > training_end].min(), validation_end, stream.every)
    periods = {start: stream.visits(start, validation_end) for start in starts[:: -(-len(starts) // VALIDATED_PERIODS)]}

    def total(settings: Settings) -> float:
        asked = ((start, visits) for start, visits in periods.items() if visits)
        return sum(
            sum(recalls(lists_at(stream, start, [*visits], method, settings), visits)) for start, visits in asked
        )

    return max(combinations(GRIDS[method]), key=total)


def write_lists(stream: Stream, method: str, settings: Settings, asked: dict[str, Lists], folder: Path) -> float:
    """Writes METHOD.csv, and returns its recall as counted here, which checks the backtest's own count."""
    scored = []
    with (folder / f"{method}.csv").open("w", encoding="utf-8") as out:
        out.write("source,destination,time\n")
        for start, sources in asked.items():
            lists = lists_at(stream, float(start), sorted(sources), method, settings)
            out.writelines(f"{source},{node},{start}\n" for source, own in lists.items() for node in own)
            scored += recalls(lists, stream.visits(float(start), math.inf))
    return sum(scored) / len(scored)


def with_foresight(stream: Stream, ours: dict[str, Lists]) -> float:
    """Our recall if each list also held every earlier destination that its source returns to in the period."""
    scored = []
    for start, lists in ours.items():
        met, visits = stream.weights(float(start), math.inf), stream.visits(float(start), math.inf)
        for source, own in lists.items():
            found = visits[source] & {*own, *met[source].indices}
            scored.append(min(len(found), TOP) / len(visits[source]))
    return sum(scored) / len(scored)


def main(given: Settings) -> None:
    stream = Stream(given["dataset"], given["every"], given["new_only"])
    split = json.loads((Path(given["run"]) / "run.json").read_text())["periods"]
    folder = Path(given["folder"])
    asked: dict[str, Lists] = defaultdict(lambda: defaultdict(list))
    with (folder / "ours.csv").open(encoding="utf-8") as ours:
        for row in csv.DictReader(ours):
            asked[row["time"]][int(row["source"])].append(int(row["destination"]))
    results = {}
    for method in GRIDS:
        settings = tuned(stream, method, float(split["training_end"]), float(split["validation_end"]))
        results[method] = {"settings": str(settings), "recall": write_lists(stream, method, settings, asked, folder)}
    serve({"rivals": results, "foresight": with_foresight(stream, asked)}, lambda: 0)


if __name__ == "__main__":
    main(task())
