"""Whole commands on generated tables: an import against DuckDB and Polars, and appends to datasets of two sizes."""

import json
import random
import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from suite.bench import Bench, Result
from suite.workers import BenchmarkError, Json, Round, race, wait_for_peak_memory

EVENTS = 2_000_000
EVENTS_PER_NODE = 10
APPENDED_ROWS = 100
#: A turn makes this many appends, so that it includes the merging of their segments.
APPENDS_PER_TURN = 32
YEAR = 365 * 86_400
START = 1_700_000_000


def write_events(path: Path, rows: int, nodes: int, start: int, has_text: bool, seed: int) -> Path:
    """Shuffled rows with text ids and the ISO times of one year."""
    draw = random.Random(seed).randrange
    with path.open("w") as file:
        print("source,destination,time" + ",text" * has_text, file=file)
        for _ in range(rows):
            moment = datetime.fromtimestamp(start + draw(YEAR), UTC).isoformat()[:19]
            text = f",a note on order {draw(rows)} and what became of it" if has_text else ""
            print(f"user_{draw(nodes)},user_{draw(nodes)},{moment}Z{text}", file=file)
    return path


class Commands:
    """A side whose round runs `cross` once for each list of arguments, and counts the JSON key `unit`."""

    def __init__(self, bench: Bench, arguments: Callable[[], list[list[str | Path]]], unit: str) -> None:
        self.start: list[str | Path] = [bench.binaries["cross"], "--home", bench.scratch, "--json", "--threads", "1"]
        self.arguments = arguments
        self.unit = unit
        self.memory = 0
        self.last: Json = {}

    def run(self, arguments: list[str | Path]) -> float:
        process = subprocess.Popen([*self.start, "data", *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert process.stdout
        output = process.stdout.read()
        self.memory = max(self.memory, wait_for_peak_memory(process))
        if process.returncode:
            raise BenchmarkError(f"cross data {arguments[0]} ended with status {process.returncode}")
        self.last = json.loads(output)
        return float(self.last[self.unit])

    def round(self) -> Round:
        commands = self.arguments()
        start = time.perf_counter()
        work = sum(self.run(arguments) for arguments in commands)
        return Round(work, time.perf_counter() - start)

    def finish(self) -> int:
        return self.memory


def importer(bench: Bench, csv: Path) -> Commands:
    return Commands(bench, lambda: [["import", csv, "--name", csv.stem, "--replace"]], "events")


def against_dataframes(bench: Bench) -> list[Result]:
    """Reports the faster peer. All sides get one thread."""
    csv = write_events(bench.scratch / "shuffled.csv", EVENTS, EVENTS // EVENTS_PER_NODE, START, False, 0)
    results = []
    for library in ["DuckDB", "Polars"]:
        ours = importer(bench, csv)
        with bench.peer("tables", 1, library=library, csv=str(csv), folder=str(bench.scratch)) as peer:
            timings = race(ours, peer, bench.rounds)
        if [ours.last["events"], ours.last["nodes"]] != peer.greeting["counts"]:
            raise BenchmarkError(f"{library} finds other counts: {peer.greeting}")
        note = "the same counts of events and nodes; ours is the whole command, its statistics included"
        results.append(Result("import", "rows/s", library, *timings, 1.5, note))
    return [min(results, key=lambda result: result.ratio)]


def appender(bench: Bench, events: int, has_text: bool) -> Commands:
    """Half of the appended rows are late, and fall among the dataset's own."""
    nodes = events // EVENTS_PER_NODE
    csv = write_events(bench.scratch / f"base-{events}.csv", events, nodes, START, has_text, 0)
    importer(bench, csv).round()
    seeds = count(1)

    def arguments() -> list[list[str | Path]]:
        paths = [bench.scratch / f"more-{index}.csv" for index in range(APPENDS_PER_TURN)]
        files = [write_events(path, APPENDED_ROWS, nodes, START + YEAR // 2, has_text, next(seeds)) for path in paths]
        return [["append", csv.stem, file] for file in files]

    return Commands(bench, arguments, "events_added")


def append(bench: Bench) -> list[Result]:
    results = []
    for name, has_text in [("append", False), ("append-text", True)]:
        timings = race(appender(bench, EVENTS, has_text), appender(bench, EVENTS // 10, has_text), bench.rounds)
        note = f"{1000 * APPENDED_ROWS / timings[0].rate:.1f} ms a command of {APPENDED_ROWS} rows, on 2M events"
        results.append(Result(name, "rows/s", "ours on 200,000 events", *timings, 1 / 2, note))
    return results
