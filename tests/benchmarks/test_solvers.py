"""CPU time on one thread, on Adult's training matrix, at an equal or better objective."""

import time
from itertools import product

import numpy as np
import pytest
from fairlearn.adversarial import AdversarialFairnessClassifier
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.base import BaseEstimator

from definitions import penalized_objective, zafar_loss
from fairbench import FitError
from fairbench.kinds.trainer import LINEAR_RATE, MOST_STEPS
from fairbench.protocol.designs import design_of, validation_folds
from fairbench.protocol.encoding import Encoder
from fairbench.protocol.fitting import fit_together
from fairbench.running.plan import recipes_for
from fairbench.running.recipe import Objects
from fairbench.running.suite import read_suite
from fairbench_methods import adversarial, penalized
from fairbench_methods.hardt import ThresholdProgram, mixture_probability
from fairbench_methods.penalized import Penalized
from fairbench_methods.prejudice_remover import PrejudiceRemover
from fairbench_methods.unconstrained import Unconstrained
from fairbench_methods.zafar import Zafar
from helpers import ROOT, loaded, rates_by_group, run_cell, training_matrix, training_of
from peers import kamishima_fit, kamishima_loss
from timing import ours, timed

pytestmark = [pytest.mark.benchmark(timer=time.process_time), pytest.mark.filterwarnings("ignore")]


def cvxpy_seconds(sample, X, y, groups):
    """The mean time of the faster cone solver on these estimators' problems. Neither may beat their objective."""
    means = []
    for cone_solver in ("ECOS", "CLARABEL"):
        seconds = []
        for fitted in sample:
            rival = Penalized(**fitted.get_params() | {"solver": "cvxpy", "cone_solver": cone_solver})
            try:
                seconds.append(timed(lambda rival=rival: rival.fit(X, y, sensitive_features=groups))[1])
            except FitError:
                continue
            assert penalized_objective(fitted, X, y, groups) <= penalized_objective(rival, X, y, groups) * (1 + 1e-8)
        means += [np.mean(seconds)] if seconds else []
    return min(means)


@pytest.mark.parametrize("penalty", ["avd", "sd"])
def test_penalized_grid(benchmark, report, penalty):
    X, y, groups = training_matrix("adult")
    grid = list(product(getattr(penalized, penalty.upper()).strengths, (0.01, 0.1, 1, 3, 10, 100)))
    assert len(grid) == 21 * 6

    def fit_grid():
        return fit_together([Penalized(c, penalty=penalty, l2=l2) for c, l2 in grid], training_of(X, y, groups))

    fitted, seconds = ours(benchmark, fit_grid)
    assert report(
        f"penalized-{penalty} a point / cvxpy", seconds / 126, cvxpy_seconds(fitted[20::44], X, y, groups), 500
    )


def test_the_papers_protocol_on_compas(benchmark, report):
    dataset = loaded("paper-compas").dataset
    experiment, _ = read_suite(ROOT / "runs" / "paper.toml")[0]
    protocol, recipes = experiment.protocol, recipes_for(experiment, Objects())
    cells = [(recipes[name], repeat) for name in ("penalized-avd", "penalized-sd") for repeat in range(5)]
    outcomes, seconds = ours(
        benchmark,
        lambda: [
            run_cell(dataset, recipe.load(), protocol, repeat, params=recipe.options.params) for recipe, repeat in cells
        ],
        rounds=3,
    )
    assert [(len(outcome.candidates), outcome.dropped) for outcome in outcomes] == [(21, [])] * 10

    train = design_of(dataset, protocol).split(0).train
    rows = train[validation_folds(dataset, train, protocol, 0)[0][0]]  # the smaller of the two sizes that are fitted
    features = dataset.features.take(rows)
    data = (
        Encoder.fit(features, np.ones(len(rows)), standard=False).transform(features).toarray(),
        dataset.y[rows],
        features.groups,
    )
    points = product(("avd", "sd"), (20, 140, 260, 400), (0, 50, 100))
    sample = [
        Penalized(c, penalty=p, l2=l2, per_row=False).fit(*data[:2], sensitive_features=data[2]) for p, c, l2 in points
    ]
    assert report("the paper's 11,760 COMPAS fits / cvxpy", seconds, 11_760 * cvxpy_seconds(sample, *data), 150)


