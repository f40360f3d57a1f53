"""Peer libraries, called directly: their wrappers would add subprocesses and text files to the time."""

import sys
from pathlib import Path

import aif360
import numpy as np


def kamishima_fit(X, y, groups, eta):
    folder = str(Path(aif360.__file__).parent / "algorithms" / "inprocessing" / "kamfadm-2012ecmlpkdd")
    if folder not in sys.path:
        sys.path.append(folder)
    from fadm.lr.pr import LRwPRType4

    model = LRwPRType4(eta=eta, C=1.0)
    model.fit(np.column_stack([X, groups]), y, 1, itype=3)  # the start that AIF360's script uses
    return model


def kamishima_loss(model, weights, X, y, groups):
    return model.loss(np.ravel(weights), np.column_stack([X, np.ones(len(y))]), y, groups)


def fairgbm_margins(X, y, groups, step, **params):
    """Fits the FairGBM library, and gives a function from rows to their log-odds."""
    import fairgbm

    constraints = {"constraint_type": "FPR,FNR", "constraint_fpr_tolerance": 0, "constraint_fnr_tolerance": 0}
    own = {
        "objective": "constrained_cross_entropy",
        "multiplier_learning_rate": step,
        "verbosity": -1,
        "num_threads": 1,
    }
    booster = fairgbm.train(own | constraints | params, fairgbm.Dataset(X, y, constraint_group=groups), 100)
    return lambda rows: booster.predict(rows, raw_score=True)
