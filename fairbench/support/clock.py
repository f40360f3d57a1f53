"""CPU time without imports, which a worker pays once and no method should be charged for."""

import builtins
import time
from typing import Any

_importing, _depth = 0.0, 0


def cpu_seconds() -> float:
    return time.process_time() - _importing


def leave_out_imports() -> None:
    """Methods and their libraries import much on first use, so importing ahead of the clock would not be enough."""
    plain_import = builtins.__import__

    def timed_import(*arguments: Any, **options: Any) -> Any:
        global _importing, _depth
        started, _depth = time.process_time(), _depth + 1
        try:
            return plain_import(*arguments, **options)
        finally:
            _depth -= 1
            if not _depth:
                _importing += time.process_time() - started

    builtins.__import__ = timed_import
