"""Solving a linear programme in bounded time."""

from typing import Any

import numpy as np
from scipy.optimize import OptimizeResult, linprog

from fairbench import FitError

OUT_OF_STEPS = 1  # linprog's status
STEPS_FOR_EACH_VARIABLE = 50


def solve_programme(costs: np.ndarray, *limits: Any, presolve: bool = True, **named: Any) -> OptimizeResult:
    """As `linprog`. Where rates are nearly 0 or 1, the simplex method can cycle for ever; an interior path cannot."""
    options = {"presolve": presolve, "maxiter": 1000 + STEPS_FOR_EACH_VARIABLE * len(costs)}
    result = linprog(costs, *limits, **named, method="highs-ds", options=options)
    if result.status == OUT_OF_STEPS:
        result = linprog(costs, *limits, **named, method="highs-ipm", options=options)
    if not result.success:
        raise FitError(f"the linear programme failed: {result.message}")
    return result
