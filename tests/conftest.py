import os

# Set before numpy loads. Test processes run side by side, and threads would only compete.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from helpers import loans

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.register_profile("thorough", deadline=None, database=None, max_examples=600)
settings.load_profile("seeded")


@pytest.fixture
def loans_csv(tmp_path):
    path = tmp_path / "loans.csv"
    loans().to_csv(path, index=False)
    return path
