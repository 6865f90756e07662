"""Link prediction on icews14: against TGM at the paper's size, and against ourselves on one thread."""

import subprocess
import time
from functools import cache
from typing import Any

from suite.bench import Bench, Result, check_agreement
from suite.workers import BenchmarkError, Round, Worker, race, wait_for_peak_memory

#: By work and model: the events in a round, and the target.
PLANS = {
    ("train", "dygformer"): (256, 4),
    ("rank", "dygformer"): (16, 3),
    ("train", "tgat"): (256, 5),
    ("rank", "tgat"): (256, 5),
    ("train", "tgn"): (1024, 2.5),
    ("rank", "tgn"): (512, 3),
}
#: TGM's TGAT holds several GB for each hundred seeds, so it ranks a part of a batch; see RankingNegatives.
PEER_EVENTS = {("rank", "tgat"): 16}
SIZES = ["width", "time_width", "channel_width", "layers", "heads", "neighbours", "dropout", "batch"]
CHECKED = 40


@cache
def exported(bench: Bench, dataset: str = "icews14") -> str:
    path = str(bench.scratch / f"{dataset}.safetensors")
    with bench.ours("export", dataset=bench.dataset(dataset), path=path):
        return path


def our_side(bench: Bench, work: str, events: int, threads: int | None = None, **settings: Any) -> Worker:
    dataset = bench.dataset("icews14")
    return bench.ours("link", threads, dataset=dataset, work=work, events=events, rounds=bench.rounds, **settings)


def sizes(ours: Worker) -> dict[str, Any]:
    config = ours.greeting["config"]
    return {key: {**config["model"], **config["train"]}[key] for key in SIZES}


def peer_side(bench: Bench, ours: Worker, work: str, model: str) -> Worker:
    events = PEER_EVENTS.get((work, model), PLANS[work, model][0])
    shared = {"graph": exported(bench), "sizes": sizes(ours), "first": ours.greeting["first"]}
    return bench.peer("tgm_link", model=model, work=work, events=events, **shared)


@cache
def agreement(bench: Bench, model: str) -> str:
    if model == "tgn":
        return "one layer of TGAT's attention over a GRU memory on both sides; their memories commit at other times"
    weights = str(bench.scratch / f"{model}.safetensors")
    with our_side(bench, "rank", 256, model=model, weights=weights) as ours:
        check, first = ours.greeting["check"], ours.greeting["first"]
        shared = {"graph": exported(bench), "sizes": sizes(ours), "centres": check["facts"]["centres"]}
    with bench.peer(
        "tgm_check", model=model, weights=weights, events=[*range(first, first + CHECKED)], **shared
    ) as peer:
        both = [pair for pair in zip(check["logits"], peer.greeting["logits"], strict=False) if pair[1] is not None]
    if not both:
        raise BenchmarkError("no pair has the full history that a comparison needs")
    return check_agreement(f"{len(both)} logits", [pair[0] for pair in both], [pair[1] for pair in both], 1e-4)


def against_tgm(work: str, model: str, bench: Bench) -> list[Result]:
    (events, target), note = PLANS[work, model], agreement(bench, model)
    with (
        our_side(bench, work, events, model=model, sets=["model.layers=1"] if model == "tgn" else []) as ours,
        peer_side(bench, ours, work, model) as peer,
    ):
        note += f"; it multiplies with {peer.greeting['library']}"
        unit = "events/s" if work == "train" else "queries/s"
        return [Result(f"{work}-{model}", unit, "TGM", *race(ours, peer, bench.rounds), target, note)]


def threads(bench: Bench) -> list[Result]:
    with our_side(bench, "train", 8000, 2) as two, our_side(bench, "train", 8000, 1) as one:
        timings = race(two, one, bench.rounds)
        return [Result("threads", "events/s", "ours on 1 thread", *timings, 1.7, "the default model on 2 threads")]


class DefaultTrain:
    """A round is one whole `cross train`."""

    def __init__(self, bench: Bench) -> None:
        options = [
            "--home",
            str(bench.home),
            "--threads",
            str(bench.threads),
            "--overwrite",
            "--out",
            str(bench.scratch / "run"),
        ]
        self.command = [str(bench.binaries["cross"]), "train", "--dataset", bench.dataset("icews14"), *options]
        self.memory = 0

    def round(self) -> Round:
        start = time.perf_counter()
        process = subprocess.Popen(self.command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.memory = max(self.memory, wait_for_peak_memory(process))
        if process.returncode:
            raise BenchmarkError(f"cross train ended with status {process.returncode}")
        return Round(3600, time.perf_counter() - start)

    def finish(self) -> int:
        return self.memory


class Epochs:
    """The peer's epoch takes many minutes, so it is extrapolated from its batches."""

    def __init__(self, peer: Worker, events: int) -> None:
        self.peer, self.events = peer, events

    def round(self) -> Round:
        done = self.peer.round()
        return Round(3600 * done.work / self.events, done.seconds)

    def finish(self) -> int:
        return self.peer.finish()


def default_against_epoch(bench: Bench) -> list[Result]:
    # Setting the default model up is what warms the cache.
    with our_side(bench, "train", 256), our_side(bench, "train", 256, model="dygformer") as sized:
        peer = peer_side(bench, sized, "train", "dygformer")
    with peer:
        timings = race(DefaultTrain(bench), Epochs(peer, sized.greeting["training"]), bench.rounds)
    note = "a whole `cross train`, against an epoch extrapolated from its batches"
    return [Result("default-vs-epoch", "per hour", "TGM's DyGFormer", *timings, 5, note)]
