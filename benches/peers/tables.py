"""Imports a CSV file of events with DuckDB or Polars: parses it, numbers its ids, sorts it by time and stores it."""

import os
from pathlib import Path

from peers.serve import serve, task


def with_duckdb(csv: str, folder: str, threads: int) -> tuple[int, int]:
    import duckdb

    with duckdb.connect(config={"threads": threads}) as db:
        columns = "{source: 'VARCHAR', destination: 'VARCHAR', time: 'TIMESTAMP'}"
        db.execute(f"CREATE TABLE raw AS FROM read_csv(?, header = true, columns = {columns})", [csv])
        db.execute(
            "CREATE TABLE nodes AS SELECT name, (row_number() OVER ())::UINTEGER AS id"
            " FROM (SELECT source AS name FROM raw UNION SELECT destination FROM raw)"
        )
        events = (
            "SELECT s.id AS source, d.id AS destination, time FROM raw"
            " JOIN nodes s ON raw.source = s.name JOIN nodes d ON raw.destination = d.name ORDER BY time"
        )
        stored = "(FORMAT parquet, COMPRESSION uncompressed)"
        counts = [
            db.execute(f"COPY {rows} TO '{folder}/{name}' {stored}").fetchall()[0][0]
            for name, rows in [("events", f"({events})"), ("nodes", "nodes")]
        ]
    return counts[0], counts[1]


def with_polars(csv: str, folder: str, _threads: int) -> tuple[int, int]:
    import polars as pl

    # Fresh categories, so that no round finds the ids numbered already.
    categories = pl.Categories.random()
    ids = pl.Categorical(categories)
    # Converting after reading takes half the time of a typed read.
    events = pl.read_csv(csv, infer_schema=False).with_columns(
        pl.col("source", "destination").cast(ids), pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%SZ", cache=False)
    )
    nodes = categories.to_series().to_frame("name")
    events.with_columns(pl.col("source", "destination").to_physical()).sort("time").write_ipc(f"{folder}/events")
    nodes.write_ipc(f"{folder}/nodes")
    return events.height, nodes.height


def main() -> None:
    settings = task()
    threads = os.environ["POLARS_MAX_THREADS"] = os.environ["OMP_NUM_THREADS"]
    work = {"DuckDB": with_duckdb, "Polars": with_polars}[settings["library"]]

    def one_round() -> tuple[int, int]:
        counts = work(settings["csv"], settings["folder"], int(threads))
        for name in ["events", "nodes"]:
            with Path(settings["folder"], name).open("rb") as file:
                os.fsync(file.fileno())
        return counts

    serve({"counts": one_round()}, lambda: one_round()[0])


if __name__ == "__main__":
    main()
