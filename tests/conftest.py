import gc
import os
import subprocess

# Set before numpy loads. Test processes run side by side, and threads would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

import forking
from fairbench.support import sandbox
from helpers import loans

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.register_profile("thorough", deadline=None, database=None, max_examples=600)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_processes: starts commands and workers as users do; see forking.py")


def pytest_collection_finish():
    gc.freeze()  # the imported libraries would otherwise be searched for garbage again and again
    gc.set_threshold(50_000)  # as in the command line's process


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if os.name != "posix" or item.get_closest_marker("real_processes") or "benchmark" in item.fixturenames:
        sandbox.subprocess = subprocess
    else:
        forking.start_server()
        sandbox.subprocess = forking.FORKED_WORKERS


@pytest.fixture
def loans_csv(tmp_path):
    path = tmp_path / "loans.csv"
    loans().to_csv(path, index=False)
    return path
