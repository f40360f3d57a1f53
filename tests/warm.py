"""Keeping a worker from one run to the next. Starting one takes longer than most tests' fits."""

import os
import sys
from pathlib import Path

from fairbench.plugins import registry
from fairbench.running import fingerprint, jobs, worker
from fairbench.running.sandbox import Sandbox

IDLE = {}


def _forget():
    for cache in (jobs._LATEST, jobs._VERSIONS, registry._FOUND, worker.DATASETS):
        cache.clear()
    fingerprint._read.cache_clear()


def _surroundings():
    environment = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
    return repr([Path.cwd(), sys.path, environment])


class WarmSandbox:
    """A real worker, which `close` hands on if it is idle."""

    def __init__(self):
        self._key, self._is_busy = _surroundings(), False
        self._real = IDLE.pop(self._key, None) or Sandbox()
        self.provide = self._real.provide

    @property
    def alive(self):
        return self._real is not None and self._real.alive

    def call(self, function, *arguments, time_limit):
        self._is_busy = True
        result = self._real.call(function, *arguments, time_limit=time_limit)
        self._is_busy = False
        return result

    def close(self):
        real, self._real = self._real, None
        if real and (self._is_busy or not real.alive):
            real.close()
        elif real:
            real.call(_forget, time_limit=None)
            real._datasets.clear()
            while IDLE:
                IDLE.popitem()[1].close()
            IDLE[self._key] = real
