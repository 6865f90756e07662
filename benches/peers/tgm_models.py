"""TGM's link predictors, put together from its modules in the way of its examples/linkproppred."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from tgm import DGBatch
from tgm.constants import PADDED_NODE_ID
from tgm.nn import DyGFormer, LinkPredictor, TemporalAttention, TGNMemory, Time2Vec
from tgm.nn.encoder.tgn import IdentityMessage, LastAggregator
from torch import Tensor, nn


@dataclass(frozen=True)
class Sizes:
    """Read from our config, so that the two sides cannot drift apart."""

    width: int
    time_width: int
    channel_width: int
    layers: int
    heads: int
    neighbours: int
    dropout: float
    batch: int


class Predictor(nn.Module):
    """A batch's seeds are its sources, destinations and negatives, in that order; a row is a place among them."""

    #: Neighbours sampled at each hop.
    hops: list[int]

    def __init__(self, sizes: Sizes, node_x: Tensor) -> None:
        super().__init__()
        self.node_x = node_x
        self.decoder = LinkPredictor(node_dim=sizes.width, hidden_dim=sizes.width)

    def logits(self, batch: DGBatch, pairs: list[tuple[Tensor, Tensor]]) -> Iterator[Tensor]:
        """One call of the decoder for each (source rows, destination rows)."""
        states = self.embed(batch)
        return (self.decoder(states[sources], states[destinations]) for sources, destinations in pairs)

    def embed(self, batch: DGBatch) -> Tensor:
        raise NotImplementedError

    def observe(self, batch: DGBatch) -> None:
        """Called once a batch is scored."""

    def end_step(self) -> None:
        """Called once the weights are updated."""


class DyGFormerPredictor(Predictor):
    def __init__(self, sizes: Sizes, node_x: Tensor) -> None:
        super().__init__(sizes, node_x)
        self.hops = [sizes.neighbours]
        self.encoder = DyGFormer(
            node_feat_dim=node_x.shape[1],
            edge_feat_dim=node_x.shape[1],
            time_feat_dim=sizes.time_width,
            channel_embedding_dim=sizes.channel_width,
            output_dim=sizes.width,
            num_layers=sizes.layers,
            num_heads=sizes.heads,
            dropout=sizes.dropout,
            max_input_sequence_length=sizes.neighbours + 1,
        )

    def logits(self, batch: DGBatch, pairs: list[tuple[Tensor, Tensor]]) -> Iterator[Tensor]:
        for sources, destinations in pairs:
            rows = torch.cat([sources, destinations])
            history = batch.nbr_nids[0][rows], batch.nbr_edge_time[0][rows], batch.nbr_edge_x[0][rows]
            ends = batch.seed_nids[0][rows].view(2, -1)
            yield self.decoder(*self.encoder(self.node_x, ends, batch.seed_times[0][sources], *history))


class TgatPredictor(Predictor):
    def __init__(self, sizes: Sizes, node_x: Tensor) -> None:
        super().__init__(sizes, node_x)
        self.hops = [sizes.neighbours] * sizes.layers
        self.time = Time2Vec(sizes.time_width)
        features = node_x.shape[1]
        self.attention = nn.ModuleList(
            TemporalAttention(sizes.heads, inputs, features, sizes.time_width, sizes.dropout)
            for inputs in [features] + [sizes.width] * (sizes.layers - 1)
        )
        self.merge = nn.ModuleList(
            nn.Sequential(
                nn.Linear(one.out_dim + features, sizes.width), nn.ReLU(), nn.Linear(sizes.width, sizes.width)
            )
            for one in self.attention
        )

    def features(self, batch: DGBatch, hops: list[Tensor]) -> list[Tensor]:
        """What the first layer reads of the nodes at each hop."""
        return [self.node_x[nodes] for nodes in hops]

    def embed(self, batch: DGBatch) -> Tensor:
        states = own = self.features(batch, [nodes.flatten() for nodes in [batch.seed_nids[0], *batch.nbr_nids]])
        for attention, merge in zip(self.attention, self.merge, strict=True):
            below, states = states, []
            for hop, centres in enumerate(below[:-1]):
                attended = attention(
                    node_feat=centres,
                    time_feat=self.time(torch.zeros(len(centres))),
                    edge_feat=batch.nbr_edge_x[hop],
                    nbr_node_feat=below[hop + 1].view(len(centres), self.hops[hop], -1),
                    nbr_time_feat=self.time(batch.seed_times[hop][:, None] - batch.nbr_edge_time[hop]),
                    valid_nbr_mask=batch.nbr_nids[hop] != PADDED_NODE_ID,
                )
                states.append(merge(torch.cat([attended, own[hop]], dim=1)))
        return states[0]


class TgnPredictor(TgatPredictor):
    """DyGLib's TGN, as ours is: TGAT's attention over each node's features plus its memory."""

    def __init__(self, sizes: Sizes, node_x: Tensor) -> None:
        super().__init__(sizes, node_x)
        nodes, features = node_x.shape
        widths = features, sizes.width, sizes.time_width
        self.memory = TGNMemory(nodes, *widths, IdentityMessage(*widths), LastAggregator())

    def features(self, batch: DGBatch, hops: list[Tensor]) -> list[Tensor]:
        table = self.memory(batch.unique_nids)[0] + self.node_x[batch.unique_nids]
        # Padding reads the first row, and the attention masks it.
        return [table[batch.global_to_local(nodes).long()] for nodes in hops]

    def observe(self, batch: DGBatch) -> None:
        self.memory.update_state(batch.edge_src, batch.edge_dst, batch.edge_time, batch.edge_x)

    def end_step(self) -> None:
        self.memory.detach()


PREDICTORS: dict[str, type[Predictor]] = {"dygformer": DyGFormerPredictor, "tgat": TgatPredictor, "tgn": TgnPredictor}
