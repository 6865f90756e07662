"""Forecasts as a data scientist makes them: snapshots in pandas, and LightGBM, BG/NBD or a plain rule.

As a program it goes from a file to every node's forecast, without tuning, and prints them as CSV.
"""

import json
import sys
from collections.abc import Sequence
from typing import Any, TypeAlias

import lightgbm as lgb
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[np.float64]

#: A horizon has this many "days", so that the features suit any unit of time.
DAYS = 30
#: The leaves of a tree, and the fewest examples in one.
GRID = [(4, 20), (4, 100), (8, 50), (16, 100), (31, 20), (31, 200)]
COMMON = {"verbose": -1, "num_threads": 1, "seed": 0}
OBJECTIVES = {"active": "binary", "count": "poisson", "sum": "tweedie"}


def snapshot(events: pd.DataFrame, cut: float, horizon: float) -> pd.DataFrame:
    """The features of each node that has had an event before the cut.

    `events` has a node, its partner, a time, a value, and whether the event is of the type that is counted.
    """
    past = events[events.time < cut]
    past = past.assign(age=(cut - past.time) / horizon)
    own = past[past.counted]
    own = own.assign(day=np.floor(own.age * DAYS), decayed=np.exp(-own.age / 3))
    days = own.drop_duplicates(["node", "day"])
    days = days.assign(gap=-days.groupby("node").age.diff(), fast=np.exp(-days.age))
    by_event, by_day = own.groupby("node"), days.groupby("node")
    table = pd.DataFrame({"any_recency": past.groupby("node").age.min(), "all_events": past.groupby("node").size()})
    table = table.assign(recency=by_event.age.min(), age=by_event.age.max(), events=by_event.size())
    table = table.assign(amount=by_event.value.sum(), partners=by_event.partner.nunique(), days=by_day.size())
    table = table.assign(decayed_days=by_day.decayed.sum(), fast_days=by_day.fast.sum())
    table = table.assign(decayed_events=by_event.decayed.sum(), gap=by_day.gap.mean(), gap_spread=by_day.gap.std())
    for periods in (1, 3):
        late = own[own.age <= periods].groupby("node")
        table[f"events_{periods}"], table[f"amount_{periods}"] = late.size(), late.value.sum()
        table[f"days_{periods}"] = days[days.age <= periods].groupby("node").size()
    table = table.assign(overdue=table.recency / table.gap, amount_a_day=table.amount / table.days)
    never = {"recency": 1e3, "gap": np.nan, "gap_spread": np.nan, "overdue": np.nan}
    return table.fillna({column: never.get(column, 0.0) for column in table})


def outcomes(events: pd.DataFrame, nodes: pd.Index, cut: float, horizon: float) -> pd.DataFrame:
    window = events[events.counted & (events.time >= cut) & (events.time < cut + horizon)].groupby("node")
    table = pd.DataFrame({"count": window.size(), "sum": window.value.sum()}).reindex(nodes).fillna(0.0)
    return table.assign(active=table["count"] > 0)


def examples(events: pd.DataFrame, cuts: Sequence[float], horizon: float) -> list[pd.DataFrame]:
    """The features and the outcomes at those of the cuts that have a past, each with the cut as its first index."""
    features = {cut: snapshot(events, cut, horizon) for cut in cuts if cut > events.time.iloc[0]}
    labels = {cut: outcomes(events, own.index, cut, horizon) for cut, own in features.items()}
    return [pd.concat(features), pd.concat(labels).clip(lower=0).astype(float)]


def tuned_trees(features: pd.DataFrame, labels: pd.Series, horizon: float) -> lgb.Booster:
    """Chooses the trees' size and number on the last snapshot, and fits them again on all."""
    cuts = features.index.get_level_values(0)
    early, last = cuts <= cuts.max() - horizon, cuts == cuts.max()
    fixed = COMMON | {"objective": OBJECTIVES[labels.name], "learning_rate": 0.05, "feature_fraction": 0.7}

    def attempt(leaves: int, fewest: int) -> tuple[float, int, dict[str, Any]]:
        settings = fixed | {"num_leaves": leaves, "min_data_in_leaf": fewest}
        training, validation = (lgb.Dataset(features[part], labels[part]) for part in (early, last))
        model = lgb.train(settings, training, 500, [validation], callbacks=[lgb.early_stopping(25, verbose=False)])
        return min(model.best_score["valid_0"].values()), model.best_iteration, settings

    _, trees, settings = min((attempt(*size) for size in GRID), key=lambda found: found[0])
    return lgb.train(settings, lgb.Dataset(features, labels), trees)


def bg_nbd(features: pd.DataFrame) -> Vector:
    """The chance of an event within a horizon under BG/NBD (Fader, Hardie and Lee, 2005), over active days."""
    from scipy.optimize import minimize
    from scipy.special import betaln, gammaln

    known = features.days.to_numpy() > 0
    repeats, age = (features.days - 1).to_numpy()[known], features.age.to_numpy()[known]
    last = age - features.recency.to_numpy()[known]

    def branches(r: float, alpha: float, a: float, b: float) -> tuple[Vector, Vector]:
        """The logarithms of the likelihood's terms for a node that is still there, and for one that has left."""
        left = np.log(a) - np.log(b + np.maximum(repeats, 1) - 1) - (r + repeats) * np.log(alpha + last)
        return -(r + repeats) * np.log(alpha + age), np.where(repeats > 0, left, -np.inf)

    def loss(logarithms: Vector) -> float:
        r, alpha, a, b = np.exp(logarithms)
        shared = gammaln(r + repeats) - gammaln(r) + r * np.log(alpha) + betaln(a, b + repeats) - betaln(a, b)
        return -float(np.mean(shared + np.logaddexp(*branches(r, alpha, a, b))))

    r, alpha, a, b = np.exp(minimize(loss, np.zeros(4), method="L-BFGS-B", bounds=[(-7, 7)] * 4).x)
    there, left = branches(r, alpha, a, b)
    chances = np.zeros(len(features))
    chances[known] = np.exp(there - np.logaddexp(there, left)) * (1 - (1 + 1 / (alpha + age)) ** -(r + repeats))
    return chances


def main(path: str, horizon: float) -> None:
    table = pd.read_csv(path).rename(columns={"source": "node", "destination": "partner"})
    wanted = ["active", "count", "sum"] if "value" in table else ["active", "count"]
    events = pd.DataFrame({"node": table.node, "partner": table.partner, "time": table.time})
    events = events.assign(value=table.get("value", 1.0), counted=table.get("type", "purchase") == "purchase")
    end = events.time.max() + 1
    features, labels = examples(events, [end - back * horizon for back in range(1, 7)], horizon)
    now = snapshot(events, end, horizon)
    fit = {
        name: lgb.train(COMMON | {"objective": OBJECTIVES[name]}, lgb.Dataset(features, labels[name]))
        for name in wanted
    }
    pd.DataFrame({name: model.predict(now) for name, model in fit.items()}, now.index).to_csv(sys.stdout)


if __name__ == "__main__":
    main(**json.loads(sys.argv[1]))
