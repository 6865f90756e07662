"""Training a model, and asking it."""

from __future__ import annotations

import functools
import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from . import _native
from ._options import Id, Json, Place, Time, as_json, checked, is_missing, word
from ._rows import Data, dataset_of, rows
from .errors import InvalidArgumentError
from .table import Table

Folder = str | os.PathLike[str]


def train(
    data: Data,
    *,
    out: Folder | None = None,
    seed: int | None = None,
    set: Mapping[str, Any] | None = None,
    **options: Any,
) -> Model:
    """Trains a model, tests it and saves the run. Ctrl-C stops it, and the same call then resumes it.

    `data` is a pandas, Polars or Arrow table, a path, or a dataset's name. A table is stored in the workspace, under
    `name` or else under a name made from its contents, so that the run also opens with the `cross` command.
    With `replace` it takes the place of other data of that name, once training has succeeded.

    `out` is the run's folder, and `set` changes config keys, as in `{"train.epochs": 5}`. The other keywords are the
    options of `cross data import`, such as `source` and `text`, and of `cross train`, such as `model` and `llm`.

    `task="forecast"` takes `horizon`, `sum`, `among` and `event_type`, the one type that counts. With a dataset's name
    that may be called `type`, which with a table or a file is the column of the types.
    """
    place = Place.take_from(options)
    if isinstance(data, str) and not Path(data).exists() and "type" in options:
        options["event_type"] = options.pop("type")
    options |= {"out": out, "seed": seed, "set": set}
    with dataset_of(data, place, "train", options) as (dataset, staged):
        results = place.run("train", on=staged, dataset=dataset, **options)
    return Model(results["run"], None, place)


def open(run: Data, *, dataset: Folder | None = None, base_url: str | Iterable[str] = (), **options: Any) -> Model:
    """Opens a saved run. Its history is its own dataset as that is now, or else the `dataset` of this name or path.

    A table, a file or a dataset's name may stand for the run, with the keywords of `import_data`. It gets a quick fit,
    which takes about a second and downloads nothing.

    `base_url` names the servers that made its summaries or text vectors again, to have them make those of new events.
    """
    place = Place.take_from(options)
    if unknown := options.keys() - {"name", *_native.reading_options()}:
        raise TypeError(f"open() got an unexpected keyword argument {unknown.pop()!r}")
    servers = [base_url] if isinstance(base_url, str) else list(base_url or ())
    with dataset_of(run, place, "train", options) as (reference, _):
        return Model(reference, None if dataset is None else os.fsdecode(dataset), place, servers)


