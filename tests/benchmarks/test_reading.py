"""The largest text files that the limits allow, each read in a fresh process."""

import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

OURS = """
from pathlib import Path
from fairbench.data.loader import load
from fairbench.data.source import Source
card = Source.of_file(Path(path), {"target": "bad", "positive": "1", "protected": "sex"}).card()
def read(): assert load(card).summary.rows == 2_000_000
"""
THEIRS = """
import pandas
def read(): pandas.read_csv(path)
"""
TIMED = "import time; started = time.process_time(); read(); print(time.process_time() - started)"


def measure(code, path):
    """CPU seconds without the imports, and peak memory in GB."""
    process = subprocess.Popen([sys.executable, "-c", f"path = {str(path)!r}{code}{TIMED}"], stdout=subprocess.PIPE)
    seconds = float(process.stdout.read())
    return seconds, os.wait4(process.pid, 0)[2].ru_maxrss / 2**20


@pytest.mark.parametrize("columns", [42, 14])
def test_two_million_rows(benchmark, report, tmp_path, columns):
    """Forty short codes a row, or twelve amounts that nearly all differ."""
    path = tmp_path / "large.csv"
    for part in range(20):  # a child's peak memory starts from its parent's
        rng, shape = np.random.default_rng(part), (100_000, columns - 2)
        values = rng.integers(100, size=shape) if columns == 42 else rng.normal(50_000, 9000, shape).round(3)
        frame = pd.DataFrame(values).assign(sex=rng.choice(["f", "m"], 100_000), bad=rng.integers(2, size=100_000))
        frame.to_csv(path, index=False, mode="a", header=part == 0)
    seconds, memory = benchmark.pedantic(measure, (OURS, path), rounds=1)
    seconds, theirs = min(seconds, measure(OURS, path)[0]), min(measure(THEIRS, path)[0] for _ in range(3))
    what = f"2,000,000 by {columns}, {path.stat().st_size / 1e6:.0f} MB"
    met = [
        report(f"{what}: loading / pandas.read_csv", seconds, theirs, at_most=4 if columns == 42 else 18),
        report(f"{what}: memory / 2.5 GB", memory, 2.5, at_most=1, unit="GB"),
    ]
    assert all(met)
