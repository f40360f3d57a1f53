"""A method that reads what it was not given fails, or gets the right value."""

import numpy as np
import pandas as pd
import pytest
import torch

import fairbench
from fairbench import FitError
from fairbench.protocol.fitting import fit_together
from helpers import LOANS, QUICK, ROOT, biased, figures, loans, training_of

READINGS = {
    "index": lambda groups: np.array([0.0, 1.0])[groups],
    "compare": lambda groups: groups == 1,
    "multiply": lambda groups: 0.5 * groups,
    "where": lambda groups: np.where(groups, 1, 0),
    "method": lambda groups: groups.astype(float),
    "loop": lambda groups: np.array([each for each in groups if each >= 0]),
    "pandas": lambda groups: pd.Series(groups).to_numpy(),
    "stack": lambda groups: np.column_stack([groups])[:, 0],
}


@pytest.mark.parametrize("reading", READINGS)
def test_reading_groups_without_the_flag_names_it(reading):
    class Shifts(fairbench.PostProcessor):
        def learn(self, scores, training):
            pass

        def rule(self, scores, X, groups):
            return scores - READINGS[reading](groups)

    class Adds(fairbench.PreProcessor):
        def transform(self, X, groups):
            return X + READINGS[reading](groups)[:, None]

    X, y, groups = biased()
    for kind in (Shifts, Adds):
        with pytest.raises(FitError, match="needs_group = True"):
            kind().fit(X, y, sensitive_features=groups).predict(X, sensitive_features=groups)


def test_torch_names_the_flag_too():
    class Shifts(fairbench.PostProcessor):
        def learn(self, scores, training):
            pass

        def rule(self, scores, X, groups):
            return scores - torch.as_tensor(groups).numpy()

    row = figures(fairbench.run(loans(), **LOANS, **QUICK, methods=[Shifts], repeats=1))["Shifts"]
    assert "needs_group = True" in row["reason"]


def test_weights_that_are_no_numbers_are_named():
    class Weighs(fairbench.PreProcessor):
        def prepare(self, training):
            return {"weights": np.where(training.y, np.nan, 1)}

    X, y, groups = biased()
    with pytest.raises(FitError, match="weight that is negative, infinite or NaN"):
        Weighs().fit(X, y, sensitive_features=groups)


def test_a_model_that_was_saved_with_zeros_for_groups_decides_as_it_did():
    folder = ROOT / "tests" / "fixtures" / "format-3" / "unflagged"
    model = fairbench.load_model(folder / "model.fairbench", trust=True)
    decisions = model.predict(loans(60, seed=1)).decision
    assert decisions.tolist() == pd.read_csv(folder / "decisions.csv").decision.tolist()


@pytest.mark.parametrize("is_randomised", [False, True])
def test_a_rule_that_returns_nan_has_failed(is_randomised):
    class Undefined(fairbench.PostProcessor):
        randomised = is_randomised

        def learn(self, scores, training):
            pass

        def rule(self, scores, X, groups):
            return np.where(scores > 1, np.nan, scores > 0)

    row = figures(fairbench.run(loans(), **LOANS, **QUICK, methods=[Undefined], repeats=1))["Undefined"]
    assert (row["status"], row["rank"]) == ("failed", None) and "returned NaN" in row["reason"]


def parity_gap(logits, groups):
    return (logits.sigmoid()[groups == 0].mean() - logits.sigmoid()[groups == 1].mean()).abs()


class OnlyWhenStrong(fairbench.TorchPenalty):
    def penalty(self, logits, y, groups, weights):
        return parity_gap(logits, groups) * min(self.strength - 0.1, 1)


class ThroughTorch(fairbench.TorchPenalty):
    def penalty(self, logits, y, groups, weights):
        return parity_gap(logits, groups) * torch.tensor(self.strength).sub(0.1)


class Derived(fairbench.TorchPenalty):
    def __init__(self, strength=1.0):
        super().__init__(strength)
        self.factor = strength - 0.1

    def penalty(self, logits, y, groups, weights):
        return parity_gap(logits, groups) * self.factor


@pytest.mark.parametrize("kind", [OnlyWhenStrong, ThroughTorch, Derived])
def test_a_penalty_that_reads_its_strength_gets_its_own_in_a_stack(kind):
    (X, y, groups), strengths = biased(), (0.1, 0.5, 2.0)
    stacked = fit_together([kind(each) for each in strengths], training_of(X, y, groups))
    gaps = [np.ptp([each.predict(X)[groups == group].mean() for group in (0, 1)]) for each in stacked]
    assert gaps[0] > 0.3 and gaps[2] < 0.1
    for strength, fitted in zip(strengths, stacked, strict=True):
        alone = kind(strength).fit(X, y, sensitive_features=groups)
        assert (alone.predict(X) != fitted.predict(X)).mean() <= 0.005
