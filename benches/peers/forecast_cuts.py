"""Cuts a dataset off at several times, has each side forecast from what is left, and scores all by what came next."""

import io
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from peers.forecast import bg_nbd, examples, outcomes, snapshot, tuned_trees
from peers.serve import serve, task

#: The peers learn from this many snapshots, half a horizon apart.
SNAPSHOTS = 12
BINS = 10


def read(name: str, folder: Path) -> pd.DataFrame:
    """The events in time order, under the names that an import finds unaided."""
    if name == "online_retail":
        sales = pd.read_csv(folder / "raw/sales.csv.gz", dtype={"InvoiceNo": str}).dropna(subset="CustomerID")
        events = pd.DataFrame({"source": sales.CustomerID.astype(int), "destination": "item " + sales.StockCode})
        events["time"] = (pd.to_datetime(sales.InvoiceDate) - pd.Timestamp(0)) // pd.Timedelta(seconds=1)
        events["type"] = np.where(sales.InvoiceNo.str.startswith("C"), "return", "purchase")
        events = events.assign(value=(sales.Quantity * sales.UnitPrice).round(2), text=sales.Description)
    elif name == "published":
        events = pd.read_csv(folder / "beauty/events.csv.gz").rename(columns={"user": "source", "item": "destination"})
    else:
        edges = pd.read_csv(folder / "edge_list.csv")
        events = pd.DataFrame({"source": edges.u, "destination": edges.i, "time": edges.ts})
        if name == "enron":
            events["text"] = edges.r.map(pd.read_csv(folder / "relation_text.csv").set_index("i").text)
    return events.sort_values("time", kind="stable")


def for_peers(events: pd.DataFrame) -> pd.DataFrame:
    table = pd.DataFrame({"node": events.source.astype(str), "partner": events.destination, "time": events.time})
    return table.assign(value=events.get("value", 1.0), counted=events.get("type", "purchase") == "purchase")


def of_peers(events: pd.DataFrame, cut: float, horizon: float, has_sum: bool) -> pd.DataFrame:
    """Each node's outcome, beside what each peer and each rule makes of it."""
    now = snapshot(events, cut, horizon)
    features, labels = examples(events, [cut - horizon * (1 + back / 2) for back in range(SNAPSHOTS)], horizon)
    table = outcomes(events, now.index, cut, horizon)
    table["LightGBM"] = tuned_trees(features, labels.active, horizon).predict(now)
    table["BG/NBD"] = bg_nbd(now)
    table["recency"], table["decayed activity"], table["last period"] = -now.recency, now.decayed_days, now.events_1
    if has_sum:
        table["trees' sum"] = tuned_trees(features, labels["sum"], horizon).predict(now)
    return table


def of_ours(cross: str, file: Path, imported: list[str], trained: list[str]) -> pd.DataFrame:
    def command(*words: str | Path) -> str:
        line = [cross, *words, "--home", file.with_suffix(".home")]
        return subprocess.run(line, capture_output=True, text=True, check=True).stdout

    run = file.with_suffix(".run")
    command("data", "import", file, "--name", "cut", *imported)
    command("train", "--dataset", "cut", "--task", "forecast", "--out", run, *trained)
    forecasts = pd.read_csv(io.StringIO(command("predict", run, "--all")), dtype={"id": str}, index_col="id")
    return forecasts.add_prefix("our ")


def calibration_error(chances: pd.Series, active: pd.Series) -> float:
    """The mean gap between forecast and outcome in ten bins of equal width, weighted by their sizes."""
    return float((chances - active).groupby(np.minimum(chances * BINS // 1, BINS - 1)).sum().abs().sum() / len(active))


def measure(cuts: list[pd.DataFrame]) -> dict[str, Any]:
    """AUC is the mean over the cuts, and the other figures are pooled."""
    pooled = pd.concat(cuts, ignore_index=True)
    ranked = ["our probability", "LightGBM", "BG/NBD", "recency", "decayed activity", "last period"]
    # An interval must hold a node's zero, which is likelier than 80% for the others.
    open_ = pooled[pooled["our probability"] >= 0.2]
    amounts = [name for name in ("count", "sum") if f"our {name}" in pooled]
    sums = [name for name in ("our sum", "trees' sum") if name in pooled]
    return {
        "auc": {name: float(np.mean([roc_auc_score(own.active, own[name]) for own in cuts])) for name in ranked},
        "ece": {name: calibration_error(pooled[name], pooled.active) for name in ranked[:2]},
        "rmse": {name: float(np.sqrt(((pooled[name] - pooled["sum"]) ** 2).mean())) for name in sums},
        "held": {
            name: open_[name].between(open_[f"our {name}_low"], open_[f"our {name}_high"]).mean() for name in amounts
        },
    }


def compare(settings: dict[str, Any]) -> dict[str, Any]:
    events, horizon = read(settings["name"], Path(settings["folder"])), settings["horizon"]
    events.to_csv(Path(settings["scratch"], "all.csv"), index=False)
    end, table, cuts = events.time.max() + settings["tick"], for_peers(events), []
    for back in range(1, settings["cuts"] + 1):
        cut, file = end - back * horizon, Path(settings["scratch"], f"{back}.csv")
        events[events.time < cut].to_csv(file, index=False)
        ours = of_ours(settings["cross"], file, settings["imported"], settings["trained"])
        cuts.append(of_peers(table, cut, horizon, "value" in events).join(ours))
    return measure(cuts)


if __name__ == "__main__":
    serve(compare(task()), lambda: 0)
