"""Puts SASRec (Kang and McAuley, 2018) with a full cross-entropy through our protocols, to prove them.

    python -m questions.sasrec leave-one-out      # or time-to-split

The sizes are one point of the grid of Gusak et al. (2025), whose result files have its figures on Beauty. The events,
the periods, the candidates and the metrics are those of `cross_ttag.Benchmark`. It needs PyTorch, and 20 GB of memory.
"""

import argparse
import copy
import json

import cross_ttag
import numpy as np
import torch
from torch import nn

LONGEST, BATCH, PATIENCE, VALIDATED = 128, 256, 10, 2048


class SasRec(nn.Module):
    """One block of causal self-attention with one head. Item 0 is padding."""

    def __init__(self, items: int, width: int, dropout: float) -> None:
        super().__init__()
        self.items, self.places = nn.Embedding(items, width, padding_idx=0), nn.Embedding(LONGEST, width)
        self.attention = nn.MultiheadAttention(width, 1, dropout, batch_first=True)
        self.norms = nn.ModuleList(nn.LayerNorm(width, eps=1e-8) for _ in range(3))
        self.dropout = nn.Dropout(dropout)
        layers = [nn.Linear(width, width), nn.Linear(width, width)]
        self.feed = nn.Sequential(layers[0], self.dropout, nn.ReLU(), layers[1], self.dropout)
        for part in (self.items, self.places, self.attention.out_proj, *layers):
            nn.init.normal_(part.weight, std=0.02)

    def states(self, sequences: list[list[int]]) -> torch.Tensor:
        """The state after each item of each sequence, end to end. Sequences of like length are padded together."""
        states = []
        for length, group in by_length(sequences):
            ids = torch.tensor([own + [0] * (length - len(own)) for own in group])
            rows = self.dropout(self.items(ids) * self.items.embedding_dim**0.5 + self.places.weight[:length])
            asked, later = self.norms[0](rows), torch.ones(length, length, dtype=torch.bool).triu(1)
            rows = self.norms[1](asked + self.attention(asked, rows, rows, attn_mask=later, need_weights=False)[0])
            states.append(self.norms[2](rows + self.feed(rows))[ids > 0])
        return torch.cat(states)

    @torch.no_grad()
    def next_scores(self, sequences: list[list[int]]) -> torch.Tensor:
        """A score of every item after each sequence."""
        self.eval()
        order = sorted(range(len(sequences)), key=lambda index: len(sequences[index]))
        kept = [sequences[index][-LONGEST:] for index in order]
        last = self.states(kept)[np.cumsum([len(own) for own in kept]) - 1]
        return last[np.argsort(order)] @ self.items.weight.T


def by_length(sequences: list[list[int]]) -> list[tuple[int, list[list[int]]]]:
    """Cuts sequences that are sorted by length into groups, each with the length that it is padded to."""
    groups = [[own for own in sequences if low < len(own) <= high] for low, high in [(0, 6), (6, 16), (16, LONGEST)]]
    return [(len(group[-1]), group) for group in groups if group]


def validate(model: SasRec, sequences: list[list[int]]) -> float:
    """NDCG@10 of each sequence's last item, among those that it has not had."""
    scores = model.next_scores([own[:-1] for own in sequences])
    true = scores[range(len(sequences)), [own[-1] for own in sequences]]
    for row, own in zip(scores, sequences, strict=True):
        row[own] = -torch.inf
    ranks = 1 + (scores > true[:, None]).sum(1)
    return float(((ranks <= 10) / torch.log2(ranks + 1)).mean())


def train(model: SasRec, training: list[list[int]], validation: list[list[int]]) -> None:
    """Leaves the model with the weights that validated best."""
    adam, best = torch.optim.Adam(model.parameters(), 1e-3), (0.0, 0, model.state_dict())
    for epoch in range(300):
        model.train()
        for batch in torch.randperm(len(training)).split(BATCH):
            chosen = sorted((training[index][-LONGEST - 1 :] for index in batch), key=len)
            logits = model.states([own[:-1] for own in chosen]) @ model.items.weight.T
            adam.zero_grad()
            nn.functional.cross_entropy(logits, torch.tensor([item for own in chosen for item in own[1:]])).backward()
            adam.step()
        figure = validate(model, validation)
        print(f"epoch {epoch + 1}: validation NDCG@10 {figure:.4f}", flush=True)
        if figure > best[0]:
            best = (figure, epoch, copy.deepcopy(model.state_dict()))
        if epoch == best[1] + PATIENCE:
            break
    model.load_state_dict(best[2])


def main() -> None:
    """Prints the test's figures as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("protocol", choices=["leave-one-out", "time-to-split"])
    parser.add_argument("--width", type=int, default=32)
    parser.add_argument("--dropout", type=float, default=0.1)
    arguments = parser.parse_args()
    torch.manual_seed(0)
    benchmark = cross_ttag.Benchmark("Beauty", protocol=arguments.protocol, set={"model.text": "none"})
    events = benchmark.events().to_pandas()
    item_of = np.zeros(len(benchmark.nodes()), dtype=np.int16)
    destinations = events.destination.unique()
    item_of[destinations] = 1 + np.arange(len(destinations))
    events["item"] = item_of[events.destination]

    def sequences(*periods: str) -> dict[int, list[int]]:
        return dict(events[events.period.isin(periods)].groupby("source").item.agg(list))

    training, validation = sequences("training"), sequences("training", "validation")
    validated = [own for user, own in validation.items() if len(own) > max(len(training.get(user, [])), 1)]
    model = SasRec(len(destinations) + 1, arguments.width, arguments.dropout)
    sample = [validated[index] for index in torch.randperm(len(validated))[:VALIDATED]]
    train(model, [own for own in training.values() if len(own) > 1], sample)

    queries, whole = benchmark.queries(), sequences("training", "validation", "test")
    query, items = queries.to_numpy("query"), item_of[queries.to_numpy("destination")]
    starts = np.searchsorted(query, np.arange(query[-1] + 2))
    users = queries.to_numpy("source")[starts[:-1]]
    del queries, query
    scores = model.next_scores([whole[user][:-1] for user in users]).numpy()
    flat = np.concatenate([row[items[start:end]] for row, start, end in zip(scores, starts, starts[1:], strict=False)])
    results = benchmark.evaluate(flat)
    print(json.dumps({key: results[key] for key in ("queries", "ndcg_at_10", "hits_at_10")}))


if __name__ == "__main__":
    main()
