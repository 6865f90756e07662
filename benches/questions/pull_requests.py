"""Writes a table of pull requests and their reviewers from the history of a repository that bors has merged into.

python -m questions.pull_requests rust-clippy pulls.csv
"""

import argparse
import csv
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

MERGE = re.compile(r"Auto merge of #(\d+) - ([\w-]+):\S+, r=([\w,-]+)")
#: A line that asks for a reviewer or mentions anyone would give the answer away.
ADDRESSED = re.compile(r"r\?|r=|@\w")
#: Higher numbers are those of another project, whose history was merged in.
LAST_NUMBER = 20_000


def pulls(repository: Path) -> Iterator[list[str]]:
    """The author, a reviewer, the time of the merge, and the title and description."""
    command = ["git", "-C", str(repository), "log", "--merges", "--reverse", "--format=%ct%n%B%x00"]
    log = subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.decode(errors="replace")
    for commit in log.split("\0")[:-1]:
        time, subject, *lines = commit.strip().splitlines()
        if (merge := MERGE.match(subject)) and int(merge[1]) <= LAST_NUMBER:
            text = "\n".join(line for line in lines if line.strip() and not ADDRESSED.search(line))
            author, reviewers = merge[2].lower(), merge[3].lower().split(",")
            yield from ([author, reviewer, time, text] for reviewer in reviewers if reviewer not in ("", author))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("out", type=Path)
    arguments = parser.parse_args()
    with arguments.out.open("w", newline="") as file:
        csv.writer(file).writerows([["source", "destination", "time", "text"], *pulls(arguments.repository)])


if __name__ == "__main__":
    main()
