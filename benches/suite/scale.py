"""The default model on generated, heavy-tailed graphs: 20 million events against 2 million."""

import subprocess
from typing import Any

from suite.bench import Bench, Result
from suite.workers import race

SIZES = [20_000_000, 2_000_000]
TEXTS = 500


def run(bench: Bench) -> list[Result]:
    folders = [str(bench.scratch / f"generated-{events}") for events in SIZES]
    for folder, events in zip(folders, SIZES, strict=True):
        options = [folder, "--events", str(events), "--texts", str(TEXTS)]
        subprocess.run([bench.binaries["cross"], "data", "generate", *options], capture_output=True, check=True)

    def compare(name: str, unit: str, most: float, task: str, turns: int, **settings: Any) -> Result:
        with (
            bench.ours(task, None, dataset=folders[0], home=str(bench.scratch), **settings) as large,
            bench.ours(task, None, dataset=folders[1], home=str(bench.scratch), **settings) as small,
        ):
            timings = race(large, small, turns)
        note = f"{timings[0].memory / SIZES[0]:.0f} bytes an event at its peak"
        return Result(name, unit, "ours on 2M events", *timings, 1 / most, note)

    # The first load parses the CSV, and the second finds its snapshot.
    return [
        compare("scale-load", "loads/s", 12, "load", 1),
        compare("scale-reload", "loads/s", 12, "load", 1),
        compare("scale-train", "events/s", 1.5, "link", bench.rounds, work="train", events=4000, rounds=bench.rounds),
        compare("scale-rank", "queries/s", 1.5, "link", bench.rounds, work="rank", events=1000, rounds=bench.rounds),
    ]
