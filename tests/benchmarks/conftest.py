"""Benchmarks time our code with pytest-benchmark, time its rival in the same run, and print the ratios."""

import pytest
from tabulate import tabulate

LINES = []


@pytest.fixture
def report(benchmark):
    """Record a measured ratio, and fail if it misses its target."""

    def record(what, ours, theirs, at_least=None, at_most=None, unit="s"):
        ratio = theirs / ours if at_least else ours / theirs
        target = f">= {at_least}" if at_least else f"<= {at_most}"
        benchmark.extra_info[what] = {"ours": ours, "theirs": theirs, "ratio": ratio, "unit": unit}
        LINES.append([what, f"{ours:.4g} {unit}", f"{theirs:.4g} {unit}", f"{ratio:.4g}", target])
        return ratio >= at_least if at_least else ratio <= at_most

    return record


def pytest_terminal_summary(terminalreporter):
    if LINES:
        terminalreporter.write_line(
            tabulate(LINES, ["what", "measured", "against", "ratio", "target"], "github", disable_numparse=True)
        )
