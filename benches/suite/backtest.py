"""The default model's top-10 lists against those of `implicit`'s ALS and item-kNN, in one and the same backtest."""

import json

from suite.bench import Bench, Result, check_agreement
from suite.engine import cross, trained
from suite.workers import Timing

#: Each dataset's period in days, and whether only new destinations count, as nobody reviews a product twice.
PLANS = {"enron": (7, False), "icews14": (7, False), "amazon_instruments": (30, True)}
TARGET = 1.5


def against_implicit(bench: Bench) -> list[Result]:
    return [on_dataset(bench, name, every, new_only) for name, (every, new_only) in PLANS.items()]


def on_dataset(bench: Bench, name: str, every: int, new_only: bool) -> Result:
    dataset = bench.dataset(name)
    run = trained(bench, dataset)
    folder = bench.scratch / f"backtest-{name}"
    folder.mkdir()
    command = ["backtest", run, "--every", str(every), *["--new-only"] * new_only]
    cross(bench, *command, "--out", folder / "ours.csv")
    with bench.peer(
        "recommenders", dataset=dataset, run=run, folder=str(folder), every=every, new_only=new_only
    ) as peer:
        rivals, foresight = peer.greeting["rivals"], peer.greeting["foresight"]
    methods = json.loads(cross(bench, *command, "--json", *(f"--compare={folder / rival}.csv" for rival in rivals)))[
        "methods"
    ]
    recall = {method: figures["recall"] for method, figures in methods.items()}
    checked = check_agreement(
        "recalls", [recall[rival] for rival in rivals], [own["recall"] for own in rivals.values()], 1e-9
    )
    better = max(rivals, key=recall.__getitem__)
    notes = [
        ", ".join(
            f"{method} {own['recall']:.3f} ± {own['recall_interval'][1] - own['recall']:.3f}"
            for method, own in methods.items()
        ),
        *(f"{rival} with {own['settings']}" for rival, own in rivals.items()),
        f"the model with every repeat foreseen {foresight:.3f}",
        checked,
    ]
    timings = Timing(recall["model"]), Timing(recall[better])
    return Result(f"backtest-{name}", "recall@10", f"implicit's {better}", *timings, TARGET, "; ".join(notes))
