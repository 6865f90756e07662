"""TGM's DyGFormer or TGAT with our weights, on pairs that our side scored. Histories are found by brute force."""

from types import SimpleNamespace
from typing import Any

import torch
from safetensors.torch import load_file
from tgm.constants import PADDED_NODE_ID
from torch import Tensor, nn

from peers.serve import serve, task
from peers.tgm_models import PREDICTORS, Predictor, Sizes
from peers.vectors import standardised


class Loader:
    """Our linear maps are stored as inputs x outputs, and our heads one by one."""

    def __init__(self, weights: dict[str, Tensor]) -> None:
        self.weights = weights

    def load(self, model: Predictor, name: str) -> None:
        getattr(self, name)(model)
        self.mlp(model.decoder.model, "head")

    def time(self, layer: nn.Module, name: str) -> None:
        """We learn a factor on each of the initial frequencies."""
        layer.w.weight.mul_(self.weights[f"{name}.factors"].T)
        layer.w.bias.copy_(self.weights[f"{name}.phases"][0])

    def linear(self, layer: nn.Module, name: str) -> None:
        layer.weight.copy_(self.weights[f"{name}.weight"].T)
        layer.bias.copy_(self.weights[f"{name}.bias"][0])

    def mlp(self, layers: nn.Module, name: str) -> None:
        self.linear(layers[0], f"{name}.hidden")
        self.linear(layers[2], f"{name}.output")

    def norm(self, layer: nn.Module, name: str) -> None:
        layer.weight.copy_(self.weights[f"{name}.gain"][0])
        layer.bias.copy_(self.weights[f"{name}.bias"][0])

    def dygformer(self, model: Predictor) -> None:
        encoder = model.encoder
        self.time(encoder.time_encoder, "dygformer.time")
        self.mlp(encoder.co_occurrence_encoder.neighbor_co_occurrence_encoder, "dygformer.co_occurrence")
        for layer, ours in zip(encoder.projection_layer.values(), ["nodes", "events", "ages", "counts"], strict=True):
            self.linear(layer, f"dygformer.{ours}.0")
        for depth, block in enumerate(encoder.transformers):
            name, attention = f"dygformer.{depth}", block.multi_head_attention
            parts = [f"{name}.attention.{part}" for part in ("query", "key", "value")]
            zeros = torch.zeros(1, attention.embed_dim)
            attention.in_proj_weight.copy_(torch.cat([self.weights[f"{part}.weight"].T for part in parts]))
            attention.in_proj_bias.copy_(torch.cat([self.weights.get(f"{part}.bias", zeros)[0] for part in parts]))
            self.linear(attention.out_proj, f"{name}.attention.output")
            self.linear(block.linear_layers[0], f"{name}.feed.up")
            self.linear(block.linear_layers[1], f"{name}.feed.down")
            self.norm(block.norm_layers[0], f"{name}.attention_norm")
            self.norm(block.norm_layers[1], f"{name}.feed_norm")
        self.linear(encoder.output_layer, "dygformer.output")

    def tgat(self, model: Predictor) -> None:
        self.time(model.time, "tgat.time")
        for depth, (attention, merge) in enumerate(zip(model.attention, model.merge, strict=True)):
            heads = [f"tgat.{depth}.head{head}" for head in range(attention.n_heads)]
            attention.W_Q.weight.copy_(torch.cat([self.weights[f"{head}.query.weight"].T for head in heads]))
            keys = [self.weights[f"{head}.key.weight"] for head in heads]
            attention.W_KV.weight.copy_(torch.cat(keys + [self.weights[f"{head}.value.weight"].T for head in heads]))
            self.linear(attention.W_O, f"tgat.{depth}.output")
            self.norm(attention.layer_norm, f"tgat.{depth}.norm")
            self.mlp(merge, f"tgat.{depth}.merge")


def history(graph: dict[str, Tensor], node: int, time: int, length: int) -> Tensor:
    """Rows of partner, time and text: the latest events before `time`, padded on the left."""
    events = ((graph["ends"] == node).any(1) & (graph["times"] < time)).nonzero()[-length:, 0]
    found = torch.stack([graph["ends"][events].sum(1) - node, graph["times"][events], graph["edge_texts"][events]], 1)
    return torch.cat([torch.tensor([[PADDED_NODE_ID, 0, 0]]).expand(length - len(events), 3), found])


def logit(
    model: Predictor, graph: dict[str, Tensor], pair: Tensor, now: Tensor, centre: dict[str, Any]
) -> float | None:
    """None where the two are meant to differ: TGM's DyGFormer reads its padding, and so does an empty attention."""
    nodes, times = pair, now.expand(2)
    batch = SimpleNamespace(seed_nids=[nodes], seed_times=[], nbr_nids=[], nbr_edge_time=[], nbr_edge_x=[])
    for length in model.hops:
        found = torch.stack([history(graph, node, time, length) for node, time in zip(nodes, times, strict=True)])
        if (found[:, 0 if len(model.hops) == 1 else -1, 0] == PADDED_NODE_ID)[nodes != PADDED_NODE_ID].any():
            return None
        batch.seed_times.append(times)
        batch.nbr_nids.append(found[..., 0])
        batch.nbr_edge_time.append(found[..., 1])
        batch.nbr_edge_x.append(standardised(graph, found[..., 2], centre))
        nodes, times = found[..., 0].flatten(), found[..., 1].flatten()
    return float(next(model.logits(batch, [(torch.tensor([0]), torch.tensor([1]))])))


@torch.no_grad()
def main() -> None:
    settings = task()
    graph, (of_nodes, of_events, _) = load_file(settings["graph"]), settings["centres"]
    node_x = standardised(graph, graph["node_texts"], of_nodes)
    model = PREDICTORS[settings["model"]](Sizes(**settings["sizes"]), node_x).eval()
    Loader(load_file(settings["weights"])).load(model, settings["model"])
    logits = [
        logit(model, graph, graph["ends"][event], graph["times"][event], of_events) for event in settings["events"]
    ]
    serve({"logits": logits}, lambda: 0)


if __name__ == "__main__":
    main()
