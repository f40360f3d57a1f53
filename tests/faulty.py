"""Plugins that misbehave, and helpers to watch processes."""

import time

import psutil

SOURCE = """
    import ctypes, os, pathlib, sys, time
    import numpy as np

    class Steady:
        def fit(self, X, y, *, sensitive_features):
            print("chatter on standard output")
            self.cut = np.random.normal(scale=0.3)
        def predict(self, X):
            return X[:, 1] > self.cut

    class Raises(Steady):
        def fit(self, X, y, *, sensitive_features): raise ValueError("no good")

    class Segfaults(Steady):
        def fit(self, X, y, *, sensitive_features): ctypes.string_at(0)

    class Exits(Steady):
        def fit(self, X, y, *, sensitive_features): sys.exit(3)

    class Hangs(Steady):
        def fit(self, X, y, *, sensitive_features): sum(range(10**14))  # in C, without releasing the GIL

    class Gated(Steady):
        '''Says that it has started, and waits while the file `closed` exists.'''
        def fit(self, X, y, *, sensitive_features):
            here = pathlib.Path(__file__).parent
            (here / f"started-{os.getpid()}").touch()
            while (here / "closed").exists():
                time.sleep(0.05)
            super().fit(X, y, sensitive_features=sensitive_features)
"""
PLUGINS = {name.lower(): name for name in ("Steady", "Raises", "Segfaults", "Exits", "Hangs", "Gated")}
REASONS = {"raises": "ValueError: no good", "segfaults": "SIGSEGV", "exits": "status 3", "hangs": "time limit"}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def gone(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, processes))


def assert_each_failed_alone(rows):
    for name, reason in REASONS.items():
        assert (rows[name]["status"], rows[name]["rank"], rows[name]["accuracy"]) == ("failed", None, None)
        assert reason in rows[name]["reason"]
    assert rows["steady"]["status"] == rows["constant"]["status"] == "ok"
