"""Criteria and metrics that the harness was not written for."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame
from hypothesis import given, strategies as st
from scipy.stats import wasserstein_distance
from sklearn.calibration import calibration_curve
from sklearn.metrics import precision_score, zero_one_loss

import fairbench
from fairbench import Criterion, Gap, InputError, Rate, Worst
from fairbench.api.packs import write_pack
from fairbench.kinds.accepting import load_method
from fairbench.measures import metrics
from fairbench.protocol.designs import design_of
from fairbench.protocol.settings import Protocol
from fairbench_methods.decoupled import Decoupled
from fairbench_methods.hardt import Hardt
from fairbench_methods.minimax import Minimax
from helpers import LOANS, QUICK, biased, cli, dataset_of, figures, install_plugins, loans, rates_by_group

OMISSION = Rate("false_omission", events=["fn"], among=["fn", "tn"])
MINE = Criterion("equal_omission", [Gap(OMISSION)])
PEERS = {
    "predictive_parity": ("precision_gap", precision_score, MetricFrame.difference),
    "worst_group": ("worst_error", zero_one_loss, MetricFrame.group_max),
    MINE: ("false_omission_gap", lambda y, decided: y[decided == 0].mean(), MetricFrame.difference),
}


@pytest.mark.parametrize("criterion", PEERS, ids=lambda each: getattr(each, "name", each))
def test_figures_equal_fairlearns_metric_frame(criterion):
    frame = loans(1500).assign(rule=lambda rows: np.where(rows["debt ratio"] > 0.4, "default", "repaid"))
    options = {**LOANS, "protected": "city", "current": "rule"}
    results = fairbench.run(
        frame, **options, criterion=criterion, methods="constant", test_size=0.3, repeats=1, **QUICK
    )
    data, (key, metric, summary) = dataset_of(frame, **options), PEERS[criterion]
    rows = design_of(data, Protocol(test_size=0.3)).split(0).test.rows
    peer = MetricFrame(
        metrics=metric, y_true=data.y[rows], y_pred=data.current[rows], sensitive_features=data.groups[rows]
    )
    row = figures(results)["current model"]
    assert row[key] == pytest.approx(summary(peer))
    assert row["objective"] == pytest.approx(peer_error(data, rows) + summary(peer))


def peer_error(data, rows):
    return zero_one_loss(data.y[rows], data.current[rows])


pytestmark = pytest.mark.xdist_group("criteria")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("criteria")
    methods, criteria = ["unconstrained", "decoupled", "hardt", "oxonfair"], [MINE, "predictive_parity", "worst_group"]
    fairbench.run(loans(4000), **LOANS, criterion=criteria, methods=methods, folds=2, out=folder, **QUICK)
    return folder


def test_a_criterion_of_ones_own_is_tuned_for_ranked_by_and_stored_as_data(folder, tmp_path):
    write_pack(folder, tmp_path)
    rows = figures(cli("leaderboard", tmp_path, "--criterion", "equal_omission", "--format", "json").stdout)
    plain, fair = rows["unconstrained"], rows["decoupled"]
    assert fair["false_omission_gap_low"] <= fair["false_omission_gap"] < plain["false_omission_gap"] / 2
    assert fair["objective"] == pytest.approx(1 - fair["accuracy"] + fair["false_omission_gap"], abs=1e-3)
    assert fair["rank"] < plain["rank"] and "false_omission" in fair["groups"][0]
    assert (fair["aim"], rows["hardt"]["aim"]) == ("equal_omission", "equalized_odds")
    assert "aims at equalized odds" in rows["hardt"]["notes"]


@pytest.mark.parametrize(
    ("criterion", "label"),
    [(MINE, "false omission gap"), ("predictive_parity", "precision gap"), ("worst_group", "worst error")],
)
def test_every_format_shows_the_term_and_a_budget_holds_it(folder, tmp_path, criterion, label):
    results = fairbench.load_results(folder).only(criterion=criterion)
    for format in ("table", "markdown", "latex"):
        assert label in results.against("hardt").render(format, groups=True)
    assert label in results.report(tmp_path).read_text()
    (term,) = Criterion.of(criterion).terms
    budget = 0.3 if criterion == "worst_group" else 0.02
    chosen = results.within(budget).splits().query("chosen and method == 'decoupled'")
    assert chosen[f"validation_{term.key}"].median() <= budget
    assert f"{term.key}_diff_low" in results.against("hardt").render("csv")
    assert results.leaderboards[0].winner


def test_the_constants_precision_is_undefined_and_its_objective_is_its_error(folder):
    row = figures(fairbench.load_results(folder).only(criterion="predictive_parity"))["constant"]
    assert row["precision_gap"] is None and row["objective"] == pytest.approx(1 - row["accuracy"], abs=1e-3)


@pytest.mark.parametrize("criterion", [MINE, "predictive_parity", "worst_group"], ids=str)
@pytest.mark.parametrize("seed", range(3))
def test_the_threshold_search_equals_brute_force(criterion, seed):
    X, y, groups = biased(160, seed=seed)
    fitted, (term,) = (
        Decoupled(0.5, criterion=criterion).fit(X, y, sensitive_features=groups),
        Criterion.of(criterion).terms,
    )
    scores = fitted.log_odds(X, groups)

    def counts(decided, group):
        return np.bincount((2 * y + decided)[groups == group], minlength=4).reshape(2, 2)

    def loss(both):
        return (both[..., 0, 1] + both[..., 1, 0]).sum(axis=-1) / len(y) + term.of(both)

    each = [np.array([counts(scores > cut, g) for cut in [-np.inf, *scores[groups == g]]]) for g in range(2)]
    pairs = np.stack(np.broadcast_arrays(each[0][:, None], each[1][None]), axis=2)
    decided = fitted.predict(X, sensitive_features=groups)
    assert loss(np.array([counts(decided, g) for g in range(2)])) == pytest.approx(np.nanmin(loss(pairs)))


def test_a_method_aims_only_at_what_its_shape_allows():
    both = Criterion("both", [Gap(Rate("tpr", ["tp"], ["tp", "fn"])), Gap(Rate("selected", ["tp", "fp"]))])
    opportunity = Criterion("opportunity", both.terms[:1])
    aims = {
        name: [load_method(name).aim(each).name for each in (both, opportunity, MINE)]
        for name in ("hardt", "zafar", "fairret")
    }
    assert aims == {
        "hardt": ["both", "opportunity", "equalized_odds"],
        "zafar": ["equalized_odds", "fnr", "equalized_odds"],
        "fairret": ["both", "opportunity", "equal_omission"],
    }
    X, y, groups = biased()
    chances = (
        Hardt(0, criterion=both).fit(X, y, sensitive_features=groups).decision_probability(X, sensitive_features=groups)
    )
    for rows in (y == 1, y >= 0):
        assert chances[rows & (groups == 0)].mean() == pytest.approx(chances[rows & (groups == 1)].mean(), abs=1e-6)
    with pytest.raises(ValueError, match="cannot aim at equal_omission"):
        Hardt(criterion=MINE).fit(X, y, sensitive_features=groups)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Rate("r", ["fn"], ["tp", "fp"]), "some, but not all"),
        (lambda: Rate("r", ["miss"]), "Unknown confusion count 'miss'"),
        (lambda: Rate("../r", ["fn"]), "name takes letters"),
        (lambda: Criterion("c", [OMISSION]), "list of fairbench.Gap"),
        (lambda: Criterion("c", [Gap(Rate("fpr", ["fn"]))]), "already called 'fpr'"),
        (lambda: Criterion.of(Criterion("fpr", [Worst(OMISSION)])), "already called 'fpr'"),
    ],
)
def test_a_bad_definition_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()


def test_two_criteria_of_one_name_do_not_share_a_folder(folder):
    other = Criterion("equal_omission", [Worst(OMISSION)])
    with pytest.raises(InputError, match="Two different criteria"):
        fairbench.run(loans(4000), **LOANS, criterion=other, methods="constant", out=folder, **QUICK)


@given(st.integers(0, 10**6))
def test_the_built_in_metrics_equal_scipys_and_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    p, groups, weights = rng.random(90), np.arange(90) % 3, rng.integers(1, 4, 90)
    y, members = (rng.random(90) < p).astype(int), [np.repeat(np.arange(g, 90, 3), weights[g::3]) for g in range(3)]
    distances = [wasserstein_distance(p[a], p[b]) for a in members for b in members]
    assert metrics.abcc(y, p, groups, weights) == pytest.approx(max(distances))

    def calibration_error(rows):
        sizes = np.histogram(p[rows], 5, (0, 1))[0]
        return np.average(np.abs(np.subtract(*calibration_curve(y[rows], p[rows], n_bins=5))), weights=sizes[sizes > 0])

    assert metrics.worst_calibration_error(y, p, groups, weights) == pytest.approx(max(map(calibration_error, members)))


def test_metrics_are_reported_choose_nothing_and_fail_alone():
    def brier(y, probabilities, groups, weights):
        value = np.average((y - probabilities) ** 2, weights=weights)
        probabilities[:] = y[:] = 0
        return value

    options = {**LOANS, **QUICK, "methods": ["hardt", "agarwal", "zafar"], "repeats": 2}
    results = fairbench.run(
        loans(), **options, metrics={"mine": brier, "rank": brier, "abcc": "abcc", "bad": lambda *_: 1 / 0}
    )
    rows, before = figures(results), figures(fairbench.run(loans(), **options))
    assert rows["zafar"]["mine"] == rows["zafar"]["metric_rank"] == pytest.approx(rows["zafar"]["brier"], abs=1e-5)
    assert all(rows[name][key] == before[name][key] for name in before for key in ("objective", "rank", "strengths"))
    assert rows["agarwal"]["mine"] is None and rows["zafar"]["bad"] is None and not results.failed
    assert "the metric bad failed: ZeroDivisionError" in rows["zafar"]["notes"]
    assert "For hardt, the probabilities are the base model's" in " ".join(results.render().split())
    assert results.splits().query("method == 'zafar'").abcc.nunique() > 2


def test_criteria_and_metrics_come_from_entry_points(tmp_path, monkeypatch):
    source = """
        import fairbench
        MINE = fairbench.Criterion("omission", [fairbench.Worst(fairbench.Rate("omitted", ["fn"], ["fn", "tn"]))])
    """
    install_plugins(tmp_path, monkeypatch, source, {"omission": "MINE"}, group="criteria")
    install_plugins(tmp_path, monkeypatch, "def rows(y, p, g, w): return len(y)", {"rows": "rows"}, "more", "metrics")
    options = ["--dataset", "german", "--methods", "decoupled", "--repeats", 1, "--format", "json", "--jobs", 1]
    row = figures(cli("run", *options, "--criterion", "omission", "--metrics", "rows", cwd=tmp_path).stdout)[
        "decoupled"
    ]
    assert row["rows"] == 200 and 0 < row["worst_omitted"] < 1


def test_two_metrics_of_one_name_are_refused(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.py").write_text("def metric(y, probabilities, groups, weights):\n    return 0.0\n")
    with pytest.raises(fairbench.InputError, match="Two metrics would be called metric"):
        fairbench.run(dataset="toy", methods="unconstrained", metrics=[f"{tmp_path}/{name}.py:metric" for name in "ab"])


def test_under_balanced_accuracy_one_threshold_for_all_gains_little_for_the_worst_group():
    class Shift(fairbench.PostProcessor):
        def learn(self, scores, training):
            pass

        def rule(self, scores, X, groups):
            return scores - self.strength

    frame = loans(5000, offset=-3.3)
    methods = {"shift": Shift().as_method(strengths=[0, 0.5, 1, 2]), "plain": "unconstrained", "minimax": "minimax"}
    options = {"criterion": "worst_group", "score": "balanced_accuracy", "methods": methods}
    results = fairbench.run(frame, **LOANS, **QUICK, **options)
    rows = figures(results)
    assert abs(rows["shift"]["objective"] - rows["plain"]["objective"]) < 0.02
    for row in rows.values():
        assert row["worst_error"] == pytest.approx(max((g["fpr"] + g["fnr"]) / 2 for g in row["groups"]), abs=0.005)
    assert max(map(len, results.render().splitlines())) <= 100


def test_minimax_lowers_the_worst_balanced_error_on_its_own_rows():
    X, y, groups = biased(4000)
    criterion = Criterion.of("worst_group").under("balanced_accuracy")

    def worst(strength):
        fitted = Minimax(strength, criterion=criterion, balanced=True).fit(X, y, sensitive_features=groups)
        chances = fitted.decision_probability(X)
        return max(rates_by_group(chances, y, groups, "fpr") + rates_by_group(chances, y, groups, "fnr")) / 2

    assert worst(1.0) < worst(0.0) - 0.005


@pytest.mark.parametrize("scale", [1 / 117.3, 1000])
def test_the_scale_of_the_weights_changes_no_result(scale):
    frame = loans(900).assign(w=np.random.default_rng(0).integers(50, 200, 900))
    options = {**LOANS, **QUICK, "weights": "w", "methods": ["hedged", "penalized-sd"], "repeats": 2}
    first, second = (fairbench.run(rows, **options).to_frame() for rows in (frame, frame.assign(w=frame.w * scale)))
    pd.testing.assert_frame_equal(first.drop(columns="seconds"), second.drop(columns="seconds"), atol=1e-6)
