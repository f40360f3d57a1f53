"""Timing for the benchmarks."""

import time

import numpy as np


def timed(function, rounds=1):
    """The result, and the median CPU time."""
    seconds = []
    for _ in range(rounds):
        started = time.process_time()
        result = function()
        seconds.append(time.process_time() - started)
    return result, float(np.median(seconds))


def ours(benchmark, function, rounds=5):
    return benchmark.pedantic(function, rounds=rounds, warmup_rounds=1), benchmark.stats["median"]
