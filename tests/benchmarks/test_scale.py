"""Each method on all of acs-income and on a tenth of it: one repeat, in a fresh worker."""

from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from fairbench.data.card import adapt, find_card
from fairbench.data.loader import load
from fairbench.protocol.settings import Protocol
from fairbench.support.sandbox import Sandbox
from helpers import FIRST_METHODS, LATER_METHODS, NEWEST_METHODS, require_files, run_cell


@cache
def census(protected, rows):
    require_files("acs-income")
    return load(adapt(find_card("acs-income"), {"protected": [protected], "sample": rows})).dataset


def measure(dataset, name):
    """CPU seconds and the worker's peak memory in GB."""

    def in_worker(dataset):
        outcome = run_cell(dataset, name, Protocol(test_size=0.3))
        peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        return outcome, int(peak) / 2**20

    with closing(Sandbox()) as sandbox:
        outcome, memory = sandbox.call(in_worker, dataset, time_limit=None)
    assert (outcome.error, outcome.dropped) == (None, [])
    return outcome.seconds, memory


@pytest.mark.parametrize("name", [*FIRST_METHODS, *LATER_METHODS, *NEWEST_METHODS])
@pytest.mark.parametrize("protected", ["SEX", "RAC1P"])
def test_ten_times_the_rows(benchmark, report, protected, name):
    seconds, memory = benchmark.pedantic(measure, (census(protected, 665_800), name), rounds=1)
    tenth_seconds, tenth_memory = measure(census(protected, 66_580), name)
    met = [
        report(f"{name} by {protected}: time / a tenth", seconds, tenth_seconds, at_most=12),
        report(f"{name} by {protected}: memory / a tenth", memory, tenth_memory, at_most=12, unit="GB"),
    ]
    assert all(met) and memory < 4
