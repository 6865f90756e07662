"""The default model's accuracy against boosted trees that are given its evidence."""

from suite.bench import Bench, Result
from suite.engine import REAL, trained
from suite.workers import Timing

#: The most queries, and the negatives of each, in training, validation and test.
SIZES = [(20_000, 15), (1000, 100), (3000, 100)]


def run(bench: Bench) -> list[Result]:
    results = []
    path = str(bench.scratch / "evidence.safetensors")
    for name in REAL:
        with bench.ours("evidence", run=trained(bench, bench.dataset(name)), path=path, sizes=SIZES):
            pass
        with bench.peer("trees", path=path) as peer:
            found = peer.greeting
        note = "{} trees of {} leaves".format(*found["size"])
        sides = Timing(found["ours"]), Timing(found["trees"])
        results.append(Result(f"trees-{name}", "MRR", "boosted trees on our evidence", *sides, 1, note))
    return results
