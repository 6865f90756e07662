"""Runs the built `cross`, and finds the sample data."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any


def cross(*arguments: str | Path) -> Any:
    """What a command prints under --json. `CROSS` names the binary, unless it is on the path."""
    command = [os.environ.get("CROSS", "cross"), *arguments, "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def sample_data(name: str) -> Path:
    """The folder of a dataset under CROSS_DATA_DIR."""
    return Path(os.environ["CROSS_DATA_DIR"]) / name
