"""What every benchmark is given, and what it returns."""

import json
import os
import subprocess
import sys
import tempfile
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from suite.workers import BenchmarkError, Json, Timing, Worker

ROOT = Path(__file__).resolve().parents[2]
THREAD_VARIABLES = ["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"]
#: glibc then reuses freed memory, as our allocator does. Without this, page faults take up to half of PyTorch's time.
REUSED_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 40)}


@dataclass(frozen=True)
class Result:
    """`ours` and `peer` are rates in `unit`, so that a ratio above 1 is in our favour."""

    name: str
    unit: str
    peer_name: str
    ours: Timing
    peer: Timing
    target: float
    #: How the outputs were checked, and anything else that a reader of the figure must know.
    note: str = ""

    @property
    def ratio(self) -> float:
        return self.ours.rate / self.peer.rate


def check_agreement(what: str, ours: Sequence[float], peer: Sequence[float], tolerance: float) -> str:
    """A note on how closely two outputs agree. A benchmark whose sides disagree has no figure."""
    gaps = [abs(left - right) for left, right in zip(ours, peer, strict=True)]
    if not all(gap <= tolerance for gap in gaps):
        raise BenchmarkError(f"{what} differ from the peer's by {max(gaps):.1e}; {tolerance:.0e} is allowed")
    return f"{what} within {max(gaps):.0e} of the peer's"


class Bench:
    """Starts workers. Whatever is slow to prepare is prepared once, when first needed."""

    def __init__(self, threads: int, rounds: int) -> None:
        self.threads = threads
        self.rounds = rounds
        #: Kept between runs: the peers' environment, and the workspace that holds text vectors and models.
        self.kept = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve() / "benches"
        self.home = Path(os.environ.get("CROSS_BENCH_HOME", self.kept / "home"))
        self.kept.mkdir(parents=True, exist_ok=True)
        self._scratch = tempfile.TemporaryDirectory(dir=self.kept)
        #: Removed when the run ends.
        self.scratch = Path(self._scratch.name)

    def dataset(self, name: str) -> str:
        folder = Path(os.environ.get("CROSS_DATA_DIR", "")) / name
        if not folder.is_dir():
            raise BenchmarkError(f"set CROSS_DATA_DIR to a folder that holds the dataset {name}")
        return str(folder.resolve())

    def ours(self, task: str, threads: int | None = None, **settings: Any) -> Worker:
        """Starts a task of benches/ours."""
        message = json.dumps({"task": task, "home": str(self.home), **settings})
        return Worker([self.binaries["ours"], message], self.environment(threads))

    def peer(self, module: str, threads: int | None = None, **settings: Any) -> Worker:
        """Starts a module of benches/peers."""
        environment = self.environment(threads) | REUSED_MEMORY
        environment |= {"PYTHONPATH": str(ROOT / "benches"), "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
        return Worker([self.python, "-Wignore", "-m", f"peers.{module}", json.dumps(settings)], environment)

    def environment(self, threads: int | None = None) -> dict[str, str]:
        return dict.fromkeys(THREAD_VARIABLES, str(threads or self.threads))

    @cached_property
    def binaries(self) -> dict[str, Path]:
        """`ours` and `cross`, from a portable release build."""
        # With the whole workspace selected, the build shares its dependencies with the tests'.
        targets = ["--workspace", "--bench", "ours", "--bin", "cross"]
        command = [os.environ.get("CARGO", "cargo"), "build", "--release", "--message-format=json-render-diagnostics"]
        output = subprocess.run([*command, *targets], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
        messages: list[Json] = [json.loads(line) for line in output.splitlines()]
        return {one["target"]["name"]: Path(one["executable"]) for one in messages if one.get("executable")}

    @cached_property
    def python(self) -> Path:
        if given := os.environ.get("CROSS_BENCH_ENV"):
            return Path(given) / "bin" / "python"
        folder, requirements = self.kept / "peers", ROOT / "benches" / "requirements.txt"
        python, installed = folder / "bin" / "python", folder / "installed.txt"
        if not installed.exists() or installed.read_text() != requirements.read_text():
            print(f"Installing the peers into {folder} (several GB)", file=sys.stderr)
            venv.create(folder, clear=True, with_pip=True)
            subprocess.run([python, "-m", "pip", "install", "-q", "-r", requirements], stdout=sys.stderr, check=True)
            installed.write_text(requirements.read_text())
        return python

    @cached_property
    def python_with_module(self) -> Path:
        """That of an environment with `cross_ttag`, as built from this tree."""
        folder = self.kept / "module"
        python = folder / "bin" / "python"
        venv.create(folder, with_pip=True)
        # The feature lets the build reuse the dependencies of `binaries`.
        environment = os.environ | {"MATURIN_PEP517_ARGS": "--features as-tested"}
        subprocess.run([python, "-m", "pip", "install", "-q", ROOT], stdout=sys.stderr, env=environment, check=True)
        return python

    @cached_property
    def matmul_peak(self) -> float:
        """The best rate of a large f32 product on these threads, in operations a second."""
        with self.peer("matmul") as worker:
            return float(worker.greeting["peak"])
