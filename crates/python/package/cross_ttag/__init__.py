"""Leak-free link prediction on temporal graphs with text.

    model = cross_ttag.train(frame)
    model.predict("ann@example.org", top=5).to_pandas()

A keyword is the command's option of the same name, with `_` for `-`. Every function also takes `home`, `data_dir`,
`offline` and `device`, and `progress=False` to say nothing on the way.
"""

from ._native import __version__
from .benchmark import Benchmark
from .data import allow, append, delete, export_data, forget, import_data, remove_data, stats, summarize, sync, undo
from .errors import CrossError, InternalError, InvalidArgumentError, InvalidDataError, NotFoundError
from .model import Model, open, train
from .table import Table

__all__ = [
    "Benchmark",
    "CrossError",
    "InternalError",
    "InvalidArgumentError",
    "InvalidDataError",
    "Model",
    "NotFoundError",
    "Table",
    "__version__",
    "allow",
    "append",
    "delete",
    "export_data",
    "forget",
    "import_data",
    "open",
    "remove_data",
    "stats",
    "summarize",
    "sync",
    "train",
    "undo",
]
