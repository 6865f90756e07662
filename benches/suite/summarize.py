"""The local LLM on Enron prompts: against candle's quantized_llama, and against llama.cpp."""

import shutil
import subprocess
import sys
from pathlib import Path

from suite.bench import Bench, Result
from suite.workers import BenchmarkError, Worker, race

LLM = "smollm2-135m"
PROMPTS = 32
STOCK_PROMPTS = 4
SLOTS = 16
#: conda-forge's own package of llama.cpp is built without AVX2.
OLLAMA = "ollama=0.24.0=cpu*"


def our_side(bench: Bench, job: Path) -> Worker:
    settings = {"llm": LLM, "prompts": PROMPTS, "rounds": bench.rounds, "job": str(job)}
    return bench.ours("summarize", None, dataset=bench.dataset("enron"), **settings)


def against_candle(bench: Bench) -> list[Result]:
    job = bench.scratch / "job.json"
    with our_side(bench, job) as ours, bench.ours("stock-llama", job=str(job), prompts=STOCK_PROMPTS) as peer:
        words = list(zip(ours.greeting["first_words"], peer.greeting["first_words"], strict=True))
        note = f"{LLM}; the first token is the same for {sum(left == right for left, right in words)} of {len(words)}"
        return [Result("summarize", "summaries/s", "quantized_llama", *race(ours, peer, bench.rounds), 5, note)]


def find_ollama(bench: Bench) -> str:
    installed = bench.kept / "ollama"
    if not installed.exists():
        if not shutil.which("micromamba"):
            raise BenchmarkError("put micromamba on the PATH, which installs llama.cpp as a part of Ollama")
        command = ["micromamba", "create", "-qy", "-p", str(installed), "-c", "conda-forge", OLLAMA]
        subprocess.run(command, stdout=sys.stderr, check=True)
    return str(installed / "bin" / "ollama")


def against_server(bench: Bench) -> list[Result]:
    job = bench.scratch / "job.json"
    with (
        our_side(bench, job) as ours,
        bench.peer("llama_cpp", ollama=find_ollama(bench), job=str(job), prompts=PROMPTS, slots=SLOTS) as peer,
    ):
        note = f"{LLM}; {SLOTS} slots; both sides cut the prompts into as many tokens"
        return [Result("summarize-server", "summaries/s", "llama.cpp", *race(ours, peer, bench.rounds), 5, note)]
