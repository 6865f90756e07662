"""Forecasts for nodes beside LightGBM, BG/NBD and plain rules: their accuracy over several cuts, and their speed."""

import json
import subprocess
from pathlib import Path
from typing import Any

from suite.bench import ROOT, Bench, Result
from suite.first_answer import Commands, Line
from suite.workers import Timing, race

DAY = 86_400
CUTS = 4
#: Each case's folder, its horizon and the resolution of its times in their own unit, and its options.
CASES: dict[str, dict[str, Any]] = {
    "retail": {
        "name": "online_retail",
        "horizon": 30 * DAY,
        "tick": 60,
        "imported": ["--type", "type", "--feature", "value", "--kinds", "two"],
        "trained": ["--horizon", "30d", "--type", "purchase", "--sum", "value"],
    },
    "uci": {"name": "uci", "horizon": 14 * DAY, "tick": 1, "imported": ["--kinds", "one"]},
    "enron": {"name": "enron", "horizon": 14, "tick": 1, "imported": ["--kinds", "one"]},
    "wikipedia": {"name": "wikipedia", "horizon": 3 * DAY, "tick": 1, "imported": ["--kinds", "two"]},
    "beauty": {"name": "published", "horizon": 90 * DAY, "tick": DAY, "imported": [], "trained": ["--horizon", "90d"]},
}
#: The events and the nodes of the generated graph.
LARGE = ["--events", "10000000", "--nodes", "1000000"]


def from_file(bench: Bench, file: Path, case: dict[str, Any]) -> Commands:
    cross = bench.binaries["cross"]
    lines: list[Line] = [
        [cross, "data", "import", file, "--name", "all", *case["imported"]],
        [cross, "train", "--dataset", "all", "--task", "forecast", "--out", "run", *case["trained"]],
        [cross, "predict", "run", "--all"],
    ]
    return Commands(lines, bench.environment(1) | {"CROSS_HOME": ".cross"})


def compare(bench: Bench, name: str, case: dict[str, Any]) -> list[Result]:
    scratch = bench.scratch / f"forecast-{name}"
    scratch.mkdir()
    case = {"trained": ["--horizon", str(case["horizon"])]} | case
    places = {"folder": bench.dataset(case["name"]), "scratch": str(scratch), "cross": str(bench.binaries["cross"])}
    with bench.peer("forecast_cuts", 1, cuts=CUTS, **places, **case) as worker:
        found = worker.greeting
    auc, ece, rmse = (found[key] for key in ("auc", "ece", "rmse"))
    ours = auc.pop("our probability")
    best = max(auc, key=auc.get)
    others = ", ".join(f"{peer} {figure:.4f}" for peer, figure in auc.items())
    held = ", ".join(f"{share:.0%} of the {amount}s" for amount, share in found["held"].items())
    errors = {"ECE": (ece, f"{ece['our probability']:.4f} against {ece['LightGBM']:.4f}; intervals hold {held}")}
    if rmse:
        errors["RMSE"] = (rmse, " against ".join(f"{figure:.0f}" for figure in rmse.values()))
    results = [Result(f"forecast-{name}", "AUC", best, Timing(ours), Timing(auc[best]), 1, f"{ours:.4f}; {others}")]
    for metric, (sides, note) in errors.items():
        one, other = (Timing(1 / figure) for figure in sides.values())
        results.append(Result(f"forecast-{name}-{metric.lower()}", f"1 / {metric}", "LightGBM", one, other, 1, note))

    file = scratch / "all.csv"
    task = json.dumps({"path": str(file), "horizon": case["horizon"]})
    environment = bench.environment(1) | {"PYTHONPATH": str(ROOT / "benches")}
    peer = Commands([[bench.python, "-Wignore", "-m", "peers.forecast", task]], environment)
    timings = race(from_file(bench, file, case), peer, bench.rounds)
    note = f"{1 / timings[0].rate:.2f} s against {1 / timings[1].rate:.2f} s"
    return [*results, Result(f"forecast-{name}-speed", "answers/s", "pandas and LightGBM", *timings, 2, note)]


def run(bench: Bench) -> list[Result]:
    return [result for name, case in CASES.items() for result in compare(bench, name, case)]


def at_scale(bench: Bench) -> list[Result]:
    """From the files of a generated graph to the forecasts of its million nodes, against a minute."""
    cross, folder = bench.binaries["cross"], bench.scratch / "generated"
    subprocess.run([cross, "data", "generate", folder, *LARGE], capture_output=True, check=True)
    lines: list[Line] = [
        [cross, "train", "--dataset", folder, "--task", "forecast", "--horizon", "500000", "--out", "run"],
        [cross, "predict", "run", "--all"],
    ]
    ours = Commands(lines, bench.environment() | {"CROSS_HOME": ".cross"})
    timing = Timing(ours.round().rate, memory=ours.finish())
    return [Result("forecast-million", "answers/s", "a minute", timing, Timing(1 / 60), 1, f"{1 / timing.rate:.0f} s")]
