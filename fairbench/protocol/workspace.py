"""One split's rows, encoded once, with the base fits that its cells share."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairbench import measures
from fairbench.data.dataset import Dataset
from fairbench.errors import InputError
from fairbench.kinds.matrices import share
from fairbench.kinds.training import Fold, Meter, Training
from fairbench.protocol.designs import validation_folds
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.scenarios import spoiled
from fairbench.protocol.settings import Protocol


@dataclass(frozen=True)
class Rows:
    """Encoded rows, without their labels."""

    X: Any
    groups: np.ndarray


def in_best_form(X: sparse.csr_array) -> Any:
    """Read-only, and sparse where most entries are zero."""
    return share(X if X.nnz < 0.5 * X.shape[0] * X.shape[1] else X.toarray())


class Workspace:
    """It is given the training rows alone. Test rows pass through `encode`, which learns nothing."""

    def __init__(self, dataset: Dataset, train: np.ndarray, protocol: Protocol, blind: bool, seed: int) -> None:
        self.protocol, self.seed, self.meter = protocol, seed, Meter()
        dataset = spoiled(dataset, train, protocol.scenario, seed)
        self._dataset, self._blind = dataset, blind
        self._encoded: list[tuple[np.ndarray, Rows]] = []
        self.encoder, self.training = self._prepare(train)
        self._counted_weights = dataset.counted_weights(train)
        self.folds = []
        for fit, held in validation_folds(dataset, train, protocol, seed):
            encoder, training = self._prepare(train[fit])
            self.folds.append(Fold(training, held, in_best_form(encoder.transform(dataset.features.take(train[held])))))
        if protocol.validation == "folds":  # tuning then yields the out-of-fold scores too
            self.training.folds = self.folds

    def _prepare(self, rows: np.ndarray) -> tuple[Encoder, Training]:
        data, protocol = self._dataset, self.protocol
        features, weights, persons = data.features.take(rows), data.weights_of(rows), data.persons_of(rows)
        encoder = Encoder.fit(features, weights, persons, blind=self._blind, standard=protocol.encoding == "standard")
        columns = encoder.describe(features, data.names)
        if not columns.names:
            raise InputError("every feature holds the group, so a blind model has nothing to go on")
        arrays = in_best_form(encoder.transform(features)), data.y[rows].astype(np.int64), features.groups, weights
        for array in arrays[1:]:
            array.setflags(write=False)
        return encoder, Training(
            *arrays, columns, protocol.positive_rate(data.favourable), persons, self.seed, meter=self.meter
        )

    def counts(self, decisions: np.ndarray, rows: Any = slice(None)) -> np.ndarray:
        """Of decisions on the training rows, or on some of them."""
        own = self.training
        return measures.confusion_counts(
            decisions, own.y[rows], own.groups[rows], own.n_groups, self._counted_weights[rows]
        )

    def encode(self, rows: np.ndarray) -> Rows:
        for known, encoded in self._encoded:
            if known is rows:
                return encoded
        features = self._dataset.features.take(rows)
        self._encoded.append((rows, Rows(in_best_form(self.encoder.transform(features)), features.groups)))
        return self._encoded[-1][1]

    @property
    def balanced(self) -> bool:
        """At a fixed rate, accuracy and balanced accuracy put classifiers in the same order."""
        return self.protocol.score == "balanced_accuracy" and self.protocol.fixed_rate is None

    def score_weights(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return measures.balancing_weights(y, weights) if self.balanced else weights

    def log_loss(self, probabilities: np.ndarray, fold: Fold) -> float:
        y = self.training.y[fold.held]
        losses = -np.log(np.clip(np.where(y == 1, probabilities, 1 - probabilities), 1e-15, None))
        return float(np.average(losses, weights=self.score_weights(y, self.training.weights[fold.held])))
