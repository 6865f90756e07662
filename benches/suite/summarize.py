"""The local LLM on Enron prompts: against candle's quantized_llama, and against llama-server."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from suite.bench import Bench, Result
from suite.workers import BenchmarkError, Round, Worker, race, wait_for_peak_memory

LLM = "smollm2-135m"
PROMPTS = 32
STOCK_PROMPTS = 4
SLOTS = 8
SLOT_TOKENS = 640
#: The server is on this machine, whatever proxy the environment names.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def our_side(bench: Bench, job: Path) -> Worker:
    settings = {"llm": LLM, "prompts": PROMPTS, "rounds": bench.rounds, "job": str(job)}
    return bench.ours("summarize", None, dataset=bench.dataset("enron"), **settings)


def against_candle(bench: Bench) -> list[Result]:
    job = bench.scratch / "job.json"
    with our_side(bench, job) as ours, bench.ours("stock-llama", job=str(job), prompts=STOCK_PROMPTS) as peer:
        words = list(zip(ours.greeting["first_words"], peer.greeting["first_words"], strict=True))
        note = f"{LLM}; the first token is the same for {sum(left == right for left, right in words)} of {len(words)}"
        return [Result("summarize", "summaries/s", "quantized_llama", *race(ours, peer, bench.rounds), 5, note)]


def find_server(bench: Bench) -> str:
    installed = bench.kept / "llama"
    search = os.pathsep.join([os.environ["PATH"], str(installed / "bin")])
    if not shutil.which("llama-server", path=search) and shutil.which("micromamba"):
        command = ["micromamba", "create", "-qy", "-p", str(installed), "-c", "conda-forge", "llama.cpp=*=cpu*"]
        subprocess.run(command, stdout=sys.stderr, check=True)
    if found := shutil.which("llama-server", path=search):
        return found
    raise BenchmarkError("put llama-server on the PATH, or micromamba, which installs it")


class Server:
    def __init__(self, bench: Bench, job: Path) -> None:
        self.job = json.loads(job.read_text())
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}"
        options = f"--host 127.0.0.1 --port {port} -t {bench.threads} -np {SLOTS} -c {SLOTS * SLOT_TOKENS}".split()
        command = [find_server(bench), "-m", self.job["gguf"], *options]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def wait_until_ready(self) -> None:
        while self.process.poll() is None:
            try:
                DIRECT.open(f"{self.address}/health").close()
                return
            except OSError:
                time.sleep(0.2)
        raise BenchmarkError(f"llama-server ended with status {self.process.returncode}")

    def ask(self, tokens: list[int]) -> None:
        body = json.dumps({"prompt": tokens, "n_predict": self.job["max_tokens"], "temperature": 0})
        with DIRECT.open(f"{self.address}/completion", body.encode()) as reply:
            reply.read()

    def round(self) -> Round:
        prompts, self.job["prompts"] = self.job["prompts"][:PROMPTS], self.job["prompts"][PROMPTS:]
        start = time.perf_counter()
        with ThreadPoolExecutor(SLOTS) as pool:
            return Round(len(list(pool.map(self.ask, prompts))), time.perf_counter() - start)

    def finish(self) -> int:
        self.process.terminate()
        return wait_for_peak_memory(self.process)


def against_server(bench: Bench) -> list[Result]:
    job = bench.scratch / "job.json"
    with our_side(bench, job) as ours:
        server = Server(bench, job)
        try:
            server.wait_until_ready()
            timings = race(ours, server, bench.rounds)
        finally:
            server.process.kill()
    note = f"{LLM}; {SLOTS} slots; conda-forge's build lacks AVX2, so a native one is faster"
    return [Result("summarize-server", "summaries/s", "llama-server", *timings, 1.5, note)]