class Model:
    """A run with its history in memory, from `train` or `open`. Several threads may ask it at once.

    Ids come back as strings. `at` is the time to ask about: only earlier events are read.
    """

    def __init__(self, run: Folder, dataset: str | None, place: Place, servers: Iterable[str] = ()) -> None:
        #: The run's folder, or the file or dataset of a quick fit.
        self.run = Path(run).absolute() if Path(run).exists() else Path(run)
        self._place = place
        self._dataset = str(Path(dataset).absolute()) if dataset and Path(dataset).is_file() else dataset
        self._servers = list(servers)
        self._engine = _native.Engine(place.json({}), str(self.run), self._dataset, self._servers, place.reporter())

    @property
    def info(self) -> Json:
        """The model, the dataset, its counts and its busiest nodes."""
        return _loads(self._engine.overview(self._place.reporter()))

    @property
    def results(self) -> Json:
        """What training reported. `results["test"]` has the metrics."""
        return _loads(self._engine.metrics(self._place.reporter()))

    def predict(
        self,
        source: Id | Iterable[Id] | None = None,
        *,
        destination: Id | Iterable[Id] | None = None,
        type: Id | None = None,
        top: int | None = None,
        at: Time | None = None,
        text: str | None = None,
        with_: Id | Iterable[Id] | None = None,
        new_only: bool = False,
        candidates: Iterable[Id] | None = None,
        where: str | Iterable[str] | None = None,
        exclude: Iterable[Id] | None = None,
        allow_unknown: bool = False,
        exhaustive: bool = False,
        all: bool = False,
        at_risk: bool = False,
    ) -> Table:
        """The `top` likeliest next destinations (10 by default) of one source, of several, or of `all`.

        A `destination` alone gets its likeliest sources. With a source, it gets the probability of each type for the
        pair's next event. `type` asks about events of one type, and `with_` continues a basket or a session.

        `new_only` leaves out pairs that have met, and `exclude` these nodes. `candidates` ranks only these, and `where`
        only those whose columns pass, such as "price<5". `allow_unknown` takes unknown ids for newcomers. `exhaustive`
        ranks every node even where a short list is the default. A static node classifier returns classes.

        A run that was trained with `query_text` also says whom a `text` is for. With that or `with_`, the source may be
        left out.

        A run of forecasts returns each node's `probability` of an event, and its `count` and `sum` with 80% intervals.
        `at_risk` keeps those of `all` that were active in the last horizon, first the likeliest to go quiet.
        """
        asked = {"source": source, "destination": destination, "all": all, "type": type, "with": with_, "at": at}
        asked |= {"text": None if is_missing(text) else text, "allow_unknown": allow_unknown}
        listed = {"top": top, "new_only": new_only, "candidates": candidates, "where": where, "exclude": exclude}
        options = as_json(asked | listed | {"exhaustive": exhaustive, "at_risk": at_risk})
        return Table(self._engine.predict(options, self._place.reporter()))

    def predict_pairs(self, pairs: Data, *, probability: bool = False, **options: Any) -> Table:
        """A score for each pair in a table of source, destination and time, in the same order.

        As in an import, a row with several destinations has a pair for each, and an empty row has none.

        `probability` adds that column. The other keywords say how to read the table, as for `import_data`.
        """
        table = rows(pairs, self._place, options)
        return Table(self._engine.predict_pairs(table, probability, self._place.reporter()))

    def explain(
        self,
        source: Id | None = None,
        destination: Id | None = None,
        *,
        at: Time | None = None,
        type: Id | None = None,
        with_: Id | Iterable[Id] | None = None,
        for_: str | None = None,
        allow_unknown: bool = False,
    ) -> Json:
        """Why a link scores as it does: its `reasons`, and a `timeline` of events and summaries.

        The options are as for `predict`. With `for_="destinations"`, the score is that in the list of sources.

        A run of forecasts takes one node, and gives its forecast with the `reasons` for its chance.
        """
        link = {"source": source, "destination": destination}
        options = as_json(link | {"at": at, "type": type, "with": with_, "for": for_, "allow_unknown": allow_unknown})
        return _loads(self._engine.explain(options, self._place.reporter()))

    def search(self, words: str, *, top: int | None = None, at: Time | None = None, among: str | None = None) -> Table:
        """The nodes that are about a topic or a name, each with `why`. `among` is "sources" or "destinations"."""
        return Table(
            self._engine.search(as_json({"words": words, "top": top, "at": at, "among": among}), self._place.reporter())
        )

    def similar(
        self,
        id: Id,
        *,
        top: int | None = None,
        at: Time | None = None,
        among: str | None = None,
        kind: str | None = None,
    ) -> Table:
        """The nodes most like this one in behaviour and text. `among` is as for `search`, and `kind` as for `node`."""
        options = as_json({"id": id, "top": top, "at": at, "among": among, "kind": kind})
        return Table(self._engine.similar(options, self._place.reporter()))

    def surprises(self, *, since: Time | None = None, until: Time | None = None, top: int | None = None) -> Table:
        """The least expected events, first the oddest. By default they are sought after the validation period."""
        return Table(
            self._engine.surprises(as_json({"since": since, "until": until, "top": top}), self._place.reporter())
        )

    def brief(self, id: Id, *, since: Time, until: Time | None = None, kind: str | None = None, **wording: Any) -> Json:
        """What changed for a node in a period, as `claims` that each cite their `events`.

        With `llm` and the other options of `cross brief`, a language model words them.
        """
        options = {"id": id, "since": since, "until": until, "kind": kind}
        if wording:
            return self._command("brief", {**options, "base_url": None, **wording})
        return _loads(self._engine.brief(as_json(options), self._place.reporter()))

    def node(self, id: Id, *, at: Time | None = None, kind: str | None = None) -> Json:
        """A node's chain of `summaries`, its `partners`, its `activity` and its `recent` events.

        `kind` is "source" or "destination", where both have this id.
        """
        return _loads(self._engine.node(as_json({"id": id, "at": at, "kind": kind}), self._place.reporter()))

    def vectors(self, *, at: Time | None = None, state: bool = False) -> Table:
        """Each node's `id` and `vector`. The table's `to_numpy()` is the matrix.

        Their cosines are the scores of `similar`. With `state` they are the model's own state of each node instead.
        """
        return Table(
            self._engine.vectors(None if at is None else checked("at", word(at)), state, self._place.reporter())
        )

    def observe(self, events: Data = None, *, store: bool = False, **options: Any) -> Json:
        """Takes in new events, or `nodes`, and returns the counts. The weights do not change.

        The rows are read as the dataset's own were, and an event that it has is not added again. They are kept in this
        object only, unless `store` also appends them to the imported dataset.
        """
        return _loads(self._engine.observe(rows(events, self._place, options), store, self._place.reporter()))

    def backtest(self, every: str | int | None = None, *, top: int | None = None, **options: Any) -> Json:
        """The recall of top lists as they would have been made `every` period, such as "7d", beside simple methods'.

        The other keywords are the options of `cross backtest`, such as `new_only`, `type` and `for_`. A run of
        forecasts reports their AUC and errors, beside those of plain rules.
        """
        named = {name.removesuffix("_"): value for name, value in options.items()}
        return self._command("backtest", {"every": every, "top": top, **named})

    def refit(self, out: Folder | None = None, *, overwrite: bool = False) -> Model:
        """A new model of the same recipe, fitted on all the data. It has no test figures of its own."""
        return Model(
            self._command("refit", {"out": out, "overwrite": overwrite})["run"], None, self._place, self._servers
        )

    def update(self, *, accept: bool = False) -> Json:
        """The nightly job: syncs, measures the run on the new events, and refits it in its folder when that is due.

        `dropped` says whether its quality is clearly below the usual. The model then answers from the new events.
        """
        updated = self._command("update", {"accept": accept})
        vars(self).update(vars(Model(self.run, self._dataset, self._place, self._servers)))
        return updated

    def evaluate(self, **options: Any) -> Json:
        """Tests the run again, with the options of `cross evaluate`, such as `protocol` and `all_destinations`."""
        return self._command("evaluate", options)

    def audit(self, **options: Any) -> Json:
        """Checks by experiment that no score depends on the future, and raises an exception if one does."""
        return self._command("audit", options)

    def _command(self, command: str, options: Mapping[str, Any]) -> Json:
        if self._engine.has_unstored_rows(self._place.reporter()):
            raise InvalidArgumentError(
                f"{command} reads the stored dataset, which lacks rows that this model has observed: "
                "observe them again with store=True, or open the run again"
            )
        return self._place.run(
            command, **{"run": self.run, "dataset": self._dataset, "base_url": self._servers, **options}
        )

    def __copy__(self) -> Model:
        """A model with a history of its own, so that what one observes leaves the other as it is."""
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _engine=self._engine.copy(self._place.reporter()))
        return copy

    def __deepcopy__(self, memo: dict[int, Any]) -> Model:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle names the run and its dataset, which each process that loads it opens once."""
        if self._engine.has_unstored_rows(self._place.reporter()):
            raise InvalidArgumentError("a pickle names the stored dataset: observe the new rows again with store=True")
        info, fit = self.info, self.run / "checksums.json"
        version = f"{info['events']} {info['nodes']} {fit.read_text() if fit.is_file() else ''}"
        place = json.dumps(self._place.options, default=os.fsdecode)
        return _unpickled, (str(self.run), self._dataset, place, hashlib.sha256(version.encode()).hexdigest())

    def __repr__(self) -> str:
        info = self.info
        return f"<cross_ttag.Model {info['model']} on {info['dataset']} ({info['events']:,} events), in {self.run}>"

    def _repr_html_(self) -> str | None:
        if not (self.run / "run.json").exists():
            return None
        results = self.results
        test = results.get("test", {})
        measured = {results["model"]: test, **results.get("baselines", {}), **test.get("baselines", {})}
        names = [name for name, value in measured[results["model"]].items() if isinstance(value, float)]
        figures = {name: [metrics.get(name) for metrics in measured.values()] for name in names}
        return Table({f"on {results['dataset']}": list(measured), **figures})._repr_html_()


class _SharedModel(Model):
    """A model that all the tasks of one worker share, and that none of them may change."""

    def observe(self, events: Data = None, *, store: bool = False, **options: Any) -> Json:
        raise InvalidArgumentError("an unpickled model is read-only: to add events, open its run")

    def update(self, *, accept: bool = False) -> Json:
        raise InvalidArgumentError("an unpickled model is read-only: to update it, open its run")


@functools.lru_cache(maxsize=4)
def _unpickled(run: str, dataset: str | None, place: str, version: str) -> Model:
    """`version` only tells a worker that outlives an update to open the run again."""
    return _SharedModel(run, dataset, Place(json.loads(place), shows_progress=False))


def _loads(text: str) -> Json:
    value: Json = json.loads(text)
    return value
