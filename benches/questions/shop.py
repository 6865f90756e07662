"""Measures an item's buyers, new titles and an unrelated title on Online Retail, beside plain rules.

    python -m questions.shop FOLDER [--cut 2011-11-10] [--node-time]

The shop has 700 customers, drawn by lot. A run is trained on the events before the cut, and the truth is who bought
an item in the 30 days after it. Each rule's half-life is chosen on the 30 days before the cut.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.feature_extraction.text import TfidfVectorizer

from questions.command import cross, sample_data

CUSTOMERS = 700
TOP = 100
#: The items that are asked about, each with at least this many buyers to find.
ITEMS = 200
BUYERS = 5
MONTH = pd.Timedelta(days=30)
HALF_LIVES = [7, 15, 30, 60, 120, 365]
TITLES = {"gasket": "DIESEL ENGINE GASKET", "teacup": "BLUE REGENCY TEACUP AND SAUCER"}


def read_sales() -> pd.DataFrame:
    """The events of the chosen customers, in time order."""
    sales = pd.read_csv(sample_data("online_retail") / "raw/sales.csv.gz", dtype={"StockCode": str, "InvoiceNo": str})
    sales = sales.dropna(subset="CustomerID")
    columns = {
        "customer": sales.CustomerID.astype(int).astype(str),
        "item": sales.StockCode,
        "time": pd.to_datetime(sales.InvoiceDate),
        "action": np.where(sales.InvoiceNo.str.startswith("C"), "return", "purchase"),
        "quantity": sales.Quantity,
        "price": sales.UnitPrice,
        "title": sales.Description.str.strip(),
    }
    events = pd.DataFrame(columns).sort_values("time", kind="stable")
    chosen = np.random.default_rng(0).choice(sorted(set(events.customer)), CUSTOMERS, replace=False)
    return events[events.customer.isin(chosen)]


class Cut:
    """The purchases before a time, and whom there is to find after it."""

    def __init__(self, events: pd.DataFrame, time: pd.Timestamp) -> None:
        bought = events[events.action == "purchase"]
        self.time, self.before = time, bought[bought.time < time]
        self.customers = pd.Index(sorted(set(self.before.customer)))
        self.titles = self.before.groupby("item").title.first()
        later = bought[(bought.time >= time) & (bought.time < time + MONTH) & bought.customer.isin(self.customers)]
        self.earlier = self.before.groupby("item").customer.agg(set)
        buyers = later[later.item.isin(self.titles.index)].groupby("item").customer.agg(set)
        self.buyers = self.drawn(buyers.to_dict())
        self.first_buyers = self.drawn({item: own - self.earlier[item] for item, own in buyers.items()})
        self.words = TfidfVectorizer().fit_transform(self.titles)

    @staticmethod
    def drawn(buyers: dict[str, set[str]]) -> dict[str, set[str]]:
        """Some of the items that have enough buyers."""
        enough = sorted(item for item, own in buyers.items() if len(own) >= BUYERS)
        return {item: buyers[item] for item in np.random.default_rng(0).permutation(enough)[:ITEMS].tolist()}

    def decayed(self, half_life: float) -> NDArray[np.float64]:
        """By item and customer, the decayed number of purchases."""
        weights = np.zeros((len(self.titles), len(self.customers)))
        places = self.titles.index.get_indexer(self.before.item), self.customers.get_indexer(self.before.customer)
        np.add.at(weights, places, 0.5 ** ((self.time - self.before.time) / pd.Timedelta(days=half_life)))
        return weights

    def own_purchases(self, half_life: float) -> float:
        """The recall of decayed own purchases, and then activity."""
        weights = self.decayed(half_life)
        activity = weights.sum(axis=0)
        order = {item: np.lexsort((-activity, -weights[self.titles.index.get_loc(item)])) for item in self.buyers}
        return self.recall({item: list(self.customers[own]) for item, own in order.items()}, is_new=False)

    def word_overlap(self, half_life: float) -> float:
        """The recall of the decayed TF-IDF overlap with what a customer bought."""
        places = self.titles.index.get_indexer(list(self.first_buyers))
        overlaps = (self.words[places] @ self.words.T) @ self.decayed(half_life)
        lists = {
            item: list(self.customers[np.argsort(-own)]) for item, own in zip(self.first_buyers, overlaps, strict=True)
        }
        return self.recall(lists, is_new=True)

    def recall(self, lists: dict[str, list[str]], is_new: bool) -> float:
        """The mean recall of the top. For a title under a new id, those who know the old one are left out."""
        truth = self.first_buyers if is_new else self.buyers
        kept = {item: [one for one in lists[item] if not (is_new and one in self.earlier[item])] for item in truth}
        return float(np.mean([len(set(kept[item][:TOP]) & own) / len(own) for item, own in truth.items()]))


def main() -> None:
    """Prints the figures as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cut", type=pd.Timestamp, default=pd.Timestamp("2011-11-10"))
    parser.add_argument("--node-time", action="store_true", help="an item exists from its first event on")
    arguments, training = parser.parse_known_args()
    folder, events = arguments.folder, read_sales()
    folder.mkdir(parents=True, exist_ok=True)
    home, run = ["--home", folder / "home"], folder / "run"
    cut, earlier = Cut(events, arguments.cut), Cut(events, arguments.cut - MONTH)
    known = events[events.time < cut.time]

    def items(table: pd.DataFrame) -> list[str | Path]:
        table[["item", "title", "time"][: 2 + arguments.node_time]].to_csv(folder / "items.csv", index=False)
        dated = ["--node-time", "time"] * arguments.node_time
        return ["--destination-nodes", folder / "items.csv", "--node-id", "item", "--node-text", "title", *dated]

    def add(titles: dict[str, str]) -> None:
        table = pd.DataFrame({"item": list(titles), "title": list(titles.values()), "time": known.time.max()})
        cross("data", "append", "shop", *items(table), *home)

    def sources(ids: dict[str, str]) -> dict[str, list[str]]:
        asked = [f"--destination={own}" for own in ids.values()]
        rows = pd.DataFrame(cross("predict", run, *asked, "--type=purchase", f"--top={CUSTOMERS}", *home))
        lists = rows.groupby("destination").source.agg(list)
        return {item: lists[own] for item, own in ids.items()}

    def tuned(rule: Callable[[Cut, float], float]) -> float:
        return rule(cut, max(HALF_LIVES, key=lambda half_life: rule(earlier, half_life)))

    known.drop(columns="title").to_csv(folder / "sales.csv", index=False)
    columns = ["--source=customer", "--destination=item", "--type=action", "--feature=quantity", "--feature=price"]
    options = [*columns, "--kinds=two", "--keep-repeats", *items(known.drop_duplicates("item"))]
    cross("data", "import", folder / "sales.csv", "--name=shop", "--replace", *options, *home)
    cross("train", "--dataset=shop", "--out", run, "--overwrite", *training, *home)
    figures = {"buyers": cut.recall(sources({item: item for item in cut.buyers}), is_new=False)}
    figures["buyers_rule"] = tuned(Cut.own_purchases)

    add(TITLES)
    lists = pd.DataFrame(cross("predict", run, "--all", "--new-only", *home))
    figures |= {name: float((lists.destination == name).sum() / lists.source.nunique()) for name in TITLES}

    add({f"new-{item}": cut.titles[item] for item in cut.first_buyers})
    figures["new_title"] = cut.recall(sources({item: f"new-{item}" for item in cut.first_buyers}), is_new=True)
    figures["new_title_rule"] = tuned(Cut.word_overlap)
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
