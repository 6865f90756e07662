"""Measures what a language model's descriptions add for films that have no rating yet, on MovieLens.

    python -m questions.hidden_films FOLDER [--folds 0 1 2] [--llm smollm2-1.7b]

The 800 most rated films have their titles as their only text, and are dealt into five folds. The ratings of one fold
are moved to one moment after all others, and are the test period. Each is then an event of a film that has had none.
A fold's number is also the seed of its training. Settings are chosen on folds 3 and 4.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from questions.command import cross, sample_data

FILMS = 800
FOLDS = 5
DAY = 86_400
#: The share of the other films' ratings that is trained on. The rest are the validation period.
TRAINING = 0.85


def prepare(folder: Path, fold: int) -> tuple[list[str], pd.DataFrame]:
    """Imports the dataset of a fold, and returns the options that train on it, and the hidden ratings."""
    raw = sample_data("movielens_small") / "raw"
    ratings = pd.read_csv(raw / "ratings.csv", usecols=["userId", "movieId", "timestamp"])
    films = ratings.groupby("movieId").size().sort_values(ascending=False, kind="stable").index[:FILMS]
    ratings = ratings[ratings.movieId.isin(films)].copy()
    is_hidden = ratings.movieId.isin(np.random.default_rng(0).permutation(films)[fold::FOLDS])
    ratings.loc[is_hidden, "timestamp"] = ratings.timestamp.max() + DAY
    titles = pd.read_csv(raw / "movies.csv", usecols=["movieId", "title"])

    name, events, nodes = f"hidden_films_{fold}", folder / "ratings.csv", folder / "titles.csv"
    ratings.sort_values("timestamp", kind="stable").to_csv(events, index=False)
    titles[titles.movieId.isin(films)].to_csv(nodes, index=False)
    cross("data", "import", events, "--nodes", nodes, "--name", name, "--replace")
    # A quantile that fell on the first hidden rating would take them all, as they share one time.
    known = (len(ratings) - is_hidden.sum() - 1) / len(ratings)
    split = ["--set", f"protocol.training_end={TRAINING * known}", "--set", f"protocol.validation_end={known}"]
    split += ["--set", "train.hidden_histories=0.1"]
    return ["--dataset", name, "--seed", str(fold), *split], ratings[is_hidden]


def among_hidden(run: str, hidden: pd.DataFrame, folder: Path) -> pd.Series:
    """By film, the reciprocal rank of each of its ratings among the hidden films that the user did not rate."""
    pairs = pd.MultiIndex.from_product([hidden.userId.unique(), hidden.movieId.unique()], names=["user", "film"])
    asked = folder / "pairs.csv"
    pairs.to_frame().assign(time=hidden.timestamp.max()).to_csv(asked, index=False, header=False)
    scores = pd.Series([row["score"] for row in cross("predict", run, "--pairs", asked)], pairs)
    is_rated = pairs.isin(list(zip(hidden.userId, hidden.movieId, strict=True)))
    # Less its rank among the rated films, a film's rank among all counts the others above it.
    ranks = scores.groupby("user").rank(ascending=False)[is_rated]
    ranks -= scores[is_rated].groupby("user").rank(ascending=False)
    return (1 / (1 + ranks)).droplevel("user")


def margin(gains: pd.Series) -> float:
    """Half the 95% interval of the mean. It is taken over films, since one film's ratings share its luck."""
    return float(1.96 * np.sqrt(((gains - gains.mean()).groupby("film").sum() ** 2).sum()) / len(gains))


def main() -> None:
    """Prints each fold's ablation, and then the gains among the hidden films alone."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--folds", type=int, nargs="+", default=[0, 1, 2], choices=range(FOLDS))
    parser.add_argument("--llm", default="smollm2-1.7b")
    arguments = parser.parse_args()
    folder, describing = arguments.folder, ["--llm", arguments.llm, "--prompt", "things", "--budget", "all"]
    folder.mkdir(parents=True, exist_ok=True)
    rivals = {
        "raw text": ["--set", "model.text=raw"],
        "extractive": ["--llm", "extractive"],
        "shuffled": [*describing, "--set", "summaries.control=shuffled"],
    }
    folds = []
    for fold in arguments.folds:
        options, hidden = prepare(folder, fold)
        results = cross("run", "--ablate", *options, *describing)
        for variant in results["ablation"]["variants"]:
            new = variant["new_nodes"]
            gain = "{mean:+.2%} ({low:+.2%} to {high:+.2%})".format(**new["gain"])
            print(f"fold {fold}, {new['queries']} events: {variant['name']:14} {new['mrr']:.2%} {gain}", flush=True)
        runs = {name: cross("train", *options, *own)["run"] for name, own in rivals.items()} | {"llm": results["run"]}
        folds.append(pd.DataFrame({name: among_hidden(run, hidden, folder) for name, run in runs.items()}))
        print(f"fold {fold}, among hidden films: {folds[-1].mean().round(4).to_dict()}", flush=True)
    ranks = pd.concat(folds)
    for name in rivals:
        gains = ranks.llm - ranks[name]
        print(f"among hidden films: {name:14} {ranks[name].mean():.2%} {gains.mean():+.2%} ± {margin(gains):.2%}")


if __name__ == "__main__":
    main()
