"""`fairbench.check`."""

from pathlib import Path
from typing import Any

from fairbench.plugins.references import anchored
from fairbench.running.conformance import Conformance, examine
from fairbench.running.recipe import Objects


def check(method: Any) -> Conformance:
    """Check an installed name, a Method or an estimator. In a test: `assert fairbench.check(METHOD)`."""
    if isinstance(method, str):
        return examine(Objects().recipe("methods", anchored(method, Path.cwd())))
    return examine(Objects({"methods": {"The method": method}}).recipe("methods", "The method"))
