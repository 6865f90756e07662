"""Writes typed.parquet: one event, with its destination in each of several types."""

import datetime
import decimal
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

columns = {
    "from": pa.array(["a"], pa.large_string()),
    "uuid": pa.array([uuid.UUID("00112233-4455-6677-8899-aabbccddeeff").bytes], pa.uuid()),
    "decimal": pa.array([decimal.Decimal(10)], pa.decimal128(38, 10)),
    "long": pa.array([2**64 - 1], pa.uint64()),
    "float": pa.array([7.0], pa.float32()),
    "category": pa.array(["b"]).dictionary_encode(),
    "person": pa.array([{"id": "p", "age": 3}]),
    "people": pa.array([[{"id": "p"}, None, {"id": "q"}]]),
    "counts": pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8())),
    "nothing": pa.array([None]),
    "timestamp": pa.array([1_706_693_400_000_000_001], pa.timestamp("ns")),
    "day": pa.array([datetime.date(2024, 1, 31)]),
    "clock": pa.array([34_200_000_000_002], pa.time64("ns")),
}
path = Path(__file__).with_name("typed.parquet")
pq.write_table(pa.table(columns), path, compression="lz4", use_deprecated_int96_timestamps=True)
