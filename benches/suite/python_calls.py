"""Times the Python module's own calls on one of growth.py's workspaces. It runs where the module is installed."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cross_ttag
import pyarrow.csv

from suite.growth import NODE, OTHER, elapsed


def main(folder: Path) -> None:
    place: dict[str, Any] = {"home": folder}
    mail = pyarrow.csv.read_csv(folder / "mail.csv")
    times = iter(range(2 * mail["time"][-1].as_py() - mail["time"][0].as_py(), sys.maxsize))
    model = cross_ttag.open(folder / "run", **place)
    benchmark = cross_ttag.Benchmark("mail", **place)
    scores = [0.0] * len(benchmark.queries())

    def event() -> Any:
        return pyarrow.table({"from": [NODE], "to": [OTHER], "time": [next(times)], "subject": ["hi"]})

    calls: dict[str, Callable[[], object]] = {
        "import_data": lambda: cross_ttag.import_data(mail, "copy", replace=True, **place),
        "append": lambda: cross_ttag.append("copy", event(), **place),
        "open": lambda: cross_ttag.open(folder / "run", **place),
        "predict": lambda: model.predict(NODE, text="invoice 7"),
        "predict_pairs": lambda: model.predict_pairs(mail.select(["from", "to", "time"])),
        "explain": lambda: model.explain(NODE, OTHER),
        "search": lambda: model.search("invoice"),
        "similar": lambda: model.similar(NODE),
        "node": lambda: model.node(NODE),
        "surprises": model.surprises,
        "vectors": model.vectors,
        "observe": lambda: model.observe(event()),
        "Benchmark.events": benchmark.events,
        "Benchmark.summaries": benchmark.summaries,
        "Benchmark.queries": benchmark.queries,
        "Benchmark.evaluate": lambda: benchmark.evaluate(scores),
    }
    seconds = {}
    for name, call in calls.items():
        # The first call may build an index.
        call()
        seconds[f"Python's {name}"] = elapsed(call)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
