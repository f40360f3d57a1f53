import os

# Set before numpy loads. Test processes run side by side, and threads would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from fairbench.running import export, sandbox
from helpers import loans
from warm import Sandbox, WarmSandbox

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.register_profile("thorough", deadline=None, database=None, max_examples=600)
settings.load_profile("seeded")

# These test the workers themselves, what they import, or speed.
NEED_FRESH_WORKERS = ("running/", "benchmarks/", "test_plugins.py", "test_method_forms.py", "test_conformance.py")


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    is_fresh = item.nodeid.removeprefix("tests/").startswith(NEED_FRESH_WORKERS)
    sandbox.Sandbox = export.Sandbox = Sandbox if is_fresh else WarmSandbox


@pytest.fixture
def loans_csv(tmp_path):
    path = tmp_path / "loans.csv"
    loans().to_csv(path, index=False)
    return path
