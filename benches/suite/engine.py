"""The default model's top-10 lists, on one thread: their cost, how it grows, and what the short lists miss."""

import os
import subprocess
import time
from pathlib import Path

from suite.bench import Bench, Result
from suite.workers import Timing, Worker, race

REAL = ["icews14", "enron", "uci", "movielens_small", "amazon_instruments"]
EVENTS_PER_NODE = 10
CHECKED_SOURCES = 300


def cross(bench: Bench, *words: str | Path, threads: int | None = None) -> bytes:
    command = [bench.binaries["cross"], "--home", bench.home, *words]
    environment = {**os.environ, **bench.environment(threads)}
    return subprocess.run(command, capture_output=True, check=True, env=environment).stdout


def trained(bench: Bench, dataset: str) -> str:
    """The folder of a default run. It is tested on few events, which changes no weight."""
    run = bench.scratch / f"run-{Path(dataset).name}"
    if not run.exists():
        cross(bench, "train", "--dataset", dataset, "--out", run, "--set", "protocol.test_queries=100")
    return str(run)


def generated(bench: Bench, nodes: int) -> str:
    folder = bench.scratch / f"nodes-{nodes}"
    if not folder.exists():
        cross(bench, "data", "generate", folder, "--events", str(EVENTS_PER_NODE * nodes), "--nodes", str(nodes))
    return str(folder)


def asking(bench: Bench, nodes: int, work: str, sources: int) -> Worker:
    return bench.ours("engine", 1, run=trained(bench, generated(bench, nodes)), work=work, sources=sources)


def top_k(bench: Bench) -> list[Result]:
    with asking(bench, 20_000, "rank", 1000) as staged, asking(bench, 20_000, "exhaustive", 20) as whole:
        timings = race(staged, whole, bench.rounds)
    small = Result("top-k-20k", "sources/s", "ours, exhaustive", *timings, 70)
    with (
        asking(bench, 200_000, "rank", 1000) as staged,
        bench.peer("als", 1, dataset=generated(bench, 200_000), sources=1000) as als,
    ):
        timings = race(staged, als, bench.rounds)
        note = f"{als.greeting['factors']} factors"
    return [small, Result("top-k-200k", "sources/s", "implicit's ALS", *timings, 1 / 3, note)]


def predict_all(bench: Bench) -> list[Result]:
    def whole_command(nodes: int) -> Timing:
        run = trained(bench, generated(bench, nodes))
        start = time.perf_counter()
        cross(bench, "predict", run, "--all", threads=1)
        return Timing(1 / (time.perf_counter() - start))

    small, middle, large = map(whole_command, [500, 5000, 50_000])
    return [
        Result("predict-all-5k", "commands/s", "ours on 500 nodes", middle, small, 1 / 15),
        Result("predict-all-50k", "commands/s", "ours on 5,000 nodes", large, middle, 1 / 15),
    ]


def recall(bench: Bench) -> list[Result]:
    results = []
    for name in REAL:
        with bench.ours(
            "engine", run=trained(bench, bench.dataset(name)), work="recall", sources=CHECKED_SOURCES
        ) as ours:
            found = ours.greeting["recall"]
            note = f"{found[0]:.3f}, and {found[1]:.3f} of new links"
        results.append(
            Result(f"recall-{name}", "of the top 10", "ours, exhaustive", Timing(min(found)), Timing(1), 0.98, note)
        )
    return results


def observe(bench: Bench) -> list[Result]:
    with asking(bench, 200_000, "observe", 300) as large, asking(bench, 20_000, "observe", 300) as small:
        timings = race(large, small, bench.rounds)
    note = f"{1000 / timings[0].rate:.2f} ms on 2M events"
    return [Result("observe", "events and lists/s", "ours on 200,000 events", *timings, 1 / 2, note)]