def test_zafar(benchmark, report):
    X, y, groups = training_matrix("adult")
    fitted, seconds = ours(benchmark, lambda: Zafar(0.45).fit(X, y, sensitive_features=groups))
    rival, rival_seconds = timed(lambda: Zafar(0.45, solver="dccp").fit(X, y, sensitive_features=groups))
    assert zafar_loss(fitted, X, y) <= zafar_loss(rival, X, y) + 1e-6
    assert report("zafar, one strength alone / dccp", seconds, rival_seconds, 150)


def test_prejudice_remover(benchmark, report):
    X, y, groups = training_matrix("adult")
    X = X[:, :-2]  # AIF360 takes the group apart from the features
    dense = X.toarray()
    fitted, seconds = ours(benchmark, lambda: PrejudiceRemover(5.0).fit(X, y, sensitive_features=groups))
    rival, rival_seconds = timed(lambda: kamishima_fit(dense, y, groups, eta=5.0))
    assert kamishima_loss(rival, fitted.weights_, dense, y, groups) <= kamishima_loss(
        rival, rival.coef_, dense, y, groups
    )
    assert report("prejudice-remover, one strength alone / AIF360", seconds, rival_seconds, 100)


class GivenScores(BaseEstimator):
    def fit(self, X, y):
        self.fitted_ = True
        return self

    def predict(self, X):
        return X[:, 0]


def test_hardt(benchmark, report):
    from error_parity import RelaxedThresholdOptimizer  # scripts/benchmark installs it

    X, y, groups = training_matrix("adult")
    scores = Unconstrained().fit(X, y, sensitive_features=groups).predict_proba(X)[:, 1:]
    mixtures, seconds = ours(
        benchmark,
        lambda: ThresholdProgram(scores[:, 0], training_of(X, y, groups), "equalized_odds", np.ones(2)).solve(0),
        rounds=21,
    )
    error = np.abs(mixture_probability(mixtures, scores[:, 0], groups) - y).mean()

    peer = ThresholdOptimizer(
        estimator=GivenScores().fit(scores, y), constraints="equalized_odds", prefit=True, predict_method="predict"
    )
    _, fairlearn_seconds = timed(lambda: peer.fit(scores, y, sensitive_features=groups), rounds=5)
    assert error <= np.abs(peer._pmf_predict(scores, sensitive_features=groups)[:, 1] - y).mean() + 1e-9

    relaxed = RelaxedThresholdOptimizer(predictor=GivenScores().predict, constraint="equalized_odds", tolerance=0)
    _, relaxed_seconds = timed(lambda: relaxed.fit(scores, y, group=groups), rounds=5)
    assert error <= relaxed.cost() + 1e-6
    met = [
        report("hardt / fairlearn", seconds, fairlearn_seconds, 20),
        report("hardt / error-parity", seconds, relaxed_seconds, 3),
    ]
    assert all(met)


def test_adversarial(benchmark, report):
    X, y, groups = training_matrix("adult")
    alphas, default = adversarial.METHOD.strengths, adversarial.Adversarial()
    fitted, seconds = ours(
        benchmark, lambda: fit_together(list(map(adversarial.Adversarial, alphas)), training_of(X, y, groups))
    )

    def fit_rival(alpha):
        rival = AdversarialFairnessClassifier(
            backend="torch",
            predictor_model=[],
            adversary_model=[],
            constraints="equalized_odds",
            learning_rate=adversarial.RATE_SHARE * LINEAR_RATE,
            alpha=alpha,
            batch_size=default.batch_size,
            epochs=-1,
            random_state=0,
        )
        rival.max_iter = MOST_STEPS  # its constructor counts whole epochs only
        return rival.fit(dense, y, sensitive_features=groups)

    def objective(model):
        decisions = model.predict(dense)
        return (decisions != y).mean() + sum(
            np.ptp(rates_by_group(decisions, y, groups, rate)) for rate in ("fpr", "fnr")
        )

    dense = X.toarray()
    rivals, rival_seconds = zip(*(timed(lambda alpha=alpha: fit_rival(alpha)) for alpha in alphas), strict=True)
    assert min(map(objective, fitted)) <= min(map(objective, rivals))
    assert report("adversarial a strength / fairlearn", seconds / len(alphas), np.median(rival_seconds), 5)
