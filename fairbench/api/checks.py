"""`fairbench.check`."""

from pathlib import Path
from typing import Any

from fairbench.plugins.references import anchored
from fairbench.running.conformance import Conformance, examine
from fairbench.running.recipe import Objects


def check(method: Any) -> Conformance:
    """Check that a method keeps the promises that the protocol relies on. The result is true if none failed.

    Parameters
    ----------
    method
        An installed name, FILE.py:NAME, a `Method` or an estimator.

    Examples
    --------
    >>> bool(fairbench.check("reweighing"))
    True
    """
    if isinstance(method, str):
        return examine(Objects().recipe("methods", anchored(method, Path.cwd())))
    return examine(Objects({"methods": {"The method": method}}).recipe("methods", "The method"))
