"""How often a film's five nearest share a genre with it, when no text names a genre.

    python -m questions.neighbours FOLDER

FOLDER gets the dataset and the run, which a second call reuses.
"""

import argparse
import csv
import shutil
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from questions.command import cross, sample_data

NEAREST = 5
MINILM_WIDTH = 384


def without_genres(folder: Path) -> dict[int, tuple[str, set[str]]]:
    """Copies `movielens_small` with bare titles, and returns each film's title and genres by its id."""
    source = sample_data("movielens_small")
    folder.mkdir(parents=True, exist_ok=True)
    for name in ["edge_list.csv", "relation_text.csv"]:
        shutil.copyfile(source / name, folder / name)
    films = {}
    with (
        (source / "entity_text.csv").open(newline="") as old,
        (folder / "entity_text.csv").open("w", newline="") as new,
    ):
        writer = csv.writer(new)
        for number, node, text in csv.reader(old):
            title, _, genres = text.partition(". Genres: ")
            writer.writerow([number, node, title])
            if genres and "no genres" not in genres:
                films[int(node)] = (title, set(genres.split(", ")))
    return films


def encoder_vectors(run: Path, folder: Path, titles: list[str]) -> Any:
    """The titles' plain MiniLM vectors, from the table of a run on a graph that has no other text."""
    table = folder / "titles.csv"
    with table.open("w", newline="") as file:
        rows = ([f"a{time % 307}", f"b{time % 311}", time, title] for time, title in enumerate(dict.fromkeys(titles)))
        csv.writer(file).writerows([["source", "destination", "time", "text"], *rows])
    if not run.exists():
        cross("train", "--dataset", table, "--model", "mlp", "--set", "train.epochs=1", "--out", run)
    largest = max((run / "vectors").iterdir(), key=lambda path: path.stat().st_size)
    # A table is a row of 16-bit numbers for each text, the empty one first, and a hash.
    vectors = np.frombuffer(largest.read_bytes()[:-32], np.int16).reshape(-1, MINILM_WIDTH)[1:] / np.float32(32767)
    row_of = {title: row for row, title in enumerate(dict.fromkeys(titles))}
    return vectors[[row_of[title] for title in titles]]


def report(name: str, vectors: Any, genres: list[set[str]], asked: list[int]) -> None:
    cosines = vectors[asked] @ vectors.T
    cosines = cosines.toarray() if hasattr(cosines, "toarray") else cosines
    mean = cosines.mean()
    cosines[range(len(asked)), asked] = -2
    nearest = np.argpartition(-cosines, NEAREST, axis=1)[:, :NEAREST]
    pairs = [[(genres[film], genres[other]) for other in row] for film, row in zip(asked, nearest, strict=True)]
    shared = np.array([[bool(a & b) for a, b in row] for row in pairs]).mean(axis=1)
    jaccard = np.mean([[len(a & b) / len(a | b) for a, b in row] for row in pairs])
    margin = 1.96 * shared.std() / len(shared) ** 0.5
    print(f"{name:16} share a genre {shared.mean():.3f} ± {margin:.3f}  Jaccard {jaccard:.3f}  mean cosine {mean:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="ask about the films that the weights were chosen on")
    arguments = parser.parse_args()
    folder = arguments.folder
    films = without_genres(folder / "films")
    titles, genres = [title for title, _ in films.values()], [genres for _, genres in films.values()]
    asked = [row for row, node in enumerate(films) if node % 2 != arguments.tuning]
    if not (folder / "run").exists():
        brief = [
            "--set",
            "train.epochs=1",
            "--set",
            "train.events_per_epoch=10000",
            "--set",
            "model.text=raw",
            "--set",
            "protocol.test_queries=200",
        ]
        cross("train", "--dataset", folder / "films", "--out", folder / "run", *brief)

    report("TF-IDF", TfidfVectorizer(sublinear_tf=True, dtype=np.float32).fit_transform(titles), genres, asked)
    report("MiniLM", encoder_vectors(folder / "titles-run", folder, titles), genres, asked)
    for flags in [["--state"], []]:
        cross("embed", folder / "run", "--out", folder / "vectors.npy", "--overwrite", *flags)
        row_of = {int(node): row for row, node in enumerate((folder / "vectors.ids.csv").read_text().split()[1:])}
        vectors = np.load(folder / "vectors.npy")[[row_of[node] for node in films]]
        report(" ".join(["embed", *flags]), vectors / np.linalg.norm(vectors, axis=1, keepdims=True), genres, asked)


if __name__ == "__main__":
    main()
