"""A peer's end of the protocol that suite/workers.py describes."""

import json
import sys
from collections.abc import Callable
from typing import Any


def task() -> dict[str, Any]:
    settings: dict[str, Any] = json.loads(sys.argv[1])
    return settings


def serve(greeting: dict[str, Any], one_round: Callable[[], int]) -> None:
    print(json.dumps(greeting), flush=True)
    for _ in sys.stdin:
        print(json.dumps({"work": one_round()}), flush=True)
