"""Replays a dataset week by week through `cross update`, as it was and with two faults.

    python -m questions.alarms FOLDER DATASET WEEK [--weeks N] [options of `cross train`]

WEEK is the length of a week in the dataset's own unit of time. Each week is appended three times: with other ids for
its sources, with its destinations shuffled, and as it was. The first two are taken back again.
"""

import argparse
import json
import shutil
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from questions.command import cross, sample_data

DROPPED = 3


def main() -> None:
    """Prints how many weeks of each kind raised the alarm."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("dataset")
    parser.add_argument("week", type=float)
    parser.add_argument("--weeks", type=int, default=20)
    arguments, training = parser.parse_known_args()
    folder, random = arguments.folder, np.random.default_rng(0)
    folder.mkdir(parents=True)
    events = pd.read_csv(sample_data(arguments.dataset) / "edge_list.csv", usecols=["u", "i", "ts"], dtype={"u": str})
    weeks = (events.ts // arguments.week).astype(int)
    replayed = sorted(set(weeks))[-arguments.weeks :]
    home, run, file = ["--home", folder / "home"], folder / "run", folder / "events.csv"
    events[weeks < replayed[0]].to_csv(file, index=False)
    cross("data", "import", file, "--name", "events", "--kinds", "one", "--time-unit", "steps", *home)
    cross("train", "--dataset", "events", "--out", run, *training, *home)

    def raises_alarm(rows: pd.DataFrame, own: Path) -> bool:
        rows.to_csv(file, index=False)
        cross("data", "append", "events", file, *home)
        try:
            cross("update", own, *home)
        except subprocess.CalledProcessError as error:
            if error.returncode != DROPPED:
                raise
            return True
        return False

    alarms, missed = Counter[str](), []
    for week in replayed:
        rows = events[weeks == week]
        faults = {"other ids": rows.assign(u="x" + rows.u), "shuffled": rows.assign(i=random.permutation(rows.i))}
        for name, faulty in faults.items():
            is_found = raises_alarm(faulty, shutil.copytree(run, folder / "copy"))
            alarms[name] += is_found
            missed += [] if is_found else [f"{name}: {len(rows)} events of {rows.u.nunique()} sources"]
            shutil.rmtree(folder / "copy")
            cross("data", "undo", "events", *home)
        alarms["usual"] += raises_alarm(rows, run)
    print(json.dumps({"dataset": arguments.dataset, "weeks": len(replayed), "alarms": alarms, "missed": missed}))


if __name__ == "__main__":
    main()
