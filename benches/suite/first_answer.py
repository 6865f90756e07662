"""From a raw file to a first list, on one thread and with an empty workspace. Each side's whole processes are timed."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from suite.bench import ROOT, Bench, Result
from suite.workers import BenchmarkError, Round, race, wait_for_peak_memory

Line = Sequence[str | Path]

#: Each case's file under the data folder, its two columns, the source that is asked about, and any options of import.
CASES: dict[str, dict[str, Any]] = {
    "enron": {
        "file": "enron/raw/emails.csv",
        "columns": ["from", "to"],
        "separator": ",",
        "source": "employee1@enron.com",
    },
    "retail": {
        "file": "online_retail/raw/sales.csv.gz",
        "columns": ["CustomerID", "StockCode"],
        "source": "17850.0",
        "options": [
            "--source",
            "CustomerID",
            "--destination",
            "StockCode",
            "--time",
            "InvoiceDate",
            "--skip-bad-rows",
            "--kinds",
            "two",
        ],
    },
    "beauty": {"file": "published/beauty/events.csv.gz", "columns": ["user", "item"], "source": "u225"},
}


class Commands:
    """A side whose round is some commands, run in an empty folder. The last prints at least ten lines."""

    def __init__(self, lines: Sequence[Line], environment: dict[str, str]) -> None:
        self.lines = lines
        self.environment = {**os.environ, **environment}
        self.memory = 0

    def round(self) -> Round:
        with (
            tempfile.TemporaryDirectory() as folder,
            tempfile.TemporaryFile() as out,
            tempfile.TemporaryFile() as notes,
        ):
            start = time.perf_counter()
            for line in self.lines:
                out.truncate(out.seek(0))
                process = subprocess.Popen(line, cwd=folder, env=self.environment, stdout=out, stderr=notes)
                self.memory = max(self.memory, wait_for_peak_memory(process))
            seconds = time.perf_counter() - start
            out.seek(0)
            if len(out.readlines()) < 10:
                notes.seek(0)
                raise BenchmarkError(f"{self.lines[-1][0]} gave no list: {os.fsdecode(notes.read())}")
        return Round(1, seconds)

    def finish(self) -> int:
        return self.memory


def run(bench: Bench) -> list[Result]:
    def compare(name: str, case: dict[str, Any]) -> Result:
        folder, _, rest = case["file"].partition("/")
        file, cross = str(Path(bench.dataset(folder), rest)), bench.binaries["cross"]
        ours: list[Line] = [[cross, "predict", name if "options" in case else file, "--source", case["source"]]]
        if "options" in case:
            ours.insert(0, [cross, "data", "import", file, "--name", name, *case["options"]])
        peer: Line = [bench.python, "-Wignore", "-m", "peers.first_answer", json.dumps(case | {"file": file})]
        environment = bench.environment(1) | {"CROSS_HOME": ".cross", "PYTHONPATH": str(ROOT / "benches")}
        timings = race(Commands(ours, environment), Commands([peer], environment), bench.rounds)
        note = f"{1 / timings[0].rate:.2f} s against {1 / timings[1].rate:.2f} s"
        return Result(f"first-answer-{name}", "answers/s", "pandas and implicit's ALS", *timings, 2, note)

    return [compare(name, case) for name, case in CASES.items()]
