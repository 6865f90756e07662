"""The default model on generated, heavy-tailed graphs: 20 million events against 2 million."""

import subprocess

from suite.bench import Bench, Result
from suite.workers import Timing, race

SIZES = [20_000_000, 2_000_000]
TEXTS = 500
SMALL = "ours on 2M events"


def run(bench: Bench) -> list[Result]:
    folders = [str(bench.scratch / f"generated-{events}") for events in SIZES]
    for folder, events in zip(folders, SIZES, strict=True):
        options = [folder, "--events", str(events), "--texts", str(TEXTS)]
        subprocess.run([bench.binaries["cross"], "data", "generate", *options], capture_output=True, check=True)
    results = []
    # The first load parses the CSV, and the second finds its snapshot.
    for work, events, load in [("train", 4000, "scale-load"), ("rank", 1000, "scale-reload")]:
        settings = {"work": work, "events": events, "rounds": bench.rounds, "home": str(bench.scratch / "home")}
        with (
            bench.ours("link", None, dataset=folders[0], **settings) as large,
            bench.ours("link", None, dataset=folders[1], **settings) as small,
        ):
            loads = [Timing(1 / side.greeting["load_seconds"]) for side in (large, small)]
            results.append(Result(load, "loads/s", SMALL, loads[0], loads[1], 1 / 12))
            timings = race(large, small, bench.rounds)
        per_event = (timings[0].memory - timings[1].memory) / (SIZES[0] - SIZES[1])
        note = f"the whole process grows by {per_event:.0f} bytes an event"
        results.append(Result(f"scale-{work}", "events/s", SMALL, *timings, 1 / 1.5, note))
    return results
