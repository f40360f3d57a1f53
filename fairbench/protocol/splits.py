"""Which rows train, validate and test. Every method gets the same ones."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from fairbench.data.dataset import Dataset, hash_arrays
from fairbench.protocol.settings import Protocol

Fold = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Split:
    train: np.ndarray
    test: np.ndarray
    folds: list[Fold]  # fitting and validation rows, both inside `train`

    def fingerprint(self) -> str:
        return hash_arrays(np.sort(self.test))[:12]


def make_split(dataset: Dataset, protocol: Protocol, repeat: int) -> Split:
    seed = protocol.seed_of(repeat)
    train, test = train_test_split(
        np.arange(len(dataset.y)),
        test_size=protocol.test_size,
        random_state=seed,
        stratify=_strata(dataset) if protocol.stratify else None,
    )
    return Split(train, test, make_folds(dataset, train, protocol, seed))


def make_folds(dataset: Dataset, train: np.ndarray, protocol: Protocol, seed: int) -> list[Fold]:
    strata = _strata(dataset)[train]
    if protocol.validation == "halves":
        stratify = strata if protocol.stratify else None
        halves = (
            train_test_split(train, test_size=0.5, random_state=f, stratify=stratify) for f in range(protocol.folds)
        )
        return [(fit, held) for fit, held in halves]
    splitter = StratifiedKFold(protocol.folds, shuffle=True, random_state=seed)
    parts = splitter.split(train, strata if protocol.stratify else np.zeros(len(train)))
    return [(train[fit], train[held]) for fit, held in parts]


def _strata(dataset: Dataset) -> np.ndarray:
    return 2 * dataset.groups + dataset.y
