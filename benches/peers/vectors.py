"""The text vectors that our side exported, as our networks read them."""

from typing import Any

import torch
from torch import Tensor

#: Centres are in the units of vectors stored as 16-bit integers.
SCALE = 32767


def standardised(graph: dict[str, Tensor], texts: Tensor, centre: dict[str, Any]) -> Tensor:
    return (graph["vectors"][texts] * SCALE - torch.tensor(centre["mean"])) * centre["scale"] * (texts != 0)[..., None]
