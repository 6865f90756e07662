"""The benchmarks: one module each, and the harness that they share. Needs only the standard library."""
