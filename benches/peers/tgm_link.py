"""TGM training or ranking a stretch of the graph that our side exported, with its own loader and hooks."""

from collections.abc import Iterator
from itertools import islice

import torch
from safetensors.torch import load_file
from tgm import DGBatch, DGraph
from tgm.data import DGData, DGDataLoader
from tgm.hooks import DeduplicationHook, HookManager, NegativeEdgeSamplerHook, RecencyNeighborHook, StatelessHook
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from peers.matmul import use_fastest
from peers.serve import serve, task
from peers.tgm_models import PREDICTORS, Predictor, Sizes, TgnPredictor

NEGATIVES = 100
#: Events that TGN's memory has seen when the clock starts.
REMEMBERED = 10_000


class Exported:
    def __init__(self, path: str) -> None:
        self.tensors = load_file(path)
        self.node_x = self.tensors["vectors"][self.tensors["node_texts"]]
        self.destinations = self.tensors["ends"][:, 1].unique().int()

    def events(self, start: int, stop: int | None = None) -> DGraph:
        part = slice(start, stop)
        edge_x = self.tensors["vectors"][self.tensors["edge_texts"][part]]
        ends = self.tensors["ends"][part].int()
        return DGraph(DGData.from_raw(self.tensors["times"][part], ends, edge_x, static_node_x=self.node_x))


class RankingNegatives(StatelessHook):
    """Stands in for TGM's hook for TGB's negative lists: each distinct negative of a batch is one seed.

    The fuller a batch, the more its queries share. A batch that is cut short to save time draws from a pool that is
    cut alike, so that a query costs what it would in a full batch.
    """

    requires = {"edge_src", "edge_dst", "edge_time"}
    produces = {"neg", "neg_time", "neg_rows"}

    def __init__(self, destinations: Tensor, full_batch: int) -> None:
        self.destinations, self.full_batch = destinations, full_batch

    def __call__(self, graph: DGraph, batch: DGBatch) -> DGBatch:
        queries = len(batch.edge_src)
        pool = self.destinations[torch.randperm(len(self.destinations))]
        pool = pool[: len(pool) * queries // self.full_batch]
        batch.neg, places = pool[torch.randint(len(pool), (queries, NEGATIVES))].unique(return_inverse=True)
        batch.neg_time = batch.edge_time.max().expand(len(batch.neg))
        batch.neg_rows = 2 * queries + places
        return batch


def stream(data: Exported, model: Predictor, negatives: StatelessHook, first: int, size: int) -> Iterator[DGBatch]:
    """Batches from the event `first` on, with the history before it already in the sampler and the memory."""
    seeds, times = ["edge_src", "edge_dst", "neg"], ["edge_time", "edge_time", "neg_time"]
    neighbours = RecencyNeighborHook(len(data.node_x), model.hops, seeds, times)
    past = data.events(0, first)
    # Calling the hook would sample for every past event as well.
    neighbours._initialize_nbr_feats_if_needed(past)
    for batch in DGDataLoader(past, 5000):
        neighbours._update(batch)

    hooks = HookManager(keys=["timed"])
    hooks.register("timed", negatives)
    hooks.register_shared(neighbours)
    if isinstance(model, TgnPredictor):
        hooks.register_shared(DeduplicationHook())
        with torch.no_grad():
            for batch in DGDataLoader(data.events(first - REMEMBERED, first), size):
                model.observe(batch)
    hooks.set_active_hooks("timed")
    batches: Iterator[DGBatch] = iter(DGDataLoader(data.events(first), size, hook_manager=hooks))
    return batches


def train(model: Predictor, optimiser: torch.optim.Optimizer, batch: DGBatch) -> int:
    optimiser.zero_grad()
    sources, destinations, negatives = torch.arange(3 * len(batch.edge_src)).chunk(3)
    true, false = model.logits(batch, [(sources, destinations), (sources, negatives)])
    loss = binary_cross_entropy_with_logits(true, torch.ones_like(true))
    loss += binary_cross_entropy_with_logits(false, torch.zeros_like(false))
    model.observe(batch)
    loss.backward()
    optimiser.step()
    model.end_step()
    return len(sources)


@torch.no_grad()
def rank(model: Predictor, batch: DGBatch) -> int:
    queries = torch.arange(len(batch.edge_src))
    candidates = torch.cat([len(queries) + queries[:, None], batch.neg_rows], dim=1)
    pairs = list(zip(queries[:, None].expand_as(candidates), candidates, strict=True))
    ranks = [1 + int((logits[1:] > logits[0]).sum()) for logits in model.logits(batch, pairs)]
    model.observe(batch)
    return len(ranks)


def main() -> None:
    settings, greeting = task(), {"library": use_fastest()}
    torch.manual_seed(0)
    data, sizes = Exported(settings["graph"]), Sizes(**settings["sizes"])
    model = PREDICTORS[settings["model"]](sizes, data.node_x)
    first, events = settings["first"], settings["events"]
    size = min(sizes.batch, events)
    if settings["work"] == "train":
        optimiser = torch.optim.Adam(model.parameters(), lr=1e-4)
        sampler = NegativeEdgeSamplerHook(int(data.destinations.min()), int(data.destinations.max()))
        batches = stream(data, model, sampler, first, size)
        serve(greeting, lambda: sum(train(model, optimiser, batch) for batch in islice(batches, events // size)))
    else:
        with torch.no_grad():
            model.eval()
        batches = stream(data, model, RankingNegatives(data.destinations, sizes.batch), first, size)
        serve(greeting, lambda: sum(rank(model, batch) for batch in islice(batches, events // size)))


if __name__ == "__main__":
    main()
