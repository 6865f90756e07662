"""`examples/spark.py` on a local cluster, with two executors and with one. It needs Java 17."""

import subprocess
import sys
import time
from pathlib import Path

from suite.bench import ROOT, Bench, Result
from suite.workers import BenchmarkError, Round, race

PACKAGES = ["pyspark[sql]==4.3.0"]
#: Each user is asked about this often, so that the lists outweigh Spark's start.
REPEATS = 4

#: It runs in the environment that has pandas. Given a third path, it checks the job's output there.
TABLES = f"""
import sys, pandas as pd
expected = pd.read_parquet(sys.argv[1])
if len(sys.argv) == 3:
    pd.DataFrame(dict(id=list(expected.source.unique()) * {REPEATS})).to_parquet(sys.argv[2])
    print(expected.source.nunique() * {REPEATS})
else:
    order = lambda rows: rows.sort_values(["source", "rank"], ignore_index=True)
    pd.testing.assert_frame_equal(order(pd.read_parquet(sys.argv[3])), order(pd.concat([expected] * {REPEATS})))
"""


class Cluster:
    """A side whose round is the whole job, from `spark-submit` to the written lists."""

    def __init__(self, bench: Bench, executors: int, run: Path, tables: list[Path], lists: int) -> None:
        self.bench, self.executors, self.run, self.tables, self.lists = bench, executors, run, tables, lists

    def round(self) -> Round:
        python, out = self.bench.python_with_module, self.bench.scratch / f"lists-{time.time_ns()}"
        settings = [f"PYSPARK_PYTHON={python}", f"CROSS_HOME={self.bench.home}", "RAYON_NUM_THREADS=1"]
        cluster = ["--master", f"local-cluster[{self.executors},1,1024]", "--conf", "spark.ui.enabled=false"]
        job: list[str | Path] = [ROOT / "examples/spark.py", self.run, self.tables[1], out]
        start = time.perf_counter()
        submit: list[str | Path] = ["env", "SPARK_LOCAL_IP=127.0.0.1", *settings, python.parent / "spark-submit"]
        subprocess.run([*submit, *cluster, *job], capture_output=True, check=True)
        seconds = time.perf_counter() - start
        if subprocess.run([python, "-c", TABLES, *self.tables, out], check=False).returncode:
            raise BenchmarkError("Spark's lists are not those of `predict --all`")
        return Round(self.lists, seconds)

    def finish(self) -> int:
        return 0


def run(bench: Bench) -> list[Result]:
    python, cross = bench.python_with_module, [bench.binaries["cross"], "--home", bench.home]
    subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], stdout=sys.stderr, check=True)
    folder, tables = bench.scratch / "run", [bench.scratch / name for name in ["all.parquet", "ids.parquet"]]
    train = ["train", "--dataset", f"{bench.dataset('published')}/beauty", "--config", "quick", "--out", str(folder)]
    for line in [train, ["predict", str(folder), "--all", "--out", str(tables[0])]]:
        subprocess.run([*map(str, cross), *line], capture_output=True, check=True)
    lists = int(subprocess.run([python, "-c", TABLES, *tables], capture_output=True, check=True).stdout)
    two, one = (Cluster(bench, executors, folder, tables, lists) for executors in [2, 1])
    note = f"{lists:,} lists on Beauty, equal to those of `predict --all`; Spark's start is included"
    return [Result("spark", "lists/s", "one executor", *race(two, one, bench.rounds), 1.5, note)]
