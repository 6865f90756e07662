"""PyG's layers with our initial weights, training on the whole of a graph that our side exported."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits
from torch_geometric.nn import SAGEConv, TransformerConv
from torch_geometric.utils import scatter

from peers.matmul import use_fastest
from peers.serve import serve, task
from peers.vectors import standardised

#: Our names for the maps of PyG's layers.
NAMES = {"own": "lin_r", "partners": "lin_l"} | {
    name: f"lin_{name}" for name in ["query", "key", "value", "edge", "skip"]
}


class EdgeSage(SAGEConv):
    """The edges' features are averaged before they are mapped, as ours are, which is cheaper than TEG-DB's order."""

    def __init__(self, inputs: int, outputs: int, edge_dim: int) -> None:
        super().__init__(inputs, outputs)
        self.lin_edge = nn.Linear(edge_dim, outputs, bias=False)

    def forward(self, x: Tensor, index: Tensor, edges: Tensor) -> Tensor:
        return super().forward(x, index) + self.lin_edge(scatter(edges, index[1], dim_size=len(x), reduce="mean"))


def restore(layer: nn.Linear, weights: dict[str, Tensor], name: str) -> None:
    layer.weight.data = weights[f"{name}.weight"].T.contiguous()
    if layer.bias is not None:
        layer.bias.data = weights.get(f"{name}.bias", torch.zeros_like(layer.bias)).flatten()


def main() -> None:
    settings, library = task(), use_fastest()
    tensors, weights = load_file(settings["graph"]), load_file(settings["weights"])
    model, width, (sources, destinations) = settings["model"], settings["width"], torch.tensor(settings["pairs"])
    nodes = standardised(tensors, tensors["node_texts"], settings["centres"][0])
    edges = standardised(tensors, tensors["edge_texts"], settings["centres"][1]).repeat(2, 1)
    index = torch.cat([tensors["ends"], tensors["ends"].flip(1)]).T.contiguous()

    make = EdgeSage if model == "graphsage" else TransformerConv
    layers = nn.ModuleList(make(inputs, width, edge_dim=edges.shape[1]) for inputs in [nodes.shape[1], width])
    head = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, 1))
    restore(head[0], weights, "head.hidden")
    restore(head[2], weights, "head.output")
    for number, layer in enumerate(layers):
        for ours, theirs in NAMES.items():
            if hasattr(layer, theirs):
                restore(getattr(layer, theirs), weights, f"{model}.{number}.{ours}")

    def logits() -> Tensor:
        z = layers[1](layers[0](nodes, index, edges).relu(), index, edges)
        return head(torch.cat([z[sources], z[destinations]], 1)).flatten()

    adam = torch.optim.Adam([*layers.parameters(), *head.parameters()], 1e-3)
    truth = (torch.arange(len(sources)) % 2 == 0).float()

    def one_round() -> int:
        for _ in range(settings["steps"]):
            adam.zero_grad()
            binary_cross_entropy_with_logits(logits(), truth).backward()
            adam.step()
        return int(settings["steps"])

    serve({"logits": logits().tolist(), "library": library}, one_round)


if __name__ == "__main__":
    main()
