"""Counts the summaries that are cut off, repeat themselves, or name something that their writer was not given.

    cross prompts try --dataset enron --nodes 200 --json > enron.json
    python benches/summary_quality.py enron.json

It shares no code with the checks that `cross` applies to a reply. With --show it prints each summary that it counts.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

WORD = re.compile(r"\w[\w@.'-]*\w|\w")
# A capital after one of these starts a sentence or an item, and so does not show a name.
OPENING = re.compile(r"(^|[.!?]\s|\n)\W*$")
LOOSE_ENDS = {"and", "or", "the", "a", "an", "of", "to", "with", "for", "in", "on"}


def is_cut_off(summary: str) -> bool:
    """Whether it lacks a closing mark, leaves a quote open, or ends on a word that needs another."""
    last = WORD.findall(summary)[-1:]
    is_closed = summary.rstrip("\"')").endswith((".", "!", "?")) and not summary.endswith("...")
    return not is_closed or summary.count('"') % 2 == 1 or bool(LOOSE_ENDS.intersection(last))


def repeats_itself(summary: str) -> bool:
    """Whether five words in a row come twice, three come three times, or an item of a list comes twice."""
    words = WORD.findall(summary.lower())
    for length, times in ((5, 2), (3, 3)):
        runs = Counter(tuple(words[start : start + length]) for start in range(len(words) - length + 1))
        if max(runs.values(), default=0) >= times:
            return True
    items = [item.strip(' ".') for item in re.split(r"[,;\n] ", summary.lower())]
    return len(set(items)) < len(items)


def absent_names(summary: str, prompt: str) -> list[str]:
    """The numbers and capitalised words whose first four characters start no word of the prompt."""
    starts = {word[:length] for word in re.findall(r"\w+", prompt.lower()) for length in range(1, 5)}
    names = (found for found in re.finditer(r"\b[A-Z0-9]\w+", summary) if not OPENING.search(summary[: found.start()]))
    return [name[0] for name in names if name[0].lower()[:4] not in starts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--show", action="store_true")
    arguments = parser.parse_args()
    for path in arguments.files:
        rows = json.loads(path.read_text(encoding="utf-8"))
        counts: Counter[str] = Counter()
        for row in rows:
            summary = row["summary"]
            # An extract is copied from its node's events, which a test of the text crate checks.
            found = {
                "cut off": is_cut_off(summary),
                "repeats": repeats_itself(summary),
                "absent name": not row["extract"] and bool(absent_names(summary, row["prompt"])),
            }
            counts.update({**found, "extracts": row["extract"]})
            if arguments.show and any(found.values()):
                print([fault for fault, is_found in found.items() if is_found], summary)
        shares = ", ".join(f"{name} {count / len(rows):.1%}" for name, count in counts.items())
        print(f"{path}: {len(rows)} summaries; {shares}")


if __name__ == "__main__":
    main()
