"""AIF360's prejudice remover, called directly: its wrapper would add a subprocess and text files to the time."""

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
