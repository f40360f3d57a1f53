"""The program that a sandbox runs: it answers pickled calls on its standard input until that closes."""

import os
import pickle
import signal
import sys
from typing import Any

import cloudpickle

from fairbench.support.clock import leave_out_imports
from fairbench.support.errors import describe

# The data sets that this process was sent, by key.
DATASETS: dict[str, Any] = {}


def keep(key: str, dataset: Any) -> None:
    DATASETS[key] = dataset


def _stop_with_parent(lifeline: int) -> None:
    """Leave a guard that ends this process group when the parent goes, even by kill -9.

    A thread could not do it: a plugin that hangs in C code never lets another thread run.
    """
    if os.fork() == 0:
        for descriptor in (0, 1, 2):
            os.close(descriptor)
        os.read(lifeline, 1)
        os.killpg(0, signal.SIGKILL)
    os.close(lifeline)


def main() -> None:
    if len(sys.argv) > 1:
        _stop_with_parent(int(sys.argv[1]))
    calls, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # Plugins may print or prompt. Neither may touch the pipes, nor the results on standard output.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    leave_out_imports()
    while True:
        try:
            call = pickle.load(calls)
        except EOFError:
            return
        answer: tuple[bytes, str | None]
        try:
            function, arguments = pickle.loads(call)
            answer = cloudpickle.dumps(function(*arguments)), None
        except Exception as error:
            answer = b"", describe(error)
        sys.stdout.flush()
        pickle.dump(answer, answers)
        answers.flush()
