"""The machine's peak: the fastest of several large f32 products, by PyTorch's BLAS and by NumPy's."""

import timeit
from functools import partial

import numpy
import torch

from peers.serve import serve

SIZE = 2048

if __name__ == "__main__":
    left, right, out = torch.rand(3, SIZE, SIZE)
    products = [
        partial(torch.matmul, left, right, out=out),
        partial(numpy.matmul, left.numpy(), right.numpy(), out=out.numpy()),
    ]
    seconds = min(min(timeit.repeat(product, number=1, repeat=8)) for product in products)
    serve({"peak": 2 * SIZE**3 / seconds}, lambda: 0)
