"""The libraries that can multiply f32 matrices for PyTorch. Run as a peer, it reports the machine's peak."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy
import torch
from torch import Tensor

from peers.serve import serve

Product = Callable[[Tensor, Tensor], Tensor]

PEAK_SIZE = 2048
#: The rows, inputs and outputs of a typical layer of the benchmarks.
LAYER = (4096, 384, 256)
#: Another library replaces PyTorch's own only if it is this much faster, since each call then passes through Python.
WORTH_REPLACING = 1.15


def onednn(left: Tensor, right: Tensor) -> Tensor:
    if not left.numel() or not right.numel():
        return left.new_zeros(len(left), right.shape[1])
    product: Tensor = torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
    return product


def openblas(left: Tensor, right: Tensor) -> Tensor:
    return torch.from_numpy(numpy.matmul(left.numpy(force=True), right.numpy(force=True)))


OWN = "PyTorch's BLAS"
LIBRARIES: dict[str, Product] = {OWN: torch.mm, "NumPy's BLAS": openblas}
if hasattr(torch.ops.mkldnn, "_linear_pointwise"):
    LIBRARIES["oneDNN"] = onednn

#: PyTorch's kernels are replaced for as long as this lives.
ATEN = torch.library.Library("aten", "IMPL")


def seconds(work: Callable[[], object], repeat: int = 8) -> float:
    return min(timeit.repeat(work, number=1, repeat=repeat))


def use_fastest() -> str:
    """Gives PyTorch the library that trains a layer fastest, and names it. On AMD's CPUs its own is half as fast."""
    rows, inputs, outputs = LAYER
    x, weight, gradient = torch.rand(rows, inputs), torch.rand(outputs, inputs), torch.rand(rows, outputs)

    def step(product: Product) -> None:
        # The activations wake PyTorch's own threads, with which a library may have to compete.
        for left, right in [(x, weight.T), (gradient, weight), (gradient.T, x)]:
            product(left, right).relu_()

    times = {name: seconds(partial(step, product)) for name, product in LIBRARIES.items()}
    times[OWN] /= WORTH_REPLACING
    best = min(times, key=times.__getitem__)
    if best != OWN:
        ATEN.impl("mm", LIBRARIES[best], "CPU")
        ATEN.impl("addmm", lambda bias, left, right: LIBRARIES[best](left, right).add_(bias), "CPU")
    return best


if __name__ == "__main__":
    square = torch.rand(2, PEAK_SIZE, PEAK_SIZE)
    # A shared machine is slow for seconds at a time.
    least = min(seconds(partial(product, *square), 50) for product in LIBRARIES.values())
    serve({"peak": 2 * PEAK_SIZE**3 / least}, lambda: 0)
