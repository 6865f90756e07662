"""Every command, route and Python call, on a generated graph with text and on one ten times as large.

None may outgrow its job.
"""

import json
import random
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from suite.bench import ROOT, Bench, Result
from suite.server import Connection, serving
from suite.workers import Timing

EVENTS = 10_000
FACTOR = 10
#: A job ten times as large may take this many times as long.
ALLOWED = 12
TOPICS = ["invoice", "pipeline", "contract", "outage", "forecast", "audit", "hiring", "travel", "storage", "pricing"]
NODE, OTHER = "person1@example.org", "person2@example.org"


def write_mail(path: Path, events: range, size: int) -> Path:
    """Mail among a tenth as many people as `size`, one a minute. A few people get most of it."""
    draw = random.Random(events.start)
    with path.open("w") as file:
        print("from,to,time,subject", file=file)
        for event in events:
            source, destination = (int(size / 10 * draw.random() ** 3) for _ in range(2))
            subject = f"{TOPICS[destination % len(TOPICS)]} {draw.randrange(size // 100)}"
            ends = f"person{source}@example.org,person{destination}@example.org"
            print(f"{ends},{1_700_000_000 + 60 * event},{subject}", file=file)
    return path


def elapsed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def routes(command: list[str], size: int) -> dict[str, float]:
    """The first request of a route may build an index, so the second is timed."""
    bodies = {
        "predict": {"source": NODE, "text": "invoice 7"},
        "explain": {"source": NODE, "destination": OTHER},
        "search": {"words": "invoice"},
        "similar": {"id": NODE},
        "node": {"id": NODE},
        "surprises": {},
    }
    seconds = {}
    with serving(command) as (port, _):
        connection = Connection(port)
        for route, body in bodies.items():
            seconds[f"/v1/{route}"] = [elapsed(partial(connection.post, route, body)) for _ in range(2)][1]
        for second in range(2):
            row = {"source": NODE, "destination": OTHER, "time": 1_700_000_000 + 120 * size + second, "text": "hi"}
            seconds["/v1/events"] = elapsed(partial(connection.post, "events", [row]))
    return seconds


def python_calls(bench: Bench, folder: Path) -> dict[str, float]:
    """The seconds of each Python call that does more than run a command."""
    command: list[str | Path] = [bench.python_with_module, "-m", "suite.python_calls", folder]
    done = subprocess.run(command, cwd=ROOT / "benches", env=bench.environment(), stdout=subprocess.PIPE, check=True)
    seconds: dict[str, float] = json.loads(done.stdout)
    return seconds


def measure(bench: Bench, size: int) -> dict[str, float]:
    """The seconds of each command, route and call, in a workspace that starts empty."""
    folder = bench.scratch / f"growth-{size}"
    folder.mkdir()
    mail, more = folder / "mail.csv", folder / "more.csv"
    write_mail(mail, range(size), size)
    write_mail(more, range(size, size + 100), size)
    start, run = [str(bench.binaries["cross"]), "--home", str(folder), "--threads", str(bench.threads)], folder / "run"
    commands: dict[str, list[str | Path]] = {
        "data import": [mail, "--name", "mail"],
        "summarize": ["--dataset", "mail", "--llm", "extractive"],
        "train": ["--dataset", "mail", "--query-text", "--out", run],
        "evaluate": [run],
        "audit": [run],
        "predict": [run, "--all"],
        "explain": [run, "--source", NODE, "--destination", OTHER],
        "search": [run, "invoice"],
        "similar": [run, NODE],
        "surprises": [run],
        "embed": [run, "--out", folder / "vectors"],
        "backtest": [run, "--every", f"{size // 20}min"],
        "report": [run, "--out", folder / "report.html"],
        "refit": [run, "--out", folder / "live"],
        "data append": ["mail", more],
    }

    def timed(name: str, *words: str | Path) -> float:
        return elapsed(partial(subprocess.run, [*start, *name.split(), *words], capture_output=True, check=True))

    seconds = {name: timed(name, *words) for name, words in commands.items()}
    seconds |= python_calls(bench, folder) | routes([*start, "serve", str(run)], size)
    subprocess.run([*start, "data", "remove", "copy"], capture_output=True, check=True)
    return seconds | {"data forget": timed("data forget", "mail", OTHER)}


def run(bench: Bench) -> list[Result]:
    small, large = measure(bench, EVENTS), measure(bench, FACTOR * EVENTS)
    peer = f"ours on {EVENTS:,} events"
    return [
        Result(f"growth: {name}", "calls/s", peer, Timing(1 / large[name]), Timing(1 / small[name]), 1 / ALLOWED)
        for name in small
    ]
