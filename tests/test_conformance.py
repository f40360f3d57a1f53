from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import fairbench
from fairbench import Method
from fairbench.running.conformance import CHECKS


class Sound:
    def __init__(self, setting):
        self.threshold, self.seed = setting.strength, setting.seed

    def fit(self, X, y, *, sensitive_features):
        return self

    def predict(self, X):
        return (X @ np.eye(X.shape[1])[0] > self.threshold).astype(int)


class Signs(Sound):
    def predict(self, X):
        return 2 * super().predict(X) - 1


class Scribbler(Sound):
    def fit(self, X, y, *, sensitive_features):
        y[0] = 1 - y[0]


class Remembers(Sound):
    def fit(self, X, y, *, sensitive_features):
        self.threshold += len(Path(__file__).read_bytes()) % 2


class Unseeded(Sound):
    def fit(self, X, y, *, sensitive_features):
        self.threshold += np.random.default_rng().normal(size=X.shape[1])
        self.predict = lambda X: (np.sin(1000 * (X @ self.threshold)) > 0).astype(int)


class TopShare(Sound):
    def predict(self, X):
        scores = X @ np.eye(X.shape[1])[0]
        return (scores > np.median(scores) + self.threshold).astype(int)


class Deaf(Sound):
    def fit(self, X, y, *, sensitive_features):
        self.threshold = 0


class DenseOnly(Sound):
    def fit(self, X, y, *, sensitive_features):
        self.threshold += sparse.issparse(X)


class Binary(Sound):
    def fit(self, X, y, *, sensitive_features):
        _, _ = np.unique(sensitive_features)


class LogisticOnly(Sound):
    def __init__(self, setting):
        super().__init__(setting)
        assert setting.model == "logistic"


class Unpicklable(Sound):
    def fit(self, X, y, *, sensitive_features):
        self.rows = (row for row in y)


class Tilted(fairbench.PreProcessor):
    strength: float = 0.0
    tilt: float = 1.0

    def prepare(self, training):
        return {"weights": 1 + self.strength * self.tilt * training.y}


SOUND = Method(
    build=Sound, strengths=(0, 1), accepts_sparse=True, path=lambda X, y, a, settings: list(map(Sound, settings))
)
PLAIN = replace(SOUND, path=None)
BROKEN = {
    "output shape and range": replace(PLAIN, build=Signs),
    "inputs unmodified": replace(PLAIN, build=Scribbler),
    "no model kept in a file": replace(PLAIN, build=Remembers),
    "seeds repeat": replace(PLAIN, build=Unseeded),
    "seeds matter": replace(PLAIN, seeded=True),
    "rows independent": replace(PLAIN, build=TopShare),
    "strength has an effect": replace(PLAIN, build=Deaf),
    "nuisance has an effect": Tilted().as_method(strengths=(0, 1), nuisance={"tilt": (1, 2)}),
    "path equals single fits": replace(SOUND, path=lambda X, y, a, settings: list(map(Sound, settings[::-1]))),
    "sparse equals dense": replace(PLAIN, build=DenseOnly),
    "three groups": replace(PLAIN, build=Binary),
    "another base model": replace(PLAIN, build=LogisticOnly, uses_base_model=True),
    "survives saving": replace(PLAIN, build=Unpicklable),
}


def test_a_sound_method_passes():
    assert fairbench.check(SOUND)


@pytest.mark.parametrize("name", CHECKS)
def test_each_check_catches_its_fault(name):
    result = fairbench.check(BROKEN[name])
    assert not result
    assert name in [check.name for check in result.checks if check.status == "failed"]


class Widening(fairbench.TorchPenalty):
    """Its stack is trained with the first candidate's ridge."""

    def shape(self):
        return (), 1000.0 * self.strength

    def penalty(self, logits, y, groups, weights):
        return 0 * logits.sum()


def test_a_network_whose_stack_differs_from_single_fits_is_found():
    failed = [
        each.name for each in fairbench.check(Widening().as_method(strengths=(0, 1))).checks if each.status == "failed"
    ]
    assert failed == ["path equals single fits"]
