"""Lenders for whom the right answer to "is there a fairer model?" is known."""

import sys
from collections import Counter

import numpy as np
import pandas as pd
from scipy.special import expit

import fairbench

LENDER = {
    "target": "outcome",
    "positive": "default",
    "favourable": "repaid",
    "protected": "race",
    "current": "action",
    "current_positive": "decline",
    "current_score": "risk",
    "criterion": "demographic_parity",
}
SEARCHED = ["unconstrained", "reweighing", "zafar", "penalized-sd", "oxonfair"]


def applicants(world, rows, seed):
    """The current model approves 30%. `area` says a little about the outcome, and much about the group.

    can be bettered: it weighs area too much. Weighing it as much too little is as accurate, with a ratio .15 higher.
    fair already: it is the best model, in a world where the groups do not differ.
    knows more: it is unfair, but has a column that the file lacks, so every rival is over a point less accurate.
    """
    rng = np.random.default_rng(seed)
    minority = rng.random(rows) < 0.3
    merit, habit, private = rng.normal(size=(3, rows))
    area = rng.normal(1.5 * minority * (world != "fair already"))
    risk = -1.2 * merit + 0.6 * habit + 0.2 * area + (world == "knows more") * 0.9 * private
    score = risk + (world == "can be bettered") * 0.075 * area
    return pd.DataFrame(
        {
            "merit": merit,
            "habit": habit,
            "area": area,
            "race": np.where(minority, "B", "A"),
            "risk": score,
            "action": np.where(score < np.quantile(score, 0.3), "approve", "decline"),
            "outcome": np.where(rng.random(rows) < expit(risk - 0.5), "default", "repaid"),
        }
    )


def simulate(world, seed, rows=20_000):
    results = fairbench.run(
        applicants(world, rows, seed), **LENDER, blind=True, methods=SEARCHED, seed=seed, jobs=1, quiet=True
    )
    return results.to_frame().answer[0]


if __name__ == "__main__":
    for name in ("can be bettered", "fair already", "knows more"):
        print(name, dict(Counter(simulate(name, seed) for seed in range(int(sys.argv[1])))), flush=True)
