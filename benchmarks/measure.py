"""Timing, peak memory, R, and the tables that the benchmarks print."""

import json
import shutil
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd

_ENOUGH_SECONDS = 1.5
HAS_R = shutil.which("Rscript") is not None


def best_time(work, most=30):
    """The shortest of a few runs, or of one if it is slow, and the last result."""
    times = []
    while len(times) < most and sum(times) < _ENOUGH_SECONDS:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def peak_bytes(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def in_r(data, calls):
    """Run R expressions in order on `data`. For each: its best time, and its value if numeric."""
    with tempfile.TemporaryDirectory() as folder:
        kinds = {}
        for name, column in data.items():
            is_factor = not pd.api.types.is_numeric_dtype(column)
            values = column.astype("category").cat.codes if is_factor else column
            np.asarray(values, float).tofile(Path(folder, name))
            kinds[name] = is_factor
        job = {"rows": len(data), "is_factor": kinds, "calls": calls, "enough": _ENOUGH_SECONDS}
        Path(folder, "job.json").write_text(json.dumps(job))
        subprocess.run(["Rscript", Path(__file__).with_name("timed.R"), folder], check=True)
        return json.loads(Path(folder, "results.json").read_text())


def print_header(title, *columns):
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row("---", *["--:"] * (len(columns) - 1))


def print_row(*cells):
    def text(cell):
        if isinstance(cell, float):
            return np.format_float_positional(cell, 3, fractional=False, trim="-")
        return "" if cell is None else str(cell)

    print("| " + " | ".join(map(text, cells)) + " |", flush=True)


def ratio(theirs, ours):
    return None if theirs is None else f"{theirs / ours:.{1 if theirs < 10 * ours else 0}f}x"
