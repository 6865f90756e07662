"""Plants a wrong recipient in 1% of the test messages of `enron`, and measures how well `cross surprises` finds them.

    python -m questions.planted RUN FOLDER

The recipient is drawn by popularity: it is that of a random earlier event. A message's score is its row's probability.
"""

import argparse
import csv
import json
import random
import shutil
from bisect import bisect_left
from collections import defaultdict
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from questions.command import cross, sample_data

SHARE = 0.01

#: A message: its time, its source and the id of its text.
Key = tuple[int, int, int]


def read_texts() -> dict[int, str]:
    """The messages' texts by id. Some have several ids."""
    with (sample_data("enron") / "relation_text.csv").open(newline="") as file:
        return {int(row["i"]): row["text"].strip() for row in csv.DictReader(file)}


def read_messages(ids: dict[int, int]) -> dict[Key, list[int]]:
    """Each message's recipients, in time order. `ids` gives equal texts one id."""
    messages = defaultdict(list)
    with (sample_data("enron") / "edge_list.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            messages[int(row["ts"]), int(row["u"]), ids[int(row["r"])]].append(int(row["i"]))
    return messages


def plant(messages: dict[Key, list[int]], first: int, seed: int, replace: bool) -> set[Key]:
    """Changes some of the messages from time `first` on, and returns those."""
    draws = random.Random(seed)
    events = [(time, recipient) for (time, _, _), recipients in messages.items() for recipient in recipients]
    tested = [key for key in messages if key[0] >= first]
    planted = draws.sample(tested, round(SHARE * len(tested)))
    for key in planted:
        recipients, wrong = messages[key], key[1]
        while wrong == key[1] or wrong in recipients:
            wrong = events[draws.randrange(bisect_left(events, (key[0],)))][1]
        if replace:
            recipients.pop(draws.randrange(len(recipients)))
        recipients.append(wrong)
    return set(planted)


def write_dataset(messages: dict[Key, list[int]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in ["entity_text.csv", "relation_text.csv"]:
        shutil.copyfile(sample_data("enron") / name, folder / name)
    with (folder / "edge_list.csv").open("w", newline="") as file:
        rows = ([source, text, one, time, 0] for (time, source, text), own in messages.items() for one in own)
        csv.writer(file).writerows([["u", "r", "i", "ts", "label"], *rows])


def never_written_to(messages: dict[Key, list[int]]) -> dict[Key, bool]:
    """Whether each message has a recipient to whom its source had not written at any earlier time."""
    first: dict[tuple[int, int], int] = {}
    return {
        (time, source, text): max(first.setdefault((source, one), time) for one in recipients) == time
        for (time, source, text), recipients in messages.items()
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--replace", action="store_true", help="put the wrong recipient in place of a right one")
    arguments = parser.parse_args()
    first = int(json.loads((arguments.run / "run.json").read_text())["periods"]["validation_end"]) + 1
    texts = read_texts()
    text_ids = {text: number for number, text in texts.items()}

    figures = []
    for seed in range(arguments.seeds):
        messages = read_messages({number: text_ids[text] for number, text in texts.items()})
        planted = plant(messages, first, seed, arguments.replace)
        write_dataset(messages, arguments.folder)
        rows = cross("surprises", arguments.run, "--dataset", arguments.folder, "--top", str(len(messages)))
        keys = [(int(row["time"]), int(row["source"]), text_ids[row["text"].strip()]) for row in rows]
        truth, rule = [key in planted for key in keys], never_written_to(messages)
        assert sum(truth) == len(planted)
        scores = [[-row["probability"] for row in rows], [rule[key] for key in keys]]
        figures.append([*(roc_auc_score(truth, each) for each in scores), np.mean(truth[: len(planted)])])
    print(f"{len(planted)} of {len(rows)} messages planted, {arguments.seeds} times")
    names = ["AUC", 'AUC of "never written to before"', "planted among the oddest 1%"]
    for name, values in zip(names, np.transpose(figures), strict=True):
        print(f"{name:34} {values.mean():.3f} (from {values.min():.3f} to {values.max():.3f})")


if __name__ == "__main__":
    main()
