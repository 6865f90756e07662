"""`cross serve` under load, with this generator on the same cores.

Requests are due at a fixed rate, and a latency counts from when its request was due, so a stall is not hidden. To load
a binary and a run that you already have, in the workspace CROSS_HOME, with SCALE times the requests:

    cd benches && python -m suite.server CROSS DATASET_PATH RUN [SCALE]
"""

import csv
import datetime
import io
import itertools
import json
import os
import random
import secrets
import select
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from suite.bench import Bench, Result
from suite.engine import cross
from suite.workers import BenchmarkError, Timing

COPY = "load-test"
CONNECTIONS = 8
SECONDS = 20
EVENTS_A_SECOND = 10
MIXED_REQUESTS = 100_000
DRAFT_WORDS = 12
CHECKED_SOURCES = 20
TOKEN = secrets.token_hex()

#: A route under /v1, and what makes its body at the moment that it is sent.
Request = tuple[str, Callable[[], Any]]


class Connection:
    """Just enough of HTTP to leave the cores to the server."""

    def __init__(self, port: int) -> None:
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.replies = self.socket.makefile("rb")
        self.route = ""

    def fileno(self) -> int:
        return self.socket.fileno()

    def ask(self, route: str, options: Any) -> None:
        self.route, body = route, json.dumps(options)
        head = f"POST /v1/{route} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
        self.socket.sendall(
            f"{head}Authorization: Bearer {TOKEN}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )

    def answer(self) -> bytes:
        status, *headers = iter(lambda: self.replies.readline().strip(), b"")
        reply = self.replies.read(next(int(line[15:]) for line in headers if line.startswith(b"content-length:")))
        if b" 200 " not in status:
            raise BenchmarkError(f"/v1/{self.route} answered {status.decode().strip()}: {reply.decode()}")
        return reply

    def post(self, route: str, options: Any) -> bytes:
        self.ask(route, options)
        return self.answer()


@dataclass(frozen=True)
class Measured:
    """The rate of the predictions, and their latencies in order."""

    rate: float
    latencies: list[float]

    def __str__(self) -> str:
        median, high = (1000 * self.latencies[int(share * len(self.latencies))] for share in [0.5, 0.99])
        return f"median {median:.1f} ms, 99th percentile {high:.1f} ms"


def send(port: int, requests: list[Request], rate: float | None) -> Measured:
    """Without a rate, each connection sends as fast as it is answered."""
    idle = [Connection(port) for _ in range(CONNECTIONS)]
    due_times: dict[Connection, float] = {}
    latencies = []
    sent, start = 0, time.perf_counter()
    while sent < len(requests) or due_times:
        now = time.perf_counter()
        due = start + sent / rate if rate else now
        may_send = bool(idle) and sent < len(requests)
        if may_send and due <= now:
            (route, body), connection = requests[sent], idle.pop()
            connection.ask(route, body())
            due_times[connection] = due
            sent += 1
            continue
        for connection in select.select(list(due_times), [], [], due - now if may_send else None)[0]:
            connection.answer()
            latency = time.perf_counter() - due_times.pop(connection)
            latencies += [latency] * (connection.route == "predict")
            idle.append(connection)
    return Measured(len(latencies) / (time.perf_counter() - start), sorted(latencies))


class Traffic:
    """Requests from sources drawn evenly. No two drafts or events have the same text, so nothing is cached."""

    def __init__(self, port: int, sources: list[str]) -> None:
        self.random = random.Random(0)
        self.sources = sources
        connection = Connection(port)
        nodes = [json.loads(connection.post("node", {"id": node})) for node in self.random.choices(sources, k=200)]
        self.words = [word for node in nodes for event in node["recent"] for word in event["text"].split()]
        self.times = times_from(nodes[0]["time"])

    def text(self) -> str:
        return " ".join(self.random.choices(self.words, k=DRAFT_WORDS))

    def query(self) -> Any:
        return {"source": self.random.choice(self.sources), "top": 10}

    def draft(self) -> Any:
        return self.query() | {"text": self.text()}

    def event(self) -> Any:
        source, destination = self.random.sample(self.sources, 2)
        return [{"source": source, "destination": destination, "time": next(self.times), "text": self.text()}]

    def mix(self, count: int, event_every: int, draft_every: int = 0) -> list[Request]:
        """`count` predictions, with events between them."""
        requests: list[Request] = []
        for index in range(count):
            requests.append(("predict", self.draft if draft_every and index % draft_every == 0 else self.query))
            requests += [("events", self.event)] * (index % event_every == 0)
        return requests


def times_from(first: str) -> Iterator[Any]:
    """A second apart."""
    if "T" not in first:
        return itertools.count(int(float(first)) + 1)
    start = datetime.datetime.fromisoformat(first)
    return ((start + datetime.timedelta(seconds=second)).isoformat() for second in itertools.count(1))


def usage(process: int) -> tuple[float, float]:
    """A process's resident megabytes and CPU seconds."""
    fields = Path(f"/proc/{process}/stat").read_text().rsplit(")", 1)[1].split()
    return int(fields[21]) * 4096 / 1e6, (int(fields[11]) + int(fields[12])) / 100


def stolen() -> float:
    """The CPU seconds for which a virtual machine's host has kept it waiting."""
    return int(Path("/proc/stat").read_text().split()[8]) / 100


@contextmanager
def serving(command: list[str]) -> Iterator[tuple[int, int]]:
    """The port and the process id of a `cross serve` command, which is killed afterwards."""
    environment = os.environ | {"CROSS_TOKEN": TOKEN}
    with subprocess.Popen([*command, "--port", "0"], env=environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            yield int(server.stdout.readline().rsplit(":", 1)[1]), server.pid
        finally:
            server.kill()


def load(command: list[str], dataset: str, run: str, scale: float = 1) -> list[Result]:
    """The events go into a copy of the dataset, which replaces the workspace's dataset of the name COPY."""

    def output(*words: str) -> str:
        return subprocess.run([*command, *words], stdout=subprocess.PIPE, text=True, check=True).stdout

    output("data", "import", dataset, "--name", COPY, "--replace")
    served = [run, "--dataset", COPY]
    sources = [row["source"] for row in csv.DictReader(io.StringIO(output("predict", *served, "--all", "--top", "1")))]
    checked = sources[:: 1 + len(sources) // CHECKED_SOURCES]
    with serving([*command, "serve", *served]) as (port, process):
        results = phases(Traffic(port, sources), port, process, scale)
        live = json.loads(Connection(port).post("predict", {"source": checked}))
    if live != json.loads(output("predict", *served, "--json", *(f"--source={source}" for source in checked))):
        raise BenchmarkError("the server's answers differ from a fresh engine's")
    return results


def phases(traffic: Traffic, port: int, process: int, scale: float) -> list[Result]:
    def phase(name: str, target: int, requests: list[Request], seconds: float | None) -> Result:
        memory, cpu = usage(process)
        waited = stolen()
        measured = send(port, requests, seconds and len(requests) / seconds)
        memory_after, cpu_after = usage(process)
        each = 1000 * (cpu_after - cpu) / len(measured.latencies)
        note = f"{measured}; {each:.2f} ms of server CPU each; {memory:.0f} to {memory_after:.0f} MB"
        note += f"; {stolen() - waited:.1f} CPU seconds taken by the host"
        return Result(name, "requests/s", "the target", Timing(measured.rate), Timing(target), 0.99, note)

    # The text encoder is loaded by the first text.
    send(port, traffic.mix(200, 50, 10), None)
    seconds = SECONDS * scale
    return [
        phase("serve-top-10", 1000, traffic.mix(int(1000 * seconds), 1000 // EVENTS_A_SECOND), seconds),
        phase("serve-drafts", 100, traffic.mix(int(100 * seconds), 100 // EVENTS_A_SECOND, 1), seconds),
        phase("serve-mixed", 1000, traffic.mix(int(MIXED_REQUESTS * scale), 100, 50), None),
    ]


def run(bench: Bench) -> list[Result]:
    dataset, folder = bench.dataset("enron"), bench.scratch / "run-served"
    cross(bench, "train", "--dataset", dataset, "--query-text", "--out", folder, "--set", "protocol.test_queries=100")
    return load([str(bench.binaries["cross"]), "--home", str(bench.home)], dataset, str(folder))


if __name__ == "__main__":
    for result in load([sys.argv[1]], sys.argv[2], sys.argv[3], *map(float, sys.argv[4:])):
        print(f"{result.name}: {result.ours.rate:.0f} {result.unit}; {result.note}")
