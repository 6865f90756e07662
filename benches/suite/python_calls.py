"""Times the Python module's own calls on one of growth.py's workspaces. It runs where the module is installed."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cross_ttag
import pyarrow.csv


def main(folder: Path, node: str, other: str) -> None:
    place: dict[str, Any] = {"home": folder}
    mail = pyarrow.csv.read_csv(folder / "mail.csv")
    times = iter(range(2 * mail["time"][-1].as_py() - mail["time"][0].as_py(), sys.maxsize))
    model = cross_ttag.open(folder / "run", **place)
    benchmark = cross_ttag.Benchmark("mail", **place)
    scores = [0.0] * len(benchmark.queries())

    def event() -> Any:
        return pyarrow.table({"from": [node], "to": [other], "time": [next(times)], "subject": ["hi"]})

    calls: dict[str, Callable[[], object]] = {
        "import_data": lambda: cross_ttag.import_data(mail, "copy", replace=True, **place),
        "append": lambda: cross_ttag.append("copy", event(), **place),
        "open": lambda: cross_ttag.open(folder / "run", **place),
        "predict": lambda: model.predict(node, text="invoice 7"),
        "predict_pairs": lambda: model.predict_pairs(mail.select(["from", "to", "time"])),
        "explain": lambda: model.explain(node, other),
        "search": lambda: model.search("invoice"),
        "similar": lambda: model.similar(node),
        "node": lambda: model.node(node),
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
        start = time.perf_counter()
        call()
        seconds[f"Python's {name}"] = time.perf_counter() - start
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
