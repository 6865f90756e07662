"""The other side of each benchmark, run in the scratch environment as `python -m peers.NAME TASK`."""
