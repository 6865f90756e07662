"""Results as JSON and as a Markdown table."""

import json
from collections.abc import Sequence

from suite.bench import Result


def as_json(results: Sequence[Result], peak: float) -> str:
    rows = [
        {
            "name": result.name,
            "ours": result.ours.rate,
            "peer": result.peer.rate,
            "ratio": result.ratio,
            "target": result.target,
            "unit": result.unit,
            "peer_name": result.peer_name,
            "share_of_peak": result.ours.flops_per_second / peak if result.ours.flops_per_second else None,
            "ours_memory": result.ours.memory or None,
            "peer_memory": result.peer.memory or None,
            "note": result.note,
        }
        for result in results
    ]
    return json.dumps(rows, indent=2)


def as_markdown(results: Sequence[Result], peak: float, threads: int) -> str:
    def figure(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"

    def megabytes(memory: int) -> str:
        return f"{memory / 1e6:,.0f}" if memory else "-"

    lines = [
        "| Benchmark | Unit | Ours | Peer | Ratio | Target | Share of peak | Peak MB, ours / peer | Peer is |",
        "|---|---|---:|---:|---:|---:|---:|---:|---|",
    ]
    for result in results:
        ours, peer = result.ours, result.peer
        cells = [
            f"`{result.name}`",
            result.unit,
            figure(ours.rate),
            figure(peer.rate),
            f"**{figure(result.ratio)}**",
            f"{result.target:.3g}" + ("" if result.ratio >= result.target else " (missed)"),
            f"{100 * ours.flops_per_second / peak:.0f} %" if ours.flops_per_second else "-",
            f"{megabytes(ours.memory)} / {megabytes(peer.memory)}",
            result.peer_name,
        ]
        lines.append(f"| {' | '.join(cells)} |")
    lines += ["", f"Threads: {threads}." + (f" Matmul peak: {peak / 1e9:.0f} GFLOP/s." if peak else ""), ""]
    return "\n".join(lines + [f"- `{result.name}`: {result.note}." for result in results if result.note])
