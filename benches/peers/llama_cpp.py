"""llama.cpp with continuous batching, as Ollama's runner has it. That build is vectorised."""

import json
import os
import socket
import subprocess
import tempfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from peers.serve import serve, task

REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
SLOT_TOKENS = 640
#: The operation of `/load` that loads the weights.
COMMIT = 2
#: The runner is on this machine, whatever proxy the environment names.
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Runner:
    def __init__(self, ollama: Path, gguf: str) -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.address = f"http://127.0.0.1:{port}"
        self.log = tempfile.TemporaryFile()  # noqa: SIM115
        # Without both variables it falls back on SSE3, and says nothing.
        libraries = dict.fromkeys(["OLLAMA_LIBRARY_PATH", "LD_LIBRARY_PATH"], str(ollama.parents[1] / "lib" / "ollama"))
        command = [str(ollama), "runner", "--model", gguf, "--port", str(port)]
        self.process = subprocess.Popen(command, env=os.environ | libraries, stdout=self.log, stderr=self.log)

    def call(self, route: str, body: Any = None) -> Any:
        """The last JSON value of the answer, which may be a stream of them."""
        with DIRECT.open(f"{self.address}/{route}", body and json.dumps(body).encode()) as answer:
            return json.loads(answer.read().splitlines()[-1])

    def wait_for(self, *statuses: int) -> None:
        while self.process.poll() is None:
            try:
                if self.call("health")["status"] in statuses or not statuses:
                    return
            except OSError:
                pass
            time.sleep(0.1)
        raise SystemExit(f"the runner ended with status {self.process.returncode}")

    def load(self, slots: int, threads: int) -> None:
        self.wait_for()
        sizes = {"Parallel": slots, "KvSize": slots * SLOT_TOKENS, "BatchSize": 512, "NumThreads": threads}
        self.call("load", {"Operation": COMMIT, "UseMmap": True, **sizes})
        self.wait_for(0)
        self.log.seek(0)
        if os.uname().machine == "x86_64" and b"AVX2=1" not in self.log.read():
            raise SystemExit("the runner reports no AVX2, so it would be no fair peer")


def main(settings: Any) -> None:
    job = json.loads(Path(settings["job"]).read_text())
    tokenizer = Tokenizer.from_file(hf_hub_download(REPOSITORY, "tokenizer.json"))
    runner = Runner(Path(settings["ollama"]), job["gguf"])

    def ask(tokens: list[int]) -> None:
        options = {"num_predict": job["max_tokens"], "temperature": 0, "top_k": 1, "repeat_penalty": 1}
        prompt = tokenizer.decode(tokens, skip_special_tokens=False)
        if runner.call("completion", {"prompt": prompt, "options": options})["prompt_eval_count"] != len(tokens):
            raise SystemExit("the runner cuts a prompt into other tokens")

    def one_round() -> int:
        prompts, job["prompts"] = job["prompts"][: settings["prompts"]], job["prompts"][settings["prompts"] :]
        with ThreadPoolExecutor(settings["slots"]) as pool:
            return len(list(pool.map(ask, prompts)))

    try:
        runner.load(settings["slots"], int(os.environ["OMP_NUM_THREADS"]))
        serve({}, one_round)
    finally:
        runner.process.kill()
        runner.process.wait()


if __name__ == "__main__":
    main(task())
