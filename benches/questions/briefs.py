"""Checks briefs on real data: their citations, the changes that they find once those are planted, and their time.

    python -m questions.briefs DATASET [--llm NAME]

The period is the last quarter of the data's time. Of the nodes with at least 12 events in it and in the quarter before,
100 are drawn, or all if there are fewer. Each gets one brief as it is, and one for each kind of planted change. With
`--llm`, the first five briefs are worded, and printed for a reader to judge.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cross_ttag
import numpy as np
import pandas as pd

from questions.command import sample_data

FEWEST, BRIEFS, BATCH = 12, 100, 20
#: A plant changes the events of one node, given which rows are its own in the period. It returns the new table, and
#: what a claim must be about and say; or nothing if the node has nothing of the kind to change.
Plant = Callable[[pd.DataFrame, str, pd.Series], tuple[pd.DataFrame, str, str] | None]
random = np.random.default_rng(0)


def some(events: pd.DataFrame, own: pd.Series) -> pd.DataFrame:
    """A fifth of the node's events in the period, and at least four."""
    return events[own].sample(max(4, own.sum() // 5), random_state=random)


def new_partner(events: pd.DataFrame, node: str, own: pd.Series) -> tuple[pd.DataFrame, str, str]:
    added = some(events, own).assign(source=node, destination=f"new{node}")
    return pd.concat([events, added], ignore_index=True), "came", f"new{node}"


def new_topic(events: pd.DataFrame, node: str, own: pd.Series) -> tuple[pd.DataFrame, str, str]:
    word, rows = "".join(random.choice(list("bdfgklmnprtvz"), 8)), some(events, own)
    return (
        events.assign(text=events.text.mask(events.index.isin(rows.index), word + " " + events.text)),
        "new_topic",
        word,
    )


def lost_partner(events: pd.DataFrame, node: str, own: pd.Series) -> tuple[pd.DataFrame, str, str] | None:
    partners = events.destination.where(events.source == node, events.source)
    before = partners[(events.period == 0) & ((events.source == node) | (events.destination == node))].value_counts()
    if before.empty or before.iloc[0] < 3 or not (own & (partners == before.index[0])).any():
        return None
    return events[~(own & (partners == before.index[0]))], "went", before.index[0]


def less_activity(events: pd.DataFrame, node: str, own: pd.Series) -> tuple[pd.DataFrame, str, str]:
    before = ((events.period == 0) & ((events.source == node) | (events.destination == node))).sum()
    dropped = events[own].sample(max(0, own.sum() - max(1, before // 5)), random_state=random)
    return events.drop(dropped.index), "activity", "fell"


def read(dataset: str) -> tuple[pd.DataFrame, int]:
    """The events, whose `period` is 1 in the last quarter and 0 in the one before, and the last quarter's start."""
    with tempfile.TemporaryDirectory() as folder:
        cross_ttag.export_data(sample_data(dataset), Path(folder, "events.csv"), home=folder, progress=False)
        events = pd.read_csv(Path(folder, "events.csv"), dtype=str, keep_default_na=False)
    is_date = not events.time.str.fullmatch(r"[\d.]+").all()
    times = pd.to_datetime(events.time).map(pd.Timestamp.timestamp) if is_date else events.time.astype(float)
    quarter = int(times.max() - times.min()) // 4
    since = int(times.max()) - quarter
    period = np.select([times >= since, times >= since - quarter], [1, 0], -1)
    events = events.reindex(columns=["source", "destination", "text"], fill_value="")
    return events.assign(time=times.astype(int), period=period), since


def opened(events: pd.DataFrame, home: str) -> cross_ttag.Model:
    return cross_ttag.open(events.drop(columns="period"), kinds="one", time_unit="steps", home=home, progress=False)


def says(brief: dict[str, Any], about: str, phrase: str) -> bool:
    claims = [claim for claim in brief["claims"] if claim["about"] == about]
    if about in ("came", "went"):
        return any(phrase in (event["source"], event["destination"]) for claim in claims for event in claim["events"])
    return any(phrase in claim["text"] for claim in claims)


def main() -> None:
    """Prints the counts as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--llm")
    arguments = parser.parse_args()
    events, since = read(arguments.dataset)
    ends = events.melt("period", ["source", "destination"]).query("period >= 0")
    counts = pd.crosstab(ends["value"], ends.period)
    nodes = random.permutation(counts.index[counts.min(axis=1) >= FEWEST].to_list())[:BRIEFS].tolist()
    real = set(zip(events.source, events.destination, events.time, strict=True))
    tally, seconds = Counter[str](briefs=len(nodes)), []
    with tempfile.TemporaryDirectory() as home:
        model = opened(events, home)
        for node in nodes:
            start = time.perf_counter()
            brief = model.brief(node, since=since)
            seconds.append(time.perf_counter() - start)
            for event in (event for claim in brief["claims"] for event in claim["events"]):
                is_inside = float(brief["compared_since"]) <= int(event["time"]) < float(brief["until"])
                is_own = node in (event["source"], event["destination"])
                tally["citations"] += 1
                tally["right"] += (
                    is_inside and is_own and (event["source"], event["destination"], int(event["time"])) in real
                )
        for node in nodes[:5] if arguments.llm else []:
            for claim in model.brief(node, since=since, llm=arguments.llm)["claims"]:
                print(json.dumps([claim.get("computed"), claim["text"]], ensure_ascii=False))
        plants: list[Plant] = [new_partner, new_topic, lost_partner, less_activity]
        # A few nodes are changed at a time, since they may be each other's partners.
        for plant, first in ((plant, first) for plant in plants for first in range(0, len(nodes), BATCH)):
            changed, expected = events, {}
            for node in nodes[first : first + BATCH]:
                own = (changed.period == 1) & ((changed.source == node) | (changed.destination == node))
                if own.sum() >= FEWEST // 2 and (planted := plant(changed, node, own)):
                    changed, expected[node] = planted[0], planted[1:]
            model = opened(changed, home)
            tally[f"{plant.__name__} planted"] += len(expected)
            tally[f"{plant.__name__} found"] += sum(
                says(model.brief(id, since=since), *own) for id, own in expected.items()
            )
    times = {"median_ms": round(1000 * np.median(seconds), 1), "slowest_ms": round(1000 * max(seconds), 1)}
    print(json.dumps({"dataset": arguments.dataset, **tally, **times}))


if __name__ == "__main__":
    main()
