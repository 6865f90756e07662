"""The `implicit` package's ALS with its default sizes, asked for a batch of top-10 lists, which is its fastest way."""

from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from peers.serve import serve, task

if __name__ == "__main__":
    settings = task()
    with Path(settings["dataset"], "edge_list.csv").open(encoding="utf-8") as edges:
        header = edges.readline().strip().split(",")
        ends = np.loadtxt(edges, delimiter=",", usecols=[header.index("u"), header.index("i")], dtype=np.int32)
    nodes = int(ends.max()) + 1
    counts = csr_matrix((np.ones(len(ends), np.float32), (ends[:, 0], ends[:, 1])), shape=(nodes, nodes))
    # The time of a recommendation does not depend on how well the factors are fitted.
    model = AlternatingLeastSquares(iterations=1, num_threads=1, random_state=0)
    model.fit(counts, show_progress=False)
    random = np.random.default_rng(0)

    def one_round() -> int:
        sources = random.choice(nodes, settings["sources"], replace=False)
        model.recommend(sources, counts[sources], N=10, filter_already_liked_items=False)
        return len(sources)

    serve({"factors": model.factors}, one_round)
