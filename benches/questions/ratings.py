"""Measures what a type is worth on MovieLens, where an event's type is whether it rates the film 4 or more.

    python -m questions.ratings FOLDER

A typed and an untyped run go through one backtest, in which only the liked films count.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import pandas as pd

from questions.command import cross, sample_data


def main() -> None:
    """Prints each method's figures as JSON."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    arguments, training = parser.parse_known_args()
    folder, raw = arguments.folder, sample_data("movielens_small") / "raw"
    folder.mkdir(parents=True, exist_ok=True)
    ratings = pd.read_csv(raw / "ratings.csv")
    ratings["verdict"] = np.where(ratings.pop("rating") >= 4, "liked", "other")
    ratings.to_csv(folder / "ratings.csv", index=False)
    home = ["--home", folder / "home"]
    films: list[str | Path] = ["--destination-nodes", raw / "movies.csv", "--node-text=title", "--node-text=genres"]
    for name, options in {"typed": ["--type=verdict"], "untyped": []}.items():
        cross("data", "import", folder / "ratings.csv", "--name", name, "--replace", *films, *options, *home)
        cross("train", "--dataset", name, "--out", folder / name, "--overwrite", *training, *home)

    # The periods start at the first test event of any type, so the two runs' lists are for the same times.
    replay: list[str | Path] = ["--every=1d", "--new-only", *home]
    lists = folder / "untyped.csv"
    cross("backtest", folder / "untyped", *replay, "--out", lists, "--overwrite")
    results = cross("backtest", folder / "typed", *replay, "--type=liked", "--compare", lists)
    print(json.dumps({"lists": results["lists"], "methods": results["methods"]}, indent=2))


if __name__ == "__main__":
    main()
