"""Writes the generated shop: `python examples/make_shop.py`.

Each customer favours two of eight categories, and mostly one colour. A visit is a few views and a basket, and clothing
often comes back.
"""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

CATEGORIES = {
    "bags": ["tote bag", "canvas bag", "lunch bag"],
    "tea": ["teacup", "teapot", "tea towel"],
    "garden": ["garden trowel", "garden gloves", "watering can"],
    "candles": ["candle", "candle holder", "candle lantern"],
    "baking": ["baking tin", "baking mould", "cake stand"],
    "toys": ["toy train", "toy drum", "jigsaw"],
    "paper": ["paper garland", "wrapping paper", "notebook"],
    "clothing": ["wool scarf", "wool hat", "wool jumper"],
}
COLOURS = ["red", "blue", "green", "ivory", "black"]
CUSTOMERS = 120
VISITS = 800
START = datetime(2024, 1, 1)


def write(name: str, header: str, rows: list[list[object]]) -> None:
    """Writes a table beside this script."""
    with Path(__file__).with_name(name).open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(), *rows])


def main() -> None:
    """Writes `shop.csv` and `shop-items.csv`."""
    lot = random.Random(0)
    kinds = [
        (category, thing, colour) for category, things in CATEGORIES.items() for thing in things for colour in COLOURS
    ]
    items = {f"i{number}": kind for number, kind in enumerate(kinds)}
    tastes = {f"c{number}": (lot.sample(list(CATEGORIES), 2), lot.choice(COLOURS)) for number in range(CUSTOMERS)}
    keenness = [lot.uniform(0.1, 1) ** 2 for _ in tastes]
    events: list[tuple[datetime, str, str, str, object]] = []
    for customer in lot.choices(list(tastes), keenness, k=VISITS):
        (favourites, colour), time = tastes[customer], START + timedelta(minutes=lot.randrange(180 * 24 * 60))
        shelf = lot.choice(favourites if lot.random() < 0.9 else list(CATEGORIES))
        offered = [item for item, kind in items.items() if kind[0] == shelf]
        seen = sorted(set(lot.choices(offered, [8 if items[item][2] == colour else 1 for item in offered], k=4)))
        events += [(time - timedelta(minutes=lot.randint(1, 9)), customer, item, "view", "") for item in seen[::2]]
        for item in (item for item in seen if lot.random() < (0.9 if items[item][2] == colour else 0.4)):
            events.append((time, customer, item, "purchase", lot.randint(1, 3)))
            if lot.random() < (0.5 if shelf == "clothing" else 0.02):
                events.append((time + timedelta(days=3), customer, item, "return", 1))
    rows = [[f"{time:%Y-%m-%d %H:%M}", *rest] for time, *rest in sorted(events, key=lambda event: event[:4])]
    write("shop.csv", "time customer item action quantity", rows)
    catalogue: list[list[object]] = [
        [item, f"{colour} {thing}", category, round(lot.uniform(1, 12), 2)]
        for item, (category, thing, colour) in items.items()
    ]
    write("shop-items.csv", "item title category price", catalogue)


if __name__ == "__main__":
    main()
