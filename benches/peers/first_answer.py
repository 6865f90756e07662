"""From a raw file to one top-10 list with pandas and the `implicit` package's ALS, at its default settings."""

import numpy as np
import pandas as pd
from implicit.cpu.als import AlternatingLeastSquares
from scipy.sparse import csr_matrix

from peers.serve import task

if __name__ == "__main__":
    settings = task()
    source, destination = settings["columns"]
    events = pd.read_csv(settings["file"], usecols=[source, destination], dtype=str).dropna()
    if separator := settings.get("separator"):
        events = events.assign(**{destination: events[destination].str.split(separator)}).explode(destination)
        events[destination] = events[destination].str.strip()
    (rows, sources), (columns, destinations) = (pd.factorize(events[name]) for name in (source, destination))
    counts = csr_matrix((np.ones(len(events), np.float32), (rows, columns)))
    model = AlternatingLeastSquares(num_threads=1, random_state=0)
    model.fit(counts, show_progress=False)
    asked = sources.get_loc(settings["source"])
    best, _ = model.recommend(asked, counts[asked], N=10, filter_already_liked_items=False)
    print("\n".join(destinations[best]))
