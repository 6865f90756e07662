"""The two sides of a benchmark, each a process of its own, and the race between them.

A worker gets its task as one JSON argument. It sets itself up and prints a line of JSON, its greeting. Then, for each
line that it reads, it does one round and prints `{"work": units done}`, with `"flops"` if it counts them.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

Json = dict[str, Any]


class BenchmarkError(Exception):
    """A benchmark cannot give a figure that deserves trust."""


@dataclass(frozen=True)
class Round:
    work: float
    seconds: float
    flops: float = 0.0

    @property
    def rate(self) -> float:
        return self.work / self.seconds


class Side(Protocol):
    def round(self) -> Round: ...

    def finish(self) -> int:
        """Ends the side and returns its peak resident memory in bytes."""


class Worker:
    def __init__(self, command: Sequence[str | Path], environment: Mapping[str, str]) -> None:
        self.name = " ".join(str(word) for word in command)
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env={**os.environ, **environment}
        )
        self.greeting = self.reply()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.process.returncode is None:
            self.process.kill()
            self.process.wait()

    def reply(self) -> Json:
        assert self.process.stdout
        line = self.process.stdout.readline()
        if not line:
            raise BenchmarkError(f"{self.name} ended with status {self.process.wait()}")
        reply: Json = json.loads(line)
        return reply

    def round(self) -> Round:
        start = time.perf_counter()
        print(file=self.process.stdin, flush=True)
        reply = self.reply()
        return Round(reply["work"], time.perf_counter() - start, reply.get("flops", 0.0))

    def finish(self) -> int:
        assert self.process.stdin
        self.process.stdin.close()
        return wait_for_peak_memory(self.process)


def wait_for_peak_memory(process: subprocess.Popen[Any]) -> int:
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


@dataclass(frozen=True)
class Timing:
    """One side's median round, and its peak memory in bytes."""

    rate: float
    flops_per_second: float = 0.0
    memory: int = 0


def race(ours: Side, peer: Side, rounds: int) -> tuple[Timing, Timing]:
    """Takes turns, so that a change in the machine's load falls on both sides. Ends both."""
    turns = [(ours.round(), peer.round()) for _ in range(rounds)]
    return timing([turn[0] for turn in turns], ours.finish()), timing([turn[1] for turn in turns], peer.finish())


def timing(rounds: Sequence[Round], memory: int) -> Timing:
    flops = statistics.median(one.flops / one.seconds for one in rounds)
    return Timing(statistics.median(one.rate for one in rounds), flops, memory)
