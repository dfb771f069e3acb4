"""Benchmarks of nncore against other runtimes. `bench/run --help` lists them."""

import os

# Set before any peer is imported: their usage reports would run on threads beside the timings.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
