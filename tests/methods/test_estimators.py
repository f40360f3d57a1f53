import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fairbench
from fairbench import registry
from fairbench_methods.base_models import _find_one_hot_blocks
from fairbench_methods.unconstrained import Unconstrained
from helpers import BUILT_IN, biased


@pytest.mark.parametrize("name", BUILT_IN)
def test_conforms(name):
    assert fairbench.check(name)


@pytest.mark.parametrize("name", BUILT_IN)
def test_is_at_home_in_a_pipeline_with_text_labels(name):
    method = registry.load(name)
    estimator = clone(method.build(fairbench.Setting(strength=method.strengths[len(method.strengths) // 3])))
    X, y, groups = biased()
    frame, labels, names = pd.DataFrame(X), np.array(["no", "yes"])[y], np.array(["b", "a"])[groups]
    asked = {"sensitive_features": names} if method.needs_group else {}
    with pytest.raises(NotFittedError):
        estimator.predict(X, **asked)
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(StandardScaler(), estimator).fit(frame, labels, sensitive_features=names)
        predicted = pickle.loads(pickle.dumps(pipeline)).predict(frame, **asked)
    assert (predicted == labels).mean() > (0.5 if name == "constant" else 0.68)
    if method.needs_group:
        with pytest.raises(ValueError, match="group c was not seen"):
            estimator.predict(X[:1], sensitive_features=["c"])


def test_boosting_on_one_hot_columns_equals_boosting_on_the_categories():
    rng = np.random.default_rng(0)
    number, first, second = rng.normal(size=900), rng.integers(5, size=900), rng.integers(3, size=900)
    y = (number + np.isin(first, (1, 3)) - second + rng.logistic(size=900) > 0).astype(int)
    one_hot = np.column_stack([number, np.eye(5)[first], np.eye(3)[second]])
    ours = Unconstrained(model="boosting", l2=10).fit(one_hot, y, sensitive_features=second)
    codes = np.column_stack([number, first, second])
    peer = HistGradientBoostingClassifier(l2_regularization=10, categorical_features=[1, 2]).fit(codes, y)
    np.testing.assert_allclose(ours.decision_function(one_hot), peer.decision_function(codes))


def test_boosting_does_not_fold_flags_that_merely_never_coincided():
    X = np.column_stack([np.eye(6)[:, :2], np.eye(2)[[0, 0, 0, 1, 1, 1]], np.zeros(6)])
    folding, categorical = _find_one_hot_blocks(X)
    assert (np.array([1, 1, 0, 1, 1]) @ folding).tolist() == [1, 1, 2]
    assert categorical == [False, False, True]
