"""Trains a PyG model of your own on cross's events and summaries, and measures it under cross's protocol.

    pip install . torch torch_geometric
    python examples/pyg_model.py examples/mail.csv

A node is its latest summary, after attention over its latest events. A link is a function of its two nodes.
"""

import copy
import sys
from typing import Any

import cross_ttag
import numpy as np
import torch
from torch import Tensor, nn
from torch_geometric.nn import TransformerConv

NEIGHBOURS = 10
WIDTH = 64
BATCH = 200
EPOCHS = 10


class Latest:
    """Finds a node's last rows among those that a given `history` may read."""

    def __init__(self, nodes: Any, histories: Any) -> None:
        keys = (nodes << 32) + histories
        self.order = np.argsort(keys, kind="stable")
        self.keys = keys[self.order]

    def __call__(self, nodes: Any, history: Any, count: int) -> tuple[Any, Any]:
        """For each row that is found, the index of its node among `nodes`, and the row."""
        first = np.searchsorted(self.keys, nodes << 32)
        end = np.searchsorted(self.keys, (nodes << 32) + history, side="right")
        places = end[:, None] - np.arange(1, count + 1)
        found = places >= first[:, None]
        return np.nonzero(found)[0], self.order[places[found]]


class History:
    """What the model may read: every event from both its ends, and the summaries."""

    def __init__(self, benchmark: cross_ttag.Benchmark, for_training: bool) -> None:
        events = benchmark.events()
        kept = np.nonzero((events.to_numpy("period") == "training") | (not for_training))[0]
        source, destination = (events.to_numpy(end)[kept] for end in ["source", "destination"])
        self.partner = np.concatenate([destination, source])
        self.time, self.text = (np.tile(events.to_numpy(column)[kept], 2) for column in ["time", "text"])
        self.latest_events = Latest(np.concatenate([source, destination]), np.tile(kept + 1, 2))
        self.text_vectors = torch.from_numpy(benchmark.texts().to_numpy())

        summaries = benchmark.summaries(for_training=for_training)
        self.latest_summaries = Latest(summaries.to_numpy("node"), summaries.to_numpy("history"))
        self.summary_vectors = torch.from_numpy(summaries.to_numpy())


class Network(nn.Module):
    """Scores rows of source, destination, time and history."""

    def __init__(self, nodes: int, text_width: int) -> None:
        super().__init__()
        self.identity = nn.Embedding(nodes, WIDTH)
        self.summary = nn.Linear(text_width, WIDTH)
        self.attention = TransformerConv(WIDTH, WIDTH, edge_dim=text_width + 1)
        self.link = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, 1))

    def encode(self, past: History, nodes: Any, time: Any, history: Any) -> Tensor:
        owners, rows = past.latest_summaries(nodes, history, 1)
        own = self.identity(torch.from_numpy(nodes))
        own = own.index_add(0, torch.from_numpy(owners), self.summary(past.summary_vectors[rows]))
        owners, rows = past.latest_events(nodes, history, NEIGHBOURS)
        ages = torch.from_numpy(np.log1p(time[owners] - past.time[rows]) / 10).float()
        events = torch.cat([past.text_vectors[past.text[rows]], ages[:, None]], dim=1)
        edges = torch.stack([torch.arange(len(rows)), torch.from_numpy(owners)])
        return self.attention((self.identity(torch.from_numpy(past.partner[rows])), own), edges, events)

    def forward(self, past: History, source: Any, destination: Any, time: Any, history: Any) -> Tensor:
        pair = self.encode(past, source, time, history) * self.encode(past, destination, time, history)
        return self.link(pair)[:, 0]


def columns(table: cross_ttag.Table) -> list[Any]:
    return [table.to_numpy(name) for name in ["source", "destination", "time", "history"]]


@torch.no_grad()
def scores(network: Network, past: History, queries: cross_ttag.Table) -> Tensor:
    rows = columns(queries)
    starts = range(0, len(queries), 10 * BATCH)
    return torch.cat([network(past, *(column[start : start + 10 * BATCH] for column in rows)) for start in starts])


def main(dataset: str) -> None:
    torch.manual_seed(0)
    random = np.random.default_rng(0)
    benchmark = cross_ttag.Benchmark(dataset)
    training, whole = History(benchmark, for_training=True), History(benchmark, for_training=False)
    events = columns(benchmark.events())
    trained = np.nonzero(benchmark.events().to_numpy("period") == "training")[0]
    destinations = np.unique(events[1][trained])

    network = Network(len(benchmark.nodes()), whole.text_vectors.shape[1])
    optimizer = torch.optim.Adam(network.parameters(), lr=3e-3)
    validation = benchmark.queries("validation")
    best, best_mrr = network, 0.0
    for epoch in range(1, EPOCHS + 1):
        for rows in np.array_split(random.permutation(trained), 1 + len(trained) // BATCH):
            source, destination, time, history = (column[rows] for column in events)
            wrong = random.choice(destinations, len(rows))
            margin = network(training, source, destination, time, history)
            margin = margin - network(training, source, wrong, time, history)
            optimizer.zero_grad()
            nn.functional.softplus(-margin).mean().backward()
            optimizer.step()
        mrr = benchmark.evaluate(scores(network, whole, validation), "validation")["mrr"]
        print(f"Epoch {epoch}: validation MRR {mrr:.4f}")
        if mrr > best_mrr:
            best, best_mrr = copy.deepcopy(network), mrr

    figures = benchmark.evaluate(scores(best, whole, benchmark.queries()))
    print(f"Test MRR {figures['mrr']:.4f}, AP {figures['ap']:.4f}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "demo")
