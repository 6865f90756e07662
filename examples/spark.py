"""Makes lists or forecasts for a Spark frame of ids.

    spark-submit examples/spark.py RUN IDS.parquet OUT.parquet

The ids are in the column `id`. Every executor needs `cross_ttag`, and the run and its workspace at the same paths.
"""

import sys
from collections.abc import Iterator
from typing import Any

import cross_ttag
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.pandas.types import from_arrow_schema


def predict(model: cross_ttag.Model, ids: DataFrame, **options: Any) -> DataFrame:
    """The rows of `model.predict` for all the ids. The model travels as the name of its run."""

    def answer(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from model.predict(batch["id"].to_pylist(), **options).to_arrow().to_batches()

    schema = model.predict(ids.first()["id"], **options).to_arrow().schema
    return ids.select("id").mapInArrow(answer, from_arrow_schema(schema))


def main() -> None:
    """Reads the ids, and writes their answers."""
    run, ids, out = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    frame = spark.read.parquet(ids).repartition(spark.sparkContext.defaultParallelism)
    predict(cross_ttag.open(run), frame).write.parquet(out)


if __name__ == "__main__":
    main()
