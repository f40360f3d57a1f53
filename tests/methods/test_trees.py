import lightgbm
import numpy as np
import pytest

from fairbench_methods.models.trees import Boosting, Forest


def rows(count, levels, seed):
    rng = np.random.default_rng(seed)
    numbers = np.column_stack([rng.normal(size=count), rng.integers(-3, 4, count), rng.random(count) < 0.05])
    X = np.column_stack([numbers, *(rng.integers(0, each, count) for each in levels)]).astype(float)
    return X, (X[:, 0] * X[:, 1] + np.sin(X[:, 3:] * 7).sum(axis=1) + rng.normal(size=count) > 0).astype(int)


@pytest.mark.parametrize("count, leaves", [(6000, 31), (6000, 32), (6000, 33), (300, 31), (12, 31)])
@pytest.mark.parametrize("levels", [(3, 8, 9), (32, 70)])
def test_boosting_scores_as_lightgbm_does(count, leaves, levels):
    X, y = rows(count, levels, seed=0)
    model = Boosting(num_leaves=leaves).fit(X, y, categorical_feature=range(3, X.shape[1]))
    booster = lightgbm.Booster(model_str=model.text_)
    unseen = rows(2500, [200] * len(levels), seed=1)[0]
    unseen[:50, -1] = -1
    cuts = booster.trees_to_dataframe().query("split_feature == 'Column_0'").threshold.astype(float)
    cuts = cuts[cuts.abs() > 1e-30]  # LightGBM reads smaller values as 0
    unseen[50 : 50 + len(cuts), 0] = cuts  # a value on a threshold goes left
    for each in (X, unseen, unseen[:1]):
        assert model.decision_function(each) == pytest.approx(booster.predict(each, raw_score=True), abs=1e-12)


def test_a_second_fit_replaces_the_first():
    (X, y), model = rows(500, [3], seed=0), Boosting()
    first = model.fit(X, y).decision_function(X)
    assert model.fit(X, 1 - y).decision_function(X) == pytest.approx(-first, abs=1e-5)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("min_leaf", [5, 25, 2000])
def test_a_forest_whose_trees_cannot_all_split_keeps_the_base_rate(min_leaf, weighted):
    rng = np.random.default_rng(min_leaf)
    X, y = np.column_stack([rng.normal(size=2000), rng.random((2000, 8)) < 0.005]), (rng.random(2000) < 0.7) * 1
    weights = 1 + 2.0 * y if weighted else np.ones(2000)
    probabilities = Forest(min_leaf).fit(X, y, weights).predict_proba(X)[:, 1]
    assert np.average(probabilities, weights=weights) == pytest.approx(np.average(y, weights=weights), abs=0.01)
