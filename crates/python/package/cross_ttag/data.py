"""Datasets in the workspace, and their summaries."""

from __future__ import annotations

import json
from typing import Any

from . import _native
from ._options import Id, Json, Place, checked
from ._rows import Data, dataset_of, rows


def import_data(data: Data, name: str, *, replace: bool = False, **options: Any) -> Json:
    """Keeps a table of events in the workspace under a name, and returns its statistics.

    `data` is a pandas, Polars or Arrow table, or one or several paths. Obvious columns are found unaided. The other
    keywords are the options of `cross data import`, such as `source`, `destination`, `time`, `text`, `type`,
    `feature` (a list of columns) and `nodes`.
    """
    place = Place.take_from(options)
    _, reference = _native.store(rows(data, place, options), checked("name", name), replace, place.reporter())
    return place.run("data stats", dataset=reference)


def append(name: str, data: Data = None, **options: Any) -> Json:
    """Adds events, or `nodes`, to an imported dataset, and returns the counts. An event that it has is not added."""
    place = Place.take_from(options)
    added: Json = json.loads(_native.append(checked("name", name), rows(data, place, options), place.reporter()))
    return added


def sync(name: str, **options: Any) -> Json:
    """Adds what is new or changed in the database that `import_data(url, name, query=…)` read."""
    place = Place.take_from(options)
    return place.run("data sync", dataset=name, **options)


def stats(dataset: Any, **options: Any) -> Json:
    """The counts of the dataset of this name or path, as `cross data stats` gives them."""
    place = Place.take_from(options)
    return place.run("data stats", dataset=dataset, **options)


def export_data(dataset: Any, out: Any, **options: Any) -> Json:
    """Writes a dataset's events to the file `out`, and any nodes' texts and features beside it, like `data export`."""
    place = Place.take_from(options)
    return place.run("data export", dataset=dataset, out=out, **options)


def undo(name: str, **options: Any) -> Json:
    """Takes back the last append to an imported dataset. A model that is open keeps those events."""
    place = Place.take_from(options)
    return place.run("data undo", dataset=name, **options)


def delete(name: str, **options: Any) -> Json:
    """Deletes the events that meet all of `since`, `until`, `source`, `destination` and `key`.

    A model that is open keeps them.
    """
    place = Place.take_from(options)
    return place.run("data delete", dataset=name, **options)


def remove_data(name: str, *, runs: bool = False, **options: Any) -> Json:
    """Erases a dataset with its summaries and vectors, and with `runs` the workspace's runs that saw it."""
    place = Place.take_from(options)
    return place.run("data remove", dataset=name, runs=runs, **options)


def forget(name: str, id: Id, *, runs: bool = False, **options: Any) -> Json:
    """Erases one node from a dataset, as `cross data forget` does, and keeps its id out from then on.

    A model that is open on the dataset stops answering, and has to be opened again.
    """
    place = Place.take_from(options)
    return place.run("data forget", dataset=name, id=id, runs=runs, **options)


def allow(name: str, id: Id, **options: Any) -> Json:
    """Lets a forgotten id back into later imports, appends and observed rows of a dataset."""
    place = Place.take_from(options)
    return place.run("data allow", dataset=name, id=id, **options)


def summarize(data: Data, *, llm: str | None = None, budget: int | str | None = None, **options: Any) -> Json:
    """Has a language model summarise each node over time, into the cache. `train` then uses these summaries.

    `data` is as for `train`. The other keywords are the options of `cross summarize`, such as `prompt` and `dry_run`.
    """
    place = Place.take_from(options)
    options |= {"llm": llm, "budget": budget}
    with dataset_of(data, place, "summarize", options) as (dataset, staged):
        return place.run("summarize", on=staged, dataset=dataset, **options)
