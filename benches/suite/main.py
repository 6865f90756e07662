"""The command line, and the list of benchmarks."""

import argparse
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial

from suite import (
    backtest,
    embed,
    engine,
    first_answer,
    forecast,
    growth,
    link,
    report,
    scale,
    server,
    spark,
    statics,
    summarize,
    tables,
    trees,
)
from suite.bench import Bench, Result
from suite.workers import BenchmarkError

BENCHMARKS: dict[str, Callable[[Bench], list[Result]]] = {
    **{f"{work}-{model}": partial(link.against_tgm, work, model) for work, model in link.PLANS},
    **{f"train-{model}": partial(statics.against_pyg, model) for model in statics.MODELS},
    "embed": embed.run,
    "embed-int8": embed.int8,
    "summarize": summarize.against_candle,
    "summarize-server": summarize.against_server,
    "threads": link.threads,
    "default-vs-epoch": link.default_against_epoch,
    "first-answer": first_answer.run,
    "forecast": forecast.run,
    "forecast-million": forecast.at_scale,
    "top-k": engine.top_k,
    "predict-all": engine.predict_all,
    "top-k-recall": engine.recall,
    "observe": engine.observe,
    "serve": server.run,
    "backtest": backtest.against_implicit,
    "import": tables.against_dataframes,
    "append": tables.append,
    "growth": growth.run,
    "trees": trees.run,
    "scale": scale.run,
    "spark": spark.run,
}
#: Run only when named.
SLOW = ["trees", "scale", "forecast-million", "spark"]

ENVIRONMENT = """\
environment:
  CROSS_DATA_DIR    the folder that holds icews14, enron, uci, movielens_small, amazon_instruments,
                    wikipedia, online_retail and published
  CROSS_BENCH_ENV   a Python environment that already has benches/requirements.txt
  CROSS_BENCH_HOME  the workspace to use, in place of one under target/
"""


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description="Times cross against its peers.",
        epilog=f"benchmarks:\n  {' '.join(BENCHMARKS)}\n\n{ENVIRONMENT}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all but {', '.join(SLOW)}")
    parser.add_argument("--json", action="store_true", help="print JSON in place of a Markdown table")
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser.add_argument("--threads", type=int, default=cores, help="for both sides (default: %(default)s)")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each side takes (default: %(default)s)")
    options = parser.parse_args()
    if unknown := [name for name in options.names if name not in BENCHMARKS]:
        parser.error(f"no benchmark is named {unknown[0]}; there are {', '.join(BENCHMARKS)}")
    if options.threads < 1 or options.rounds < 1:
        parser.error("--threads and --rounds must be at least 1")
    return options


def main() -> int:
    options = arguments()
    bench = Bench(options.threads, options.rounds)
    results: list[Result] = []
    failed = False
    for name in options.names or [name for name in BENCHMARKS if name not in SLOW]:
        print(f"Running {name}", file=sys.stderr)
        try:
            for result in BENCHMARKS[name](bench):
                print(f"  {result.ours.rate:.4g} against {result.peer.rate:.4g} {result.unit}", file=sys.stderr)
                results.append(result)
        except (BenchmarkError, OSError) as error:
            print(f"error: {name}: {error}", file=sys.stderr)
            failed = True
        except subprocess.CalledProcessError as error:
            print(f"error: {error}", os.fsdecode(error.stderr or ""), sep="\n", end="", file=sys.stderr)
            return 1
    peak = bench.matmul_peak if any(result.ours.flops_per_second for result in results) else 0.0
    print(report.as_json(results, peak) if options.json else report.as_markdown(results, peak, bench.threads))
    return int(failed)
