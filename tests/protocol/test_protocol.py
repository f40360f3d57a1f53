import pickle
from dataclasses import replace

import numpy as np
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, log_loss
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from fairbench import Method, registry
from fairbench.data.dataset import Dataset, Features
from fairbench.protocol import cell
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.selection import choose
from fairbench.protocol.settings import Protocol
from fairbench.protocol.splits import make_split
from fairbench.protocol.tuning import Task, tune
from fairbench_methods.estimator import L2_GRID
from helpers import BUILT_IN, loaded

PROTOCOL = Protocol()


@pytest.mark.parametrize(("name", "model"), [*((name, "logistic") for name in BUILT_IN), ("hardt", "boosting")])
def test_test_rows_change_no_fitted_model_and_no_selection(name, model, monkeypatch):
    dataset = loaded("german").dataset
    split = make_split(dataset, PROTOCOL, 0)
    y, numbers, codes = dataset.y.copy(), dataset.features.numbers.copy(), dataset.features.codes.copy()
    y[split.test], numbers[split.test], codes[split.test, 0] = 1 - y[split.test], 1e3, 77
    tampered = Dataset(replace(dataset.features, numbers=numbers, codes=codes), y)

    fitted = []
    monkeypatch.setattr(cell, "tune", lambda *arguments: fitted.append(tune(*arguments)) or fitted[-1])
    task = Task(registry.load(name), PROTOCOL, "equalized_odds", model, {"steps": 30} if name == "adversarial" else {})
    outcomes = [cell.evaluate(data, task, split, seed=0) for data in (dataset, tampered)]

    assert pickle.dumps(fitted[0]) == pickle.dumps(fitted[1])
    choices = [
        choose(np.array([c.validation for c in each.candidates]), "equalized_odds", PROTOCOL) for each in outcomes
    ]
    assert choices[0] == choices[1]
    assert outcomes[0].candidates[0].test != outcomes[1].candidates[0].test


def test_a_cell_equals_the_same_steps_done_with_scikit_learn():
    dataset = loaded("german").dataset
    split = make_split(dataset, PROTOCOL, 1)
    numbers, categories = dataset.features.numbers, np.column_stack([dataset.features.codes, dataset.groups])

    def probabilities(fit, held, l2):
        scaler, one_hot = (
            StandardScaler().fit(numbers[fit]),
            OneHotEncoder(handle_unknown="ignore").fit(categories[fit]),
        )
        X = np.column_stack([scaler.transform(numbers), one_hot.transform(categories).toarray(), np.ones(1000)])
        model = LogisticRegression(C=0.5 / l2, fit_intercept=False, solver="newton-cholesky", tol=1e-10)
        return model.fit(X[fit], dataset.y[fit]).predict_proba(X[held])[:, 1]

    def counts(fit, held, l2):
        decisions, y, groups = probabilities(fit, held, l2) > 0.5, dataset.y[held], dataset.groups[held]
        return np.array([confusion_matrix(y[groups == group], decisions[groups == group]) for group in (0, 1)])

    l2 = min(
        L2_GRID,
        key=lambda l2: sum(log_loss(dataset.y[held], probabilities(fit, held, l2)) for fit, held in split.folds),
    )
    (candidate,) = cell.run_cell(dataset, Task(registry.load("unconstrained"), PROTOCOL, "fpr"), 1).candidates
    assert candidate.nuisance == {"l2": l2}
    assert candidate.validation == sum(counts(fit, held, l2) for fit, held in split.folds).tolist()
    assert candidate.test == counts(split.train, split.test, l2).tolist()


def test_splits_are_stratified_and_folds_stay_inside_the_training_rows():
    dataset = loaded("german").dataset
    split = make_split(dataset, PROTOCOL, 0)
    strata = 2 * dataset.groups + dataset.y
    assert sorted([*split.train, *split.test]) == list(range(1000))
    np.testing.assert_allclose(np.bincount(strata[split.test]), 0.3 * np.bincount(strata), atol=1)
    assert sorted(np.concatenate([held for _, held in split.folds])) == sorted(split.train)
    assert all(sorted([*fit, *held]) == sorted(split.train) for fit, held in split.folds)
    others = {make_split(dataset, Protocol(seed=seed), repeat).fingerprint() for seed in (0, 1) for repeat in (0, 1)}
    assert len(others) == 4


def test_encoding_imputes_from_training_rows_and_blind_hides_the_group():
    numbers = np.array([[1, 30], [np.nan, 40], [4, 50], [9, 60], [np.nan, 70], [1000, 80]])
    rows = Features(
        numbers, np.array([[1], [2], [1], [2], [3], [1]]), np.array([0, 1, 0, 1, 0, 1]), np.array([False, True])
    )
    train = rows.take(np.arange(4))
    imputer = SimpleImputer(strategy="median").fit(train.numbers)
    scaled = StandardScaler().fit(imputer.transform(train.numbers)).transform(imputer.transform(numbers))
    one_hot = [[1, 0], [0, 1], [1, 0], [0, 1], [0, 0], [1, 0]]
    expected = np.column_stack([scaled, np.isnan(numbers[:, 0]), one_hot, np.eye(2)[rows.groups]])
    np.testing.assert_allclose(Encoder.fit(train, PROTOCOL).transform(rows).toarray(), expected)
    np.testing.assert_allclose(
        Encoder.fit(train, Protocol(blind=True)).transform(rows).toarray(), expected[:, [0, 2, 3, 4]]
    )


class Picky:
    def __init__(self, setting):
        self.strength = setting.strength

    def fit(self, X, y, *, sensitive_features):
        if self.strength == 1:
            raise ValueError("not this one")
        if self.strength == 2:
            LogisticRegression(max_iter=1).fit(X, y)

    def predict(self, X):
        return np.full(len(X), np.nan) if self.strength == 3 else X[:, 0] > 0


def test_failed_candidates_are_left_out_and_a_method_fails_with_the_last():
    def run(*strengths):
        return cell.run_cell(
            loaded("german").dataset, Task(Method(build=Picky, strengths=strengths), PROTOCOL, "fpr"), 0
        )

    outcome = run(0, 1, 2, 3)
    assert [candidate.strength for candidate in outcome.candidates] == [0] and outcome.error is None
    for reason, expected in zip(outcome.dropped, ("not this one", "ConvergenceWarning", "returned nan"), strict=True):
        assert expected in reason
    assert run(1).error.startswith("ValueError: not this one (test_protocol.py, line")


def counts_with(*rates):
    """Two groups of 100 negatives and 100 positives, from (FPR of the first, FPR of the second, FNR)."""
    return np.array([[[[100 - fp, fp], [fn, 100 - fn]] for fp in (first, second)] for first, second, fn in rates])


def test_selection_rules():
    counts = counts_with((10, 30, 10), (18, 22, 14), (18, 22, 14), (20, 20, 40), (0, 0, 100))
    assert choose(counts, "fpr", PROTOCOL).index == 1  # the earlier of a tie
    assert [choose(counts, "fpr", PROTOCOL, max_gap).index for max_gap in (0.2, 0.04, 0.01)] == [0, 1, 3]
    assert not choose(counts[[0, 1, 4]], "fpr", PROTOCOL, 0.01).within_budget
    hopeless = counts_with((0, 90, 10), (0, 0, 100))
    assert choose(hopeless, "fpr", PROTOCOL).index == 0
    assert choose(hopeless, "fpr", Protocol(allow_constant=True)).index == 1
    assert choose(hopeless[1:], "fpr", PROTOCOL).nearly_constant
